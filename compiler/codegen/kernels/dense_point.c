// A dense layer on one point: a band of panels stays in registers while each operand is broadcast
// in turn. Every weight is loaded for a single use, so where it pays the columns of zero operands
// are skipped.
#include "codegen/kernels/dense.h"
#include "codegen/kernels/rows.h"

enum {
    UNROLLED_COLUMNS = 8,
    UNROLLED_FOLDS = 16,
    // Of a whole network: the multiply-adds that are inlined, and the vectors that are unrolled.
    SMALL_WORK = 1 << 14,
    TINY_VECTORS = 640,
    // Skipping needs a band this tall, with this many vectors of weights.
    VECTORS_TO_SKIP = 3,
    WEIGHTS_TO_SKIP = 144,
};

static void add_all_columns(const LlvmEmitter *e, const Band *band) {
    size_t done = 0;
    if (band->columns > UNROLLED_COLUMNS) {
        done = band->columns - band->columns % band->chains;
        LlvmLoop loop = loop_until(e, done, band->chains);
        for (unsigned chain = 0; chain < band->chains; chain++)
            band_add_column(e, band, chain, loop.index, chain);
        loop_end(e, &loop);
    }
    for (; done < band->columns; done++)
        band_add_column(e, band, done % band->chains, size_constant(e, 0), done);
}

static void add_nonzero_group(const LlvmEmitter *e, const Band *band, Code first, unsigned count) {
    LlvmEmitter piece = *e;
    Code operands = strided_address(e, band->operands, first, 1), mask = size_constant(e, 0);
    for (unsigned done = 0; done < count; done += piece.lanes) {
        while (piece.lanes > count - done)
            piece.lanes /= 2;
        Code x = load_numbers(&piece, address_at(e, operands, done));
        Code bits = lane_mask(&piece, llvm_compare(e, LLVMRealUNE, x, llvm_number(&piece, 0)));
        bits = LLVMBuildZExt(e->builder, bits, size_type(e), "");
        mask = LLVMBuildOr(e->builder, mask,
                           LLVMBuildShl(e->builder, bits, size_constant(e, done), ""), "");
    }
    band_add_marked_columns(e, band, first, mask);
}

static void add_nonzero_columns(const LlvmEmitter *e, const Band *band) {
    unsigned mask_bits = LLVMGetIntTypeWidth(size_type(e));
    unsigned group = e->lanes == 1 ? 1 : mask_bits, rest = band->columns % group;
    if (band->columns >= group) {
        LlvmLoop loop = loop_until(e, band->columns - rest, group);
        add_nonzero_group(e, band, loop.index, group);
        loop_end(e, &loop);
    }
    if (rest > 0)
        add_nonzero_group(e, band, size_constant(e, band->columns - rest), rest);
}

// How many columns of so few rows a vector can take.
static unsigned folded_columns(const LlvmEmitter *e, size_t rows, size_t columns) {
    unsigned each = 1;
    while (rows > 0 && 2 * rows * each <= native_lanes(e) && columns >= native_lanes(e))
        each *= 2;
    return each;
}

static void add_folded_columns(const LlvmEmitter *e, const Band *band, unsigned chain, Code first,
                               size_t offset) {
    const LlvmEmitter columns = with_lanes(e, folded_columns(e, band->rows, band->columns));
    unsigned lanes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        lanes[lane] = MIN(lane / band->rows, columns.lanes - 1);
    Code x =
        load_numbers(&columns, address_at(e, strided_address(e, band->operands, first, 1), offset));
    Code weights = strided_address(e, band->weights, first, band->rows), sum = band->sums[chain][0];
    weights = load_numbers(e, address_at(e, weights, offset * band->rows));
    variable_set(
        e, sum,
        fused_add(e, weights, llvm_shuffle(e, x, NULL, lanes, e->lanes), variable_get(e, sum)));
}

// A few rows would leave most lanes idle, so a vector takes `each` columns of them, and is folded
// in halves at the end. The sum then stands in for the band's, with `e`'s lanes made fewer.
static void add_folding(LlvmEmitter *e, Band *band, size_t each, Code biases) {
    size_t turn = each * band->chains, done = 0;
    band_start(e, band, NULL);
    if (band->columns > UNROLLED_FOLDS * each) {
        done = band->columns - band->columns % turn;
        LlvmLoop loop = loop_until(e, done, turn);
        for (unsigned chain = 0; chain < band->chains; chain++)
            add_folded_columns(e, band, chain, loop.index, chain * each);
        loop_end(e, &loop);
    }
    for (; done + each <= band->columns; done += each)
        add_folded_columns(e, band, done / each & (band->chains - 1), size_constant(e, 0), done);

    Code folded = band_total(e, band, 0);
    for (; each > 1; each /= 2) {
        e->lanes /= 2;
        folded = llvm_add(e, pick_lanes(e, folded, 0, 1, e->lanes),
                          pick_lanes(e, folded, each / 2 * band->rows, 1, e->lanes));
    }
    band->chains = 1;
    band_start(e, band, biases);
    for (; done < band->columns; done++)
        band_add_column(e, band, 0, size_constant(e, 0), done);
    variable_set(e, band->sums[0][0], llvm_add(e, variable_get(e, band->sums[0][0]), folded));
}

