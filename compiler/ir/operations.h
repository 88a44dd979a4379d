// The one table of operations.
//
// Each comment gives an operation's meaning and then, after "Recipe", how floating-point code
// computes it, which is what its rounding lemma is about. Every stage expands this list into a
// table of its own functions, one for each `name`, so an operation that a stage does not handle
// fails to compile:
//
//   name_row     ir/operations.c            arity, exact value, slope, kinks and cost
//   name_lemma   analysis/                   range and rounding error
//   emit_name    codegen/kernels/, body/    floating-point code
//   lower_name   codegen/schedule/          fixed-point steps, unless the row is `floating`
#pragma once

#include <stdint.h>

#include "numeric/scalar.h"

#define IR_OPERATIONS(X)                                                                           \
    /* bias + the sum of weights[i] * operands[i]; with no operand, a constant.                    \
       Recipe: any order, fused or not; a weight of 1 or -1 needs no product. */                   \
    X(LINEAR, linear)                                                                              \
    /* min(max(v, low), high); either end may be NULL. ReLU has low = 0 and no high. */            \
    X(CLAMP, clamp)                                                                                \
    X(ABS, abs)                                                                                    \
    X(MIN, min)                                                                                    \
    X(MAX, max)                                                                                    \
    /* The distance from v to the nearest integer. Recipe: |v - round(v)|, which is exact. */      \
    X(TRIANGLE, triangle)                                                                          \
    /* The chords of v^2 between the multiples of h = 2^grid, for |v| <= limit; limit * |v|        \
       beyond. `limit` is a power of two, at least h.                                              \
       Recipe: c = min(|v|, limit); u = c/h - floor(c/h), or the distance from c/h to the          \
       nearest integer; c * |v| + (u - u*u) * h^2. The term in u is left out where h^2 is not      \
       a normal number of the type. */                                                             \
    X(CHORD, chord)                                                                                \
    /* A continuous piecewise-linear function of v: see IrCurve. */                                \
    X(CURVE, curve)                                                                                \
    X(MULTIPLY, multiply)                                                                          \
    X(DIVIDE, divide)                                                                              \
    /* c > 0 ? a : b. The one that is not taken may be undefined; see ir_is_undefined. */          \
    X(SELECT, select)                                                                              \
    /* Recipes: smooth.c, logarithm.c and angles.c in codegen/kernels/. */                         \
    X(SQRT, sqrt)                                                                                  \
    X(EXP, exp)                                                                                    \
    X(EXPM1, expm1)                                                                                \
    X(LN, ln)                                                                                      \
    X(LOG1P, log1p)                                                                                \
    X(SIN, sin)                                                                                    \
    X(COS, cos)                                                                                    \
    X(ATAN, atan)                                                                                  \
    X(ERF, erf)                                                                                    \
    X(SIGMOID, sigmoid)                                                                            \
    X(TANH, tanh)                                                                                  \
    /* As many results as operands. */                                                             \
    X(SOFTMAX, softmax)                                                                            \
    /* One result z for each row of `map`, whose columns are the operands; if it is rectified,     \
       max(z, 0) + leaks[row] * min(z, 0).                                                         \
       Recipe: as IR_LINEAR for each row; zero entries and zero operands may be skipped.           \
       In 16-bit integers: analysis/quantized.h. */                                                \
    X(DENSE, dense)                                                                                \
    /* The outputs of `callee` on the operands, fed back in `iterations` - 1 more times. */        \
    X(CALL, call)                                                                                  \
    /* `callee` at n places side by side: a layer's activation. The operands are a block of n      \
       for each of its inputs, and the results one for each of its outputs. */                     \
    X(MAP, map)

typedef enum {
#define IR_ENUMERATOR(NAME, name) IR_##NAME,
    IR_OPERATIONS(IR_ENUMERATOR)
#undef IR_ENUMERATOR
        IR_OP_COUNT
} IrOp;

typedef struct IrInstruction IrInstruction;

enum { IR_ANY_ARITY = -1 };

typedef struct {
    int arity;
    unsigned cost;   // in instructions of vector code, beside those for each term, knot or callee
    ScalarOp scalar; // the operator of formulas that it is; SCALAR_INPUT if it is none
    bool smooth;     // its value may be irrational, and is given within 2^-256 * max(|value|, 1)
    // NULL for an operation that only runs its callee.
    void (*value)(const IrInstruction *instruction, fmpq *y, const fmpq *x);
    // A hash of the linear piece that x lies in; NULL if there are no kinks.
    guint (*piece)(const IrInstruction *instruction, const fmpq *y, const fmpq *x);
    // Its constants as text, and whether two instructions have the same; NULL if it has none.
    void (*print)(GString *out, const IrInstruction *instruction);
    bool (*same)(const IrInstruction *a, const IrInstruction *b);
    // A bound, for all operands, on how fast any result moves with one of them. NULL if there is
    // none, or if it is that of a matrix or a callee.
    void (*slope)(fmpq *slope, const IrInstruction *instruction, uint32_t operand);
    bool floating; // it has no fixed-point code
} IrOperation;

// A row's value is 0/0 where the operation is undefined, or too large for any arithmetic. So is
// every result that reads it, but for a select that takes the other one. Code gives NaN or an
// infinity there.
static inline bool ir_is_undefined(const fmpq *value) {
    return fmpz_is_zero(fmpq_denref(value));
}

static inline void ir_set_undefined(fmpq *value) {
    fmpz_zero(fmpq_numref(value));
    fmpz_zero(fmpq_denref(value));
}

const IrOperation *ir_operation(IrOp op);
const char *ir_op_name(IrOp op);
