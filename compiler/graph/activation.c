#include "graph/activation.h"

const char *activation_name(Activation activation) {
    static const char *const names[] = {
        [ACTIVATION_RELU] = "relu",
        [ACTIVATION_SIGMOID] = "sigmoid",
        [ACTIVATION_TANH] = "tanh",
        [ACTIVATION_SOFTMAX] = "softmax",
    };
    return names[activation];
}

// Only negative exponents are taken, so that nothing overflows.
static void enclose_sigmoid(arb_t value, slong bits) {
    bool negative = arf_sgn(arb_midref(value)) < 0;
    arb_t total;
    arb_init(total);
    if (!negative)
        arb_neg(value, value);
    arb_exp(value, value, bits);
    arb_add_ui(total, value, 1, bits);
    if (!negative)
        arb_one(value);
    arb_div(value, value, total, bits);
    arb_clear(total);
}

// With the largest midpoint taken off first, the total is near 1 however large the values are.
static void enclose_softmax(arb_ptr values, size_t count, slong bits) {
    arb_t largest, total;
    arb_init(largest);
    arb_init(total);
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
    arb_clear(largest);
    arb_clear(total);
}

void activation_enclose(Activation activation, arb_ptr values, size_t count, slong bits) {
    if (activation == ACTIVATION_SOFTMAX) {
        enclose_softmax(values, count, bits);
        return;
    }
    for (arb_ptr value = values; value < values + count; value++) {
        if (activation == ACTIVATION_TANH)
            arb_tanh(value, value, bits);
        else if (activation == ACTIVATION_RELU && arb_is_nonpositive(value))
            arb_zero(value);
        else if (activation == ACTIVATION_RELU)
            arb_nonnegative_part(value, value);
        else
            enclose_sigmoid(value, bits);
    }
}

void activation_apply(Activation activation, fmpq *values, size_t count, slong bits) {
    if (activation == ACTIVATION_RELU) {
        for (size_t i = 0; i < count; i++)
            if (fmpq_sgn(values + i) < 0)
                fmpq_zero(values + i);
        return;
    }
    // Each activation has slopes and values of at most 1, so absolute errors don't grow.
    slong working = bits + 64;
    arb_ptr balls = _arb_vec_init(count);
    for (size_t i = 0; i < count; i++)
        arb_set_fmpq(balls + i, values + i, working + fmpz_bits(fmpq_numref(values + i)));
    activation_enclose(activation, balls, count, working);
    for (size_t i = 0; i < count; i++) {
        if (arf_cmpabs_2exp_si(arb_midref(balls + i), -working) < 0)
            arb_zero(balls + i);
        arf_get_fmpz_fixed_si(fmpq_numref(values + i), arb_midref(balls + i), -bits - 1);
        fmpz_one(fmpq_denref(values + i));
        fmpq_div_2exp(values + i, values + i, bits + 1);
    }
    _arb_vec_clear(balls, count);
}
