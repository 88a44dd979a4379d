// A dense layer on one point: a band of panels stays in registers while each operand is broadcast
// in turn. Every weight is loaded for a single use, so where it pays the columns of zero operands
// are skipped.
#include "codegen/kernels/dense.h"

enum {
    UNROLLED_COLUMNS = 8,
    // Skipping leaves one chain of sums, so it needs a band this tall, or tables that the
    // first-level cache cannot hold.
    VECTORS_TO_SKIP = 6,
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

static void add_folded_columns(const LlvmEmitter *e, const Band *band, unsigned chain, Code first,
                               size_t offset) {
    const LlvmEmitter columns = with_lanes(e, e->lanes / band->rows);
    unsigned lanes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        lanes[lane] = lane / band->rows;
    Code x =
        load_numbers(&columns, address_at(e, strided_address(e, band->operands, first, 1), offset));
    Code weights = strided_address(e, band->weights, first, band->rows), sum = band->sums[chain][0];
    weights = load_numbers(e, address_at(e, weights, offset * band->rows));
    variable_set(
        e, sum,
        fused_add(e, weights, llvm_shuffle(e, x, NULL, lanes, e->lanes), variable_get(e, sum)));
}

// A few rows would leave most lanes idle, so a vector takes several columns of them, and is folded
// in halves at the end. The sum then stands in for the band's.
static void add_folding(const LlvmEmitter *e, Band *band, Code biases) {
    size_t each = e->lanes / band->rows, turn = each * band->chains;
    size_t done = band->columns - band->columns % turn;
    band_start(e, band, NULL);
    LlvmLoop loop = loop_until(e, done, turn);
    for (unsigned chain = 0; chain < band->chains; chain++)
        add_folded_columns(e, band, chain, loop.index, chain * each);
    loop_end(e, &loop);
    for (unsigned chain = 0; done + each <= band->columns; done += each)
        add_folded_columns(e, band, chain++, size_constant(e, 0), done);

    Code folded = band_total(e, band, 0);
    for (unsigned half = e->lanes / 2; half >= band->rows; half /= 2)
        folded =
            llvm_add(e, pick_lanes(e, folded, 0, 1, half), pick_lanes(e, folded, half, 1, half));
    const LlvmEmitter rows = with_lanes(e, band->rows);
    band->chains = 1;
    band_start(&rows, band, biases);
    for (; done < band->columns; done++)
        band_add_column(&rows, band, 0, size_constant(e, 0), done);
    variable_set(e, band->sums[0][0], llvm_add(e, variable_get(e, band->sums[0][0]), folded));
}

static bool skipping_pays(const LlvmEmitter *e, const StepKind *kind, unsigned vectors) {
    bool far = e->schedule->dense_bytes > FIRST_CACHE_BYTES;
    return dense_may_skip(kind) && e->schedule->may_skip &&
           vectors >= (far ? VECTORS_TO_SKIP / 2 : VECTORS_TO_SKIP);
}

// void (to, from, weights, biases)
static Code band_function(const LlvmEmitter *outer, const StepKind *kind, size_t rows) {
    LlvmEmitter inner, *e = &inner;
    unsigned lanes = native_lanes(outer), vectors = (rows + lanes - 1) / lanes;
    bool rectify = kind->flags & STEP_RECTIFIED, skip = skipping_pays(outer, kind, vectors);
    if (!function_open(e, outer, "vpppp", "band%zux%u%s%s", rows, kind->operand_count,
                       rectify ? ".relu" : "", skip ? ".skip" : ""))
        return e->function;
    e->lanes = lanes;
    Band band = {.operands = llvm_parameter(e, 1),
                 .weights = llvm_parameter(e, 2),
                 .rows = rows,
                 .columns = kind->operand_count,
                 .operand_stride = 1,
                 .vectors = vectors,
                 .chains = 1};
    bool fold = rows > 0 && rows < lanes && lanes % rows == 0 && band.columns >= lanes;
    size_t terms = fold ? band.columns * rows / lanes : band.columns;
    while (!skip && 2 * band.chains * vectors <= BAND_VECTORS &&
           4 * band.chains <= terms - terms / 4)
        band.chains *= 2;
    if (fold) {
        add_folding(e, &band, llvm_parameter(e, 3));
        e->lanes = rows;
    } else {
        band_start(e, &band, llvm_parameter(e, 3));
        (skip ? add_nonzero_columns : add_all_columns)(e, &band);
    }
    band_store(e, &band, llvm_parameter(e, 0), rectify ? llvm_number(e, 0) : NULL);
    function_close(e, NULL);
    return e->function;
}

static void call_band(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at, Code first_row,
                      size_t rows) {
    llvm_call(e, band_function(e, kind, rows),
              (Code[]){strided_address(e, at.to, first_row, 1), at.from,
                       strided_address(e, at.weights, first_row, kind->operand_count),
                       strided_address(e, at.biases, first_row, 1)});
}

void emit_dense_point(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at) {
    size_t rows = kind->result_count, panels = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    size_t most = MAX(BAND_VECTORS * native_lanes(e) / PANEL_ROWS, 1);
    size_t bands = (panels + most - 1) / most, height = (panels + bands - 1) / bands * PANEL_ROWS;
    size_t last = (rows - 1) / height * height;
    if (last > 0) {
        LlvmLoop loop = loop_until(e, last, height);
        call_band(e, kind, at, loop.index, height);
        loop_end(e, &loop);
    }
    call_band(e, kind, at, size_constant(e, last), rows - last);
}
