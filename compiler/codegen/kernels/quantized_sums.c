// The integer sums of a quantized layer. A multiply-add takes two columns of weights, which are
// interleaved as they are loaded, and two operands of one point. So they can be any two: a point
// alone reads only the columns of its nonzero operands. In a tile with few zeros, several points
// share each load instead. Either way the points take turns at a block of weights that stays in the
// first-level cache.
//
// Where adders would stand idle, half of the shared products go through Winograd's identity,
// w x + w' x' = (x + w') (x' + w) - x x' - w w', in which only the first term depends on both the
// row and the point. It is exact modulo 2^32, so long as the two factors fit 16 bits.
#include "codegen/kernels/dense.h"
#include "codegen/kernels/quantized.h"

enum {
    BLOCK_COLUMNS = 128,
    SKIPPING_VECTORS = 4, // of weights in one column; each feeds two sums
    MOST_SHARING = 8,
    EIGHTHS_TO_SKIP = 5, // of the operands are not zero, at most
    EIGHTHS_TO_SKIP_BESIDE_WINOGRAD = 4,
};

typedef enum { SUMS_SKIPPING, SUMS_SHARING, SUMS_WINOGRAD } SumMethod;

// One band, over the columns from `first` to `end`.
typedef struct {
    const QuantizedLayout *layout;
    size_t height;
    SumMethod method;
    bool compact; // the integers of each mask have been moved together
    QuantizedAddresses at;
    Code crossed, first, end;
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

static LLVMTypeRef pairs_type(const LlvmEmitter *e) {
    return LLVMVectorType(LLVMInt16TypeInContext(e->context), 2 * e->lanes);
}

// Adds the two products of each lane. LLVM makes this vpdpwssd where the CPU has it.
static void add_products(const LlvmEmitter *e, Code sum, Code a, Code b) {
    Code products = e->variant->pairs ? llvm_intrinsic(e, e->variant->pairs, NULL, (Code[]){a, b})
                                      : LLVMConstNull(bits_type(e));
    for (unsigned i = 0; !e->variant->pairs && i < 2; i++)
        products = add_wrapping(
            e, products,
            widened_product(e, pick_lanes(e, a, i, 2, e->lanes), pick_lanes(e, b, i, 2, e->lanes)));
    variable_set(e, sum, add_wrapping(e, variable_get(e, sum), products));
}

// The weights in one `half` of every 16 bytes: of one column, or of two in turn.
static Code half_of(const LlvmEmitter *e, const Code *columns, unsigned count, unsigned half) {
    unsigned lanes[MOST_LANES];
    for (unsigned i = 0; i < count * e->lanes; i++)
        lanes[i] = i % count * 2 * e->lanes + i / count / 4 * 8 + half * 4 + i / count % 4;
    return llvm_shuffle(e, columns[0], columns[count - 1], lanes, count * e->lanes);
}

// Each lane of `x` has the operands of the two columns. Without an instruction for pairs they go
// one by one, which is smlal on AArch64.
static void add_pair(const LlvmEmitter *e, Code sum, const Code *columns, unsigned half, Code x) {
    if (e->variant->pairs)
        add_products(e, sum, half_of(e, columns, 2, half), x);
    for (unsigned i = 0; !e->variant->pairs && i < 2; i++) {
        Code product =
            widened_product(e, half_of(e, columns + i, 1, half), pick_lanes(e, x, i, 0, e->lanes));
        variable_set(e, sum, add_wrapping(e, variable_get(e, sum), product));
    }
}

static Code load_word(const LlvmEmitter *e, Code address) {
    return load_as(e, LLVMInt32TypeInContext(e->context), address, sizeof(int32_t));
}

static Code splat_pair(const LlvmEmitter *e, Code word) {
    return LLVMBuildBitCast(e->builder, llvm_splat(e, word), pairs_type(e), "");
}

static Code load_pairs(const LlvmEmitter *e, Code address) {
    return load_as(e, pairs_type(e), address, sizeof(int32_t));
}

static Code integer_address(const LlvmEmitter *e, Code record, Code column) {
    return byte_address(e, record, size_times(e, column, sizeof(int16_t)));
}

static Code load_mask(const LlvmEmitter *e, const QuantizedLayout *layout, LLVMTypeRef type,
                      Code record, Code column) {
    Code byte = LLVMBuildLShr(e->builder, column, size_constant(e, 3), "");
    return load_as(e, type, byte_address(e, address_at(e, record, layout->masks), byte), 4);
}

static Code group_record(const LlvmEmitter *e, const SumGroup *group, size_t point) {
    size_t stride = group->block->layout->record;
    return address_at(e, strided_address(e, group->block->at.records, group->point, stride),
                      point * stride);
}

static Code group_column(const LlvmEmitter *e, const SumGroup *group, Code column) {
    return strided_address(e, strided_address(e, group->block->at.weights, group->word, 1), column,
                           group->block->height / 2);
}

// The place of a sum's first row, in an array of the band's.
static Code rows_of_sum(const LlvmEmitter *e, const SumGroup *group, Code rows, size_t index) {
    size_t half = LINE_ROWS / 2, word = index / 2 % group->vectors * e->lanes;
    Code row = size_add(e, group->word, size_round_down(e, group->word, half));
    return address_at(e, strided_address(e, rows, row, 1), word + (word / half + index % 2) * half);
}

static Code sum_address(const LlvmEmitter *e, const SumGroup *group, size_t index) {
    size_t stride = group->block->layout->sums;
    Code first = strided_address(e, group->block->at.sums, group->point, stride);
    return address_at(e, rows_of_sum(e, group, first, index), index / 2 / group->vectors * stride);
}

static Code first_sum(const LlvmEmitter *e, const SumGroup *group, size_t index) {
    const WeightBlock *block = group->block;
    if (block->method != SUMS_WINOGRAD)
        return LLVMConstNull(bits_type(e));
    Code of_rows = load_as(e, bits_type(e), rows_of_sum(e, group, block->crossed, index), 4);
    Code of_point =
        load_word(e, address_at(e, group_record(e, group, index / 2), block->layout->norm + 1));
    return LLVMBuildSub(e->builder, of_rows, llvm_splat(e, of_point), "");
}

static void start_group(const LlvmEmitter *e, SumGroup *group) {
    unsigned count = 2 * group->points * group->vectors;
    LLVMBasicBlockRef next = if_begin(e, size_compare(e, LLVMIntEQ, group->block->first, 0));
    for (unsigned i = 0; i < count; i++)
        group->sums[i] = variable_new(e, first_sum(e, group, i));
    next = if_else(e, next);
    for (unsigned i = 0; i < count; i++)
        variable_set(e, group->sums[i], load_as(e, bits_type(e), sum_address(e, group, i), 4));
    if_end(e, next);
}

// Adds the `pairs` of columns from `first` on, for every point. Of three, the first two are
// crossed.
static void add_shared_pairs(const LlvmEmitter *e, const SumGroup *group, Code column, size_t first,
                             size_t pairs) {
    Code w[WINOGRAD_PERIOD], x[WINOGRAD_PERIOD / 2] = {NULL},
                                                 weights = group_column(e, group, column);
    for (size_t j = 0; j < 2 * pairs; j++)
        w[j] = load_pairs(e, address_at(e, weights, (2 * first + j) * group->block->height / 2));
    for (size_t point = 0; point < group->points; point++) {
        Code integers = integer_address(e, group_record(e, group, point), column);
        for (size_t k = 0; k < pairs; k++)
            x[k] = splat_pair(e, load_word(e, address_at(e, integers, first + k)));
        for (unsigned half = 0; half < 2; half++) {
            Code sum = group->sums[2 * point + half];
            add_pair(e, sum, w + 2 * (pairs - 1), half, x[pairs - 1]);
            if (pairs > 1)
                add_products(e, sum, add_wrapping(e, x[0], half_of(e, w + 2, 2, half)),
                             add_wrapping(e, x[1], half_of(e, w, 2, half)));
        }
    }
}

static void add_all_columns(const LlvmEmitter *e, const SumGroup *group) {
    const WeightBlock *block = group->block;
    bool crosses = block->method == SUMS_WINOGRAD;
    LlvmLoop loop = loop_between(e, block->first, block->end, crosses ? WINOGRAD_PERIOD : 2);
    add_shared_pairs(e, group, loop.index, 0, crosses ? 3 : 1);
    if (crosses)
        add_shared_pairs(e, group, loop.index, 3, 1);
    loop_end(e, &loop);
}

static Code gather_pair(const LlvmEmitter *e, Code integers, const Code *columns) {
    LLVMTypeRef half = LLVMInt16TypeInContext(e->context),
                word = LLVMInt32TypeInContext(e->context);
    Code x[2];
    for (size_t i = 0; i < 2; i++)
        x[i] = LLVMBuildZExt(
            e->builder, load_as(e, half, integer_address(e, integers, columns[i]), 2), word, "");
    return LLVMBuildOr(e->builder, x[0],
                       LLVMBuildShl(e->builder, x[1], LLVMConstInt(word, 16, false), ""), "");
}

static void add_marked_columns(const LlvmEmitter *e, const SumGroup *group) {
    const WeightBlock *block = group->block;
    LlvmLoop loop = loop_between(e, block->first, block->end, LLVMGetIntTypeWidth(size_type(e)));
    Code record = group_record(e, group, 0), weights = group_column(e, group, loop.index);
    Code bits = load_mask(e, block->layout, size_type(e), record, loop.index), j[2];
    Code integers = integer_address(e, record, loop.index);
    Code rest = variable_new(e, bits), next = variable_new(e, integers);
    LLVMBasicBlockRef done = if_begin(e, size_compare(e, LLVMIntNE, bits, 0));
    LLVMBasicBlockRef again = LLVMGetInsertBlock(e->builder);
    bits = variable_get(e, rest);
    for (size_t i = 0; i < 2; i++) {
        Code never_zero = LLVMConstAllOnes(LLVMInt1TypeInContext(e->context));
        j[i] = llvm_intrinsic(e, "llvm.cttz", size_type(e), (Code[]){bits, never_zero});
        bits = LLVMBuildAnd(e->builder, bits, add_wrapping(e, bits, size_constant(e, -1)), "");
    }
    Code x = splat_pair(e, block->compact ? load_word(e, variable_get(e, next))
                                          : gather_pair(e, integers, j));
    for (size_t v = 0; v < group->vectors; v++) {
        Code w[2];
        for (size_t i = 0; i < 2; i++)
            w[i] = load_pairs(e, address_at(e, strided_address(e, weights, j[i], block->height / 2),
                                            v * e->lanes));
        for (unsigned half = 0; half < 2; half++)
            add_pair(e, group->sums[2 * v + half], w, half, x);
    }
    variable_set(e, next, address_at(e, variable_get(e, next), 1));
    variable_set(e, rest, bits);
    LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntNE, bits, 0), again, done);
    LLVMPositionBuilderAtEnd(e->builder, done);
    loop_end(e, &loop);
}

