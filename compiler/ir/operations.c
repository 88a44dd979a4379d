// The rows of the table of operations: what each means, in rationals.
#include "ir/ir.h"
#include "numeric/interval.h"

enum {
    SMOOTH_BITS = 256,
    // Exponentials beyond 2^±this are zero, or too large.
    SMOOTH_EXPONENT = 4096,
};

static void take_fraction(fmpq *value) {
    fmpz_fdiv_r(fmpq_numref(value), fmpq_numref(value), fmpq_denref(value));
}

// Which multiple of 2^-exponent lies just below `value`.
static guint cell(const fmpq *value, slong exponent) {
    g_auto(Rational) scaled = RATIONAL_ZERO;
    rational_shift(scaled, value, exponent);
    fmpz_fdiv_q(fmpq_numref(scaled), fmpq_numref(scaled), fmpq_denref(scaled));
    fmpz_one(fmpq_denref(scaled));
    return rational_hash(scaled);
}

static void unit_slope(fmpq *slope, G_GNUC_UNUSED const IrInstruction *instruction,
                       G_GNUC_UNUSED uint32_t operand) {
    fmpq_one(slope);
}

static void linear_slope(fmpq *slope, const IrInstruction *sum, uint32_t operand) {
    fmpq_abs(slope, sum->linear.weights + operand);
}

static void linear_value(const IrInstruction *sum, fmpq *y, const fmpq *x) {
    fmpq_set(y, sum->linear.bias);
    for (uint32_t i = 0; i < sum->operand_count; i++)
        fmpq_addmul(y, sum->linear.weights + i, x + i);
}

static void linear_print(GString *out, const IrInstruction *sum) {
    for (uint32_t i = 0; i < sum->operand_count; i++)
        ir_print_number(out, i ? " " : ", weights ", sum->linear.weights + i);
    ir_print_number(out, ", bias ", sum->linear.bias);
}

static bool linear_same(const IrInstruction *a, const IrInstruction *b) {
    return a->linear.weights == b->linear.weights && fmpq_equal(a->linear.bias, b->linear.bias);
}

static const IrOperation linear_row = {IR_ANY_ARITY,          0,           .value = linear_value,
                                       .print = linear_print, linear_same, linear_slope};

// Whether the result is above, below or at the first operand.
static guint side_taken(const IrInstruction *unused, const fmpq *y, const fmpq *x) {
    (void)unused;
    return fmpq_cmp(y, x) > 0 ? 1 : 2 * !fmpq_equal(y, x);
}

static void clamp_value(const IrInstruction *clamp, fmpq *y, const fmpq *x) {
    fmpq_set(y, interval_clamp(interval_closed(clamp->clamp.low, clamp->clamp.high), x));
}

static void clamp_print(GString *out, const IrInstruction *clamp) {
    if (clamp->clamp.low)
        ir_print_number(out, ", low ", clamp->clamp.low);
    if (clamp->clamp.high)
        ir_print_number(out, ", high ", clamp->clamp.high);
}

static bool same_end(const fmpq *a, const fmpq *b) {
    return a && b ? fmpq_equal(a, b) : a == b;
}

static bool clamp_same(const IrInstruction *a, const IrInstruction *b) {
    return same_end(a->clamp.low, b->clamp.low) && same_end(a->clamp.high, b->clamp.high);
}

static const IrOperation clamp_row = {
    1, 3, .value = clamp_value, side_taken, clamp_print, clamp_same, unit_slope};

static void extreme_value(const IrInstruction *extreme, fmpq *y, const fmpq *x) {
    if (extreme->op == IR_ABS)
        fmpq_abs(y, x);
    else
        fmpq_set(y, (extreme->op == IR_MIN ? exact_min : exact_max)(x, x + 1));
}

static const IrOperation abs_row = {
    1, 1, SCALAR_ABS, .value = extreme_value, side_taken, .slope = unit_slope};
static const IrOperation min_row = {
    2, 1, SCALAR_MIN, .value = extreme_value, side_taken, .slope = unit_slope};
static const IrOperation max_row = {
    2, 1, SCALAR_MAX, .value = extreme_value, side_taken, .slope = unit_slope};

