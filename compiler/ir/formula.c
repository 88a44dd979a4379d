#include "ir/formula.h"

#include "numeric/exact.h"
#include "support/error.h"

static IrOp operation_of(ScalarOp scalar) {
    IrOp op = 0;
    while (op < IR_OP_COUNT && ir_operation(op)->scalar != scalar)
        op++;
    return op;
}

static IrInstruction instruction_of(Arena *arena, const Expression *node) {
    static const fmpq signs[] = {{1, 1}, {1, 1}, {-1, 1}};
    switch (node->kind) {
    case SCALAR_CONSTANT:
        return (IrInstruction){.op = IR_LINEAR, .linear = {signs, exact_copy(arena, node->value)}};
    case SCALAR_ADD:
        return (IrInstruction){.op = IR_LINEAR, .linear = {signs, EXACT_ZERO}};
    case SCALAR_SUBTRACT:
        return (IrInstruction){.op = IR_LINEAR, .linear = {signs + 1, EXACT_ZERO}};
    case SCALAR_NEGATE:
        return (IrInstruction){.op = IR_LINEAR, .linear = {signs + 2, EXACT_ZERO}};
    default:
        return (IrInstruction){.op = operation_of(node->kind)};
    }
}

const IrFunction *ir_formula_function(IrBuilder *builder, const Expression *formula,
                                      GError **error) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    g_autofree IrValue *values = g_new0(IrValue, nodes->len);
    ir_begin_function(builder, 1);
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        if (node->kind == SCALAR_INPUT)
            continue;
        IrInstruction instruction = instruction_of(ir_builder_arena(builder), node);
        if (instruction.op == IR_OP_COUNT) {
            g_set_error(error, NNC_ERROR, ERROR_INPUT, "an activation with '%s' can't be compiled",
                        scalar_name(node->kind));
            return NULL;
        }
        IrValue operands[G_N_ELEMENTS(node->operand)];
        instruction.operands = operands;
        instruction.operand_count = scalar_arity(node->kind);
        for (size_t k = 0; k < instruction.operand_count; k++)
            operands[k] = values[expression_place(nodes, node->operand[k])];
        values[i] = ir_append(builder, instruction);
    }
    return ir_end_function(builder, values + nodes->len - 1, 1);
}