static unsigned sharing_points(const LlvmEmitter *e) {
    return MIN(e->variant->registers / 4, MOST_SHARING);
}

static bool compacts(const LlvmEmitter *e) {
    return e->lanes > 1 && e->variant->spare_adders && e->variant->pairs;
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

// void (sums, weights, records, crossed, first, end, points)
static Code block_function(const LlvmEmitter *outer, const QuantizedLayout *layout, size_t height,
                           SumMethod method) {
    static const char *const names[] = {"skipping", "sharing", "winograd"};
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vppppzzz", "%s%zu.%zu.%zu", names[method], height, layout->masks,
                       layout->sums))
        return e->function;
    e->lanes = native_lanes(e);
    bool skips = method == SUMS_SKIPPING;
    WeightBlock block = {layout,
                         height,
                         method,
                         compacts(outer),
                         {llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2)},
                         llvm_parameter(e, 3),
                         llvm_parameter(e, 4),
                         llvm_parameter(e, 5)};
    SumGroup group = {&block, .word = size_constant(e, 0), .points = skips ? 1 : sharing_points(e)};
    LlvmLoop points = loop_between(e, size_constant(e, 0), llvm_parameter(e, 6), group.points);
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
        for (unsigned i = 0; i < 2 * group.points * group.vectors; i++)
            store_numbers(e, sum_address(e, &group, i), variable_get(e, group.sums[i]));
        loop_end(e, &loop);
        done = end;
    }
    loop_end(e, &points);
    function_close(e, NULL);
    return e->function;
}

