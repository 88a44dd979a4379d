// One map at many positions of one point. Lanes are rows. A few vectors of rows at a few positions
// stay in registers, so that a column of weights is loaded once for all those positions, and each
// operand is broadcast from where it lies. Rows that would not fill a vector, or would have a load
// for each multiply-add, are woven: each takes a lane for each of a few neighbouring operands.
#include "codegen/kernels/dense.h"

enum { MOST_POSITIONS = 10, MOST_ROW_VECTORS = PANEL_ROWS, MOST_WOVEN = 4 };

typedef struct {
    const StepKind *kind; // of one position
    size_t rows, positions;
    unsigned woven; // lanes for each row
    bool wired;
} Patch;

static unsigned patch_vectors(Patch patch, unsigned lanes) {
    return (patch.rows * patch.woven + lanes - 1) / lanes;
}

// From `columns` columns of a short panel, with zeros for those before `least`.
static void weave(const LlvmEmitter *e, Patch patch, Code panel, unsigned least, unsigned columns,
                  Code *vectors) {
    size_t readable = columns * patch.rows + -patch.rows % PANEL_ROWS;
    unsigned count = patch_vectors(patch, e->lanes), lanes[MOST_LANES];
    const LlvmEmitter all = with_lanes(e, MIN((size_t)count * e->lanes, readable));
    Code numbers = load_numbers(&all, panel);
    for (unsigned i = 0; i < count; i++) {
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            size_t row = MIN((i * e->lanes + lane) / patch.woven, patch.rows - 1);
            unsigned column = lane % patch.woven;
            lanes[lane] =
                column >= least && column < columns ? column * patch.rows + row : all.lanes;
        }
        vectors[i] = llvm_shuffle(e, numbers, llvm_number(&all, 0), lanes, e->lanes);
    }
}

// Leaves the rows' sums in the band's first vector, and gives the lanes that this has.
static unsigned unweave(const LlvmEmitter *e, Patch patch, Band *band) {
    Code parts[MOST_WOVEN];
    unsigned count = band->vectors == 3 ? 4 : band->vectors, lanes = count * e->lanes;
    for (unsigned i = 0; i < count; i++)
        parts[i] = band_total(e, band, MIN(i, band->vectors - 1));
    Code sums = llvm_concatenate(e, parts, count);
    for (; patch.woven > 1; patch.woven /= 2) {
        lanes /= 2;
        sums = llvm_add(e, pick_lanes(e, sums, 0, 2, lanes), pick_lanes(e, sums, 1, 2, lanes));
    }
    band->vectors = 1;
    band->sums[0][0] = variable_new(e, sums);
    return lanes;
}

// The last operands that are woven may overlap those before.
static void add_stretch(const LlvmEmitter *e, Patch patch, DenseAddresses at, const Band *bands,
                        Code index) {
    const LlvmEmitter together = with_lanes(e, patch.woven);
    size_t stretch = patch.kind->size;
    Code weights[MOST_ROW_VECTORS] = {NULL}, operands[MOST_POSITIONS];
    Code slots = index_address(e, at.slots, index), first = size_times(e, index, stretch);
    for (size_t p = 0; p < patch.positions; p++) {
        Code entry = index_address(e, slots, size_constant(e, p * bands->columns / stretch));
        operands[p] =
            patch.wired ? strided_address(e, at.from, load_index(e, entry), 1)
                        : address_at(e, strided_address(e, at.from, first, 1), p * bands->columns);
    }
    unsigned lanes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++)
        lanes[lane] = lane % patch.woven;
    for (size_t done = 0; done < stretch; done += patch.woven) {
        size_t column = MIN(done, stretch - patch.woven);
        Code panel =
            address_at(e, strided_address(e, at.weights, first, patch.rows), column * patch.rows);
        if (patch.woven > 1)
            weave(e, patch, panel, done - column, patch.woven, weights);
        for (unsigned i = 0; patch.woven == 1 && i < bands->vectors; i++)
            weights[i] = band_weights(e, bands, i, first, column);
        for (size_t p = 0; p < patch.positions; p++) {
            Code x = load_numbers(&together, address_at(e, operands[p], column));
            x = patch.woven > 1 ? llvm_shuffle(e, x, NULL, lanes, e->lanes) : llvm_splat(e, x);
            for (unsigned i = 0; i < bands->vectors; i++) {
                Code sum = bands[p].sums[0][i];
                variable_set(e, sum, fused_add(e, weights[i], x, variable_get(e, sum)));
            }
        }
    }
}

