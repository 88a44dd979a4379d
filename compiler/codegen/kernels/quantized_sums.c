// The integer sums of a quantized layer. A multiply-add takes two columns of weights, which are
// interleaved as they are loaded, and two operands of one point. So they can be any two: a point
// alone reads only the columns of its nonzero operands. In a tile with few zeros, several points
// share each load instead. Either way the points take turns at a block of weights that stays in the
// first-level cache.
#include "codegen/kernels/dense.h"
#include "codegen/kernels/quantized.h"

enum {
    BLOCK_COLUMNS = 128,
    SKIPPING_VECTORS = 4, // of weights in one column; each feeds two sums
    MOST_SHARING = 8,
    EIGHTHS_TO_SKIP = 5, // of the operands are not zero, at most
};

// One band, over the columns from `first` to `end`.
typedef struct {
    const QuantizedLayout *layout;
    size_t height;
    QuantizedAddresses at;
    Code first, end;
} WeightBlock;

// Sums of consecutive vectors for consecutive points, in registers.
typedef struct {
    const WeightBlock *block;
    Code point, word; // the first point, and the place of the first vector in a column
    unsigned points, vectors;
    Code sums[2 * MOST_SHARING];
} SumGroup;

static Code add_wrapping(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildAdd(e->builder, a, b, "");
}

static Code widened_product(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildMul(e->builder, LLVMBuildSExt(e->builder, a, bits_type(e), ""),
                        LLVMBuildSExt(e->builder, b, bits_type(e), ""), "");
}

// Adds to each lane its weight in column `a` times the first of the operands `x`, and in `b` times
// the second. The weights are those of one `half` of every 16 bytes. LLVM makes vpdpwssd of the
// first form where the CPU has it, and smlal of the second.
static Code add_pair(const LlvmEmitter *e, Code sum, Code a, Code b, unsigned half, Code x) {
    unsigned n = e->lanes, picked[MOST_LANES], mixed[MOST_LANES];
    for (unsigned i = 0; i < n; i++) {
        mixed[2 * (size_t)i] = picked[i] = i / 4 * 8 + half * 4 + i % 4;
        mixed[2 * i + 1] = picked[i] + 2 * n;
    }
    x = LLVMBuildBitCast(e->builder, llvm_splat(e, x), LLVMTypeOf(a), "");
    if (e->variant->pairs) {
        Code operands[] = {llvm_shuffle(e, a, b, mixed, 2 * n), x};
        return add_wrapping(e, sum, llvm_intrinsic(e, e->variant->pairs, NULL, operands));
    }
    for (unsigned i = 0; i < 2; i++)
        sum = add_wrapping(e, sum,
                           widened_product(e, llvm_shuffle(e, i ? b : a, NULL, picked, n),
                                           pick_lanes(e, x, i, 0, n)));
    return sum;
}

static Code sum_address(const LlvmEmitter *e, const SumGroup *group, unsigned index) {
    unsigned point = index / 2 / group->vectors, vector = index / 2 % group->vectors;
    size_t stride = group->block->layout->sums, word = (size_t)vector * e->lanes;
    Code row = size_add(e, group->word, size_round_down(e, group->word, LINE_ROWS / 2));
    Code first = strided_address(e, group->block->at.sums, group->point, stride);
    return address_at(e, strided_address(e, first, row, 1),
                      point * stride + word + word / 16 * 16 + (size_t)index % 2 * 16);
}

static void start_group(const LlvmEmitter *e, SumGroup *group) {
    unsigned count = 2 * group->points * group->vectors;
    for (unsigned i = 0; i < count; i++)
        group->sums[i] = variable_new(e, LLVMConstNull(bits_type(e)));
    LLVMBasicBlockRef next = if_begin(e, size_compare(e, LLVMIntNE, group->block->first, 0));
    for (unsigned i = 0; i < count; i++)
        variable_set(e, group->sums[i],
                     load_as(e, bits_type(e), sum_address(e, group, i), sizeof(int32_t)));
    if_end(e, next);
}

static void store_group(const LlvmEmitter *e, const SumGroup *group) {
    for (unsigned i = 0; i < 2 * group->points * group->vectors; i++)
        store_numbers(e, sum_address(e, group, i), variable_get(e, group->sums[i]));
}

// `x` has a pair of operands for each point.
static void add_columns(const LlvmEmitter *e, const SumGroup *group, Code a, Code b,
                        const Code *x) {
    const LlvmEmitter halves = with_lanes(e, 2 * e->lanes);
    for (unsigned v = 0; v < group->vectors; v++) {
        Code columns[] = {a, b};
        for (size_t i = 0; i < 2; i++)
            columns[i] =
                load_as(e, integers_type(&halves, 16),
                        address_at(e, columns[i], (size_t)v * e->lanes), e->variant->vector_bytes);
        for (unsigned i = 0; i < 2 * group->points; i++) {
            Code sum = group->sums[2 * (i / 2 * group->vectors + v) + i % 2];
            variable_set(
                e, sum, add_pair(e, variable_get(e, sum), columns[0], columns[1], i % 2, x[i / 2]));
        }
    }
}

