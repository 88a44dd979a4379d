// The choice of arithmetic for a program, with what is proved about it.
#pragma once

#include "graph/label.h"
#include "ir/ir.h"

// ARITHMETIC_I16 is f32, but some dense maps follow the recipe of quantized.h.
typedef enum { ARITHMETIC_F32, ARITHMETIC_F64, ARITHMETIC_WIDE, ARITHMETIC_I16 } Arithmetic;

typedef enum {
    PRECISION_AUTO,
    PRECISION_F32,
    PRECISION_F64,
    PRECISION_I16,
    PRECISION_BITS
} PrecisionKind;

typedef struct {
    PrecisionKind kind;
    slong bits; // for PRECISION_BITS: each value keeps this many, counted from the top of its range
    // For PRECISION_I16, whose code depends on the domain: that of the build, if the plan is to
    // bound the same code on another. Else NULL.
    const Box *built_on;
} Precision;

typedef struct WidePlan WidePlan;           // see wide_plan.h
typedef struct QuantizedPlan QuantizedPlan; // see quantized.h

// Float code converts each input to the arithmetic's type, follows the recipes of ir.h with every
// constant rounded to nearest in that type, and converts each output to the I/O type.
typedef struct {
    FloatType io;
    Arithmetic arithmetic;
    const WidePlan *wide;     // for ARITHMETIC_WIDE
    const double *low, *high; // the domain, rounded outward to the I/O type
    // On the domain, |y - exact| <= rounding_bound + ulp(y) / 2. Infinite if nothing is proved.
    double rounding_bound;
    // A finite number of the I/O type that covers the domain. The guard passes a row if every
    // |input| is at most this; any other row may be NaN.
    double input_limit;
    // Hold each exact output on the domain; they may be infinite.
    double *output_low, *output_high;
    const char *undefined;          // the operation that may be undefined on the domain, or NULL
    bool output_may_overflow;       // the I/O type, on the domain
    const QuantizedPlan *quantized; // for PRECISION_I16; with no map, the arithmetic is f32
} Plan;

// Of the values that are not in fixed point.
static inline FloatType plan_float_type(const Plan *plan) {
    return plan->arithmetic == ARITHMETIC_F32 || plan->arithmetic == ARITHMETIC_I16 ? FLOAT_F32
                                                                                    : FLOAT_F64;
}

// PRECISION_AUTO takes the cheapest arithmetic, no narrower than `io`, whose bound is at most
// `tolerance`, which may be infinite. The plan lives in `arena`. NULL if it is past a limit.
const Plan *plan_choose(Arena *arena, const IrProgram *program, const Box *domain, FloatType io,
                        Precision precision, double tolerance, GError **error);

// At least the largest |output| at `x`, and near it unless f64 loses the value. It costs one pass
// of the analysis, which is far less than exact arithmetic.
double plan_output_magnitude(const IrProgram *program, const double *x);

// "f32", "f64", "i16", or such as "fixed point of up to 192 bits".
const char *plan_arithmetic_name(Arena *arena, const Plan *plan);

// Reads "auto", "f32", "f64", "i16" or a number of bits.
bool precision_parse(const char *text, Precision *precision, GError **error);
