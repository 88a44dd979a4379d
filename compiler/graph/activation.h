// The activations, and their meaning in exact arithmetic.
#pragma once

#include "support/arena.h"

typedef enum {
    ACTIVATION_RELU,
    ACTIVATION_SIGMOID,
    ACTIVATION_TANH,
    ACTIVATION_SOFTMAX,
} Activation;

const char *activation_name(Activation activation);

// In place, on balls, at a working precision of `bits`.
void activation_enclose(Activation activation, arb_ptr values, size_t count, slong bits);

// In place. ReLU is exact; the smooth ones are within 2^-bits.
void activation_apply(Activation activation, fmpq *values, size_t count, slong bits);