// No call comes between the layers of a small network.
static bool is_small(const LlvmEmitter *e) {
    return !e->schedule->frugal && native_lanes(e) > 1 &&
           e->schedule->entry->dense_work <= SMALL_WORK;
}

static bool skipping_pays(const LlvmEmitter *e, const StepKind *kind, size_t rows) {
    size_t vectors = (rows + native_lanes(e) - 1) / native_lanes(e);
    return dense_may_skip(kind) && e->schedule->may_skip && vectors >= VECTORS_TO_SKIP &&
           vectors * kind->operand_count >= WEIGHTS_TO_SKIP;
}

// Weights come from the second-level cache fastest in one stream, which is one panel. Those that
// are used again may be nearer.
static bool streams(const LlvmEmitter *e) {
    const Schedule *schedule = e->schedule;
    return schedule->dense_bytes > 2 * FIRST_CACHE_BYTES && native_lanes(e) == PANEL_ROWS &&
           schedule->entry->dense_work * sizeof(float) < 1.5 * (double)schedule->dense_bytes;
}

// A vector load would wait for operands that were stored one by one.
static bool shuffles(const LlvmEmitter *e, const StepKind *kind) {
    bool tiny = is_small(e) && e->schedule->entry->dense_work <= TINY_VECTORS * native_lanes(e);
    return (tiny || streams(e)) && kind->flags & STEP_IN_PLACE && kind->operand_count > SHORT_ROW;
}

static void emit_band(const LlvmEmitter *outer, const StepKind *kind, DenseAddresses at,
                      size_t rows) {
    LlvmEmitter whole = with_lanes(outer, native_lanes(outer)), *e = &whole;
    Band band = {.operands = at.from,
                 .weights = at.weights,
                 .rows = rows,
                 .columns = kind->operand_count,
                 .operand_stride = 1,
                 .vectors = (rows + e->lanes - 1) / e->lanes,
                 .chains = 1};
    bool skip = skipping_pays(e, kind, rows);
    size_t each = folded_columns(e, rows, band.columns), terms = band.columns / each;
    while (band.chains * band.vectors < BAND_VECTORS / 2 && 4 * band.chains <= terms - terms / 4)
        band.chains *= 2;
    if (each > 1) {
        add_folding(e, &band, each, at.biases);
    } else {
        band_start(e, &band, at.biases);
        (skip                ? add_nonzero_columns
         : shuffles(e, kind) ? band_add_by_shuffles
                             : add_all_columns)(e, &band);
    }
    band_store(e, &band, at.to, kind->flags & STEP_RECTIFIED ? llvm_number(e, 0) : NULL);
}

static void run_band(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at, Code first_row,
                     size_t rows) {
    at.to = strided_address(e, at.to, first_row, 1);
    at.weights = strided_address(e, at.weights, first_row, kind->operand_count);
    at.biases = strided_address(e, at.biases, first_row, 1);
    if (is_small(e)) {
        emit_band(e, kind, at, rows);
        return;
    }
    LlvmEmitter inner;
    if (function_open(&inner, e, "vpppp", "band%zux%u%s%s", rows, kind->operand_count,
                      kind->flags & STEP_RECTIFIED ? ".relu" : "",
                      skipping_pays(e, kind, rows) ? ".skip"
                      : shuffles(e, kind)          ? ".shuffled"
                                                   : "")) {
        emit_band(&inner, kind,
                  (DenseAddresses){llvm_parameter(&inner, 0), llvm_parameter(&inner, 1),
                                   llvm_parameter(&inner, 2), llvm_parameter(&inner, 3), NULL},
                  rows);
        function_close(&inner, NULL);
    }
    llvm_call(e, inner.function, (Code[]){at.to, at.from, at.weights, at.biases});
}

static size_t band_height(const LlvmEmitter *e, const StepKind *kind, size_t rows) {
    size_t panels = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    size_t most = MAX(BAND_VECTORS * native_lanes(e) / PANEL_ROWS, 1);
    size_t height = even_part(panels, most) * PANEL_ROWS;
    return streams(e) && !skipping_pays(e, kind, MIN(height, rows)) ? PANEL_ROWS : height;
}

void emit_dense_point(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at) {
    size_t rest = kind->result_count % PANEL_ROWS;
    size_t folded = folded_columns(e, rest, kind->operand_count) > 1 ? rest : 0;
    size_t rows = kind->result_count - folded;
    if (folded > 0)
        run_band(e, kind, at, size_constant(e, rows), folded);
    if (rows == 0)
        return;
    size_t height = band_height(e, kind, rows), last = (rows - 1) / height * height;
    if (last > 0) {
        LlvmLoop loop = loop_until(e, last, height);
        run_band(e, kind, at, loop.index, height);
        loop_end(e, &loop);
    }
    run_band(e, kind, at, size_constant(e, last), rows - last);
}
