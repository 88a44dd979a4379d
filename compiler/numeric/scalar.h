// The operators of real numbers. The language, `approx`, model files and activations all spell
// their formulas with these.
#pragma once

#include <stdbool.h>

#include "support/flint.h"

// The smooth functions of one number. A row here gives the language a function, with its formulas,
// ranges, slopes and approximations. X(NAME, then the fields of its ScalarRow)
#define SCALAR_FUNCTIONS(X)                                                                        \
    X(EXP, "exp", 1, "\\exp", arb_exp, arb_poly_exp_series, SHAPE_RISING, .positive = true)        \
    X(LN, "ln", 1, "\\ln", arb_log, arb_poly_log_series, .shape = SHAPE_RISING)                    \
    X(LOG2, "log2", 1, "\\log_2", ball_log2, series_log2, .shape = SHAPE_RISING)                   \
    X(SIN, "sin", 1, "\\sin", arb_sin, arb_poly_sin_series, SHAPE_SINE, .within_one = true,        \
      .gentle = true)                                                                              \
    X(COS, "cos", 1, "\\cos", arb_cos, arb_poly_cos_series, SHAPE_COSINE, .within_one = true,      \
      .gentle = true)                                                                              \
    X(ERF, "erf", 1, "\\operatorname{erf}", arb_hypgeom_erf, arb_hypgeom_erf_series, SHAPE_RISING, \
      .within_one = true)                                                                          \
    X(ATAN, "atan", 1, "\\arctan", arb_atan, arb_poly_atan_series, SHAPE_RISING, .gentle = true)   \
    X(ASIN, "asin", 1, "\\arcsin", arb_asin, arb_poly_asin_series, .shape = SHAPE_RISING)          \
    X(ACOS, "acos", 1, "\\arccos", arb_acos, arb_poly_acos_series, .shape = SHAPE_FALLING)         \
    X(TANH, "tanh", 1, "\\tanh", arb_tanh, series_tanh, SHAPE_RISING, .within_one = true,          \
      .gentle = true)

#define SCALAR_OPERATIONS(X)                                                                       \
    X(ADD, "+", 2, .binary = arb_add)                                                              \
    X(MULTIPLY, "*", 2, .binary = arb_mul)                                                         \
    X(MIN, "min", 2, .binary = arb_min)                                                            \
    X(MAX, "max", 2, .binary = arb_max)                                                            \
    X(SUBTRACT, "-", 2, .binary = arb_sub)                                                         \
    X(DIVIDE, "/", 2, .binary = arb_div)                                                           \
    X(POWER, "^", 2, .binary = arb_pow)                                                            \
    X(MOD, "mod", 2, .binary = ball_mod)                                                           \
    X(EQUAL, "==", 2, .binary = ball_equal)                                                        \
    X(NEGATE, "-", 1, .unary = arb_neg_round)                                                      \
    X(ABS, "abs", 1, .unary = ball_abs)                                                            \
    X(FLOOR, "floor", 1, .unary = arb_floor)                                                       \
    X(CEIL, "ceil", 1, .unary = arb_ceil)                                                          \
    X(SQRT, "sqrt", 1, .unary = arb_sqrt)                                                          \
    SCALAR_FUNCTIONS(X)                                                                            \
    X(SIGMOID, "sigmoid", 1, .unary = ball_sigmoid, .shape = SHAPE_RISING, .positive = true,       \
      .within_one = true)                                                                          \
    X(EXPM1, "expm1", 1, .unary = arb_expm1, .shape = SHAPE_RISING)                                \
    X(LOG1P, "log1p", 1, .unary = arb_log1p, .shape = SHAPE_RISING)

typedef enum {
    // The leaves of a formula.
    SCALAR_INPUT,
    SCALAR_CONSTANT,
#define SCALAR_ENUMERATOR(NAME, ...) SCALAR_##NAME,
    SCALAR_OPERATIONS(SCALAR_ENUMERATOR)
#undef SCALAR_ENUMERATOR
    // Of three operands: c > 0 ? a : b. The one that is not taken may be undefined.
    SCALAR_SELECT,
} ScalarOp;

#define SCALAR_CASE(NAME, ...) case SCALAR_##NAME:

// Rising and falling are strict. The last two have their extrema where the sine or the cosine has.
typedef enum { SHAPE_ANY, SHAPE_RISING, SHAPE_FALLING, SHAPE_SINE, SHAPE_COSINE } ScalarShape;

typedef struct {
    const char *name;
    size_t arity;
    const char *latex;
    void (*unary)(arb_t result, const arb_t x, slong bits);
    // The first `length` Taylor coefficients of the function of a series.
    void (*series)(arb_poly_t result, const arb_poly_t x, slong length, slong bits);
    ScalarShape shape;
    bool positive, within_one; // its values
    bool gentle;               // its slope is within [-1, 1]
    void (*binary)(arb_t result, const arb_t a, const arb_t b, slong bits);
} ScalarRow;

const ScalarRow *scalar_row(ScalarOp op);
const char *scalar_name(ScalarOp op);
size_t scalar_arity(ScalarOp op);

// Not finite where the operation may be undefined. `b` is unused by an operation of one operand,
// and `result` may be either.
void scalar_enclose(ScalarOp op, arb_t result, const arb_t a, const arb_t b, slong bits);
void select_enclose(arb_t result, const arb_t c, const arb_t a, const arb_t b, slong bits);
// In place.
void softmax_enclose(arb_ptr values, size_t count, slong bits);
