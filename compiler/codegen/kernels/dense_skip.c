// A dense layer on a tile, in less work than its multiply-adds. Each point has zeros of its own, so
// here lanes are rows, and the points take turns at a block of weights that stays in the
// first-level cache, each reading only the columns of its nonzero operands. That costs a load for
// every multiply-add, so the tile's zeros are counted first. Terms are added in the same order as
// in dense_tile.c: a point's result does not depend on which kernel its neighbours brought about.
#include <math.h>

#include "codegen/kernels/dense.h"
#include "codegen/kernels/rows.h"

enum { FEWEST_VECTORS = 6, WEIGHT_BLOCK_BYTES = 20 << 10 };

typedef struct {
    size_t columns, rows, height; // the rows are whole bands of that height
    unsigned group, word;         // the columns in a block of weights, and in one lane of a mask
    // For one point and one band, in half cycles: the other kernel's time, and this one's for each
    // nonzero operand and besides.
    size_t plain, each, fixed;
} Skipping;

// A cycle has two loads and two multiply-adds. The small terms are measured, on Zen 3.
static Skipping plan_bands(const LlvmEmitter *e, const StepKind *kind, size_t height) {
    Skipping plan = {.columns = kind->operand_count,
                     .rows = kind->result_count / height * height,
                     .height = height};
    bool long_groups = 2 * SKIP_MASK_COLUMNS * height * float_bytes(e->type) <= WEIGHT_BLOCK_BYTES;
    plan.group = long_groups ? 2 * SKIP_MASK_COLUMNS : SKIP_MASK_COLUMNS;
    plan.word = MIN(plan.group, 8 * float_bytes(e->type));
    size_t vectors = height / native_lanes(e),
           blocks = (plan.columns + plan.group - 1) / plan.group;
    plan.plain = plan.columns * vectors;
    plan.each = MAX(vectors + 1, BUSY_SUMS) + 1;
    plan.fixed = blocks * (2 * vectors + 24) + 5 * vectors;
    return plan;
}

// Over all the bands, if two operands in five are not zero.
static double saving(const Skipping *plan) {
    double cost = 0.4 * (double)(plan->columns * plan->each) + (double)plan->fixed;
    return plan->rows ? ((double)plan->plain - cost) * (double)plan->rows / (double)plan->height
                      : 0;
}

static Skipping plan_skipping(const LlvmEmitter *e, const StepKind *kind) {
    Skipping best = {0};
    size_t lanes = native_lanes(e);
    if (!skips_in_tiles(e) || e->lanes < 2 * lanes || !dense_may_skip(kind))
        return best;
    for (size_t height = PANEL_ROWS; height <= MIN(BAND_VECTORS * lanes, SKIP_BAND_ROWS);
         height += PANEL_ROWS) {
        Skipping plan = plan_bands(e, kind, height);
        if (height >= FEWEST_VECTORS * lanes && saving(&plan) > saving(&best))
            best = plan;
    }
    return best;
}

static Code sum_over_points(const LlvmEmitter *e, Code counts) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    Code lanes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        lanes[lane] = LLVMConstInt(bits_type(&scalar), lane, false);
    Code points =
        llvm_splat(e, LLVMBuildTruncOrBitCast(e->builder, e->points, bits_type(&scalar), ""));
    Code matters =
        LLVMBuildICmp(e->builder, LLVMIntULT, LLVMConstVector(lanes, e->lanes), points, "");
    counts = llvm_choose(e, matters, counts, LLVMConstNull(bits_type(e)));
    Code sum = llvm_intrinsic(e, "llvm.vector.reduce.add", bits_type(e), &counts);
    return LLVMBuildZExtOrBitCast(e->builder, sum, size_type(e), "");
}

// The other kernel rounds the points up to whole passes.
static Code costs_more(const LlvmEmitter *e, const Skipping *plan, Code nonzeros) {
    size_t pass = (size_t)PASS_VECTORS * native_lanes(e);
    Code rounded = size_round_down(e, size_add(e, e->points, size_constant(e, pass - 1)), pass);
    Code cost =
        size_add(e, size_times(e, nonzeros, plan->each), size_times(e, e->points, plan->fixed));
    return LLVMBuildICmp(e->builder, LLVMIntUGT, cost, size_times(e, rounded, plan->plain), "");
}

// Bit i of a lane of slot w is set if that point's operand w * word + i is not zero. Gives the
// count.
static Code mark_nonzeros(const LlvmEmitter *e, const Skipping *plan, Code masks, Code from) {
    size_t words = (plan->columns + plan->group - 1) / plan->group * (plan->group / plan->word);
    Code none = LLVMConstNull(bits_type(e)), counts = variable_new(e, none);
    LlvmLoop word = loop_until(e, words, 1);
    Code first = size_times(e, word.index, plan->word), mask = variable_new(e, none);
    Code end = llvm_intrinsic(e, "llvm.umin", size_type(e),
                              (Code[]){size_add(e, first, size_constant(e, plan->word)),
                                       size_constant(e, plan->columns)});
    Code last = LLVMBuildSub(e->builder, size_add(e, first, end), size_constant(e, 1), "");
    LlvmLoop column = loop_between(e, first, end, 1);
    Code x = load_slot(e, slot_address(e, from, LLVMBuildSub(e->builder, last, column.index, "")));
    Code minus_one = LLVMBuildSExt(e->builder, llvm_compare(e, LLVMRealUNE, x, llvm_number(e, 0)),
                                   bits_type(e), "");
    Code bits = variable_get(e, mask);
    variable_set(e, mask,
                 LLVMBuildSub(e->builder, LLVMBuildAdd(e->builder, bits, bits, ""), minus_one, ""));
    variable_set(e, counts, LLVMBuildSub(e->builder, variable_get(e, counts), minus_one, ""));
    loop_end(e, &column);
    store_slot(e, slot_address(e, masks, word.index), variable_get(e, mask));
    loop_end(e, &word);
    return sum_over_points(e, variable_get(e, counts));
}