static void triangle_value(const IrInstruction *unused, fmpq *y, const fmpq *x) {
    (void)unused;
    g_auto(Rational) up = RATIONAL_ZERO;
    fmpq_set(y, x);
    take_fraction(y);
    fmpq_sub(up, EXACT_ONE, y);
    fmpq_set(y, exact_min(y, up));
}

static guint grid_piece(const IrInstruction *wave, const fmpq *unused, const fmpq *x) {
    (void)unused;
    return cell(x, wave->op == IR_CHORD ? -wave->chord.grid : 1);
}

static const IrOperation triangle_row = {1, 3, .value = triangle_value, grid_piece,
                                         .slope = unit_slope};

static void chord_value(const IrInstruction *instruction, fmpq *y, const fmpq *x) {
    fmpq_abs(y, x);
    if (fmpq_cmp(y, instruction->chord.limit) >= 0) {
        fmpq_mul(y, y, instruction->chord.limit);
        return;
    }
    g_auto(Rational) along = RATIONAL_ZERO;
    g_auto(Rational) excess = RATIONAL_ZERO;
    rational_shift(along, y, -instruction->chord.grid);
    take_fraction(along);
    fmpq_sub(excess, EXACT_ONE, along);
    fmpq_mul(excess, excess, along);
    rational_shift(excess, excess, 2 * instruction->chord.grid);
    fmpq_mul(y, y, y);
    fmpq_add(y, y, excess);
}

static void chord_print(GString *out, const IrInstruction *chord) {
    g_string_append_printf(out, ", grid 2^%ld", chord->chord.grid);
    ir_print_number(out, ", limit ", chord->chord.limit);
}

static bool chord_same(const IrInstruction *a, const IrInstruction *b) {
    return a->chord.grid == b->chord.grid && fmpq_equal(a->chord.limit, b->chord.limit);
}

static void chord_slope(fmpq *slope, const IrInstruction *chord, G_GNUC_UNUSED uint32_t operand) {
    fmpq_mul_2exp(slope, chord->chord.limit, 1);
}

static const IrOperation chord_row = {1,           8,          .value = chord_value, grid_piece,
                                      chord_print, chord_same, chord_slope};

const IrCurve *ir_curve_new(Arena *arena, IrCurveForm form, bool periodic, const Polyline *line) {
    const fmpq *steepest = periodic ? polyline_steepest(arena, line, 1, line->count)
                                    : polyline_steepest(arena, line, 0, line->count + 1);
    return arena_copy(arena, &(IrCurve){form, periodic, line, steepest}, 1, sizeof(IrCurve));
}

void ir_curve_hinge(fmpq *weight, const IrCurve *curve, size_t knot) {
    if (knot == 0)
        fmpq_set(weight, curve->line->slopes + 1);
    else
        polyline_bend(weight, curve->line, knot);
}

// Gives the piece that v lies in, and in `x` its place on the line.
static size_t curve_locate(const IrCurve *curve, fmpq *x, const fmpq *v) {
    fmpq_set(x, v);
    if (curve->periodic)
        take_fraction(x);
    return polyline_piece_after(curve->line, x);
}

static void curve_value(const IrInstruction *instruction, fmpq *y, const fmpq *v) {
    polyline_piece_value(y, instruction->curve->line, curve_locate(instruction->curve, y, v), y);
}

static guint curve_piece(const IrInstruction *instruction, const fmpq *unused, const fmpq *v) {
    (void)unused;
    g_auto(Rational) x = RATIONAL_ZERO;
    return hash_combine(curve_locate(instruction->curve, x, v),
                        instruction->curve->periodic ? cell(v, 0) : 0);
}

static void curve_slope(fmpq *slope, const IrInstruction *instruction,
                        G_GNUC_UNUSED uint32_t operand) {
    fmpq_set(slope, instruction->curve->steepest);
}

static void curve_print(GString *out, const IrInstruction *instruction) {
    static const char *const forms[] = {"hinges", "table", "search"};
    const IrCurve *curve = instruction->curve;
    g_string_append_printf(out, ", %s%s of %zu knots", curve->periodic ? "periodic " : "",
                           forms[curve->form], curve->line->count);
}

