// What comes before and after the integer sums, point by point: the recipe of analysis/quantized.h.
#include "codegen/kernels/quantized.h"

#include "codegen/kernels/rows.h"
#include "codegen/kernels/smooth.h"

enum { NORM_VECTORS = 4, UNROLLED_CHUNKS = 4 };

// Adding this leaves the nearest integer in the low bits.
#define ROUNDER 0x1.8p23

typedef struct {
    const StepKind *kind;
    QuantizedLayout layout;
    Code to, from, factors, leaks, record;
    bool alone;
    Code scale, total; // the second is a variable
} QuantizedPoint;

// `count` numbers, and zeros in the other lanes.
static Code load_some(const LlvmEmitter *e, Code address, unsigned count) {
    if (count == e->lanes)
        return load_numbers(e, address);
    const LlvmEmitter scalar = with_lanes(e, 1);
    LLVMTypeRef type = LLVMVectorType(numbers_type(&scalar), count);
    unsigned lanes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        lanes[lane] = MIN(lane, count);
    return llvm_shuffle(e, load_as(e, type, address, sizeof(float)), LLVMConstNull(type), lanes,
                        e->lanes);
}

static Code balanced_operands(const LlvmEmitter *e, const QuantizedPoint *point, Code first,
                              unsigned count) {
    Code x = load_some(e, strided_address(e, point->from, first, 1), count);
    if (!(point->kind->form & QUANTIZED_BALANCED))
        return x;
    Code centers = address_at(e, strided_address(e, point->factors, first, 1),
                              2 * (size_t)point->kind->result_count);
    return llvm_multiply(e, llvm_subtract(e, x, load_some(e, centers, count)),
                         load_some(e, address_at(e, centers, point->kind->operand_count), count));
}

typedef void ChunkVisitor(const LlvmEmitter *e, const QuantizedPoint *point, Code first, Code t);

static void for_each_chunk(const LlvmEmitter *e, const QuantizedPoint *point, ChunkVisitor *visit) {
    size_t count = point->kind->operand_count, done = 0;
    if (count / e->lanes > UNROLLED_CHUNKS) {
        done = count - count % e->lanes;
        LlvmLoop loop = loop_until(e, done, e->lanes);
        visit(e, point, loop.index, balanced_operands(e, point, loop.index, e->lanes));
        loop_end(e, &loop);
    }
    for (; done < count; done += e->lanes) {
        Code first = size_constant(e, done);
        visit(e, point, first, balanced_operands(e, point, first, MIN(e->lanes, count - done)));
    }
}

static void add_squares(const LlvmEmitter *e, const QuantizedPoint *point, Code first, Code t) {
    (void)first;
    variable_set(e, point->total, fused_add(e, t, t, variable_get(e, point->total)));
}

// Records n, and after it QUANTIZED_NORM / n, which is finite whatever the operands are.
static void find_scale(const LlvmEmitter *scalar, QuantizedPoint point) {
    const LlvmEmitter wide = with_lanes(scalar, NORM_VECTORS * native_lanes(scalar));
    const LlvmEmitter *e = scalar->schedule->vectors ? &wide : scalar;
    point.total = variable_new(e, llvm_number(e, -0.0));
    for_each_chunk(e, &point, add_squares);
    Code sum = variable_get(e, point.total);
    for (unsigned half = e->lanes / 2; half > 0; half /= 2)
        sum = llvm_add(e, pick_lanes(e, sum, 0, 1, half), pick_lanes(e, sum, half, 1, half));
    e = scalar;
    sum = llvm_add(e, sum, llvm_number(e, QUANTIZED_FLOOR));
    Code one = LLVMConstInt(bits_type(e), 1, false), halves[] = {sum, llvm_number(e, 1)};
    for (size_t i = 0; i < 2; i++)
        halves[i] = LLVMBuildLShr(e->builder, bits_of_number(e, halves[i]), one, "");
    Code n = number_of_bits(e, size_add(e, halves[0], halves[1]));
    store_numbers(e, address_at(e, point.record, point.layout.norm),
                  llvm_add(e, n, llvm_subtract(e, sum, sum)));
    store_numbers(e, address_at(e, point.record, point.layout.norm + 1),
                  llvm_divide(e, llvm_number(e, QUANTIZED_NORM), n));
}

// Columns are read two at a time, so an odd mask gains its first bit that is not set. A point alone
// makes its mask from t, so that its weights are on their way while it waits for its norm.
static void round_chunk(const LlvmEmitter *e, const QuantizedPoint *point, Code first, Code t) {
    Code q = fused_add(e, t, point->scale, llvm_number(e, ROUNDER));
    q = LLVMBuildTrunc(e->builder, bits_of_number(e, q), integers_type(e, 16), "");
    store_numbers(e, byte_address(e, point->record, size_times(e, first, sizeof(int16_t))), q);
    if (!e->schedule->vectors)
        return;
    Code mask = lane_mask(e, point->alone ? llvm_compare(e, LLVMRealUNE, t, llvm_number(e, 0))
                                          : LLVMBuildIsNotNull(e->builder, q, ""));
    Code count = llvm_intrinsic(e, "llvm.ctpop", size_type(e), &mask);
    Code odd = LLVMBuildAnd(e->builder, count, size_constant(e, 1), "");
    mask = LLVMBuildOr(e->builder, mask, LLVMBuildAdd(e->builder, mask, odd, ""), "");
    Code byte = LLVMBuildLShr(e->builder, first, size_constant(e, 3), "");
    store_numbers(e, byte_address(e, address_at(e, point->record, point->layout.masks), byte),
                  mask);
    variable_set(e, point->total, size_add(e, variable_get(e, point->total), count));
}

