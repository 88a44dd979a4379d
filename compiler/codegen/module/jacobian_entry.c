// A Jacobian is compiled as a private network whose rows hold y and then J. Its entry points run
// that into scratch memory, a few rows at a time, and copy the two parts out.
#include "codegen/kernels/steps.h"
#include "codegen/module/entry.h"

enum {
    CHUNK_ROWS = 64, // whole tiles
    MOST_CHUNK_BYTES = 16 << 20,
};

typedef struct {
    Code to, from;
} CopyEnds;

static void copy_piece(const LlvmEmitter *e, Code first, const void *data) {
    const CopyEnds *ends = data;
    store_unaligned(e, strided_address(e, ends->to, first, 1),
                    load_unaligned(e, strided_address(e, ends->from, first, 1)));
}

static void part_row(const LlvmEmitter *e, const IrFunction *function, Code row, Code y,
                     Code derivatives) {
    size_t outputs = function->output_count;
    for_each_piece(e, outputs, copy_piece, &(CopyEnds){y, row});
    for_each_piece(e, outputs * function->input_count, copy_piece,
                   &(CopyEnds){derivatives, address_at(e, row, outputs)});
}

static size_t joint_width(const IrFunction *function) {
    return (size_t)function->output_count * (function->input_count + 1);
}

// int (x, y, J)
static Code point_entry(const LlvmEmitter *outer, const IrFunction *function,
                        const NetworkCode *joint, StackPolicy policy) {
    LlvmEmitter inner, *e = &inner;
    function_open(e, outer, "ippp", "_jacobian");
    EntryScratch row =
        entry_open_scratch(e, joint_width(function) * float_bytes(e->type), policy.stack_scratch);
    Code failed =
        llvm_call(e, joint->entries[ENTRY_POINT], (Code[]){llvm_parameter(e, 0), row.work});
    LLVMBasicBlockRef next = if_begin(e, LLVMBuildIsNull(e->builder, failed, ""));
    part_row(e, function, row.work, llvm_parameter(e, 1), llvm_parameter(e, 2));
    if_end(e, next);
    entry_close(e, row, failed);
    return e->function;
}

// int (n, x, y, J)
static Code batch_entry(const LlvmEmitter *outer, const IrFunction *function,
                        const NetworkCode *joint, StackPolicy policy) {
    LlvmEmitter inner, *e = &inner;
    function_open(e, outer, "izppp", "_jacobian_batch");
    size_t width = joint_width(function), row_bytes = width * float_bytes(e->type);
    size_t rows = policy.frugal || !e->variant->vector_bytes
                      ? 1
                      : CLAMP(MOST_CHUNK_BYTES / row_bytes, 1, CHUNK_ROWS);
    EntryScratch scratch =
        entry_open_scratch(e, rows * row_bytes + joint->work_bytes, policy.stack_scratch);
    LlvmLoop chunks = loop_between(e, size_constant(e, 0), llvm_parameter(e, 0), rows);
    Code left = LLVMBuildSub(e->builder, llvm_parameter(e, 0), chunks.index, "");
    Code count =
        llvm_choose(e, size_compare(e, LLVMIntULT, left, rows), left, size_constant(e, rows));
    Code x = strided_address(e, llvm_parameter(e, 1), chunks.index, function->input_count);
    llvm_call(e, joint->entries[ENTRY_BATCH_WITH],
              (Code[]){count, x, scratch.work, address_at(e, scratch.work, rows * width)});
    LlvmLoop loop = loop_between(e, size_constant(e, 0), count, 1);
    Code row = size_add(e, chunks.index, loop.index);
    part_row(e, function, strided_address(e, scratch.work, loop.index, width),
             strided_address(e, llvm_parameter(e, 2), row, function->output_count),
             strided_address(e, llvm_parameter(e, 3), row, width - function->output_count));
    loop_end(e, &loop);
    loop_end(e, &chunks);
    entry_close(e, scratch, NULL);
    return e->function;
}

void emit_jacobian_entries(const LlvmEmitter *e, const CodegenNetwork *network,
                           const NetworkCode *joint, StackPolicy policy, NetworkCode *code) {
    LLVMSetLinkage(joint->info, LLVMInternalLinkage);
    for (size_t entry = 0; entry < ENTRY_COUNT; entry++)
        LLVMSetLinkage(joint->entries[entry], LLVMInternalLinkage);
    code->jacobian_entries[ENTRY_POINT] = point_entry(e, ir_entry(network->program), joint, policy);
    code->jacobian_entries[ENTRY_BATCH] = batch_entry(e, ir_entry(network->program), joint, policy);
    for (size_t entry = 0; entry < G_N_ELEMENTS(code->jacobian_entries); entry++)
        LLVMSetLinkage(code->jacobian_entries[entry], LLVMExternalLinkage);
}