static bool curve_same(const IrInstruction *a, const IrInstruction *b) {
    return a->curve == b->curve;
}

static const IrOperation curve_row = {1,           4,          .value = curve_value, curve_piece,
                                      curve_print, curve_same, curve_slope};

// These have slopes and values of at most 1, so absolute errors don't grow.
static void smooth_value(const IrInstruction *smooth, fmpq *y, const fmpq *x) {
    slong count = smooth->operand_count, bits = SMOOTH_BITS + 64;
    arb_ptr balls = _arb_vec_init(count);
    for (slong i = 0; i < count; i++)
        arb_set_fmpq(balls + i, x + i, bits + fmpz_bits(fmpq_numref(x + i)));
    if (smooth->op == IR_SOFTMAX)
        softmax_enclose(balls, count, bits);
    else
        scalar_enclose(ir_operation(smooth->op)->scalar, balls, balls, NULL, bits);
    for (slong i = 0; i < count; i++) {
        if (arf_cmpabs_2exp_si(arb_midref(balls + i), -bits) < 0)
            arb_zero(balls + i);
        arf_get_fmpz_fixed_si(fmpq_numref(y + i), arb_midref(balls + i), -SMOOTH_BITS - 1);
        fmpz_one(fmpq_denref(y + i));
        fmpq_div_2exp(y + i, y + i, SMOOTH_BITS + 1);
    }
    _arb_vec_clear(balls, count);
}

static const IrOperation sigmoid_row = {
    1, 25, SCALAR_SIGMOID, true, .value = smooth_value, .slope = unit_slope};
static const IrOperation tanh_row = {
    1, 25, SCALAR_TANH, true, .value = smooth_value, .slope = unit_slope};
static const IrOperation softmax_row = {IR_ANY_ARITY, 40, .smooth = true, .value = smooth_value,
                                        .slope = unit_slope};

static void multiply_value(G_GNUC_UNUSED const IrInstruction *unused, fmpq *y, const fmpq *x) {
    fmpq_mul(y, x, x + 1);
}

// A long quotient is rounded, or else a sum of many would have all their denominators.
static void divide_value(G_GNUC_UNUSED const IrInstruction *unused, fmpq *y, const fmpq *x) {
    if (fmpq_is_zero(x + 1)) {
        ir_set_undefined(y);
        return;
    }
    fmpq_div(y, x, x + 1);
    if (fmpz_bits(fmpq_denref(y)) > SMOOTH_BITS)
        dyadic_shorten(y, y, SMOOTH_BITS + 2, false);
}

static void select_value(G_GNUC_UNUSED const IrInstruction *unused, fmpq *y, const fmpq *x) {
    fmpq_set(y, ir_is_undefined(x) ? x : fmpq_sgn(x) > 0 ? x + 1 : x + 2);
}

static guint select_piece(G_GNUC_UNUSED const IrInstruction *unused, G_GNUC_UNUSED const fmpq *y,
                          const fmpq *x) {
    return fmpq_sgn(x) > 0;
}

static const IrOperation multiply_row = {2, 1, SCALAR_MULTIPLY, .value = multiply_value};
static const IrOperation divide_row = {
    2, 6, SCALAR_DIVIDE, true, .value = divide_value, .floating = true};
static const IrOperation select_row = {
    3, 2, SCALAR_SELECT, .value = select_value, select_piece, .floating = true};

// The operand keeps all its bits, which matter far out on a wave and close to a pole.
static void function_value(const IrInstruction *function, fmpq *y, const fmpq *x) {
    slong bits = SMOOTH_BITS + 64 + (slong)MIN(fmpq_height_bits(x), 2 * SMOOTH_EXPONENT);
    g_auto(Ball) ball = BALL_ZERO;
    arb_set_fmpq(ball, x, bits);
    scalar_enclose(ir_operation(function->op)->scalar, ball, ball, NULL, SMOOTH_BITS + 64);
    arf_ptr value = arb_midref(ball);
    if (!arb_is_finite(ball) || arf_cmpabs_2exp_si(value, SMOOTH_EXPONENT) > 0) {
        ir_set_undefined(y);
        return;
    }
    if (arf_cmpabs_2exp_si(value, -SMOOTH_EXPONENT) < 0)
        arf_zero(value);
    arf_set_round(value, value, SMOOTH_BITS + 2, ARF_RND_NEAR);
    arf_get_fmpq(y, value);
}