static void emit_vector_sums(const LlvmEmitter *e, const QuantizedLayout *layout,
                             QuantizedAddresses at, SumMethod method) {
    size_t length = e->lanes > 1 ? BLOCK_COLUMNS : layout->columns;
    Code crossed = address_at(e, at.weights, layout->rows * layout->columns / 2);
    for (size_t done = 0, last; done < layout->rows; done = last) {
        size_t height = MIN(layout->band, layout->rows - done);
        last = layout->rows - (layout->rows - done) % height;
        LlvmLoop band = loop_between(e, size_constant(e, done), size_constant(e, last), height);
        LlvmLoop block = loop_until(e, layout->columns, length);
        Code ends[] = {size_add(e, block.index, size_constant(e, length)), block.end};
        llvm_call(e, block_function(e, layout, height, method),
                  (Code[]){strided_address(e, at.sums, band.index, 1),
                           strided_address(e, at.weights, band.index, layout->columns / 2),
                           at.records, strided_address(e, crossed, band.index, 1), block.index,
                           llvm_intrinsic(e, "llvm.umin", size_type(e), ends), e->points});
        loop_end(e, &block);
        loop_end(e, &band);
    }
}

// Moves the integers that each mask marks to its start, which saves a load for every pair.
static void compact_integers(const LlvmEmitter *outer, const QuantizedLayout *layout,
                             Code records) {
    const LlvmEmitter vector = with_lanes(outer, native_lanes(outer)), *e = &vector;
    LLVMTypeRef word = LLVMInt32TypeInContext(e->context);
    LLVMTypeRef flags = LLVMVectorType(LLVMInt1TypeInContext(e->context), 2 * e->lanes);
    LlvmLoop point = loop_between(e, size_constant(e, 0), e->points, 1);
    Code record = strided_address(e, records, point.index, layout->record);
    LlvmLoop chunk = loop_until(e, layout->columns, QUANTIZED_CHUNK);
    Code to = integer_address(e, record, chunk.index), marked[2], masks[2];
    for (size_t i = 0; i < 2; i++) {
        Code first = size_add(e, chunk.index, size_constant(e, i * QUANTIZED_CHUNK / 2));
        masks[i] = load_mask(e, layout, word, record, first);
        Code q = load_pairs(e, integer_address(e, record, first));
        marked[i] =
            llvm_intrinsic(e, "llvm.x86.avx512.mask.compress", pairs_type(e),
                           (Code[]){q, q, LLVMBuildBitCast(e->builder, masks[i], flags, "")});
    }
    Code count = llvm_intrinsic(e, "llvm.ctpop", word, masks);
    store_numbers(e, to, marked[0]);
    store_unaligned(e, integer_address(e, to, LLVMBuildZExt(e->builder, count, size_type(e), "")),
                    marked[1]);
    loop_end(e, &chunk);
    loop_end(e, &point);
}

