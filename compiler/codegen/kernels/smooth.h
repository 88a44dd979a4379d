// What the kernels of smooth functions share.
#pragma once

#include "codegen/kernels/steps.h"

static inline unsigned fraction_bits(const LlvmEmitter *e) {
    return e->type == FLOAT_F32 ? 23 : 52;
}

static inline unsigned exponent_bias(const LlvmEmitter *e) {
    return e->type == FLOAT_F32 ? 127 : 1023;
}

// A number's bits as an integer, and back; and an integer of that width in every lane.
Code bits_of_number(const LlvmEmitter *e, Code number);
Code number_of_bits(const LlvmEmitter *e, Code bits);
Code bits_constant(const LlvmEmitter *e, uint64_t value);

// The sum of coefficients[k] * x^k.
Code emit_polynomial(const LlvmEmitter *e, Code x, const double *coefficients, size_t count);
// The sum of x^k / (2k + 3) for k below `count`: with x = s^2, (atanh(s) - s) / s^3.
Code emit_odd_reciprocals(const LlvmEmitter *e, Code x, size_t count);
double inverse_factorial(unsigned n);
// rest + n * ln 2, for a whole n in the range of exponents.
Code add_multiple_of_ln2(const LlvmEmitter *e, Code rest, Code n);