static void erf_slope(fmpq *slope, G_GNUC_UNUSED const IrInstruction *instruction,
                      G_GNUC_UNUSED uint32_t operand) {
    fmpq_set_si(slope, 8, 7); // above 2 / sqrt(pi)
}

#define FUNCTION_ROW(NAME, cost, steepest)                                                         \
    {1, cost, SCALAR_##NAME, true, function_value, .slope = (steepest), .floating = true}
static const IrOperation sqrt_row = FUNCTION_ROW(SQRT, 8, NULL);
static const IrOperation exp_row = FUNCTION_ROW(EXP, 22, NULL);
static const IrOperation expm1_row = FUNCTION_ROW(EXPM1, 20, NULL);
static const IrOperation ln_row = FUNCTION_ROW(LN, 35, NULL);
static const IrOperation log1p_row = FUNCTION_ROW(LOG1P, 35, NULL);
static const IrOperation sin_row = FUNCTION_ROW(SIN, 35, unit_slope);
static const IrOperation cos_row = FUNCTION_ROW(COS, 35, unit_slope);
static const IrOperation atan_row = FUNCTION_ROW(ATAN, 35, unit_slope);
static const IrOperation erf_row = FUNCTION_ROW(ERF, 35, erf_slope);
#undef FUNCTION_ROW

static void dense_value(const IrInstruction *dense, fmpq *y, const fmpq *x) {
    affine_apply(dense->dense.map, y, x);
    for (size_t row = 0; dense->rectified && row < dense->result_count; row++)
        if (fmpq_sgn(y + row) < 0)
            fmpq_mul(y + row, y + row, dense->dense.leaks ? dense->dense.leaks + row : EXACT_ZERO);
}

static guint dense_piece(const IrInstruction *dense, const fmpq *y, const fmpq *unused) {
    (void)unused;
    guint piece = 0;
    for (size_t row = 0; dense->rectified && row < dense->result_count; row++)
        piece = hash_combine(piece, fmpq_sgn(y + row) > 0);
    return piece;
}

static void dense_print(GString *out, const IrInstruction *dense) {
    const char *rectifier = dense->dense.leaks ? "leaky" : "relu";
    g_string_append_printf(out, ", %zu weights, activation %s", affine_nonzeros(dense->dense.map),
                           dense->rectified ? rectifier : "none");
}

static bool dense_same(const IrInstruction *a, const IrInstruction *b) {
    return a->dense.map == b->dense.map && a->rectified == b->rectified &&
           a->dense.leaks == b->dense.leaks;
}

static const IrOperation dense_row = {IR_ANY_ARITY, 40,          .value = dense_value,
                                      dense_piece,  dense_print, dense_same};

static void call_print(GString *out, const IrInstruction *call) {
    g_string_append_printf(out, ", f%u", call->call.callee->index);
    if (call->call.iterations > 1)
        g_string_append_printf(out, " %" G_GUINT64_FORMAT " times", call->call.iterations);
}

static bool call_same(const IrInstruction *a, const IrInstruction *b) {
    return a->call.callee == b->call.callee && a->call.iterations == b->call.iterations;
}

static const IrOperation call_row = {IR_ANY_ARITY, 40, .print = call_print, call_same};
static const IrOperation map_row = {IR_ANY_ARITY, 40, .print = call_print, call_same};

static const struct {
    const char *name;
    const IrOperation *row;
} table[] = {
#define ROW(NAME, name) {#name, &name##_row},
    IR_OPERATIONS(ROW)
#undef ROW
};

const IrOperation *ir_operation(IrOp op) {
    return table[op].row;
}

const char *ir_op_name(IrOp op) {
    return table[op].name;
}
