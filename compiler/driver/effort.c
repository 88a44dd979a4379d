// Callees come before their callers, so one pass over the functions counts them all.
#include "driver/effort.h"

static double effort_of_instruction(const IrInstruction *instruction, const double *efforts) {
    const IrFunction *callee = ir_callee(instruction);
    if (callee) {
        double uses = instruction->op == IR_MAP ? instruction->operand_count : 1;
        return uses * (double)instruction->call.iterations * efforts[callee->index];
    }
    if (instruction->op == IR_DENSE)
        return (double)instruction->operand_count * instruction->result_count;
    return ir_operation(instruction->op)->cost + instruction->operand_count;
}

double effort_of_point(const IrProgram *program) {
    g_autofree double *efforts = g_new0(double, program->function_count);
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        for (size_t i = 0; i < function->instruction_count; i++)
            efforts[f] += effort_of_instruction(function->instructions + i, efforts);
    }
    return efforts[program->function_count - 1];
}
