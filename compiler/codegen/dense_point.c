// A dense layer on one point. Lanes are rows: a band of panels stays in registers while each
// operand is broadcast in turn. Every weight is loaded for a single use, so where it pays the
// columns of zero operands are skipped, by walking the set bits of a comparison's mask.
#include "codegen/steps.h"

enum {
    BAND_VECTORS = 12,
    BUSY_SUMS = 8, // as in dense_tile.c
    UNROLLED_COLUMNS = 8,
    MASK_BITS = 64,
    // Skipping leaves one chain of sums, and costs a mispredicted branch a mask.
    VECTORS_TO_SKIP_AFTER_RELU = 6,
    ROWS_TO_SKIP_ANY_OPERANDS = 128,
};

typedef struct {
    DenseAddresses at; // of the band's first row
    size_t rows, columns;
    unsigned vectors, chains;
    Value sums[BUSY_SUMS][PANEL_ROWS]; // variables; chains take columns by turns
} Band;

static void add_column(const Emitter *e, const Band *band, unsigned chain, Value base,
                       size_t offset) {
    Value x = load_splat(e, address_at(e, strided_address(e, band->at.from, base, 1), offset));
    for (unsigned i = 0; i < band->vectors; i++) {
        size_t row = (size_t)i * e->lanes, first = row - row % PANEL_ROWS;
        size_t stride = MIN(PANEL_ROWS, band->rows - first);
        Value column = strided_address(e, band->at.weights, base, stride);
        Value weights = load_numbers(
            e, address_at(e, column, first * band->columns + offset * stride + row - first));
        Value sum = band->sums[chain][i];
        variable_set(e, sum, fused_add(e, weights, x, variable_get(e, sum)));
    }
}

static void add_all_columns(const Emitter *e, const Band *band) {
    size_t done = 0;
    if (band->columns > UNROLLED_COLUMNS) {
        done = band->columns - band->columns % band->chains;
        Loop loop = loop_until(e, done, band->chains);
        for (unsigned chain = 0; chain < band->chains; chain++)
            add_column(e, band, chain, loop.index, chain);
        loop_end(e, &loop);
    }
    for (; done < band->columns; done++)
        add_column(e, band, done % band->chains, size_constant(e, 0), done);
}

static Value nonzero_mask(const Emitter *e, Value operands, unsigned count) {
    Emitter piece = *e;
    Value mask = size_constant(e, 0);
    for (unsigned done = 0; done < count; done += piece.lanes) {
        while (piece.lanes > count - done)
            piece.lanes /= 2;
        Value x = load_numbers(&piece, address_at(e, operands, done));
        Value bits = lane_mask(&piece, compare(e, LLVMRealUNE, x, number(&piece, 0)));
        bits = LLVMBuildZExt(e->builder, bits, size_type(e), "");
        mask = LLVMBuildOr(e->builder, mask,
                           LLVMBuildShl(e->builder, bits, size_constant(e, done), ""), "");
    }
    return mask;
}

static void add_marked_columns(const Emitter *e, const Band *band, Value first, unsigned count) {
    Value mask =
        variable_new(e, nonzero_mask(e, strided_address(e, band->at.from, first, 1), count));
    LLVMBasicBlockRef done = if_begin(e, size_compare(e, LLVMIntNE, variable_get(e, mask), 0));
    LLVMBasicBlockRef again = LLVMGetInsertBlock(e->builder);
    Value bits = variable_get(e, mask);
    Value never_zero = LLVMConstAllOnes(LLVMInt1TypeInContext(e->context));
    Value lowest = intrinsic(e, "llvm.cttz", size_type(e), (Value[]){bits, never_zero});
    add_column(e, band, 0, size_add(e, first, lowest), 0);
    bits =
        LLVMBuildAnd(e->builder, bits, LLVMBuildSub(e->builder, bits, size_constant(e, 1), ""), "");
    variable_set(e, mask, bits);
    LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntNE, bits, 0), again, done);
    LLVMPositionBuilderAtEnd(e->builder, done);
}