// void (to, from, weights, biases, slots)
static Code patch_function(const LlvmEmitter *outer, Patch patch) {
    LlvmEmitter inner, *e = &inner;
    const StepKind *kind = patch.kind;
    bool rectify = kind->flags & STEP_RECTIFIED;
    if (!function_open(e, outer, "vppppp", "patch%zuof%ux%u.%zu.%u%s%s", patch.rows,
                       kind->result_count, kind->operand_count, patch.positions, kind->size,
                       rectify ? ".relu" : "", patch.wired ? "" : ".rows"))
        return e->function;
    DenseAddresses at = {llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2),
                         llvm_parameter(e, 3), llvm_parameter(e, 4)};
    e->lanes = native_lanes(e);
    while (e->lanes >= 2 * patch.rows * patch.woven)
        e->lanes /= 2;
    Code biases[MOST_WOVEN] = {NULL};
    if (patch.woven > 1)
        weave(e, patch, at.biases, 0, 1, biases);
    Band *bands = ARENA_NEW(e->arena, Band, patch.positions);
    for (size_t p = 0; p < patch.positions; p++) {
        bands[p] = (Band){.weights = at.weights,
                          .rows = patch.rows,
                          .columns = kind->operand_count,
                          .vectors = patch_vectors(patch, e->lanes),
                          .chains = 1};
        band_start(e, bands + p, patch.woven > 1 ? NULL : at.biases);
        for (unsigned i = 0; patch.woven > 1 && i < bands->vectors; i++)
            variable_set(e, bands[p].sums[0][i], biases[i]);
    }
    LlvmLoop loop = loop_until(e, kind->operand_count / kind->size, 1);
    add_stretch(e, patch, at, bands, loop.index);
    loop_end(e, &loop);
    for (size_t p = 0; p < patch.positions; p++) {
        const LlvmEmitter rows =
            with_lanes(e, patch.woven > 1 ? unweave(e, patch, bands + p) : e->lanes);
        band_store(&rows, bands + p, address_at(e, at.to, p * kind->result_count),
                   rectify ? llvm_number(&rows, 0) : NULL);
    }
    function_close(e, NULL);
    return e->function;
}

static void call_patch(const LlvmEmitter *e, Patch patch, DenseAddresses at, Code position) {
    const StepKind *kind = patch.kind;
    if (patch.wired)
        at.slots =
            index_address(e, at.slots, size_times(e, position, kind->operand_count / kind->size));
    else
        at.slots = at.from = strided_address(e, at.from, position, kind->operand_count);
    llvm_call(e, patch_function(e, patch),
              (Code[]){strided_address(e, at.to, position, kind->result_count), at.from, at.weights,
                       at.biases, at.slots});
}

static void slide_band(const LlvmEmitter *e, Patch patch, size_t positions, DenseAddresses at,
                       Code first_row) {
    at.to = strided_address(e, at.to, first_row, 1);
    at.weights = strided_address(e, at.weights, first_row, patch.kind->operand_count);
    at.biases = strided_address(e, at.biases, first_row, 1);
    // The last patch overlaps the one before, rather than have code of its own.
    Code last = size_constant(e, positions - patch.positions);
    LlvmLoop loop = loop_until(e, positions, patch.positions);
    call_patch(e, patch, at,
               llvm_intrinsic(e, "llvm.umin", size_type(e), (Code[]){loop.index, last}));
    loop_end(e, &loop);
}

// Of one position, in tenths of a multiply-add. Loads, shuffles and the sums at the end count too.
static size_t weaving_cost(Patch patch, unsigned lanes) {
    size_t vectors = patch_vectors(patch, lanes), stretch = patch.kind->size;
    size_t each = (stretch + patch.woven - 1) / patch.woven;
    size_t loads = patch.kind->operand_count / stretch * each;
    return loads * (10 * vectors + MAX(vectors * vectors / 2, 2)) +
           (patch.woven > 1 ? 15 * vectors : 0);
}

// Only the widest vectors have shuffles that make it pay.
static Patch cheapest_weave(const LlvmEmitter *e, const StepKind *kind) {
    unsigned lanes = native_lanes(e);
    Patch best = {kind, .rows = MIN(kind->result_count, PANEL_ROWS), .woven = 1}, next = best;
    bool may = e->variant->vector_bytes == CACHE_LINE_BYTES && kind->result_count <= lanes;
    for (next.woven = 2; may && next.woven <= MIN(kind->size, MOST_WOVEN); next.woven *= 2)
        if (weaving_cost(next, lanes) < weaving_cost(best, lanes))
            best = next;
    return best;
}

void emit_sliding_point(const LlvmEmitter *e, const StepKind *kind, size_t positions,
                        DenseAddresses at) {
    size_t rows = kind->result_count, panels = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    size_t sums = e->variant->registers * 3 / 4, lanes = native_lanes(e);
    Patch patch = cheapest_weave(e, kind);
    patch.wired = at.slots != NULL;
    size_t panel_vectors = patch_vectors(patch, lanes);
    patch.positions = even_part(positions, CLAMP(sums / panel_vectors, 1, MOST_POSITIONS));
    size_t most = MAX(sums / MAX(patch.positions, 4) / panel_vectors, 1);
    patch.rows = even_part(panels, most) * PANEL_ROWS;
    size_t last = (rows - 1) / patch.rows * patch.rows;
    if (last > 0) {
        LlvmLoop loop = loop_until(e, last, patch.rows);
        slide_band(e, patch, positions, at, loop.index);
        loop_end(e, &loop);
    }
    patch.rows = rows - last;
    slide_band(e, patch, positions, at, size_constant(e, last));
}
