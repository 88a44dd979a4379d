#include "ir/ir.h"

void ir_gather(void *to, const void *values, size_t size, const IrValue *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * size, (const char *)values + names[i] * size, size);
}

bool ir_walk(const IrFunction *function, void *values, size_t size, IrVisitor *visit, void *data) {
    g_autofree void *operands = g_malloc_n(function->most_operands + 1, size);
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = function->instructions + i;
        ir_gather(operands, values, size, instruction->operands, instruction->operand_count);
        if (!visit(data, instruction, operands, (char *)values + instruction->result * size))
            return false;
    }
    return true;
}

void ir_map_load(void *row, const void *blocks, size_t size, size_t count, size_t length,
                 size_t place) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)row + i * size, (const char *)blocks + (i * length + place) * size, size);
}

void ir_map_store(void *blocks, const void *row, size_t size, size_t count, size_t length,
                  size_t place) {
    for (size_t i = 0; i < count; i++)
        memcpy((char *)blocks + (i * length + place) * size, (const char *)row + i * size, size);
}