// Fills the point's record, and counts the integers that are not zero.
static Code round_operands(const LlvmEmitter *outer, QuantizedPoint point) {
    const LlvmEmitter chunk =
        with_lanes(outer, outer->schedule->vectors ? LLVMGetIntTypeWidth(size_type(outer)) : 2);
    point.scale = load_splat(&chunk, address_at(outer, point.record, point.layout.norm + 1));
    point.total = variable_new(outer, size_constant(outer, 0));
    for_each_chunk(&chunk, &point, round_chunk);
    return variable_get(outer, point.total);
}

static void finish_piece(const LlvmEmitter *e, Code first, const void *data) {
    const QuantizedPoint *point = data;
    Code sum = load_as(e, bits_type(e), strided_address(e, point->from, first, 1), sizeof(int32_t));
    Code units = strided_address(e, point->factors, first, 1), zero = llvm_number(e, 0);
    Code y = llvm_multiply(e, LLVMBuildSIToFP(e->builder, sum, numbers_type(e), ""),
                           load_numbers(e, units));
    y = fused_add(e, y, llvm_splat(e, point->scale),
                  load_numbers(e, address_at(e, units, point->kind->result_count)));
    if (point->kind->flags & STEP_LEAKY)
        y = fused_add(e, load_numbers(e, strided_address(e, point->leaks, first, 1)),
                      at_most(e, y, zero), at_least(e, y, zero));
    if (point->kind->flags & STEP_RECTIFIED)
        y = at_least(e, y, zero);
    store_numbers(e, strided_address(e, point->to, first, 1), y);
}

// `all` is the first point. Results may start where the sums do, since they take less room.
static void finish_points(const LlvmEmitter *e, const QuantizedPoint *all, Code sums) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    LlvmLoop loop = loop_between(e, size_constant(e, 0), e->points, 1);
    QuantizedPoint point = *all;
    point.to = strided_address(e, all->to, loop.index, all->kind->result_count);
    point.from = strided_address(e, sums, loop.index, all->layout.sums);
    point.record = strided_address(e, all->record, loop.index, all->layout.record);
    point.scale = load_numbers(&scalar, address_at(e, point.record, all->layout.norm));
    for_each_piece(e, all->kind->result_count, finish_piece, &point);
    loop_end(e, &loop);
}

static QuantizedPoint point_at(const LlvmEmitter *e, QuantizedPoint point, Code index) {
    point.from = strided_address(e, point.from, index, point.kind->operand_count);
    point.record = strided_address(e, point.record, index, point.layout.record);
    return point;
}

// In two loops, so that no point waits for its own division.
static Code round_points(const LlvmEmitter *e, const QuantizedPoint *all) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    LlvmLoop loop = loop_between(e, size_constant(e, 0), e->points, 1);
    find_scale(&scalar, point_at(e, *all, loop.index));
    loop_end(e, &loop);
    Code nonzeros = variable_new(e, size_constant(e, 0));
    loop = loop_between(e, size_constant(e, 0), e->points, 1);
    Code count = round_operands(e, point_at(e, *all, loop.index));
    variable_set(e, nonzeros, size_add(e, variable_get(e, nonzeros), count));
    loop_end(e, &loop);
    return variable_get(e, nonzeros);
}

static void clear_piece(const LlvmEmitter *e, Code first, const void *row) {
    store_numbers(e, strided_address(e, (Code)row, first, 1), llvm_number(e, 0));
}

// Points that do not matter get zeros, which are safe for any later step.
static void results_to_slots(const LlvmEmitter *e, Code slots, Code rows, size_t width) {
    LlvmLoop loop = loop_between(e, e->points, size_constant(e, e->lanes), 1);
    for_each_piece(e, width, clear_piece, strided_address(e, rows, loop.index, width));
    loop_end(e, &loop);
    transpose_to_slots(e, slots, rows, width);
}

// void (to, from, weights, factors, leaks, spare, points)
static Code layer_function(const LlvmEmitter *outer, const StepKind *kind) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vppppppz", "quantized%ux%u.%u.%u", kind->result_count,
                       kind->operand_count, kind->form,
                       kind->flags & (STEP_RECTIFIED | STEP_LEAKY)))
        return e->function;
    bool tile = e->lanes > 1;
    e->points = tile ? llvm_parameter(e, 6) : size_constant(e, 1);
    QuantizedPoint all = {kind,
                          quantized_layout(e->schedule, kind),
                          llvm_parameter(e, 0),
                          llvm_parameter(e, 1),
                          llvm_parameter(e, 3),
                          llvm_parameter(e, 4),
                          llvm_parameter(e, 5),
                          .alone = !tile};
    Code sums = slot_at(e, all.record, all.layout.record);
    if (tile && !(kind->form & OPERANDS_BY_POINT)) {
        store_tile(e, &(RowFormat){e->type, .outputs = kind->operand_count}, sums, all.from);
        all.from = sums;
    }
    Code nonzeros = round_points(e, &all);
    emit_quantized_sums(e, &all.layout,
                        (QuantizedAddresses){sums, llvm_parameter(e, 2), all.record}, nonzeros);
    if (tile && !(kind->form & RESULTS_BY_POINT))
        all.to = sums;
    finish_points(e, &all, sums);
    if (all.to == sums)
        results_to_slots(e, llvm_parameter(e, 0), sums, kind->result_count);
    function_close(e, NULL);
    return e->function;
}

void emit_quantized(const LlvmEmitter *e, const StepSite *step) {
    llvm_call(e, layer_function(e, step->kind),
              (Code[]){step->to, step->from, constant_table(e, step->constants, 0),
                       constant_table(e, step->constants, 1), constant_table(e, step->constants, 2),
                       slot_at(e, step->staging, gathered_slots(step->kind)), e->points});
}
