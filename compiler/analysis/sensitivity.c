// Walks the program backward, and multiplies by each operation's global Lipschitz constants.
#include "analysis/sensitivity.h"

#include "analysis/bounds.h"
#include "analysis/limits.h"

typedef struct {
    WideFormat *const *formats;
    uint64_t work;
    bool overflow;
} Walk;

static void walk_function(Walk *walk, const IrFunction *function, const Real *outputs,
                          Real *inputs);

static Real absolute(const fmpq *value) {
    return fabsl(real_from_rational(value));
}

Real sensitivity_slope(const IrInstruction *instruction, const WideFormat *formats,
                       uint32_t operand) {
    const IrOperation *operation = ir_operation(instruction->op);
    if (instruction->op == IR_MULTIPLY)
        return ldexpl(1, formats[instruction->operands[1 - operand]].top);
    if (!operation->slope)
        return ldexpl(1, MAX(formats[instruction->result].top, 0));
    g_auto(Rational) slope = RATIONAL_ZERO;
    operation->slope(slope, instruction, operand);
    return real_from_rational(slope);
}

static void walk_dense(Walk *walk, const IrInstruction *dense, Real *values) {
    const Affine *map = dense->dense.map;
    for (size_t row = 0; row < map->rows; row++) {
        Real *sum = &values[dense->result + row];
        if (dense->dense.leaks)
            *sum *= MAX(1, absolute(&dense->dense.leaks[row]));
        for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++)
            values[dense->operands[map->column[i]]] += *sum * absolute(&map->weight[i]);
    }
    walk->work += affine_nonzeros(map);
}

// Stops iterating once the sensitivities no longer grow.
static void walk_call(Walk *walk, const IrInstruction *call, Real *values) {
    const IrFunction *callee = call->call.callee;
    g_autofree Real *outputs = g_memdup2(values + call->result, call->result_count * sizeof(Real));
    g_autofree Real *inputs = g_new0(Real, callee->input_count + 1);
    walk_function(walk, callee, outputs, inputs);
    for (uint64_t i = 1; i < call->call.iterations && !walk->overflow; i++) {
        bool grew = false;
        for (size_t j = 0; j < callee->input_count; j++)
            grew |= inputs[j] > outputs[j];
        if (!grew || walk->work > LIMIT_ANALYSIS_WORK)
            break;
        memcpy(outputs, inputs, callee->input_count * sizeof(Real));
        walk_function(walk, callee, outputs, inputs);
    }
    for (size_t j = 0; j < callee->input_count; j++)
        values[call->operands[j]] += inputs[j];
}

static void walk_map(Walk *walk, const IrInstruction *map, Real *values) {
    const IrFunction *callee = map->call.callee;
    size_t length = ir_map_length(map);
    g_autofree Real *outputs = g_new0(Real, callee->output_count + callee->input_count);
    Real *inputs = outputs + callee->output_count;
    for (size_t i = 0; i < length; i++) {
        ir_map_load(outputs, values + map->result, sizeof(Real), callee->output_count, length, i);
        walk_function(walk, callee, outputs, inputs);
        for (size_t j = 0; j < callee->input_count; j++)
            values[map->operands[j * length + i]] += inputs[j];
    }
}

static void walk_instruction(Walk *walk, const IrInstruction *instruction,
                             const WideFormat *formats, Real *values) {
    if (instruction->op == IR_DENSE) {
        walk_dense(walk, instruction, values);
    } else if (instruction->op == IR_CALL) {
        walk_call(walk, instruction, values);
    } else if (instruction->op == IR_MAP) {
        walk_map(walk, instruction, values);
    } else {
        Real total = 0;
        for (size_t i = 0; i < instruction->result_count; i++)
            total += values[instruction->result + i];
        // The errors of two factors also multiply each other, however small the factors are.
        Real crossed = instruction->op == IR_MULTIPLY ? sqrtl(total) : 0;
        for (size_t i = 0; i < instruction->operand_count; i++)
            values[instruction->operands[i]] +=
                total * sensitivity_slope(instruction, formats, i) + crossed;
    }
    walk->work += 4 * (instruction->operand_count + instruction->result_count);
}

static void walk_function(Walk *walk, const IrFunction *function, const Real *outputs,
                          Real *inputs) {
    g_autofree Real *values = g_new0(Real, function->value_count + 1);
    WideFormat *formats = walk->formats[function->index];
    for (size_t i = 0; i < function->output_count; i++)
        values[function->outputs[i]] += outputs[i];
    for (size_t i = function->instruction_count; i-- > 0 && walk->work <= LIMIT_ANALYSIS_WORK;)
        walk_instruction(walk, &function->instructions[i], formats, values);

    for (size_t i = 0; i < function->value_count; i++)
        if (!(values[i] < REAL_HUGE))
            walk->overflow = true;
        else if (values[i] > 0)
            formats[i].scale = MAX(formats[i].scale, real_exponent(values[i]));
    memcpy(inputs, values, function->input_count * sizeof(Real));
}

bool sensitivity_set_scales(const IrProgram *program, const Real *weights,
                            WideFormat *const *formats) {
    for (size_t i = 0; i < program->function_count; i++)
        for (size_t j = 0; j < program->functions[i]->value_count; j++)
            formats[i][j].scale = INT32_MIN;

    const IrFunction *entry = ir_entry(program);
    g_autofree Real *inputs = g_new0(Real, entry->input_count + 1);
    Walk walk = {.formats = formats};
    walk_function(&walk, entry, weights, inputs);

    // What no output depends on may have any scale.
    for (size_t i = 0; i < program->function_count; i++)
        for (size_t j = 0; j < program->functions[i]->value_count; j++)
            formats[i][j].scale = formats[i][j].scale == INT32_MIN ? 0 : formats[i][j].scale;
    return !walk.overflow;
}
