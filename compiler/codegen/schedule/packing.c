#include "codegen/schedule/packing.h"

#include <math.h>

static void add_constant(GArray *constants, double value) {
    g_array_append_val(constants, value);
}

static void add_hinges(const Pool *pool, const IrCurve *curve, GArray *constants) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    add_constant(constants, pool_round(pool, curve->line->values));
    for (size_t i = 0; i + 1 < curve->line->count; i++) {
        ir_curve_hinge(weight, curve, i);
        add_constant(constants, pool_round(pool, curve->line->knots + i));
        add_constant(constants, pool_round(pool, weight));
    }
}

// Rows past the last knot repeat it, for the indexes that rounding or infinity can give.
static uint32_t pack_pieces(Pool *pool, const IrCurve *curve, size_t rows) {
    const Polyline *line = curve->line;
    g_auto(Rational) rise = RATIONAL_ZERO;
    pool_open(pool, true);
    for (size_t row = 0; row < rows; row++) {
        size_t i = MIN(row, line->count - 1);
        fmpq_set(rise, i + 1 < line->count ? line->slopes + i + 1 : EXACT_ZERO);
        if (curve->form == IR_CURVE_TABLE)
            fmpq_mul(rise, rise, line->knots + 1); // the width of a cell
        pool_add_real(pool, pool_round(pool, line->values + i));
        pool_add_real(pool, pool_round(pool, rise));
    }
    return pool_close(pool);
}

// NaN fills the tree, since no value is at least NaN.
static uint32_t pack_knots(Pool *pool, const Polyline *line, unsigned bisections) {
    pool_open(pool, true);
    for (size_t i = 0; i < (size_t)1 << bisections; i++)
        pool_add_real(pool, i < line->count ? pool_round(pool, line->knots + i) : NAN);
    return pool_close(pool);
}

static void add_ends(const Pool *pool, const IrCurve *curve, StepKind *kind, GArray *constants) {
    const Polyline *line = curve->line;
    double left = pool_round(pool, line->slopes),
           right = pool_round(pool, line->slopes + line->count);
    add_constant(constants, pool_round(pool, line->knots));
    add_constant(constants, pool_round(pool, line->knots + line->count - 1));
    add_constant(constants, left);
    add_constant(constants, right);
    kind->flags = (left != 0 ? STEP_HAS_LOW : 0) | (right != 0 ? STEP_HAS_HIGH : 0) |
                  (curve->periodic ? STEP_PERIODIC : 0);
}

StepKind pack_curve(Pool *pool, const IrCurve *curve, GArray *constants) {
    size_t pieces = curve->line->count - 1;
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
        add_constant(constants, pack_knots(pool, curve->line, kind.size));
        add_constant(constants, pack_pieces(pool, curve, curve->line->count));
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