static Code group_column(const LlvmEmitter *e, const SumGroup *group, Code column) {
    return strided_address(e, strided_address(e, group->block->at.weights, group->word, 1), column,
                           group->block->height / 2);
}

static Code group_integer(const LlvmEmitter *e, const SumGroup *group, Code column) {
    const WeightBlock *block = group->block;
    return byte_address(e,
                        strided_address(e, block->at.records, group->point, block->layout->record),
                        size_times(e, column, sizeof(int16_t)));
}

static void add_all_columns(const LlvmEmitter *e, const SumGroup *group) {
    const WeightBlock *block = group->block;
    const LlvmEmitter scalar = with_lanes(e, 1);
    LlvmLoop loop = loop_between(e, block->first, block->end, 2);
    Code x[MOST_SHARING], first = group_integer(e, group, loop.index);
    for (unsigned i = 0; i < group->points; i++)
        x[i] = load_as(e, bits_type(&scalar), address_at(e, first, i * block->layout->record), 4);
    Code weights = group_column(e, group, loop.index);
    add_columns(e, group, weights, address_at(e, weights, block->height / 2), x);
    loop_end(e, &loop);
}

static void add_marked_columns(const LlvmEmitter *e, const SumGroup *group) {
    const WeightBlock *block = group->block;
    const LlvmEmitter scalar = with_lanes(e, 1);
    LlvmLoop loop = loop_between(e, block->first, block->end, LLVMGetIntTypeWidth(size_type(e)));
    Code masks = address_at(e, group_integer(e, group, size_constant(e, 0)), block->layout->masks);
    masks = byte_address(e, masks, LLVMBuildLShr(e->builder, loop.index, size_constant(e, 3), ""));
    Code bits = load_as(e, size_type(e), masks, 4), rest = variable_new(e, bits);
    Code integers = group_integer(e, group, loop.index);
    Code weights = group_column(e, group, loop.index), columns[2], x[2];
    LLVMBasicBlockRef done = if_begin(e, size_compare(e, LLVMIntNE, bits, 0));
    LLVMBasicBlockRef again = LLVMGetInsertBlock(e->builder);
    bits = variable_get(e, rest);
    for (size_t i = 0; i < 2; i++) {
        Code never_zero = LLVMConstAllOnes(integers_type(&scalar, 1));
        Code j = llvm_intrinsic(e, "llvm.cttz", size_type(e), (Code[]){bits, never_zero});
        bits = LLVMBuildAnd(e->builder, bits, add_wrapping(e, bits, size_constant(e, -1)), "");
        columns[i] = strided_address(e, weights, j, block->height / 2);
        x[i] = load_as(e, integers_type(&scalar, 16),
                       byte_address(e, integers, size_times(e, j, sizeof(int16_t))), 2);
        x[i] = LLVMBuildZExt(e->builder, x[i], bits_type(&scalar), "");
    }
    x[1] = LLVMBuildShl(e->builder, x[1], LLVMConstInt(bits_type(&scalar), 16, false), "");
    x[0] = LLVMBuildOr(e->builder, x[0], x[1], "");
    add_columns(e, group, columns[0], columns[1], x);
    variable_set(e, rest, bits);
    LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntNE, bits, 0), again, done);
    LLVMPositionBuilderAtEnd(e->builder, done);
    loop_end(e, &loop);
}

static unsigned sharing_points(const LlvmEmitter *e) {
    return MIN(e->variant->registers / 4, MOST_SHARING);
}

// Each point asks for its share of the block that follows.
static void prefetch_share(const LlvmEmitter *e, const SumGroup *group, unsigned lanes) {
    size_t share = BLOCK_COLUMNS * group->block->height / 2 / lanes;
    if (lanes == 1 || e->schedule->dense_bytes <= SECOND_CACHE_BYTES)
        return;
    Code next = strided_address(e, group_column(e, group, group->block->end), group->point, share);
    LlvmLoop loop = loop_until(e, share * group->points, CACHE_LINE_BYTES / sizeof(int32_t));
    llvm_prefetch(e, strided_address(e, next, loop.index, 1));
    loop_end(e, &loop);
}

