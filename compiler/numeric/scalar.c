#include "numeric/scalar.h"

static void ball_mod(arb_t result, const arb_t a, const arb_t b, slong bits) {
    g_auto(Ball) multiple = BALL_ZERO;
    arb_div(multiple, a, b, bits);
    arb_floor(multiple, multiple, bits);
    arb_mul(multiple, multiple, b, bits);
    arb_sub(result, a, multiple, bits);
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

static const struct {
    const char *name;
    size_t arity;
    void (*unary)(arb_t result, const arb_t x, slong bits);
    void (*binary)(arb_t result, const arb_t a, const arb_t b, slong bits);
} rows[] = {
#define ROW(NAME, ...) [SCALAR_##NAME] = {__VA_ARGS__},
    SCALAR_OPERATIONS(ROW)
#undef ROW
};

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
