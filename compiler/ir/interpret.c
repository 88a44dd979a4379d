// The meaning of the IR, in rationals. It judges the optimizer and the generated code.
#include "graph/activation.h"
#include "ir/ir.h"
#include "numeric/exact.h"

enum { SMOOTH_BITS = 256 };

static void take_fraction(fmpq *value) {
    fmpz_fdiv_r(fmpq_numref(value), fmpq_numref(value), fmpq_denref(value));
}

void ir_curve_value(const IrCurve *curve, fmpq *y, const fmpq *x) {
    g_auto(Rational) offset = RATIONAL_ZERO;
    g_auto(Rational) slope = RATIONAL_ZERO;
    fmpq_set(offset, x);
    if (curve->periodic)
        take_fraction(offset);
    size_t knot = 0;
    for (size_t end = curve->count; end - knot > 1;) {
        size_t middle = (knot + end) / 2;
        if (fmpq_cmp(curve->knots + middle, offset) <= 0)
            knot = middle;
        else
            end = middle;
    }
    fmpq_sub(offset, offset, curve->knots + knot);
    if (fmpq_sgn(offset) < 0) {
        fmpq_set(slope, curve->left_slope);
    } else if (knot + 1 == curve->count) {
        fmpq_set(slope, curve->right_slope);
    } else {
        fmpq_sub(slope, curve->knots + knot + 1, curve->knots + knot);
        fmpq_div(offset, offset, slope);
        fmpq_sub(slope, curve->values + knot + 1, curve->values + knot);
    }
    fmpq_set(y, curve->values + knot);
    fmpq_addmul(y, slope, offset);
}

static void triangle(fmpq *y, const fmpq *x) {
    g_auto(Rational) up = RATIONAL_ZERO;
    fmpq_set(y, x);
    take_fraction(y);
    fmpq_sub(up, EXACT_ONE, y);
    fmpq_set(y, exact_min(y, up));
}

static void chord(const IrInstruction *instruction, fmpq *y, const fmpq *x) {
    fmpq_abs(y, x);
    if (fmpq_cmp(y, instruction->chord.limit) >= 0) {
        fmpq_mul(y, y, instruction->chord.limit);
        return;
    }
    g_auto(Rational) along = RATIONAL_ZERO;
    g_auto(Rational) excess = RATIONAL_ZERO;
    rational_shift(along, y, -instruction->chord.grid);
    take_fraction(along);
    fmpq_sub(excess, EXACT_ONE, along);
    fmpq_mul(excess, excess, along);
    rational_shift(excess, excess, 2 * instruction->chord.grid);
    fmpq_mul(y, y, y);
    fmpq_add(y, y, excess);
}

static void dense(const IrInstruction *instruction, fmpq *y, const fmpq *x) {
    size_t rows = instruction->result_count;
    affine_apply(instruction->dense.map, y, x);
    switch (instruction->dense.activation) {
    case IR_ACTIVATION_NONE:
        break;
    case IR_ACTIVATION_RELU:
        activation_apply(ACTIVATION_RELU, y, rows, SMOOTH_BITS);
        break;
    case IR_ACTIVATION_LEAKY:
        for (size_t row = 0; row < rows; row++)
            if (fmpq_sgn(y + row) < 0)
                fmpq_mul(y + row, y + row, instruction->dense.leaks + row);
        break;
    case IR_ACTIVATION_SIGMOID:
        activation_apply(ACTIVATION_SIGMOID, y, rows, SMOOTH_BITS);
        break;
    case IR_ACTIVATION_TANH:
        activation_apply(ACTIVATION_TANH, y, rows, SMOOTH_BITS);
        break;
    }
}

static void smooth(Activation activation, fmpq *y, const fmpq *x, size_t count) {
    for (size_t i = 0; i < count; i++)
        fmpq_set(y + i, x + i);
    activation_apply(activation, y, count, SMOOTH_BITS);
}

static void call(const IrInstruction *instruction, fmpq *y, const fmpq *x) {
    for (uint64_t i = 0; i < instruction->call.iterations; i++)
        ir_interpret(instruction->call.callee, y, i ? y : x);
}

void ir_evaluate(const IrInstruction *instruction, fmpq *y, const fmpq *x) {
    switch (instruction->op) {
    case IR_LINEAR:
        fmpq_set(y, instruction->linear.bias);
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            fmpq_addmul(y, instruction->linear.weights + i, x + i);
        break;
    case IR_CLAMP:
        fmpq_set(y, extent_clamp((Extent){instruction->clamp.low, instruction->clamp.high}, x));
        break;
    case IR_ABS:
        fmpq_abs(y, x);
        break;
    case IR_MIN:
        fmpq_set(y, exact_min(x, x + 1));
        break;
    case IR_MAX:
        fmpq_set(y, exact_max(x, x + 1));
        break;
    case IR_TRIANGLE:
        triangle(y, x);
        break;
    case IR_CHORD:
        chord(instruction, y, x);
        break;
    case IR_CURVE:
        ir_curve_value(instruction->curve, y, x);
        break;
    case IR_SIGMOID:
        smooth(ACTIVATION_SIGMOID, y, x, 1);
        break;
    case IR_TANH:
        smooth(ACTIVATION_TANH, y, x, 1);
        break;
    case IR_SOFTMAX:
        smooth(ACTIVATION_SOFTMAX, y, x, instruction->operand_count);
        break;
    case IR_DENSE:
        dense(instruction, y, x);
        break;
    case IR_CALL:
        call(instruction, y, x);
        break;
    }
}

void ir_interpret(const IrFunction *function, fmpq *y, const fmpq *x) {
    g_autoptr(Arena) arena = arena_new();
    fmpq *values = arena_rationals(arena, function->value_count);
    for (uint32_t i = 0; i < function->input_count; i++)
        fmpq_set(values + i, x + i);
    // Shallow copies, which are only read.
    GArray *operands = arena_array(arena, sizeof(fmpq));
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = function->instructions + i;
        g_array_set_size(operands, instruction->operand_count);
        for (uint32_t k = 0; k < instruction->operand_count; k++)
            g_array_index(operands, fmpq, k) = values[instruction->operands[k]];
        ir_evaluate(instruction, values + instruction->result, (const fmpq *)operands->data);
    }
    for (uint32_t i = 0; i < function->output_count; i++)
        fmpq_set(y + i, values + function->outputs[i]);
}
