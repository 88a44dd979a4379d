#include "codegen/kernels/rows.h"

#include <math.h>

#include "codegen/kernels/steps.h"

// A short row moves number by number: it was probably just written that way, and a vector load
// would wait for those stores.
enum { SHORT_ROW = 8 };

static void for_each_in_row(const Emitter *e, size_t count, PieceVisitor *visit, const void *data) {
    if (count > SHORT_ROW) {
        for_each_piece(e, count, visit, data);
        return;
    }
    const Emitter scalar = with_lanes(e, 1);
    for (size_t i = 0; i < count; i++)
        visit(&scalar, size_constant(e, i), data);
}

Value row_address(const Emitter *e, const RowFormat *format, Value rows, Value index,
                  size_t width) {
    const Emitter io = with_type(e, format->type);
    return strided_address(&io, rows, index, width);
}

typedef struct {
    Value x, failed;
    double limit;
} Check;

static void check_piece(const Emitter *e, Value first, const void *data) {
    const Check *check = data;
    Value size = absolute(e, load_unaligned(e, strided_address(e, check->x, first, 1)));
    Value mask = lane_mask(e, compare(e, LLVMRealUGT, size, number(e, check->limit)));
    mask = LLVMBuildZExt(e->builder, mask, size_type(e), "");
    variable_set(e, check->failed,
                 LLVMBuildOr(e->builder, variable_get(e, check->failed), mask, ""));
}

Value row_passes(const Emitter *e, const RowFormat *format, Value x) {
    const Emitter io = with_type(e, format->type);
    Check check = {x, variable_new(e, size_constant(e, 0)), format->limit};
    for_each_in_row(&io, format->inputs, check_piece, &check);
    return size_compare(e, LLVMIntEQ, variable_get(e, check.failed), 0);
}

void fill_row_with_nan(const Emitter *e, const RowFormat *format, Value y) {
    Emitter io = with_type(e, format->type);
    io.lanes = 1;
    Loop loop = loop_until(e, format->outputs, 1);
    store_unaligned(&io, strided_address(&io, y, loop.index, 1), number(&io, NAN));
    loop_end(e, &loop);
}

typedef struct {
    FloatType io;
    Value row, slots;
} Move;

static void load_piece(const Emitter *e, Value first, const void *data) {
    const Move *move = data;
    const Emitter io = with_type(e, move->io);
    Value x = load_unaligned(&io, strided_address(&io, move->row, first, 1));
    store_numbers(e, strided_address(e, move->slots, first, 1), convert(e, x));
}

static void store_piece(const Emitter *e, Value first, const void *data) {
    const Move *move = data;
    const Emitter io = with_type(e, move->io);
    Value y = load_numbers(e, strided_address(e, move->slots, first, 1));
    store_unaligned(&io, strided_address(&io, move->row, first, 1), convert(&io, y));
}

void load_row(const Emitter *e, const RowFormat *format, Value slots, Value x) {
    for_each_in_row(e, format->inputs, load_piece, &(Move){format->type, x, slots});
}

void store_row(const Emitter *e, const RowFormat *format, Value y, Value slots) {
    for_each_in_row(e, format->outputs, store_piece, &(Move){format->type, y, slots});
}

void reject_rows(const Emitter *e, const RowFormat *format, Value count, Value x, Value y) {
    Emitter inner;
    if (function_open(&inner, e, "vzpp", "reject")) {
        Loop loop = loop_between(&inner, size_constant(e, 0), parameter(&inner, 0), 1);
        Value row = row_address(&inner, format, parameter(&inner, 1), loop.index, format->inputs);
        LLVMBasicBlockRef next =
            if_begin(&inner, LLVMBuildNot(inner.builder, row_passes(&inner, format, row), ""));
        row = row_address(&inner, format, parameter(&inner, 2), loop.index, format->outputs);
        fill_row_with_nan(&inner, format, row);
        if_end(&inner, next);
        loop_end(&inner, &loop);
        function_close(&inner, NULL);
    }
    call(e, inner.function, (Value[]){count, x, y});
}
