// The limbs of long numbers, and the columns in which their products are summed.
#include "codegen/kernels/limbs.h"

static int64_t known(Code index) {
    return LLVMConstIntGetSExtValue(index);
}

static Code slot_of(const LongSite *site, Code slots, Code index) {
    return strided_address(site->e, slots, index, site->slot_lanes);
}

Code table_after(const LongSite *site, Code address, Code count) {
    return byte_address(site->e, address, size_times(site->e, count, sizeof(int32_t)));
}

Code long_operand_address(const LongSite *site, Code index) {
    Code slot = site->slots[0] ? site->slots[known(index)]
                               : load_index(site->e, table_after(site, site->operands, index));
    return slot_of(site, site->frame, slot);
}

Limbs long_operand(const LongSite *site, Code index) {
    return (Limbs){site->n.operand, .address = long_operand_address(site, index),
                   site->e->schedule->frugal};
}

Limbs long_result(const LongSite *site) {
    return (Limbs){site->n.result, .address = long_operand_address(site, site->operand_count),
                   site->e->schedule->frugal};
}

Limbs limbs_in_table(Code address, Code count) {
    return (Limbs){count, .address = address, .narrow = true};
}

Limbs limbs_new(LongSite *site, Code count) {
    if (!site->kind->lengths.unrolled) {
        Limbs limbs = {count, .address = site->spare};
        site->spare = slot_of(site, site->spare, count);
        return limbs;
    }
    Code *variables = ARENA_NEW(site->e->arena, Code, known(count));
    for (int64_t i = 0; i < known(count); i++)
        variables[i] = variable_new(site->e, word_constant(site, 0));
    return (Limbs){count, .variables = variables};
}

static Code limb_address(const LongSite *site, Limbs limbs, Code index) {
    return (limbs.narrow ? table_after : slot_of)(site, limbs.address, index);
}

Limbs limbs_part(const LongSite *site, Limbs limbs, Code first, Code count) {
    if (limbs.variables)
        limbs.variables += known(first);
    else
        limbs.address = limb_address(site, limbs, first);
    limbs.count = count;
    return limbs;
}

Code limb_get(const LongSite *site, Limbs limbs, Code index) {
    const LlvmEmitter *e = site->e;
    if (limbs.variables)
        return variable_get(e, limbs.variables[known(index)]);
    Code address = limb_address(site, limbs, index);
    if (!limbs.narrow)
        return load_as(e, bits_type(e), address, e->lanes * sizeof(int64_t));
    Code entry = load_as(e, LLVMInt32TypeInContext(e->context), address, sizeof(int32_t));
    return LLVMBuildSExt(e->builder, llvm_splat(e, entry), bits_type(e), "");
}

void limb_set(const LongSite *site, Limbs limbs, Code index, Code value) {
    const LlvmEmitter *e = site->e;
    if (limbs.variables)
        variable_set(e, limbs.variables[known(index)], value);
    else if (limbs.narrow)
        LLVMBuildStore(e->builder,
                       LLVMBuildTrunc(e->builder, value, LLVMInt32TypeInContext(e->context), ""),
                       limb_address(site, limbs, index));
    else
        store_slot(e, limb_address(site, limbs, index), value);
}

Code limb_index(const LongSite *site, int index) {
    return LLVMConstInt(size_type(site->e), (uint64_t)index, true);
}

Code limb_index_plus(const LongSite *site, Code index, int more) {
    return word_op(site, LLVMAdd, index, limb_index(site, more));
}

Code limb_last(const LongSite *site, Limbs limbs) {
    return limb_get(site, limbs, limb_index_plus(site, limbs.count, -1));
}

void limb_set_last(const LongSite *site, Limbs limbs, Code value) {
    limb_set(site, limbs, limb_index_plus(site, limbs.count, -1), value);
}

static bool surely_done(Code index, Code end) {
    return LLVMIsAConstantInt(index) && LLVMIsAConstantInt(end) && known(index) >= known(end);
}