// void (sums, weights, records, first, end, points)
static Code block_function(const LlvmEmitter *outer, const QuantizedLayout *layout, size_t height,
                           bool skips) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vpppzzz", "sums%zu.%zu.%zu.%zu%s", height, layout->masks,
                       layout->record, layout->sums, skips ? ".skip" : ""))
        return e->function;
    e->lanes = native_lanes(e);
    WeightBlock block = {layout,
                         height,
                         {llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2)},
                         llvm_parameter(e, 3),
                         llvm_parameter(e, 4)};
    SumGroup group = {&block, .word = size_constant(e, 0), .points = skips ? 1 : sharing_points(e)};
    LlvmLoop points = loop_between(e, size_constant(e, 0), llvm_parameter(e, 5), group.points);
    group.point = points.index;
    prefetch_share(e, &group, outer->lanes);
    size_t words = height / 2, done = 0;
    for (group.vectors = skips ? SKIPPING_VECTORS : 1; group.vectors > 0; group.vectors--) {
        size_t each = (size_t)group.vectors * e->lanes, end = words - (words - done) % each;
        if (end == done)
            continue;
        LlvmLoop loop = loop_between(e, size_constant(e, done), size_constant(e, end), each);
        group.word = end - done > each ? loop.index : size_constant(e, done);
        start_group(e, &group);
        (skips ? add_marked_columns : add_all_columns)(e, &group);
        store_group(e, &group);
        loop_end(e, &loop);
        done = end;
    }
    loop_end(e, &points);
    function_close(e, NULL);
    return e->function;
}

static void emit_vector_band(const LlvmEmitter *e, const QuantizedLayout *layout,
                             QuantizedAddresses at, size_t height, Code skips) {
    size_t length = skips ? BLOCK_COLUMNS : layout->columns;
    LlvmLoop loop = loop_until(e, layout->columns, length);
    Code ends[] = {size_add(e, loop.index, size_constant(e, length)), loop.end};
    Code end = llvm_intrinsic(e, "llvm.umin", size_type(e), ends);
    Code arguments[] = {at.sums, at.weights, at.records, loop.index, end, e->points};
    LLVMBasicBlockRef next = skips ? if_begin(e, skips) : NULL;
    llvm_call(e, block_function(e, layout, height, true), arguments);
    if (skips) {
        next = if_else(e, next);
        llvm_call(e, block_function(e, layout, height, false), arguments);
        if_end(e, next);
    }
    loop_end(e, &loop);
}

static void emit_scalar_band(const LlvmEmitter *e, const QuantizedLayout *layout,
                             QuantizedAddresses at) {
    Code sums[SCALAR_BAND_ROWS];
    for (size_t row = 0; row < SCALAR_BAND_ROWS; row++)
        sums[row] = variable_new(e, LLVMConstNull(bits_type(e)));
    unsigned parts = e->variant->pairs ? 1 : 2;
    LLVMTypeRef type = integers_type(e, 32 / parts);
    LlvmLoop loop = loop_until(e, layout->columns / 2, 1);
    for (size_t part = 0; part < parts; part++) {
        Code offset = size_constant(e, part * sizeof(int16_t));
        Code x = byte_address(e, strided_address(e, at.records, loop.index, 1), offset);
        Code weights = strided_address(e, at.weights, loop.index, SCALAR_BAND_ROWS);
        x = load_as(e, type, x, 4 / parts);
        for (size_t row = 0; row < SCALAR_BAND_ROWS; row++) {
            Code w =
                load_as(e, type, byte_address(e, address_at(e, weights, row), offset), 4 / parts);
            Code sum = variable_get(e, sums[row]);
            variable_set(e, sums[row],
                         parts == 1
                             ? llvm_intrinsic(e, e->variant->pairs, NULL, (Code[]){w, x, sum})
                             : add_wrapping(e, sum, widened_product(e, w, x)));
        }
    }
    loop_end(e, &loop);
    for (size_t row = 0; row < SCALAR_BAND_ROWS; row++)
        store_numbers(e, address_at(e, at.sums, row), variable_get(e, sums[row]));
}

// Points that share loads are rounded up to a whole group.
static Code skipping_pays(const LlvmEmitter *e, const QuantizedLayout *layout, Code nonzeros) {
    unsigned group = sharing_points(e);
    Code points = size_round_down(e, size_add(e, e->points, size_constant(e, group - 1)), group);
    return LLVMBuildICmp(e->builder, LLVMIntULE, size_times(e, nonzeros, 8),
                         size_times(e, points, EIGHTHS_TO_SKIP * layout->columns), "");
}

void emit_quantized_sums(const LlvmEmitter *e, const QuantizedLayout *layout, QuantizedAddresses at,
                         Code nonzeros) {
    Code skips = e->lanes > 1 ? skipping_pays(e, layout, nonzeros) : NULL;
    for (size_t done = 0, end; done < layout->rows; done = end) {
        size_t height = MIN(layout->band, layout->rows - done);
        end = layout->rows - (layout->rows - done) % height;
        LlvmLoop loop = loop_between(e, size_constant(e, done), size_constant(e, end), height);
        QuantizedAddresses band = {strided_address(e, at.sums, loop.index, 1),
                                   strided_address(e, at.weights, loop.index, layout->columns / 2),
                                   at.records};
        if (e->schedule->vectors)
            emit_vector_band(e, layout, band, height, skips);
        else
            emit_scalar_band(e, layout, band);
        loop_end(e, &loop);
    }
}
