// The dataflow IR between the optimizer, the rounding analysis and the code generator.
//
// A function is a list of instructions over real scalars, in SSA form. Constants are exact, so a
// program means exactly the network's function, on all inputs; they are rounded once, when code is
// emitted. ir/operations.h lists what an instruction can do.
#pragma once

#include "ir/operations.h"
#include "numeric/affine.h"
#include "numeric/polyline.h"

// The function's inputs come first; each instruction then defines its results in order.
typedef uint32_t IrValue;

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

// A line of at least two knots. The tails, each left out when its slope is zero, add the first
// slope * min(v - first knot, 0) and the last slope * max(v - last knot, 0). A periodic curve has
// knots from 0 to 1, equal end values and no tails, and its recipe starts with v = v - floor(v).
typedef struct {
    IrCurveForm form;
    bool periodic;
    const Polyline *line;
    const fmpq *steepest; // the greatest magnitude of a slope
} IrCurve;

const IrCurve *ir_curve_new(Arena *arena, IrCurveForm form, bool periodic, const Polyline *line);
// The weight of a knot in the recipe of hinges.
void ir_curve_hinge(fmpq *weight, const IrCurve *curve, size_t knot);

typedef struct IrFunction IrFunction;

// There may be millions, so it is kept small.
struct IrInstruction {
    IrOp op : 16;
    bool rectified; // of an IR_DENSE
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
            const fmpq *leaks; // of a rectified map: one a row, or NULL for ReLU
        } dense;
        struct {
            const IrFunction *callee;
            uint64_t iterations;
        } call; // and IR_MAP, with one iteration
    };
};

struct IrFunction {
    uint32_t index; // its place in the program
    uint32_t input_count, output_count, value_count, most_operands;
    size_t instruction_count;
    const IrInstruction *instructions;
    const IrValue *outputs; // may repeat, and may be inputs
    bool rounded; // it may use a constant that stands for an irrational one, so it settles no tie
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
Arena *ir_builder_arena(const IrBuilder *builder);
void ir_begin_function(IrBuilder *builder, uint32_t input_count);
// Copies the operands, fills in `result` and `result_count`, and gives the first result.
IrValue ir_append(IrBuilder *builder, IrInstruction instruction);
// Marks every function that ends from now on as `rounded`, since it may call or inline this one.
void ir_note_rounding(IrBuilder *builder);
const IrFunction *ir_end_function(IrBuilder *builder, const IrValue *outputs, uint32_t count);
// Keeps the functions that the last one needs, and numbers them again.
void ir_drop_uncalled(IrBuilder *builder);
const IrProgram *ir_finish(IrBuilder *builder);

uint32_t ir_result_count(const IrInstruction *instruction);
// The n of an IR_MAP.
static inline uint32_t ir_map_length(const IrInstruction *map) {
    return map->operand_count / map->call.callee->input_count;
}
// NULL if it calls nothing.
const IrFunction *ir_callee(const IrInstruction *instruction);
// The name of one of its operations that has no fixed-point code, or NULL.
const char *ir_floating_operation(const IrProgram *program);
// Whether every operation has a bounded slope.
bool ir_grows_linearly(const IrProgram *program);
void ir_print(const IrProgram *program, GString *out);
// Short numbers exactly, long ones to six digits.
void ir_print_number(GString *out, const char *before, const fmpq *value);
// What is wrong with a program, or NULL. The passes keep it NULL.
const char *ir_verify(const IrProgram *program);

// The one walk, for values of any kind and `size`. `values` has a place for each of the function's,
// and starts with its inputs. The visitor is given shallow copies of an instruction's operands, and
// fills in its results; false stops the walk.
typedef bool IrVisitor(void *data, const IrInstruction *instruction, void *operands, void *results);
bool ir_walk(const IrFunction *function, void *values, size_t size, IrVisitor *visit, void *data);
// Shallow copies between one place of a map's `count` blocks of `length`, and a row of `count`.
void ir_map_load(void *row, const void *blocks, size_t size, size_t count, size_t length,
                 size_t place);
void ir_map_store(void *blocks, const void *row, size_t size, size_t count, size_t length,
                  size_t place);
// Shallow copies of the values named, side by side.
void ir_gather(void *to, const void *values, size_t size, const IrValue *names, size_t count);
