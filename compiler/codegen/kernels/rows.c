#include "codegen/kernels/rows.h"

#include <float.h>
#include <math.h>

#include "codegen/kernels/smooth.h"

static void for_each_in_row(const LlvmEmitter *e, size_t count, PieceVisitor *visit,
                            const void *data) {
    if (count > SHORT_ROW) {
        for_each_piece(e, count, visit, data);
        return;
    }
    const LlvmEmitter scalar = with_lanes(e, 1);
    for (size_t i = 0; i < count; i++)
        visit(&scalar, size_constant(e, i), data);
}

Code row_address(const LlvmEmitter *e, const RowFormat *format, Code rows, Code index,
                 size_t width) {
    const LlvmEmitter io = with_type(e, format->type);
    return strided_address(&io, rows, index, width);
}

// A CPU may be set to read a subnormal f32 as zero, while fixed point may need its digits.
Code convert_input(const LlvmEmitter *e, Code x) {
    Code converted = llvm_convert(e, x);
    if (!e->schedule->wide || converted == x)
        return converted;
    const LlvmEmitter io = with_type(e, FLOAT_F32);
    Code size = LLVMBuildBitCast(e->builder, llvm_absolute(&io, x), bits_type(&io), "");
    Code least = LLVMBuildBitCast(e->builder, llvm_number(&io, FLT_MIN), bits_type(&io), "");
    Code small = llvm_multiply(e, LLVMBuildSIToFP(e->builder, size, numbers_type(e), ""),
                               llvm_number(e, FLT_TRUE_MIN));
    return llvm_choose(e, LLVMBuildICmp(e->builder, LLVMIntULT, size, least, ""),
                       with_sign_of(e, small, converted), converted);
}

static Code read_inputs(const LlvmEmitter *e, Code row, Code stand_ins, Code first) {
    Code x = load_unaligned(e, strided_address(e, row, first, 1));
    return stand_ins ? llvm_choose(e, llvm_compare(e, LLVMRealUNO, x, x),
                                   read_inputs(e, stand_ins, NULL, first), x)
                     : x;
}

typedef struct {
    Code x, stand_ins, failed;
    double limit;
} Check;

// Without their signs, numbers are in the order of their bits, and NaN is last. One number is
// compared that way, which leaves the floating-point units to the network.
static Code is_past(const LlvmEmitter *e, Code x, double limit) {
    if (e->lanes > 1 || limit < 0)
        return llvm_compare(e, LLVMRealUGT, llvm_absolute(e, x), llvm_number(e, limit));
    Code bits = bits_of_number(e, x), most = bits_of_number(e, llvm_number(e, limit));
    return LLVMBuildICmp(e->builder, LLVMIntUGT, LLVMBuildAdd(e->builder, bits, bits, ""),
                         LLVMBuildAdd(e->builder, most, most, ""), "");
}

static void check_piece(const LlvmEmitter *e, Code first, const void *data) {
    const Check *check = data;
    Code x = read_inputs(e, check->x, check->stand_ins, first);
    Code mask =
        LLVMBuildZExt(e->builder, lane_mask(e, is_past(e, x, check->limit)), size_type(e), "");
    variable_set(e, check->failed,
                 LLVMBuildOr(e->builder, variable_get(e, check->failed), mask, ""));
}

Code row_passes(const LlvmEmitter *e, const RowFormat *format, Code x) {
    const LlvmEmitter io = with_type(e, format->type);
    Check check = {x, format->stand_ins, variable_new(e, size_constant(e, 0)), format->limit};
    for_each_in_row(&io, format->inputs, check_piece, &check);
    return size_compare(e, LLVMIntEQ, variable_get(e, check.failed), 0);
}

void fill_row_with_nan(const LlvmEmitter *e, const RowFormat *format, Code y) {
    LlvmEmitter io = with_type(e, format->type);
    io.lanes = 1;
    LlvmLoop loop = loop_until(e, format->outputs, 1);
    store_unaligned(&io, strided_address(&io, y, loop.index, 1), llvm_number(&io, NAN));
    loop_end(e, &loop);
}

typedef struct {
    FloatType io;
    Code row, slots, stand_ins;
} Move;

static void load_piece(const LlvmEmitter *e, Code first, const void *data) {
    const Move *move = data;
    const LlvmEmitter io = with_type(e, move->io);
    Code x = read_inputs(&io, move->row, move->stand_ins, first);
    store_numbers(e, strided_address(e, move->slots, first, 1), convert_input(e, x));
}

static void store_piece(const LlvmEmitter *e, Code first, const void *data) {
    const Move *move = data;
    const LlvmEmitter io = with_type(e, move->io);
    Code y = load_numbers(e, strided_address(e, move->slots, first, 1));
    store_unaligned(&io, strided_address(&io, move->row, first, 1), llvm_convert(&io, y));
}

void load_row(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x) {
    for_each_in_row(e, format->inputs, load_piece,
                    &(Move){format->type, x, slots, format->stand_ins});
}

void store_row(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots) {
    for_each_in_row(e, format->outputs, store_piece, &(Move){format->type, y, slots, NULL});
}

void reject_rows(const LlvmEmitter *e, const RowFormat *format, Code count, Code x, Code y) {
    LlvmEmitter inner;
    if (function_open(&inner, e, "vzpp", "reject")) {
        LlvmLoop loop = loop_between(&inner, size_constant(e, 0), llvm_parameter(&inner, 0), 1);
        Code row =
            row_address(&inner, format, llvm_parameter(&inner, 1), loop.index, format->inputs);
        LLVMBasicBlockRef next =
            if_begin(&inner, LLVMBuildNot(inner.builder, row_passes(&inner, format, row), ""));
        row = row_address(&inner, format, llvm_parameter(&inner, 2), loop.index, format->outputs);
        fill_row_with_nan(&inner, format, row);
        if_end(&inner, next);
        loop_end(&inner, &loop);
        function_close(&inner, NULL);
    }
    llvm_call(e, inner.function, (Code[]){count, x, y});
}
