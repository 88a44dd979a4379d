// The invariants of the IR, which every later stage takes for granted.
#include "ir/ir.h"
#include "numeric/rational.h"

static bool are_defined(const IrValue *values, size_t count, IrValue end) {
    for (size_t i = 0; i < count; i++)
        if (values[i] >= end)
            return false;
    return true;
}

static const char *call_fault(const IrProgram *program, const IrFunction *caller,
                              const IrInstruction *call) {
    const IrFunction *callee = call->call.callee;
    if (callee->index >= caller->index || program->functions[callee->index] != callee)
        return "a callee does not come before its caller";
    bool square = callee->input_count == callee->output_count;
    if (call->op == IR_MAP
            ? callee->input_count == 0 || call->operand_count % callee->input_count != 0 ||
                  call->call.iterations != 1
            : callee->input_count != call->operand_count)
        return "a callee does not fit its operands";
    return call->call.iterations == 0 || (call->call.iterations > 1 && !square)
               ? "a callee cannot be iterated so"
               : NULL;
}

static const char *instruction_fault(const IrInstruction *instruction, IrValue next) {
    int arity = ir_operation(instruction->op)->arity;
    if (instruction->result != next || instruction->result_count != ir_result_count(instruction))
        return "results are not numbered in order";
    if (!are_defined(instruction->operands, instruction->operand_count, next))
        return "an operand is used before it is defined";
    if (instruction->op == IR_DENSE)
        arity = (int)instruction->dense.map->columns;
    if (arity != IR_ANY_ARITY && instruction->operand_count != (uint32_t)arity)
        return "an operation has the wrong number of operands";
    if (instruction->op == IR_CHORD &&
        rational_floor_log2(instruction->chord.limit) < instruction->chord.grid)
        return "a chord's limit is below its grid";
    return NULL;
}

const char *ir_verify(const IrProgram *program) {
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        IrValue next = function->input_count;
        for (size_t i = 0; i < function->instruction_count; i++) {
            const IrInstruction *instruction = function->instructions + i;
            const char *fault = instruction_fault(instruction, next);
            if (!fault && ir_callee(instruction))
                fault = call_fault(program, function, instruction);
            if (fault)
                return fault;
            next += instruction->result_count;
        }
        if (function->index != f || function->value_count != next ||
            !are_defined(function->outputs, function->output_count, next))
            return "a function's outputs or counts are wrong";
    }
    return NULL;
}