LimbLoop limb_loop_begin(const LongSite *site, Code first, Code end) {
    LimbLoop loop = {.index = first, .end = end, .more = !surely_done(first, end)};
    if (loop.more && !site->kind->lengths.unrolled) {
        loop.loop = loop_between(site->e, first, end, 1);
        loop.index = loop.loop.index;
    }
    return loop;
}

void limb_loop_next(const LongSite *site, LimbLoop *loop) {
    if (loop->loop.body)
        loop_end(site->e, &loop->loop);
    else
        loop->index = limb_index_plus(site, loop->index, 1);
    loop->more = !loop->loop.body && !surely_done(loop->index, loop->end);
}

Code word_constant(const LongSite *site, int64_t value) {
    return llvm_splat(site->e, LLVMConstInt(LLVMInt64TypeInContext(site->e->context), value, true));
}

Code word_op(const LongSite *site, LLVMOpcode op, Code a, Code b) {
    return LLVMBuildBinOp(site->e->builder, op, a, b, "");
}

Code word_op_by(const LongSite *site, LLVMOpcode op, Code a, int64_t b) {
    return word_op(site, op, a, word_constant(site, b));
}

Code word_compare(const LongSite *site, LLVMIntPredicate predicate, Code a, int64_t b) {
    return LLVMBuildICmp(site->e->builder, predicate, a, word_constant(site, b), "");
}

Code word_if(const LongSite *site, Code condition, Code a) {
    return llvm_choose(site->e, condition, a, word_constant(site, 0));
}

Code limb_signed(const LongSite *site, Code word) {
    if (site->e->lanes == 1)
        return word_op_by(site, LLVMAShr, word_op_by(site, LLVMShl, word, 64 - WIDE_LIMB_BITS),
                          64 - WIDE_LIMB_BITS);
    const int64_t sign = 1 << (WIDE_LIMB_BITS - 1);
    Code flipped = word_op_by(site, LLVMXor, word_op_by(site, LLVMAnd, word, LIMB_MASK), sign);
    return word_op_by(site, LLVMSub, flipped, sign);
}

Limbs columns_new(LongSite *site, const Limbs *bias) {
    Limbs columns = limbs_new(site, site->n.columns);
    FOR_LIMBS (site, i, columns.count)
        limb_set(site, columns, i.index,
                 bias ? limb_get(site, *bias, i.index) : word_constant(site, 0));
    site->pending = variable_new(site->e, limb_index(site, 0));
    return columns;
}

static void columns_carry(const LongSite *site, Limbs columns) {
    const LlvmEmitter *e = site->e;
    Code carry = variable_new(e, word_constant(site, 0));
    FOR_LIMBS (site, i, columns.count) {
        Code sum = word_op(site, LLVMAdd, limb_get(site, columns, i.index), variable_get(e, carry));
        variable_set(e, carry, word_op_by(site, LLVMAShr, sum, WIDE_LIMB_BITS));
        limb_set(site, columns, i.index, word_op_by(site, LLVMAnd, sum, LIMB_MASK));
    }
}

static void carry_when_full(const LongSite *site, Limbs columns, int products) {
    const LlvmEmitter *e = site->e;
    Code pending = size_add(e, variable_get(e, site->pending), limb_index(site, products));
    variable_set(e, site->pending, pending);
    LLVMBasicBlockRef after = if_begin(e, size_compare(e, LLVMIntUGT, pending, LONG_MOST_PENDING));
    columns_carry(site, columns);
    variable_set(e, site->pending, limb_index(site, 0));
    if_end(e, after);
}

void columns_relieve(const LongSite *site, Limbs columns, int products) {
    if (site->kind->lengths.unrolled && site->kind->flags & STEP_CARRIES_BETWEEN)
        carry_when_full(site, columns, products);
}

