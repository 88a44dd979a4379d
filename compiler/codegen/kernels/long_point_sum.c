// A long sum of many terms for one point. The lanes are consecutive columns: each limb of an
// operand multiplies a window of its weight, and the columns stay in registers until every term is
// in.
#include "codegen/kernels/limbs.h"

// The limbs of `weight` from `first` on, and zeros where it has none.
static Code weight_window(const LongSite *wide, Code weight, Code first) {
    const LlvmEmitter *e = wide->e;
    LLVMTypeRef entry = LLVMInt32TypeInContext(e->context), entries = lanes_of(e, entry);
    Code lanes[LONG_WINDOW];
    for (unsigned i = 0; i < e->lanes; i++)
        lanes[i] = LLVMConstInt(entry, i, false);
    Code places = word_op(wide, LLVMAdd, LLVMConstVector(lanes, e->lanes),
                          llvm_splat(e, LLVMBuildTrunc(e->builder, first, entry, "")));
    Code length = llvm_splat(e, LLVMBuildTrunc(e->builder, wide->n.weight, entry, ""));
    Code window = load_as(e, entries, LLVMBuildGEP2(e->builder, entry, weight, &first, 1, ""),
                          sizeof(int32_t));
    window = llvm_choose(e, LLVMBuildICmp(e->builder, LLVMIntULT, places, length, ""), window,
                         LLVMConstNull(entries));
    return LLVMBuildSExt(e->builder, window, bits_type(e), "");
}

static void add_to_variable(const LongSite *site, Code variable, Code value) {
    variable_set(site->e, variable, word_op(site, LLVMAdd, variable_get(site->e, variable), value));
}

// What one term gives the columns from `column` on.
static Code term_in_columns(const LongSite *site, const LongSite *wide, Code weights, Code term,
                            Code column) {
    const LimbCounts *n = &site->n;
    Limbs operand = long_operand(site, term);
    Code weight = table_after(site, weights, word_op(site, LLVMMul, term, n->weight));
    Code start = word_op(site, LLVMAdd, column, word_op(site, LLVMSub, n->shift, n->guard));
    Code first = word_op(site, LLVMSub, start, limb_index_plus(site, n->weight, -1));
    Code end = limb_index_plus(site, start, (int)wide->e->lanes);
    Code sum = variable_new(site->e, word_constant(wide, 0));
    FOR_LIMBS_BETWEEN (site, i, limb_index_within(site, first, operand.count),
                       limb_index_within(site, end, operand.count)) {
        Code limb = limb_narrowed(wide, llvm_splat(wide->e, limb_get(site, operand, i.index)));
        Code window = weight_window(wide, weight, word_op(site, LLVMSub, start, i.index));
        add_to_variable(wide, sum, word_op(wide, LLVMMul, limb, window));
    }
    return variable_get(site->e, sum);
}

static void add_to_columns(const LongSite *wide, Code address, Code variable) {
    const LlvmEmitter *e = wide->e;
    Code before = load_as(e, bits_type(e), address, sizeof(int64_t));
    store_numbers(e, address, word_op(wide, LLVMAdd, before, variable_get(e, variable)));
}

// Each term's carries are kept apart, so that no number of terms overflows a column.
void emit_long_point_sum(LongSite *site, Limbs bias, Code weights) {
    const LlvmEmitter vectors = with_lanes(site->e, MIN(native_lanes(site->e), LONG_WINDOW));
    LongSite wide = *site;
    wide.e = &vectors;
    int lanes = (int)vectors.lanes;
    Code blocks = word_op(site, LLVMUDiv, limb_index_plus(site, bias.count, lanes - 1),
                          limb_index(site, lanes));
    Limbs columns = {bias.count, .address = site->spare};
    FOR_LIMBS (site, i, bias.count)
        limb_set(site, columns, i.index, limb_get(site, bias, i.index));
    FOR_LIMBS (site, block, blocks) {
        Code column = size_times(site->e, block.index, lanes);
        Code kept = variable_new(site->e, word_constant(&wide, 0));
        Code carried = variable_new(site->e, word_constant(&wide, 0));
        LlvmLoop term = loop_between(site->e, limb_index(site, 0), site->operand_count, 1);
        Code sum = term_in_columns(site, &wide, weights, term.index, column);
        add_to_variable(&wide, kept, word_op_by(&wide, LLVMAnd, sum, LIMB_MASK));
        add_to_variable(&wide, carried, word_op_by(&wide, LLVMAShr, sum, WIDE_LIMB_BITS));
        loop_end(site->e, &term);
        Code address = strided_address(site->e, columns.address, column, 1);
        add_to_columns(&wide, address, kept);
        add_to_columns(&wide, address_at(site->e, address, 1), carried);
    }
    columns_finish(site, columns);
}