// Records each point's x x' after its n, and says whether all the integers fit 15 bits.
static Code cross_integers(const LlvmEmitter *outer, const QuantizedLayout *layout, Code records) {
    const LlvmEmitter vector = with_lanes(outer, native_lanes(outer)), *e = &vector;
    const LlvmEmitter halves = with_lanes(e, 2 * e->lanes);
    Code zero = LLVMConstNull(pairs_type(e)), signs = variable_new(e, zero);
    Code offset =
        llvm_splat(&halves, LLVMConstInt(LLVMInt16TypeInContext(e->context), 1 << 14, false));
    unsigned partners[MOST_LANES];
    for (unsigned i = 0; i < halves.lanes; i++)
        partners[i] = i % WINOGRAD_PERIOD < 2 ? i + 2 : halves.lanes;
    LlvmLoop point = loop_between(e, size_constant(e, 0), e->points, 1);
    Code record = strided_address(e, records, point.index, layout->record);
    Code sum = variable_new(e, LLVMConstNull(bits_type(e)));
    LlvmLoop column = loop_until(e, layout->columns, halves.lanes);
    Code q = load_pairs(e, integer_address(e, record, column.index));
    add_products(e, sum, q, llvm_shuffle(e, q, zero, partners, halves.lanes));
    variable_set(e, signs,
                 LLVMBuildOr(e->builder, variable_get(e, signs), add_wrapping(e, q, offset), ""));
    loop_end(e, &column);
    sum = variable_get(e, sum);
    for (unsigned half = e->lanes / 2; half >= WINOGRAD_PERIOD / 2; half /= 2)
        sum = add_wrapping(e, pick_lanes(e, sum, 0, 1, half), pick_lanes(e, sum, half, 1, half));
    store_numbers(e, address_at(e, record, layout->norm + 1), pick_lanes(e, sum, 0, 1, 1));
    loop_end(e, &point);
    signs = LLVMBuildICmp(e->builder, LLVMIntSLT, variable_get(e, signs), zero, "");
    return LLVMBuildIsNull(e->builder, lane_mask(&halves, signs), "");
}