static void add_nonzero_columns(const Emitter *e, const Band *band) {
    unsigned group = e->lanes == 1 ? 1 : MASK_BITS, rest = band->columns % group;
    if (band->columns >= group) {
        Loop loop = loop_until(e, band->columns - rest, group);
        add_marked_columns(e, band, loop.index, group);
        loop_end(e, &loop);
    }
    if (rest > 0)
        add_marked_columns(e, band, size_constant(e, band->columns - rest), rest);
}

static void store_sums(const Emitter *e, const Band *band, bool rectify) {
    for (unsigned i = 0; i < band->vectors; i++) {
        Value sums[BUSY_SUMS] = {NULL};
        for (unsigned chain = 0; chain < band->chains; chain++)
            sums[chain] = variable_get(e, band->sums[chain][i]);
        for (unsigned half = band->chains / 2; half > 0; half /= 2)
            for (unsigned chain = 0; chain < half; chain++)
                sums[chain] = add(e, sums[chain], sums[chain + half]);
        Value sum = rectify ? at_least(e, sums[0], number(e, 0)) : sums[0];
        size_t row = (size_t)i * e->lanes;
        if (band->rows - row < e->lanes)
            sum = pick_lanes(e, sum, 0, 1, band->rows - row);
        store_numbers(e, address_at(e, band->at.to, row), sum);
    }
}

static bool skipping_pays(const StepKind *kind, unsigned vectors) {
    if (kind->operand_count < 2 * UNROLLED_COLUMNS || vectors < VECTORS_TO_SKIP_AFTER_RELU)
        return false;
    return (kind->flags & STEP_AFTER_RELU) || kind->result_count >= ROWS_TO_SKIP_ANY_OPERANDS;
}

// void (to, from, weights, biases)
static Value band_function(const Emitter *outer, const StepKind *kind, size_t rows) {
    Emitter inner, *e = &inner;
    unsigned lanes = native_lanes(outer), vectors = (rows + lanes - 1) / lanes;
    bool rectify = kind->activation == IR_ACTIVATION_RELU, skip = skipping_pays(kind, vectors);
    if (!function_open(e, outer, "vpppp", "band%zux%u%s%s", rows, kind->operand_count,
                       rectify ? ".relu" : "", skip ? ".skip" : ""))
        return e->function;
    e->lanes = lanes;
    Band band = {.at = {parameter(e, 0), parameter(e, 1), parameter(e, 2), parameter(e, 3)},
                 .rows = rows,
                 .columns = kind->operand_count,
                 .vectors = vectors,
                 .chains = 1};
    while (!skip && 2 * band.chains * vectors <= BAND_VECTORS && 8 * band.chains <= band.columns)
        band.chains *= 2;
    for (unsigned i = 0; i < vectors; i++) {
        Value biases = load_numbers(e, address_at(e, band.at.biases, (size_t)i * lanes));
        for (unsigned chain = 0; chain < band.chains; chain++)
            band.sums[chain][i] = variable_new(e, chain == 0 ? biases : number(e, 0));
    }
    if (skip)
        add_nonzero_columns(e, &band);
    else
        add_all_columns(e, &band);
    store_sums(e, &band, rectify);
    function_close(e, NULL);
    return e->function;
}

static void call_band(const Emitter *e, const StepKind *kind, DenseAddresses at, Value first_row,
                      size_t rows) {
    call(e, band_function(e, kind, rows),
         (Value[]){strided_address(e, at.to, first_row, 1), at.from,
                   strided_address(e, at.weights, first_row, kind->operand_count),
                   strided_address(e, at.biases, first_row, 1)});
}

void emit_dense_point(const Emitter *e, const StepKind *kind, DenseAddresses at) {
    size_t rows = kind->result_count, panels = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    size_t most = MAX(BAND_VECTORS * native_lanes(e) / PANEL_ROWS, 1);
    size_t bands = (panels + most - 1) / most, height = (panels + bands - 1) / bands * PANEL_ROWS;
    size_t last = (rows - 1) / height * height;
    if (last > 0) {
        Loop loop = loop_until(e, last, height);
        call_band(e, kind, at, loop.index, height);
        loop_end(e, &loop);
    }
    call_band(e, kind, at, size_constant(e, last), rows - last);
}
