// A batch goes tile by tile. The rows that are left make a short tile if there are enough to pay
// for it, and else go one by one.
#include "codegen/module/variant.h"

#include <float.h>
#include <math.h>

#include "codegen/body/body.h"
#include "codegen/kernels/dense.h"

enum {
    // Longer vectors are no reason to leave the default stack.
    COMFORTABLE_FRAME_BYTES = 48 << 10,
    // In fixed point its end is mostly untouched: that is for points past a limit.
    COMFORTABLE_WIDE_FRAME_BYTES = 55 << 10,
    // Longer straight-line code has work of its own to overlap, and no registers to spare.
    SHORT_WEIGHT = 300,
    LARGE_FRAME_BYTES = 16 << 20,
    // Tables past this stream from far away, and a larger tile makes more of each weight.
    CACHED_TABLE_BYTES = 2 << 20,
    STREAMING_SLOT_BYTES = 256,
    MOST_VECTORS = 8,
    // Skipping zeros goes better when more points share each block of weights.
    SKIPPING_SLOT_BYTES = 128,
};

// Several vectors a slot give the CPU independent work to overlap.
static unsigned tile_lanes(const LlvmEmitter *e) {
    const Schedule *schedule = e->schedule;
    size_t vector_bytes = e->variant->vector_bytes;
    size_t frame_bytes = schedule->entry->frame_slots * vector_bytes, vectors = 2;
    size_t comfortable = schedule->wide ? COMFORTABLE_WIDE_FRAME_BYTES : COMFORTABLE_FRAME_BYTES;
    if (schedule->dense_bytes > CACHED_TABLE_BYTES)
        vectors = MIN(STREAMING_SLOT_BYTES / vector_bytes, MOST_VECTORS);
    else if (schedule->quantized ||
             (skips_in_tiles(e) && schedule->dense_bytes > FIRST_CACHE_BYTES))
        vectors = SKIPPING_SLOT_BYTES / vector_bytes;
    else if (schedule->dense_sizes == 0 && 4 * frame_bytes <= comfortable &&
             (schedule->entry->runner || schedule->entry->weight <= SHORT_WEIGHT))
        vectors = 4;
    if (schedule->wide && 2 * frame_bytes > comfortable)
        vectors = 1;
    while (vectors > (schedule->quantized ? 2 : 1) && vectors * frame_bytes > LARGE_FRAME_BYTES)
        vectors /= 2;
    return vectors * native_lanes(e);
}

// In instructions. One point's multiply-adds each wait for a load, and so count double.
static size_t rows_worth_a_tile(const LlvmEmitter *e) {
    const Shape *entry = e->schedule->entry;
    const double overhead = 30;
    double lanes = native_lanes(e), moved = entry->input_count + entry->output_count;
    double point = overhead + moved + entry->scalar_work + 2 * entry->dense_work / lanes;
    double vectors = e->lanes / lanes, rest = vectors * (moved + entry->scalar_work);
    // Even a few points gain from sharing weights that are not in the first-level cache.
    size_t table_bytes = e->schedule->dense_bytes;
    if ((skips_in_tiles(e) || e->schedule->quantized) && table_bytes > 2 * FIRST_CACHE_BYTES &&
        4 * rest < point)
        return table_bytes > SECOND_CACHE_BYTES ? 3 : 6;
    double tile = 4 * overhead + rest + MIN(vectors, PASS_VECTORS) * entry->dense_work;
    double rows = ceil(tile / point);
    return rows < e->lanes ? (size_t)MAX(rows, 2) : e->lanes;
}

// Its inputs and outputs then need not pass through memory.
static bool is_written_in_row(const LlvmEmitter *e, const Shape *shape) {
    return e->lanes == 1 && shape == e->schedule->entry && !shape->runner;
}

static void emit_shapes(const LlvmEmitter *e) {
    for (guint i = 0; i < e->schedule->by_height->len; i++) {
        const Shape *shape = e->schedule->by_height->pdata[i];
        LlvmEmitter inner;
        if ((shape->inlined && shape != e->schedule->entry) || is_written_in_row(e, shape) ||
            !shape_function_open(&inner, e, shape))
            continue;
        Code frame = llvm_parameter(&inner, 0), record = llvm_parameter(&inner, 1);
        inner.points = llvm_parameter(&inner, 2);
        function_close(&inner, shape->runner
                                   ? emit_tabled_body(&inner, shape->runner, frame, record)
                                   : emit_straight_body(&inner, shape, frame, record));
    }
}

// Gives the outputs' slots.
static Code run_entry(const LlvmEmitter *e, Code frame, Code points) {
    const Schedule *schedule = e->schedule;
    Code record = address_at(e, e->pool, schedule->entry_record);
    if (is_written_in_row(e, schedule->entry))
        return emit_straight_body(e, schedule->entry, frame, record);
    return llvm_call(e, shape_function(e, schedule->entry), (Code[]){frame, record, points});
}

static Code close_for_callers(LlvmEmitter *e) {
    if (e->variant->dirties_upper_halves)
        llvm_intrinsic(e, "llvm.x86.avx.vzeroupper", NULL, NULL);
    function_close(e, NULL);
    return e->function;
}

static void run_row(const LlvmEmitter *outer, const RowFormat *format, Code x, Code y, Code work) {
    LlvmEmitter inner, *e = &inner;
    if (function_open(e, outer, "vppp", "row")) {
        e->points = size_constant(e, 1);
        load_row(e, format, llvm_parameter(e, 2), llvm_parameter(e, 0));
        store_row(e, format, llvm_parameter(e, 1), run_entry(e, llvm_parameter(e, 2), e->points));
        function_close(e, NULL);
    }
    llvm_call(outer, e->function, (Code[]){x, y, work});
}

