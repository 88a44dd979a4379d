// The operators of real numbers. The language, `approx`, model files and activations all spell
// their formulas with these.
#pragma once

#include <stdbool.h>

#include "support/flint.h"

// X(NAME, its name in messages, operands, its enclosure in balls)
#define SCALAR_OPERATIONS(X)                                                                       \
    X(ADD, "+", 2, .binary = arb_add)                                                              \
    X(MULTIPLY, "*", 2, .binary = arb_mul)                                                         \
    X(MIN, "min", 2, .binary = arb_min)                                                            \
    X(MAX, "max", 2, .binary = arb_max)                                                            \
    X(SUBTRACT, "-", 2, .binary = arb_sub)                                                         \
    X(DIVIDE, "/", 2, .binary = arb_div)                                                           \
    X(POWER, "^", 2, .binary = arb_pow)                                                            \
    X(MOD, "mod", 2, .binary = ball_mod)                                                           \
    X(NEGATE, "-", 1, .unary = arb_neg_round)                                                      \
    X(ABS, "abs", 1, .unary = ball_abs)                                                            \
    X(FLOOR, "floor", 1, .unary = arb_floor)                                                       \
    X(CEIL, "ceil", 1, .unary = arb_ceil)                                                          \
    X(SQRT, "sqrt", 1, .unary = arb_sqrt)                                                          \
    X(EXP, "exp", 1, .unary = arb_exp)                                                             \
    X(LN, "ln", 1, .unary = arb_log)                                                               \
    X(LOG2, "log2", 1, .unary = ball_log2)                                                         \
    X(SIN, "sin", 1, .unary = arb_sin)                                                             \
    X(COS, "cos", 1, .unary = arb_cos)                                                             \
    X(TANH, "tanh", 1, .unary = arb_tanh)                                                          \
    X(SIGMOID, "sigmoid", 1, .unary = ball_sigmoid)

typedef enum {
    // The leaves of a formula.
    SCALAR_INPUT,
    SCALAR_CONSTANT,
#define SCALAR_ENUMERATOR(NAME, ...) SCALAR_##NAME,
    SCALAR_OPERATIONS(SCALAR_ENUMERATOR)
#undef SCALAR_ENUMERATOR
} ScalarOp;

const char *scalar_name(ScalarOp op);
size_t scalar_arity(ScalarOp op);

// Not finite where the operation may be undefined. `b` is unused by an operation of one operand,
// and `result` may be either.
void scalar_enclose(ScalarOp op, arb_t result, const arb_t a, const arb_t b, slong bits);
// In place.
void softmax_enclose(arb_ptr values, size_t count, slong bits);
