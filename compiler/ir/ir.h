// The dataflow IR between the optimizer, the rounding analysis and the code generator.
//
// A function is a list of instructions over real scalars, in SSA form. Constants are exact, so a
// program means exactly the network's function, on all inputs; they are rounded once, when code is
// emitted. Each operation's comment gives its meaning and then, after "Recipe", how floating-point
// code computes it, which is what its error lemma is about.
#pragma once

#include "numeric/affine.h"

// The function's inputs come first; each instruction then defines its results in order.
typedef uint32_t IrValue;

typedef enum {
    // bias + sum of weights[i] * operands[i]; with no operand, a constant.
    // Recipe: any order, fused or not; a weight of 1 or -1 needs no product.
    IR_LINEAR,
    // min(max(v, low), high); either end may be NULL. ReLU has low = 0 and no high.
    IR_CLAMP,
    IR_ABS,
    IR_MIN, // of two operands
    IR_MAX,
    // The distance from v to the nearest integer. Recipe: |v - round(v)|, which is exact.
    IR_TRIANGLE,
    // The chords of v^2 between the multiples of h = 2^grid, for |v| <= limit; limit * |v| beyond.
    // `limit` is a power of two, at least h.
    // Recipe: c = min(|v|, limit); u = c/h - floor(c/h), or the distance from c/h to the nearest
    // integer; c * |v| + (u - u*u) * h^2. The term in u is left out where h^2 is not a normal
    // number of the type.
    IR_CHORD,
    // A continuous piecewise-linear function of v: see IrCurve.
    IR_CURVE,
    IR_SIGMOID,
    IR_TANH,
    // As many results as operands.
    IR_SOFTMAX,
    // One result for each row of `map`, whose columns are the operands, then the activation.
    // Recipe: as IR_LINEAR for each row; zero entries and zero operands may be skipped.
    IR_DENSE,
    // The outputs of `callee` on the operands, fed back in `iterations` - 1 more times.
    IR_CALL,
} IrOp;

typedef enum {
    // Recipe: c = clamp(v, first knot, last knot); values[0] + the sum over the knots but the last
    // of (change of slope, from 0 at the first) * max(c - knot, 0); then the tails.
    IR_CURVE_HINGES,
    // The knots are i / n for i = 0..n.
    // Recipe: t = clamp(v, 0, 1) * n; i = floor(t); values[i] + (t - i) * (values[i + 1] -
    // values[i]), the difference rounded once from its exact value, and 0 for i = n; the tails.
    IR_CURVE_TABLE,
    // Recipe: c as for hinges; i is the last rounded knot that is at most c, by bisection;
    // values[i] + (c - knots[i]) * (slope after knot i, 0 after the last); then the tails.
    IR_CURVE_SEARCH,
} IrCurveForm;

// Interpolates (knots[i], values[i]), at least two, in ascending order. The tails, each left out
// when its slope is zero, add left_slope * min(v - first knot, 0) and right_slope * max(v - last
// knot, 0). A periodic curve has knots from 0 to 1, equal end values and no tails, and its recipe
// starts with v = v - floor(v).
typedef struct {
    IrCurveForm form;
    bool periodic;
    size_t count;
    const fmpq *knots, *values;
    const fmpq *left_slope, *right_slope;
} IrCurve;

typedef enum {
    IR_ACTIVATION_NONE,
    IR_ACTIVATION_RELU,
    IR_ACTIVATION_LEAKY, // max(z, 0) + leaks[row] * min(z, 0)
    IR_ACTIVATION_SIGMOID,
    IR_ACTIVATION_TANH,
} IrActivation;

typedef struct IrFunction IrFunction;

typedef struct {
    IrOp op;
    IrValue result; // the first of `result_count` consecutive values
    uint32_t result_count, operand_count;
    const IrValue *operands;
    union {
        struct {
            const fmpq *weights, *bias; // neither is NULL
        } linear;
        struct {
            const fmpq *low, *high;
        } clamp;
        struct {
            slong grid;
            const fmpq *limit;
        } chord;
        const IrCurve *curve;
        struct {
            const Affine *map;
            IrActivation activation;
            const fmpq *leaks;
        } dense;
        struct {
            const IrFunction *callee;
            uint64_t iterations;
        } call;
    };
} IrInstruction;

struct IrFunction {
    uint32_t index; // its place in the program
    uint32_t input_count, output_count, value_count;
    size_t instruction_count;
    const IrInstruction *instructions;
    const IrValue *outputs; // may repeat, and may be inputs
};

// Callees come before their callers, and the last function is the network.
typedef struct {
    size_t function_count;
    const IrFunction *const *functions;
} IrProgram;

static inline const IrFunction *ir_entry(const IrProgram *program) {
    return program->functions[program->function_count - 1];
}

// Builds a program one function at a time. Constants, curves and maps are not copied.
typedef struct IrBuilder IrBuilder;

IrBuilder *ir_builder_new(Arena *arena);
void ir_begin_function(IrBuilder *builder, uint32_t input_count);
// Copies the operands, fills in `result` and `result_count`, and gives the first result.
IrValue ir_append(IrBuilder *builder, IrInstruction instruction);
const IrFunction *ir_end_function(IrBuilder *builder, const IrValue *outputs, uint32_t count);
// Keeps the functions that the last one needs, and numbers them again.
void ir_drop_uncalled(IrBuilder *builder);
const IrProgram *ir_finish(IrBuilder *builder);

uint32_t ir_result_count(const IrInstruction *instruction);
const char *ir_op_name(IrOp op);
void ir_print(const IrProgram *program, GString *out);

// The function's value in rationals: exact, but for smooth operations, each within 2^-256.
void ir_interpret(const IrFunction *function, fmpq *y, const fmpq *x);
// One instruction's results from its operands' values.
void ir_evaluate(const IrInstruction *instruction, fmpq *y, const fmpq *x);
void ir_curve_value(const IrCurve *curve, fmpq *y, const fmpq *x);
