#include "codegen/schedule/packing.h"

#include <math.h>

static void add_constant(GArray *constants, double value) {
    g_array_append_val(constants, value);
}

// The slope after knot `i`; 0 after the last.
static void slope_after(const IrCurve *curve, size_t i, fmpq *slope) {
    fmpq_zero(slope);
    if (i + 1 >= curve->count)
        return;
    g_auto(Rational) run = RATIONAL_ZERO;
    fmpq_sub(run, curve->knots + i + 1, curve->knots + i);
    fmpq_sub(slope, curve->values + i + 1, curve->values + i);
    fmpq_div(slope, slope, run);
}

static void add_hinges(const Pool *pool, const IrCurve *curve, GArray *constants) {
    g_auto(Rational) slope = RATIONAL_ZERO;
    g_auto(Rational) before = RATIONAL_ZERO;
    add_constant(constants, pool_round(pool, curve->values));
    for (size_t i = 0; i + 1 < curve->count; i++) {
        slope_after(curve, i, slope);
        fmpq_sub(before, slope, before);
        add_constant(constants, pool_round(pool, curve->knots + i));
        add_constant(constants, pool_round(pool, before));
        fmpq_swap(before, slope);
    }
}

// Rows past the last knot repeat it, for the indexes that rounding or infinity can give.
static uint32_t pack_pieces(Pool *pool, const IrCurve *curve, size_t rows) {
    g_auto(Rational) rise = RATIONAL_ZERO;
    pool_open(pool, true);
    for (size_t row = 0; row < rows; row++) {
        size_t i = MIN(row, curve->count - 1);
        if (curve->form == IR_CURVE_TABLE && i + 1 < curve->count)
            fmpq_sub(rise, curve->values + i + 1, curve->values + i);
        else
            slope_after(curve, i, rise);
        pool_add_real(pool, pool_round(pool, curve->values + i));
        pool_add_real(pool, pool_round(pool, rise));
    }
    return pool_close(pool);
}

// NaN fills the tree, since no value is at least NaN.
static uint32_t pack_knots(Pool *pool, const IrCurve *curve, unsigned bisections) {
    pool_open(pool, true);
    for (size_t i = 0; i < (size_t)1 << bisections; i++)
        pool_add_real(pool, i < curve->count ? pool_round(pool, curve->knots + i) : NAN);
    return pool_close(pool);
}

static void add_ends(const Pool *pool, const IrCurve *curve, StepKind *kind, GArray *constants) {
    double left = curve->left_slope ? pool_round(pool, curve->left_slope) : 0;
    double right = curve->right_slope ? pool_round(pool, curve->right_slope) : 0;
    add_constant(constants, pool_round(pool, curve->knots));
    add_constant(constants, pool_round(pool, curve->knots + curve->count - 1));
    add_constant(constants, left);
    add_constant(constants, right);
    kind->flags = (left != 0 ? STEP_HAS_LOW : 0) | (right != 0 ? STEP_HAS_HIGH : 0) |
                  (curve->periodic ? STEP_PERIODIC : 0);
}

StepKind pack_curve(Pool *pool, const IrCurve *curve, GArray *constants) {
    size_t pieces = curve->count - 1;
    StepKind kind = {.op = IR_CURVE, .form = curve->form, .result_count = 1};
    if (curve->form == IR_CURVE_HINGES) {
        kind.size = pieces;
        add_ends(pool, curve, &kind, constants);
        add_hinges(pool, curve, constants);
    } else if (curve->form == IR_CURVE_TABLE) {
        size_t rounded = pool->type == FLOAT_F32 ? (size_t)(float)pieces : pieces;
        add_constant(constants, pack_pieces(pool, curve, rounded + 1));
        add_ends(pool, curve, &kind, constants);
        add_constant(constants, (double)rounded);
    } else {
        kind.size = g_bit_storage(pieces);
        add_constant(constants, pack_knots(pool, curve, kind.size));
        add_constant(constants, pack_pieces(pool, curve, curve->count));
        add_ends(pool, curve, &kind, constants);
    }
    return kind;
}

// One-point code loads whole vectors from a short last panel, and so reads a little past its end.
static uint32_t close_with_overrun(Pool *pool, size_t rows) {
    for (size_t i = 0; i < -rows % PANEL_ROWS; i++)
        pool_add_real(pool, 0);
    return pool_close(pool);
}

uint32_t pack_weights(Pool *pool, const Affine *map) {
    pool_open(pool, true);
    for (size_t first = 0; first < map->rows; first += PANEL_ROWS) {
        size_t rows = MIN(PANEL_ROWS, map->rows - first), next[PANEL_ROWS];
        for (size_t row = 0; row < rows; row++)
            next[row] = map->row_start[first + row];
        for (size_t column = 0; column < map->columns; column++) {
            for (size_t row = 0; row < rows; row++) {
                bool present =
                    next[row] < map->row_start[first + row + 1] && map->column[next[row]] == column;
                pool_add_real(pool, present ? pool_round(pool, map->weight + next[row]++) : 0);
            }
        }
    }
    return close_with_overrun(pool, map->rows);
}

uint32_t pack_row_values(Pool *pool, const fmpq *values, size_t rows) {
    pool_open(pool, true);
    for (size_t row = 0; row < rows; row++)
        pool_add_real(pool, pool_round(pool, values + row));
    return close_with_overrun(pool, rows);
}