// Points that share loads are rounded up to a whole group.
static Code skipping_pays(const LlvmEmitter *e, const QuantizedLayout *layout, Code nonzeros) {
    size_t group = sharing_points(e);
    size_t eighths = e->variant->spare_adders ? EIGHTHS_TO_SKIP_BESIDE_WINOGRAD : EIGHTHS_TO_SKIP;
    g_assert(e->lanes % group == 0);
    Code points = size_round_down(e, size_add(e, e->points, size_constant(e, group - 1)), group);
    return LLVMBuildICmp(e->builder, LLVMIntULE, size_times(e, nonzeros, 8),
                         size_times(e, points, eighths * layout->columns), "");
}

static void emit_tile_sums(const LlvmEmitter *e, const QuantizedLayout *layout,
                           QuantizedAddresses at, Code nonzeros) {
    LLVMBasicBlockRef after = if_begin(e, skipping_pays(e, layout, nonzeros)), inner = NULL;
    if (compacts(e))
        compact_integers(e, layout, at.records);
    emit_vector_sums(e, layout, at, SUMS_SKIPPING);
    after = if_else(e, after);
    if (e->variant->spare_adders) {
        inner = if_begin(e, cross_integers(e, layout, at.records));
        emit_vector_sums(e, layout, at, SUMS_WINOGRAD);
        inner = if_else(e, inner);
    }
    emit_vector_sums(e, layout, at, SUMS_SHARING);
    if (inner)
        if_end(e, inner);
    if_end(e, after);
}

// A word of operands meets a word of each row: in one smlad, or half by half.
static void emit_scalar_sums(const LlvmEmitter *e, const QuantizedLayout *layout,
                             QuantizedAddresses at) {
    const char *smlad = e->variant->pairs;
    unsigned bytes = smlad ? sizeof(int32_t) : sizeof(int16_t);
    LLVMTypeRef type = integers_type(e, 8 * bytes);
    LlvmLoop band = loop_until(e, layout->rows, SCALAR_BAND_ROWS);
    Code first = strided_address(e, at.weights, band.index, layout->columns / 2),
         sums[SCALAR_BAND_ROWS];
    for (size_t row = 0; row < SCALAR_BAND_ROWS; row++)
        sums[row] = variable_new(e, LLVMConstNull(bits_type(e)));
    LlvmLoop loop = loop_until(e, layout->columns / 2, 1);
    for (size_t done = 0; done < sizeof(int32_t); done += bytes) {
        Code offset = size_constant(e, done),
             weights = strided_address(e, first, loop.index, SCALAR_BAND_ROWS);
        Code x = load_as(
            e, type, byte_address(e, strided_address(e, at.records, loop.index, 1), offset), bytes);
        for (size_t row = 0; row < SCALAR_BAND_ROWS; row++) {
            Code w = load_as(e, type, byte_address(e, address_at(e, weights, row), offset), bytes);
            Code sum = variable_get(e, sums[row]);
            variable_set(e, sums[row],
                         smlad ? llvm_intrinsic(e, smlad, NULL, (Code[]){w, x, sum})
                               : add_wrapping(e, sum, widened_product(e, w, x)));
        }
    }
    loop_end(e, &loop);
    for (size_t row = 0; row < SCALAR_BAND_ROWS; row++)
        store_numbers(e, address_at(e, strided_address(e, at.sums, band.index, 1), row),
                      variable_get(e, sums[row]));
    loop_end(e, &band);
}

void emit_quantized_sums(const LlvmEmitter *e, const QuantizedLayout *layout, QuantizedAddresses at,
                         Code nonzeros) {
    if (!e->schedule->vectors)
        emit_scalar_sums(e, layout, at);
    else if (e->lanes == 1)
        emit_vector_sums(e, layout, at, SUMS_SKIPPING);
    else
        emit_tile_sums(e, layout, at, nonzeros);
}
