#include "numeric/scalar.h"

static void ball_mod(arb_t result, const arb_t a, const arb_t b, slong bits) {
    g_auto(Ball) multiple = BALL_ZERO;
    arb_div(multiple, a, b, bits);
    arb_floor(multiple, multiple, bits);
    arb_mul(multiple, multiple, b, bits);
    arb_sub(result, a, multiple, bits);
}

// 1 or 0.
static void ball_equal(arb_t result, const arb_t a, const arb_t b, slong bits) {
    (void)bits;
    (arb_eq(a, b) ? arb_one : arb_ne(a, b) ? arb_zero : arb_unit_interval)(result);
}

static void ball_abs(arb_t result, const arb_t x, slong bits) {
    arb_abs(result, x);
    arb_set_round(result, result, bits);
}

static void ball_log2(arb_t result, const arb_t x, slong bits) {
    arb_log_base_ui(result, x, 2, bits);
}

// Only negative exponents are taken, so that nothing overflows.
static void ball_sigmoid(arb_t result, const arb_t x, slong bits) {
    g_auto(Ball) total = BALL_ZERO;
    bool negative = arf_sgn(arb_midref(x)) < 0;
    (negative ? arb_set : arb_neg)(result, x);
    arb_exp(result, result, bits);
    arb_add_ui(total, result, 1, bits);
    if (!negative)
        arb_one(result);
    arb_div(result, result, total, bits);
}

static void series_log2(arb_poly_t result, const arb_poly_t x, slong length, slong bits) {
    g_auto(Ball) ln2 = BALL_ZERO;
    arb_const_log2(ln2, bits);
    arb_poly_log_series(result, x, length, bits);
    arb_poly_scalar_div(result, result, ln2, bits);
}

// From y' = (1 - y^2) u', which unlike a quotient of exponentials stays finite on wide balls.
static void series_tanh(arb_poly_t result, const arb_poly_t u, slong length, slong bits) {
    arb_ptr slope = _arb_vec_init(length), rate = _arb_vec_init(length);
    arb_poly_fit_length(result, length);
    _arb_poly_set_length(result, length);
    arb_ptr y = result->coeffs;
    arb_poly_get_coeff_arb(y, u, 0);
    arb_sech(rate, y, bits);
    arb_sqr(rate, rate, bits);
    arb_tanh(y, y, bits);
    for (slong k = 1; k < length; k++) {
        arb_poly_get_coeff_arb(slope + k, u, k);
        arb_mul_si(slope + k, slope + k, k, bits);
        arb_dot(y + k, NULL, 0, slope + 1, 1, rate + k - 1, -1, k, bits);
        arb_div_si(y + k, y + k, k, bits);
        arb_dot(rate + k, NULL, 1, y, 1, y + k, -1, k + 1, bits);
    }
    _arb_poly_normalise(result);
    _arb_vec_clear(slope, length);
    _arb_vec_clear(rate, length);
}

static const ScalarRow rows[] = {
#define ROW(NAME, ...) [SCALAR_##NAME] = {__VA_ARGS__},
    SCALAR_OPERATIONS(ROW)
#undef ROW
        [SCALAR_SELECT] = {.name = "if", .arity = 3},
};

const ScalarRow *scalar_row(ScalarOp op) {
    return &rows[op];
}

const char *scalar_name(ScalarOp op) {
    return rows[op].name;
}

size_t scalar_arity(ScalarOp op) {
    return rows[op].arity;
}

void scalar_enclose(ScalarOp op, arb_t result, const arb_t a, const arb_t b, slong bits) {
    if (rows[op].unary)
        rows[op].unary(result, a, bits);
    else
        rows[op].binary(result, a, b, bits);
}

void select_enclose(arb_t result, const arb_t c, const arb_t a, const arb_t b, slong bits) {
    if (!arb_is_finite(c))
        arb_indeterminate(result);
    else if (arb_is_positive(c) || arb_is_nonpositive(c))
        arb_set(result, arb_is_positive(c) ? a : b);
    else
        arb_union(result, a, b, bits);
}

// With the largest midpoint taken off first, the total is near 1 however large the values are.
void softmax_enclose(arb_ptr values, size_t count, slong bits) {
    g_auto(Ball) largest = BALL_ZERO, total = BALL_ZERO;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || arf_cmp(arb_midref(values + i), arb_midref(largest)) > 0)
            arb_get_mid_arb(largest, values + i);
    for (size_t i = 0; i < count; i++) {
        arb_sub(values + i, values + i, largest, bits);
        arb_exp(values + i, values + i, bits);
        arb_add(total, total, values + i, bits);
    }
    for (size_t i = 0; i < count; i++)
        arb_div(values + i, values + i, total, bits);
}