static Code point_mask(const LlvmEmitter *e, const Skipping *plan, Code words, Code point) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    Code mask = NULL;
    for (unsigned i = 0; i < plan->group / plan->word; i++) {
        Code address = strided_address(e, slot_at(e, words, i), point, 1);
        Code bits = load_as(e, bits_type(&scalar), address, float_bytes(e->type));
        bits = LLVMBuildZExtOrBitCast(e->builder, bits, size_type(e), "");
        bits = LLVMBuildShl(e->builder, bits, size_constant(e, (uint64_t)i * plan->word), "");
        mask = mask ? LLVMBuildOr(e->builder, mask, bits, "") : bits;
    }
    return mask;
}

// Each point asks for its share of the next block.
static void prefetch_share(const LlvmEmitter *e, const Skipping *plan, Code block, Code point) {
    size_t line = CACHE_LINE_BYTES / float_bytes(e->type);
    size_t share = (size_t)plan->group * PANEL_ROWS / e->lanes;
    Code start = strided_address(e, block, point, share);
    for (size_t row = 0; row < plan->height; row += PANEL_ROWS)
        for (size_t i = 0; i < share; i += line)
            llvm_prefetch(e, address_at(e, start, row * plan->columns + i));
}

// Leaves the band's results in `sums`, point by point.
static void emit_band(const LlvmEmitter *e, const Skipping *plan, DenseAddresses at, Code masks,
                      Code sums, bool rectify) {
    const LlvmEmitter rows = with_lanes(e, native_lanes(e)), scalar = with_lanes(e, 1);
    LlvmLoop block = loop_until(e, plan->columns, plan->group);
    Code first = size_compare(e, LLVMIntEQ, block.index, 0);
    Code last = size_compare(e, LLVMIntUGE, size_add(e, block.index, size_constant(e, plan->group)),
                             plan->columns);
    Code floor = llvm_splat(
        &rows, llvm_choose(e, last, llvm_number(&scalar, 0), llvm_number(&scalar, -INFINITY)));
    Code words = slot_address(
        e, masks, LLVMBuildUDiv(e->builder, block.index, size_constant(e, plan->word), ""));
    Code operands = slot_address(e, at.from, block.index);
    Band band = {.weights = strided_address(e, at.weights, block.index, PANEL_ROWS),
                 .rows = plan->height,
                 .columns = plan->columns,
                 .operand_stride = e->lanes,
                 .vectors = plan->height / rows.lanes,
                 .chains = 1};
    Code next = llvm_choose(e, last, address_at(e, at.weights, plan->height * plan->columns),
                            address_at(e, band.weights, (size_t)plan->group * PANEL_ROWS));

    LlvmLoop point = loop_between(e, size_constant(e, 0), e->points, 1);
    Code own = strided_address(e, sums, point.index, plan->height);
    band.operands = strided_address(e, operands, point.index, 1);
    band_start(&rows, &band, llvm_choose(e, first, at.biases, own));
    if (e->schedule->dense_bytes > SECOND_CACHE_BYTES)
        prefetch_share(e, plan, next, point.index);
    band_add_marked_columns(&rows, &band, NULL, point_mask(e, plan, words, point.index));
    band_store(&rows, &band, own, rectify ? floor : NULL);
    loop_end(e, &point);
    loop_end(e, &block);
}

// size_t (to, from, weights, biases, spare, points)
static Code skipping_function(const LlvmEmitter *outer, const Skipping *plan, bool rectify) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "zpppppz", "skip%zux%zu.%zu%s", plan->rows, plan->columns,
                       plan->height, rectify ? ".relu" : ""))
        return e->function;
    Code sums = llvm_parameter(e, 4), masks = slot_at(e, sums, plan->height);
    e->points = llvm_parameter(e, 5);
    return_if(e, costs_more(e, plan, mark_nonzeros(e, plan, masks, llvm_parameter(e, 1))),
              size_constant(e, 0));
    const LlvmEmitter panel = with_lanes(e, PANEL_ROWS);
    LlvmLoop unused = loop_between(e, size_times(e, e->points, plan->height),
                                   size_constant(e, e->lanes * plan->height), PANEL_ROWS);
    store_numbers(e, strided_address(e, sums, unused.index, 1), llvm_number(&panel, 0));
    loop_end(e, &unused);

    LlvmLoop band = loop_until(e, plan->rows, plan->height);
    DenseAddresses at = {slot_address(e, llvm_parameter(e, 0), band.index), llvm_parameter(e, 1),
                         strided_address(e, llvm_parameter(e, 2), band.index, plan->columns),
                         strided_address(e, llvm_parameter(e, 3), band.index, 1), NULL};
    emit_band(e, plan, at, masks, sums, rectify);
    transpose_to_slots(e, at.to, sums, plan->height);
    loop_end(e, &band);
    function_close(e, size_constant(e, plan->rows));
    return e->function;
}

Code emit_dense_skipping(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at,
                         Code spare) {
    Skipping plan = plan_skipping(e, kind);
    if (plan.rows == 0)
        return size_constant(e, 0);
    return llvm_call(e, skipping_function(e, &plan, kind->flags & STEP_RECTIFIED),
                     (Code[]){at.to, at.from, at.weights, at.biases, spare, e->points});
}
