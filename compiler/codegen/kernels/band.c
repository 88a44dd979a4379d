#include <llvm-c/DebugInfo.h>

#include "codegen/kernels/dense.h"

enum { PART_BYTES = 16 };

void band_start(const LlvmEmitter *e, Band *band, Code initial) {
    for (unsigned i = 0; i < band->vectors; i++) {
        Code start = initial ? load_numbers(e, address_at(e, initial, (size_t)i * e->lanes)) : NULL;
        for (unsigned chain = 0; chain < band->chains; chain++)
            band->sums[chain][i] =
                variable_new(e, chain == 0 && start ? start : llvm_number(e, -0.0));
    }
}

Code band_weights(const LlvmEmitter *e, const Band *band, unsigned vector, Code base,
                  size_t offset) {
    size_t row = (size_t)vector * e->lanes, first = row - row % PANEL_ROWS;
    size_t stride = MIN(PANEL_ROWS, band->rows - first);
    Code column = strided_address(e, band->weights, base, stride);
    return load_numbers(
        e, address_at(e, column, first * band->columns + offset * stride + row - first));
}

static void add_operand(const LlvmEmitter *e, const Band *band, unsigned chain, Code x, Code base,
                        size_t offset) {
    for (unsigned i = 0; i < band->vectors; i++) {
        Code weights = band_weights(e, band, i, base, offset), sum = band->sums[chain][i];
        variable_set(e, sum, fused_add(e, weights, x, variable_get(e, sum)));
    }
}

void band_add_column(const LlvmEmitter *e, const Band *band, unsigned chain, Code base,
                     size_t offset) {
    Code operands = strided_address(e, band->operands, base, band->operand_stride);
    Code x = load_splat(e, address_at(e, operands, offset * band->operand_stride));
    add_operand(e, band, chain, x, base, offset);
}

// Shuffles of 128-bit parts, and then within them, need no table of lanes.
static void add_piece(const LlvmEmitter *piece, Code first, const void *data) {
    const LlvmEmitter whole = with_lanes(piece, native_lanes(piece)), *e = &whole;
    const Band *band = data;
    Code x = load_numbers(piece, strided_address(e, band->operands, first, 1)), part = NULL;
    unsigned count = MIN(PART_BYTES / float_bytes(e->type), piece->lanes), lanes[MOST_LANES];
    for (unsigned column = 0; column < piece->lanes; column++) {
        for (unsigned lane = 0; lane < e->lanes; lane++)
            lanes[lane] = column + lane % count;
        if (column % count == 0)
            part = count == 1 ? llvm_splat(e, x) : llvm_shuffle(e, x, NULL, lanes, e->lanes);
        for (unsigned lane = 0; lane < e->lanes; lane++)
            lanes[lane] = lane - lane % count + column % count;
        add_operand(e, band, column % band->chains, llvm_shuffle(e, part, NULL, lanes, e->lanes),
                    first, column);
    }
}

void band_add_by_shuffles(const LlvmEmitter *e, const Band *band) {
    for_each_piece(e, band->columns, add_piece, band);
}

// A loop of a few cycles a turn is slower for each cache line that it reaches into.
static void align_loop(const LlvmEmitter *e, Code branch) {
    static const char hint[] = "llvm.loop.align", kind[] = "llvm.loop";
    LLVMMetadataRef setting[] = {LLVMMDStringInContext2(e->context, hint, strlen(hint)),
                                 LLVMValueAsMetadata(size_constant(e, CACHE_LINE_BYTES))};
    LLVMMetadataRef itself = LLVMTemporaryMDNode(e->context, NULL, 0);
    LLVMMetadataRef parts[] = {itself, LLVMMDNodeInContext2(e->context, setting, 2)};
    LLVMSetMetadata(branch, LLVMGetMDKindIDInContext(e->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, parts, 2)));
    LLVMMetadataReplaceAllUsesWith(itself, LLVMMDNodeInContext2(e->context, parts, 2));
}

// The loop's end is hard to predict, but it depends on the mask alone, and so is settled while the
// multiply-adds are still queued.
void band_add_marked_columns(const LlvmEmitter *e, const Band *band, Code first, Code mask) {
    Code rest = variable_new(e, mask);
    LLVMBasicBlockRef done = if_begin(e, size_compare(e, LLVMIntNE, mask, 0));
    LLVMBasicBlockRef again = LLVMGetInsertBlock(e->builder);
    for (unsigned chain = 0; chain < band->chains; chain++) {
        Code bits = variable_get(e, rest);
        Code never_zero = LLVMConstAllOnes(LLVMInt1TypeInContext(e->context));
        Code lowest = llvm_intrinsic(e, "llvm.cttz", size_type(e), (Code[]){bits, never_zero});
        band_add_column(e, band, chain, first ? size_add(e, first, lowest) : lowest, 0);
        Code less = LLVMBuildSub(e->builder, bits, size_constant(e, 1), "");
        bits = LLVMBuildAnd(e->builder, bits, less, "");
        variable_set(e, rest, bits);
        LLVMBasicBlockRef next = chain + 1 < band->chains ? block_new(e) : again;
        Code branch = LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntNE, bits, 0), next, done);
        if (next == again && e->variant->vector_bytes > PART_BYTES)
            align_loop(e, branch);
        LLVMPositionBuilderAtEnd(e->builder, next == again ? done : next);
    }
}

Code band_total(const LlvmEmitter *e, const Band *band, unsigned vector) {
    Code sums[BUSY_SUMS] = {NULL};
    for (unsigned chain = 0; chain < band->chains; chain++)
        sums[chain] = variable_get(e, band->sums[chain][vector]);
    for (unsigned half = band->chains / 2; half > 0; half /= 2)
        for (unsigned chain = 0; chain < half; chain++)
            sums[chain] = llvm_add(e, sums[chain], sums[chain + half]);
    return sums[0];
}

void band_store(const LlvmEmitter *e, const Band *band, Code to, Code floor) {
    for (unsigned i = 0; i < band->vectors; i++) {
        Code sum = floor ? at_least(e, band_total(e, band, i), floor) : band_total(e, band, i);
        size_t row = (size_t)i * e->lanes;
        if (band->rows - row < e->lanes)
            sum = pick_lanes(e, sum, 0, 1, band->rows - row);
        store_numbers(e, address_at(e, to, row), sum);
    }
}