// A scalar of 64 bits needs no hint.
Code limb_narrowed(const LongSite *site, Code limb) {
    const LlvmEmitter *e = site->e;
    if (e->lanes == 1 && LLVMGetIntTypeWidth(size_type(e)) == 64)
        return limb;
    LLVMTypeRef half = lanes_of(e, LLVMInt32TypeInContext(e->context));
    return LLVMBuildSExt(e->builder, LLVMBuildTrunc(e->builder, limb, half, ""), bits_type(e), "");
}

Code limb_index_within(const LongSite *site, Code index, Code end) {
    const LlvmEmitter *e = site->e;
    index = llvm_choose(e, LLVMBuildICmp(e->builder, LLVMIntSGT, index, end, ""), end, index);
    return llvm_choose(e, size_compare(e, LLVMIntSLT, index, 0), limb_index(site, 0), index);
}

// The limbs of a number that fall in the columns, if its least is at column `row`.
#define FOR_LIMBS_IN_COLUMNS(site, name, limbs, row)                                               \
    FOR_LIMBS_BETWEEN (site, name, limbs_below(site, limbs, row, limb_index(site, 0)),             \
                       limbs_below(site, limbs, row, (site)->n.columns))

static Code limbs_below(const LongSite *site, Limbs limbs, Code row, Code column) {
    return limb_index_within(site, word_op(site, LLVMSub, column, row), limbs.count);
}

static void add_to_column(const LongSite *site, Limbs columns, Code row, Code index, Code value) {
    Code column = word_op(site, LLVMAdd, row, index);
    limb_set(site, columns, column, word_op(site, LLVMAdd, limb_get(site, columns, column), value));
}

// An unrolled step reads each factor once, which halves its IR.
static Code factor_at(const LongSite *site, Limbs a, Code index, Code *read) {
    if (!site->kind->lengths.unrolled)
        return limb_narrowed(site, limb_get(site, a, index));
    read += known(index);
    return *read = *read ? *read : limb_narrowed(site, limb_get(site, a, index));
}

void columns_add_product(const LongSite *site, Limbs columns, Limbs a, Limbs b, Code place) {
    Code read[LONG_MOST_UNROLLED] = {NULL};
    place = word_op(site, LLVMAdd, place, word_op(site, LLVMSub, site->n.guard, site->n.shift));
    Code lowest = word_op(site, LLVMSub, limb_index(site, 1), a.count);
    FOR_LIMBS_BETWEEN (site, j, limbs_below(site, b, place, lowest),
                       limbs_below(site, b, place, columns.count)) {
        Code factor = limb_narrowed(site, limb_get(site, b, j.index));
        Code row = word_op(site, LLVMAdd, j.index, place);
        FOR_LIMBS_IN_COLUMNS (site, i, a, row)
            add_to_column(site, columns, row, i.index,
                          word_op(site, LLVMMul, factor_at(site, a, i.index, read), factor));
        if (!site->kind->lengths.unrolled)
            carry_when_full(site, columns, 1);
    }
}

void columns_add(const LongSite *site, Limbs columns, Limbs a) {
    Code row = word_op(site, LLVMSub, site->n.guard, site->n.shift);
    FOR_LIMBS_IN_COLUMNS (site, i, a, row)
        add_to_column(site, columns, row, i.index, limb_get(site, a, i.index));
}

void columns_finish(const LongSite *site, Limbs columns) {
    Limbs result = long_result(site);
    columns_carry(site, columns);
    columns = limbs_part(site, columns, site->n.guard, result.count);
    Code last = limb_signed(site, limb_last(site, columns));
    limb_set_last(site, columns, last);
    Code kept = word_compare(site, LLVMIntSGE, last, 0);
    FOR_LIMBS (site, i, result.count) {
        Code limb = limb_get(site, columns, i.index);
        if (site->only)
            limb = llvm_choose(site->e, site->only, limb, limb_get(site, result, i.index));
        limb_set(site, result, i.index,
                 site->kind->flags & STEP_RECTIFIED ? word_if(site, kept, limb) : limb);
    }
}