static void run_large_row(const LlvmEmitter *e, const RowFormat *format, Code x, Code y,
                          Code work) {
    RowFormat any_finite = *format;
    any_finite.limit = format->type == FLOAT_F32 ? FLT_MAX : DBL_MAX;
    Code not_finite = LLVMBuildNot(e->builder, row_passes(e, &any_finite, x), "");
    Code callers = overflow_watch(e, format->overflow);
    run_row(e, format, x, y, work);
    Code overflowed = overflow_seen(e, format->overflow, callers);
    LLVMBasicBlockRef next = if_begin(e, LLVMBuildOr(e->builder, not_finite, overflowed, ""));
    fill_row_with_nan(e, format, y);
    if_end(e, next);
}

static Code point_function(const LlvmEmitter *outer, const RowFormat *format) {
    LlvmEmitter inner, *e = &inner;
    function_open(e, outer, "vppp", "point");
    Code x = llvm_parameter(e, 0), y = llvm_parameter(e, 1), work = llvm_parameter(e, 2);
    LLVMBasicBlockRef next = if_begin(e, row_passes(e, format, x));
    run_row(e, format, x, y, work);
    next = if_else(e, next);
    if (format->overflow)
        run_large_row(e, format, x, y, work);
    else
        fill_row_with_nan(e, format, y);
    if_end(e, next);
    return close_for_callers(e);
}

typedef struct {
    const RowFormat *format;
    Code count, x, y, work;
} BatchCall;

static BatchCall rows_from(const LlvmEmitter *e, const BatchCall *batch, Code first) {
    const RowFormat *format = batch->format;
    return (BatchCall){format, LLVMBuildSub(e->builder, batch->count, first, ""),
                       row_address(e, format, batch->x, first, format->inputs),
                       row_address(e, format, batch->y, first, format->outputs), batch->work};
}

static void run_points(const LlvmEmitter *e, const BatchCall *batch, Code point) {
    LlvmLoop loop = loop_between(e, size_constant(e, 0), batch->count, 1);
    BatchCall row = rows_from(e, batch, loop.index);
    llvm_call(e, point, (Code[]){row.x, row.y, row.work});
    loop_end(e, &loop);
}

// Replaces the results of the rows of a tile that do not pass the guard.
static void review_rows(const LlvmEmitter *e, const BatchCall *tile, Code count, Code point) {
    if (!tile->format->overflow && !tile->format->stand_ins) {
        reject_rows(e, tile->format, count, tile->x, tile->y);
        return;
    }
    RowFormat as_given = *tile->format;
    as_given.stand_ins = NULL;
    LlvmLoop loop = loop_between(e, size_constant(e, 0), count, 1);
    BatchCall row = rows_from(e, tile, loop.index);
    LLVMBasicBlockRef next =
        if_begin(e, LLVMBuildNot(e->builder, row_passes(e, &as_given, row.x), ""));
    llvm_call(e, point, (Code[]){row.x, row.y, row.work});
    if_end(e, next);
    loop_end(e, &loop);
}

static void run_tiles(const LlvmEmitter *e, const BatchCall *batch, Code point) {
    const RowFormat *format = batch->format;
    Code whole = size_round_down(e, batch->count, e->lanes);
    LlvmLoop loop = loop_between(e, size_constant(e, 0), whole, e->lanes);
    BatchCall tile = rows_from(e, batch, loop.index);
    Code doubtful = start_tile(e, format, tile.work, tile.x);
    store_tile(e, format, tile.y, run_entry(e, tile.work, size_constant(e, e->lanes)));
    LLVMBasicBlockRef next = if_begin(e, doubtful);
    review_rows(e, &tile, size_constant(e, e->lanes), point);
    if_end(e, next);
    loop_end(e, &loop);

    BatchCall rest = rows_from(e, batch, whole);
    next = if_begin(e, size_compare(e, LLVMIntUGE, rest.count, rows_worth_a_tile(e)));
    load_short_tile(e, format, rest.work, rest.x, rest.count);
    finish_loading_tile(e, rest.work, rest.count);
    store_short_tile(e, format, rest.y, run_entry(e, rest.work, rest.count), rest.count);
    review_rows(e, &rest, rest.count, point);
    next = if_else(e, next);
    run_points(e, &rest, point);
    if_end(e, next);
}

static Code batch_function(const LlvmEmitter *outer, const RowFormat *format, Code point) {
    LlvmEmitter inner, *e = &inner;
    function_open(e, outer, "vzppp", "batch");
    const BatchCall batch = {format, llvm_parameter(e, 0), llvm_parameter(e, 1),
                             llvm_parameter(e, 2), llvm_parameter(e, 3)};
    if (e->lanes > 1)
        run_tiles(e, &batch, point);
    else
        run_points(e, &batch, point);
    return close_for_callers(e);
}

VariantCode emit_variant(const LlvmEmitter *e, const RowFormat *format) {
    LlvmEmitter single = with_lanes(e, 1);
    emit_shapes(&single);
    VariantCode code = {.point = point_function(&single, format),
                        .point_bytes = e->schedule->entry->frame_slots * float_bytes(e->type)};

    g_autofree char *scope = g_strconcat(e->scope, "tile.", NULL);
    LlvmEmitter tile = single;
    // Vectors of x86 multiply signed integers from the same level on that they round.
    bool multiplies = !e->schedule->wide || e->variant->rounds;
    if (!e->schedule->frugal && e->variant->vector_bytes > 0 && multiplies && !format->one_by_one) {
        tile.lanes = tile_lanes(e);
        tile.scope = scope;
        emit_shapes(&tile);
    }
    code.batch = batch_function(&tile, format, code.point);
    code.batch_bytes = code.point_bytes * tile.lanes;
    return code;
}
