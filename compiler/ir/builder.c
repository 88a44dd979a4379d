#include "ir/ir.h"

#include <string.h>

enum { RECENT_BITS = 14 };

typedef struct {
    const IrValue *values;
    uint32_t count;
} OperandList;

struct IrBuilder {
    Arena *arena;
    GPtrArray *functions;
    GArray *instructions; // of the open function
    uint32_t input_count, value_count, most_operands;
    size_t list_count;
    OperandList *recent; // by a hash, once there have been many lists
    bool rounded;
};

IrBuilder *ir_builder_new(Arena *arena) {
    IrBuilder *builder = ARENA_NEW(arena, IrBuilder, 1);
    builder->arena = arena;
    builder->functions = arena_pointer_array(arena);
    builder->instructions = arena_array(arena, sizeof(IrInstruction));
    return builder;
}

Arena *ir_builder_arena(const IrBuilder *builder) {
    return builder->arena;
}

void ir_begin_function(IrBuilder *builder, uint32_t input_count) {
    g_array_set_size(builder->instructions, 0);
    builder->input_count = builder->value_count = input_count;
    builder->most_operands = 0;
}

uint32_t ir_result_count(const IrInstruction *instruction) {
    switch (instruction->op) {
    case IR_SOFTMAX:
        return instruction->operand_count;
    case IR_MAP:
        return ir_map_length(instruction) * instruction->call.callee->output_count;
    case IR_DENSE:
        return instruction->dense.map->rows;
    case IR_CALL:
        return instruction->call.callee->output_count;
    default:
        return 1;
    }
}

const IrFunction *ir_callee(const IrInstruction *instruction) {
    return instruction->op == IR_CALL || instruction->op == IR_MAP ? instruction->call.callee
                                                                   : NULL;
}

static bool is_floating(IrOp op) {
    return ir_operation(op)->floating;
}

static bool has_unbounded_slope(IrOp op) {
    return !ir_operation(op)->slope && op != IR_DENSE && op != IR_CALL && op != IR_MAP;
}

static const char *find_operation(const IrProgram *program, bool (*wanted)(IrOp)) {
    for (size_t f = 0; f < program->function_count; f++) {
        const IrFunction *function = program->functions[f];
        for (size_t i = 0; i < function->instruction_count; i++)
            if (wanted(function->instructions[i].op))
                return ir_op_name(function->instructions[i].op);
    }
    return NULL;
}

const char *ir_floating_operation(const IrProgram *program) {
    return find_operation(program, is_floating);
}

bool ir_grows_linearly(const IrProgram *program) {
    return !find_operation(program, has_unbounded_slope);
}

// Thousands of functions may differ only in their constants, and so have the same lists.
static const IrValue *keep_operands(IrBuilder *builder, const IrValue *operands, uint32_t count) {
    if (count == 0 || ++builder->list_count < 1 << RECENT_BITS)
        return arena_copy(builder->arena, operands, count, sizeof(IrValue));
    if (!builder->recent)
        builder->recent = ARENA_NEW(builder->arena, OperandList, 1 << RECENT_BITS);
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++)
        hash = (hash + (hash >> 32) + operands[i] + 1) * 0x9E3779B97F4A7C15U;
    OperandList *list = builder->recent + (hash >> (64 - RECENT_BITS));
    if (list->count != count || memcmp(list->values, operands, count * sizeof(IrValue)) != 0)
        *list = (OperandList){arena_copy(builder->arena, operands, count, sizeof(IrValue)), count};
    return list->values;
}

IrValue ir_append(IrBuilder *builder, IrInstruction instruction) {
    instruction.operands = keep_operands(builder, instruction.operands, instruction.operand_count);
    instruction.result = builder->value_count;
    instruction.result_count = ir_result_count(&instruction);
    builder->value_count += instruction.result_count;
    builder->most_operands = MAX(builder->most_operands, instruction.operand_count);
    g_array_append_val(builder->instructions, instruction);
    return instruction.result;
}

void ir_note_rounding(IrBuilder *builder) {
    builder->rounded = true;
}

// A long function keeps the builder's own buffer, so that its instructions are never held twice.
static const IrInstruction *keep_instructions(IrBuilder *builder) {
    enum { MOST_COPIED = 1 << 16 };
    size_t count = builder->instructions->len;
    if (count <= MOST_COPIED)
        return arena_copy(builder->arena, builder->instructions->data, count,
                          sizeof(IrInstruction));
    IrInstruction *kept =
        g_realloc_n(g_array_steal(builder->instructions, NULL), count, sizeof(IrInstruction));
    arena_defer(builder->arena, g_free, kept);
    return kept;
}

const IrFunction *ir_end_function(IrBuilder *builder, const IrValue *outputs, uint32_t count) {
    size_t instruction_count = builder->instructions->len;
    IrFunction *function = ARENA_NEW(builder->arena, IrFunction, 1);
    *function = (IrFunction){
        .index = builder->functions->len,
        .input_count = builder->input_count,
        .output_count = count,
        .value_count = builder->value_count,
        .most_operands = builder->most_operands,
        .instruction_count = instruction_count,
        .instructions = keep_instructions(builder),
        .outputs = arena_copy(builder->arena, outputs, count, sizeof(IrValue)),
        .rounded = builder->rounded,
    };
    g_ptr_array_add(builder->functions, function);
    return function;
}

void ir_drop_uncalled(IrBuilder *builder) {
    IrFunction **functions = (IrFunction **)builder->functions->pdata;
    size_t count = builder->functions->len, kept = 0;
    g_autofree bool *called = g_new0(bool, count);
    called[count - 1] = true;
    for (size_t f = count; f-- > 0;)
        for (size_t i = 0; called[f] && i < functions[f]->instruction_count; i++)
            if (ir_callee(functions[f]->instructions + i))
                called[functions[f]->instructions[i].call.callee->index] = true;
    for (size_t f = 0; f < count; f++) {
        if (called[f]) {
            functions[f]->index = kept;
            functions[kept++] = functions[f];
        }
    }
    g_ptr_array_set_size(builder->functions, kept);
}

const IrProgram *ir_finish(IrBuilder *builder) {
    IrProgram *program = ARENA_NEW(builder->arena, IrProgram, 1);
    program->function_count = builder->functions->len;
    program->functions = arena_copy(builder->arena, builder->functions->pdata,
                                    builder->functions->len, sizeof(IrFunction *));
    return program;
}
