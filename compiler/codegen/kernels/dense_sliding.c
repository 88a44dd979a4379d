// One map at many positions of one point. Lanes are rows. A few vectors of rows at a few positions
// stay in registers, so that a column of weights is loaded once for all those positions, and each
// operand is broadcast from where it lies.
#include "codegen/kernels/dense.h"

enum { MOST_POSITIONS = 10, MOST_ROW_VECTORS = PANEL_ROWS };

typedef struct {
    const StepKind *kind; // of one position
    size_t rows, positions;
} Patch;

static void add_stretch(const LlvmEmitter *e, Patch patch, DenseAddresses at, const Band *bands,
                        Code index) {
    size_t stretch = patch.kind->size;
    Code weights[MOST_ROW_VECTORS], operands[MOST_POSITIONS];
    Code slots = index_address(e, at.slots, index), first = size_times(e, index, stretch);
    for (size_t p = 0; p < patch.positions; p++) {
        Code entry = index_address(e, slots, size_constant(e, p * bands->columns / stretch));
        operands[p] = strided_address(e, at.from, load_index(e, entry), 1);
    }
    for (size_t column = 0; column < stretch; column++) {
        for (unsigned i = 0; i < bands->vectors; i++)
            weights[i] = band_weights(e, bands, i, first, column);
        for (size_t p = 0; p < patch.positions; p++) {
            Code x = load_splat(e, address_at(e, operands[p], column));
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
    if (!function_open(e, outer, "vppppp", "patch%zuof%ux%u.%zu.%u%s", patch.rows,
                       kind->result_count, kind->operand_count, patch.positions, kind->size,
                       rectify ? ".relu" : ""))
        return e->function;
    DenseAddresses at = {llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2),
                         llvm_parameter(e, 3), llvm_parameter(e, 4)};
    e->lanes = native_lanes(e);
    while (e->lanes >= 2 * patch.rows)
        e->lanes /= 2;
    Band *bands = ARENA_NEW(e->arena, Band, patch.positions);
    for (size_t p = 0; p < patch.positions; p++) {
        bands[p] = (Band){.weights = at.weights,
                          .rows = patch.rows,
                          .columns = kind->operand_count,
                          .vectors = (patch.rows + e->lanes - 1) / e->lanes,
                          .chains = 1};
        band_start(e, bands + p, at.biases);
    }
    LlvmLoop loop = loop_until(e, kind->operand_count / kind->size, 1);
    add_stretch(e, patch, at, bands, loop.index);
    loop_end(e, &loop);
    for (size_t p = 0; p < patch.positions; p++)
        band_store(e, bands + p, address_at(e, at.to, p * kind->result_count),
                   rectify ? llvm_number(e, 0) : NULL);
    function_close(e, NULL);
    return e->function;
}

static void call_patch(const LlvmEmitter *e, Patch patch, DenseAddresses at, Code position) {
    Code slots = index_address(
        e, at.slots, size_times(e, position, patch.kind->operand_count / patch.kind->size));
    llvm_call(e, patch_function(e, patch),
              (Code[]){strided_address(e, at.to, position, patch.kind->result_count), at.from,
                       at.weights, at.biases, slots});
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

void emit_sliding_point(const LlvmEmitter *e, const StepKind *kind, size_t positions,
                        DenseAddresses at) {
    size_t rows = kind->result_count, panels = (rows + PANEL_ROWS - 1) / PANEL_ROWS;
    size_t sums = e->variant->registers * 3 / 4, lanes = native_lanes(e);
    size_t panel_vectors = (MIN(rows, PANEL_ROWS) + lanes - 1) / lanes;
    Patch patch = {kind, .positions =
                             even_part(positions, CLAMP(sums / panel_vectors, 1, MOST_POSITIONS))};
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
