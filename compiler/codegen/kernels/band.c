#include "codegen/kernels/dense.h"

void band_start(const LlvmEmitter *e, Band *band, Code initial) {
    for (unsigned i = 0; i < band->vectors; i++) {
        Code start = initial ? load_numbers(e, address_at(e, initial, (size_t)i * e->lanes)) : NULL;
        for (unsigned chain = 0; chain < band->chains; chain++)
            band->sums[chain][i] = variable_new(e, chain == 0 && start ? start : llvm_number(e, 0));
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

void band_add_column(const LlvmEmitter *e, const Band *band, unsigned chain, Code base,
                     size_t offset) {
    Code operands = strided_address(e, band->operands, base, band->operand_stride);
    Code x = load_splat(e, address_at(e, operands, offset * band->operand_stride));
    for (unsigned i = 0; i < band->vectors; i++) {
        Code weights = band_weights(e, band, i, base, offset), sum = band->sums[chain][i];
        variable_set(e, sum, fused_add(e, weights, x, variable_get(e, sum)));
    }
}

// The loop's end is hard to predict, but it depends on the mask alone, and so is settled while the
// multiply-adds are still queued.
void band_add_marked_columns(const LlvmEmitter *e, const Band *band, Code first, Code mask) {
    Code rest = variable_new(e, mask);
    LLVMBasicBlockRef done = if_begin(e, size_compare(e, LLVMIntNE, mask, 0));
    LLVMBasicBlockRef again = LLVMGetInsertBlock(e->builder);
    Code bits = variable_get(e, rest);
    Code never_zero = LLVMConstAllOnes(LLVMInt1TypeInContext(e->context));
    Code lowest = llvm_intrinsic(e, "llvm.cttz", size_type(e), (Code[]){bits, never_zero});
    band_add_column(e, band, 0, first ? size_add(e, first, lowest) : lowest, 0);
    bits =
        LLVMBuildAnd(e->builder, bits, LLVMBuildSub(e->builder, bits, size_constant(e, 1), ""), "");
    variable_set(e, rest, bits);
    LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntNE, bits, 0), again, done);
    LLVMPositionBuilderAtEnd(e->builder, done);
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
