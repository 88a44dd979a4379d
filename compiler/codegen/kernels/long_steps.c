// The long steps that compute, and the routines that run them on each register of a tile.
#include "codegen/kernels/limbs.h"
#include "codegen/kernels/steps.h"

static Limbs operand_at(const LongSite *site, int index) {
    return long_operand(site, limb_index(site, index));
}

static Code table_entry(const LongSite *site, int index) {
    return limb_get(site, limbs_in_table(site->table, NULL), limb_index(site, index));
}

static Limbs bias_at(const LongSite *site, Code address) {
    return limbs_in_table(address, site->n.columns);
}

static Limbs limbs_after(const LongSite *site, Limbs before, Code count) {
    return limbs_part(site, before, before.count, count);
}

// Narrower vectors have no more multipliers than scalars do.
static bool takes_windows(const LlvmEmitter *e, const StepKind *kind) {
    return kind->flags & STEP_WINDOWED && e->lanes == 1 && e->variant->vector_bytes >= 32;
}

static void emit_long_sum(LongSite *site) {
    const LongLengths *lengths = &site->kind->lengths;
    Limbs bias = bias_at(site, site->table);
    int padding = site->kind->flags & STEP_WINDOWED ? LONG_WINDOW : 0;
    Limbs weight =
        limbs_part(site, bias, limb_index_plus(site, bias.count, padding), site->n.weight);
    if (takes_windows(site->e, site->kind)) {
        emit_long_point_sum(site, bias, weight.address);
        return;
    }
    Limbs columns = columns_new(site, &bias);
    LlvmLoop term = {.index = limb_index(site, 0)};
    if (!(site->kind->flags & STEP_ONE_TERM))
        term = loop_between(site->e, term.index, site->operand_count, 1);
    weight.address =
        table_after(site, weight.address, word_op(site, LLVMMul, term.index, weight.count));
    if (lengths->weight > 0)
        columns_add_product(site, columns, long_operand(site, term.index), weight,
                            limb_index(site, 0));
    else
        columns_add(site, columns, long_operand(site, term.index));
    columns_relieve(site, columns, MIN(lengths->operand, lengths->weight));
    if (term.body)
        loop_end(site->e, &term);
    columns_finish(site, columns);
}

static void emit_long_product(LongSite *site) {
    Limbs bias = bias_at(site, site->table), columns = columns_new(site, &bias);
    columns_add_product(site, columns, operand_at(site, 0), operand_at(site, 1),
                        limb_index(site, 0));
    columns_finish(site, columns);
}

static void copy_limbs(const LongSite *site, Limbs to, Limbs from, Code count) {
    FOR_LIMBS (site, i, count)
        limb_set(site, to, i.index, limb_get(site, from, i.index));
}

static void emit_long_fraction(LongSite *site) {
    Limbs v = operand_at(site, 0), result = long_result(site);
    Code last = limb_index_plus(site, result.count, -1);
    Code masked = word_op(site, LLVMAnd, limb_get(site, v, last), table_entry(site, 0));
    copy_limbs(site, result, v, last);
    limb_set(site, result, last, masked);
}

// The carry out of a + b or a - b over the limbs from `first` to `end`. Those of a sum are
// unsigned.
static Code carry_over(const LongSite *site, LLVMOpcode op, Limbs a, Limbs b, Code first, Code end,
                       Code carry_in) {
    const LlvmEmitter *e = site->e;
    Code carry = variable_new(e, carry_in);
    FOR_LIMBS_BETWEEN (site, i, first, end) {
        Code sum = word_op(site, op, limb_get(site, a, i.index), limb_get(site, b, i.index));
        sum = word_op(site, LLVMAdd, sum, variable_get(e, carry));
        variable_set(e, carry,
                     word_op_by(site, op == LLVMAdd ? LLVMLShr : LLVMAShr, sum, WIDE_LIMB_BITS));
    }
    return variable_get(e, carry);
}

// For one lane: the last piece whose least operand `v` reaches, or else the first.
static Limbs find_piece(const LongSite *site, Limbs v) {
    const LlvmEmitter *e = site->e;
    Code entries = size_add(e, size_add(e, v.count, site->n.columns), site->n.weight);
    Code first = variable_new(e, table_after(site, site->table, limb_index(site, 1)));
    Code count = variable_new(e, load_index(e, site->table));
    LLVMBasicBlockRef halving = block_new(e), found = block_new(e);
    if_end(e, halving);
    Code half = word_op(site, LLVMLShr, variable_get(e, count), limb_index(site, 1));
    Code probe = table_after(site, variable_get(e, first), word_op(site, LLVMMul, half, entries));
    Code borrow = carry_over(site, LLVMSub, v, limbs_in_table(probe, v.count), limb_index(site, 0),
                             v.count, word_constant(site, 0));
    variable_set(
        e, first,
        llvm_choose(e, word_compare(site, LLVMIntSGE, borrow, 0), probe, variable_get(e, first)));
    Code rest = word_op(site, LLVMSub, variable_get(e, count), half);
    variable_set(e, count, rest);
    LLVMBuildCondBr(e->builder, size_compare(e, LLVMIntUGT, rest, 1), halving, found);
    LLVMPositionBuilderAtEnd(e->builder, found);
    return limbs_in_table(variable_get(e, first), v.count);
}

static void emit_long_pieces(LongSite *site) {
    Limbs v = operand_at(site, 0);
    Limbs bias = limbs_after(site, find_piece(site, v), site->n.columns);
    Limbs columns = columns_new(site, &bias);
    columns_add_product(site, columns, v, limbs_after(site, bias, site->n.weight),
                        limb_index(site, 0));
    columns_finish(site, columns);
}

// An operand of a chord, in the limbs that reach the limit.
typedef struct {
    Limbs inner; // its value, if it is within [-limit, limit)
    Code negative;
    Code excess; // zero if and only if it is within
} ChordOperand;

// The limit is a power of two.
static Code excess_of(const LongSite *site, Code top) {
    Code limit = table_entry(site, 1), span = word_op(site, LLVMAdd, limit, limit);
    return word_op(site, LLVMAnd, word_op(site, LLVMAdd, top, limit),
                   LLVMBuildNeg(site->e->builder, span, ""));
}

// Within the limit, the limbs past those hold only the sign.
static ChordOperand chord_operand(LongSite *site, Limbs v) {
    const LlvmEmitter *e = site->e;
    Code inner = site->n.inner, top = limb_index_plus(site, inner, -1);
    Code negative = word_compare(site, LLVMIntSLT, limb_last(site, v), 0);
    Code sign = LLVMBuildSExt(e->builder, negative, bits_type(e), "");
    Code last = limb_get(site, v, top);
    if (inner != v.count)
        last = word_op(site, LLVMOr, last, word_op_by(site, LLVMShl, sign, WIDE_LIMB_BITS));
    Code unlike = variable_new(e, word_constant(site, 0));
    FOR_LIMBS_BETWEEN (site, i, inner, v.count)
        variable_set(e, unlike,
                     word_op(site, LLVMOr, variable_get(e, unlike),
                             word_op(site, LLVMXor, limb_get(site, v, i.index), sign)));
    Code outside = word_op_by(site, LLVMAnd, variable_get(e, unlike), LIMB_MASK);
    ChordOperand operand = {limbs_new(site, inner), negative,
                            word_op(site, LLVMOr, outside, excess_of(site, last))};
    copy_limbs(site, operand.inner, v, top);
    limb_set(site, operand.inner, top, last);
    return operand;
}

// The bits below h of the limb that holds h.
static Code below_grid(const LongSite *site, Limbs v) {
    return word_op(site, LLVMAnd, limb_get(site, v, site->n.grid),
                   word_op_by(site, LLVMSub, table_entry(site, 0), 1));
}

// The multiple of h at or below `v`, from limb `grid` on; and `step`, which is h or zero.
static Limbs grid_point(LongSite *site, Limbs v, Code step) {
    Code grid = site->n.grid;
    Limbs point = limbs_new(site, word_op(site, LLVMSub, v.count, grid));
    Code first = limb_index(site, 0);
    copy_limbs(site, point, limbs_part(site, v, grid, point.count), point.count);
    Code rounded = word_op(site, LLVMSub, limb_get(site, point, first), below_grid(site, v));
    limb_set(site, point, first, word_op(site, LLVMAdd, rounded, step));
    return point;
}

// `v` less that point.
static Limbs grid_offset(LongSite *site, Limbs v, Code step) {
    Code grid = site->n.grid;
    Limbs offset = limbs_new(site, limb_index_plus(site, grid, 1));
    copy_limbs(site, offset, v, grid);
    limb_set(site, offset, grid, word_op(site, LLVMSub, below_grid(site, v), step));
    return offset;
}

// With c = v held within the limit, and c = p + u for a grid point p, it is p v + (p + h) u.
// Past the limit u is zero, and p has one limb: a single lane branches to that.
static void add_chord(LongSite *site, Limbs columns, Limbs v) {
    const LlvmEmitter *e = site->e;
    ChordOperand operand = chord_operand(site, v);
    Limbs c = operand.inner;
    Code zero = word_constant(site, 0), limit = table_entry(site, 1);
    Code beyond = word_compare(site, LLVMIntNE, operand.excess, 0);
    Code grid = site->n.grid, top = limb_index_plus(site, c.count, -1);
    limit = llvm_choose(e, operand.negative, LLVMBuildNeg(e->builder, limit, ""), limit);
    LLVMBasicBlockRef after = NULL;
    if (e->lanes == 1) {
        after = if_begin(e, beyond);
        limb_set_last(site, c, limit);
        columns_add_product(site, columns, v, limbs_part(site, c, top, limb_index(site, 1)), top);
        after = if_else(e, after);
    } else {
        FOR_LIMBS (site, i, top)
            limb_set(site, c, i.index, llvm_choose(e, beyond, zero, limb_get(site, c, i.index)));
        limb_set_last(site, c, llvm_choose(e, beyond, limit, limb_last(site, c)));
    }
    columns_add_product(site, columns, v, grid_point(site, c, zero), grid);
    Limbs next = grid_point(site, c, table_entry(site, 0));
    columns_add_product(site, columns, grid_offset(site, c, zero), next, grid);
    if (after)
        if_end(e, after);
}

static void emit_long_chord(LongSite *site) {
    Limbs columns = columns_new(site, NULL);
    add_chord(site, columns, operand_at(site, 0));
    columns_finish(site, columns);
}

// In the spare slots. Its last limb keeps the carry.
static Limbs sum_of_operands(LongSite *site) {
    const LlvmEmitter *e = site->e;
    Limbs a = operand_at(site, 0), b = operand_at(site, 1), sum = a;
    sum.address = site->spare;
    site->spare = strided_address(e, site->spare, sum.count, site->slot_lanes);
    Code total = variable_new(e, word_constant(site, 0));
    FOR_LIMBS (site, i, sum.count) {
        Code both = word_op(site, LLVMAdd, limb_get(site, a, i.index), limb_get(site, b, i.index));
        both = word_op(site, LLVMAdd, both,
                       word_op_by(site, LLVMLShr, variable_get(e, total), WIDE_LIMB_BITS));
        variable_set(e, total, both);
        limb_set(site, sum, i.index, word_op_by(site, LLVMAnd, both, LIMB_MASK));
    }
    limb_set_last(site, sum, variable_get(e, total));
    return sum;
}

// A product by its definition. One more column below makes up for the products that three chords
// leave out, and one more above has the bit that halving brings down.
static void emit_three_chords(LongSite *site) {
    const LlvmEmitter *e = site->e;
    site->n.guard = limb_index_plus(site, site->n.guard, 1);
    site->n.columns = limb_index_plus(site, size_add(e, site->n.guard, site->n.result), 1);
    Limbs sum = sum_of_operands(site), v = sum, columns = columns_new(site, NULL);
    LlvmLoop turn = loop_between(e, size_constant(e, 0), size_constant(e, 3), 1);
    Code is_sum = size_compare(e, LLVMIntEQ, turn.index, 2);
    LLVMBasicBlockRef after = if_begin(e, is_sum);
    FOR_LIMBS (site, i, columns.count)
        limb_set(site, columns, i.index,
                 LLVMBuildNeg(e->builder, limb_get(site, columns, i.index), ""));
    if_end(e, after);
    v.address = llvm_choose(e, is_sum, sum.address, long_operand_address(site, turn.index));
    add_chord(site, columns, v);
    loop_end(e, &turn);

    columns.count = limb_index_plus(site, columns.count, -1);
    FOR_LIMBS (site, i, columns.count) {
        Code above = limb_get(site, columns, limb_index_plus(site, i.index, 1));
        above = word_op_by(site, LLVMShl, word_op_by(site, LLVMAnd, above, 1), WIDE_LIMB_BITS - 1);
        Code half = word_op_by(site, LLVMAShr, limb_get(site, columns, i.index), 1);
        limb_set(site, columns, i.index, word_op(site, LLVMAdd, half, above));
    }
    columns_finish(site, columns);
}

// Vectors share one routine for all lengths, and take the lanes to replace in the first spare slot.
static void call_three_chords(const LongSite *outer, Code beyond) {
    enum { ADDRESSES = 4, MOST_UNROLLED = 8 };
    const LimbCounts *n = &outer->n;
    StepKind kind = *outer->kind;
    if (outer->e->lanes > 1 || kind.lengths.operand > MOST_UNROLLED || !kind.lengths.unrolled ||
        outer->e->schedule->frugal)
        kind.lengths = (LongLengths){0};
    const LongLengths *known = &kind.lengths;
    LlvmEmitter inner, *e = &inner;
    if (function_open(e, outer->e, known->unrolled ? "vpppp" : "vppppzzzzzz",
                      ".chords.%d.%d.%u.%d.%d", known->operand, known->result,
                      (uint16_t)known->shift, known->grid, known->inner)) {
        LongSite site = {e, &kind, *n, outer->slot_lanes, .operand_count = outer->operand_count};
        site.frame = llvm_parameter(e, 0);
        site.operands = llvm_parameter(e, 1);
        site.table = llvm_parameter(e, 2);
        site.spare = llvm_parameter(e, 3);
        Code *counts[] = {&site.n.operand, &site.n.result, &site.n.shift,
                          &site.n.guard,   &site.n.grid,   &site.n.inner};
        for (unsigned i = 0; !known->unrolled && i < G_N_ELEMENTS(counts); i++)
            *counts[i] = llvm_parameter(e, ADDRESSES + i);
        if (e->lanes > 1)
            site.only = word_compare(&site, LLVMIntNE,
                                     load_as(e, bits_type(e), site.spare, sizeof(int64_t)), 0);
        emit_three_chords(&site);
        function_close(e, NULL);
    }
    if (outer->e->lanes > 1)
        store_slot(outer->e, outer->spare, word_if(outer, beyond, word_constant(outer, -1)));
    llvm_call(outer->e, inner.function,
              (Code[]){outer->frame, outer->operands, outer->table, outer->spare, n->operand,
                       n->result, n->shift, n->guard, n->grid, n->inner});
}

// Within the limit it is linear on each half of a cell of the grid, and ab at the corners. From the
// corner (p, q) of that half, it is p b + q (a - p).
static void emit_long_chord_product(LongSite *site) {
    const LlvmEmitter *e = site->e;
    const LongSite start = *site;
    Code grid = site->n.grid, last = limb_index_plus(site, site->n.inner, -1);
    ChordOperand first = chord_operand(site, operand_at(site, 0));
    ChordOperand second = chord_operand(site, operand_at(site, 1));
    Limbs a = first.inner, b = second.inner;
    Code carry = carry_over(site, LLVMAdd, a, b, limb_index(site, 0), grid, word_constant(site, 0));
    Code sum =
        word_op(site, LLVMAdd, word_op(site, LLVMAdd, limb_last(site, a), limb_last(site, b)),
                carry_over(site, LLVMAdd, a, b, grid, last, carry));
    Code excess = word_op(site, LLVMOr, first.excess, second.excess);
    Code beyond =
        word_compare(site, LLVMIntNE, word_op(site, LLVMOr, excess, excess_of(site, sum)), 0);
    Code any = LLVMBuildIsNotNull(e->builder, lane_mask(e, beyond), "");

    // One lane takes either way, and several take the first in any case.
    LLVMBasicBlockRef after = e->lanes == 1 ? if_begin(e, LLVMBuildNot(e->builder, any, "")) : NULL;
    Code offsets = word_op(site, LLVMAdd, below_grid(site, a), below_grid(site, b));
    Code step =
        word_op(site, LLVMAnd, word_op(site, LLVMAdd, offsets, carry), table_entry(site, 0));
    Limbs columns = columns_new(site, NULL);
    columns_add_product(site, columns, b, grid_point(site, a, step), grid);
    Limbs corner = grid_point(site, b, step);
    columns_add_product(site, columns, grid_offset(site, a, step), corner, grid);
    columns_finish(site, columns);
    after = after ? if_else(e, after) : if_begin(e, any);
    call_three_chords(&start, beyond);
    if_end(e, after);
}

// LLVM would read them again after each store.
static void read_slots_ahead(LongSite *site) {
    for (int i = 0; i <= LLVMConstIntGetSExtValue(site->operand_count); i++)
        site->slots[i] =
            load_index(site->e, table_after(site, site->operands, limb_index(site, i)));
}

// Runs the kernel on each register of the slots that has a point. Pieces are found lane by lane.
static void run_kernel(LongSite site) {
    static LongKernel *const kernels[] = {
        [LONG_FROM_FLOAT] = emit_long_from_float,
        [LONG_FROM_MODERATE_FLOAT] = emit_long_from_moderate_float,
        [LONG_TO_FLOAT] = emit_long_to_float,
        [LONG_TO_ODD_FLOAT] = emit_long_to_float,
        [LONG_SUM] = emit_long_sum,
        [LONG_PRODUCT] = emit_long_product,
        [LONG_FRACTION] = emit_long_fraction,
        [LONG_PIECES] = emit_long_pieces,
        [LONG_CHORD] = emit_long_chord,
        [LONG_CHORD_PRODUCT] = emit_long_chord_product,
    };
    const LlvmEmitter *e = site.e;
    const LlvmEmitter piece =
        with_lanes(e, site.kind->op == LONG_PIECES ? 1 : MIN(native_lanes(e), e->lanes));
    site.e = &piece;
    LlvmLoop loop = {0};
    if (piece.lanes < e->lanes) {
        if (LLVMIsAConstantInt(site.operand_count))
            read_slots_ahead(&site);
        loop = loop_between(e, size_constant(e, 0), e->points, piece.lanes);
        site.frame = strided_address(e, site.frame, loop.index, 1);
        site.spare = strided_address(e, site.spare, loop.index, 1);
    }
    kernels[site.kind->op](&site);
    if (loop.body)
        loop_end(e, &loop);
}

static Code length_at(const LongSite *site, Code lengths, size_t offset) {
    const LlvmEmitter *e = site->e;
    int16_t length = 0;
    memcpy(&length, (const char *)&site->kind->lengths + offset, sizeof length);
    if (site->kind->lengths.unrolled)
        return limb_index(site, length);
    Code address = byte_address(e, lengths, size_constant(e, offset));
    Code read = load_as(e, LLVMInt16TypeInContext(e->context), address, sizeof length);
    return LLVMBuildSExt(e->builder, read, size_type(e), "");
}

static LimbCounts limb_counts(const LongSite *site, Code lengths) {
    LimbCounts n;
#define READ_LENGTH(name) n.name = length_at(site, lengths, offsetof(LongLengths, name))
    READ_LENGTH(operand);
    READ_LENGTH(weight);
    READ_LENGTH(result);
    READ_LENGTH(shift);
    READ_LENGTH(guard);
    READ_LENGTH(grid);
    READ_LENGTH(inner);
#undef READ_LENGTH
    n.columns = size_add(site->e, n.guard, n.result);
    return n;
}

enum { FRAME, WIRING, RECORD, SPARE, POINTS, PARAMETER_COUNT };

static Code run_steps(const LlvmEmitter *e, const StepKind *kind, const Code *at) {
    LongSite site = {e, kind, .slot_lanes = e->lanes, at[FRAME], .spare = at[SPARE]};
    Code one = size_constant(e, 1), start = table_after(&site, at[WIRING], one);
    site.n = limb_counts(&site, start);
    size_t skipped = kind->lengths.unrolled ? 0 : sizeof(LongLengths);
    Code wiring = variable_new(e, byte_address(e, start, size_constant(e, skipped)));
    // Counting by the record's address saves a register.
    size_t word = kind->constant_count * float_bytes(e->type);
    Code first = LLVMBuildPtrToInt(e->builder, at[RECORD], size_type(e), "");
    Code end = size_add(e, first, size_times(e, load_index(e, at[WIRING]), word));
    LlvmLoop step = loop_between(e, first, end, word);
    site.operands = variable_get(e, wiring);
    site.operand_count = size_constant(e, kind->operand_count);
    if (kind->op == LONG_SUM) {
        site.operand_count = kind->flags & STEP_ONE_TERM ? one : load_index(e, site.operands);
        site.operands = table_after(&site, site.operands, one);
    }
    StepConstants offsets = {NULL, (const int32_t[]){0},
                             LLVMBuildIntToPtr(e->builder, step.index, LLVMTypeOf(at[RECORD]), "")};
    site.table = llvm_opaque(e, constant_table(e, offsets, 0));
    run_kernel(site);
    variable_set(
        e, wiring,
        llvm_opaque(e, table_after(&site, site.operands, size_add(e, site.operand_count, one))));
    loop_end(e, &step);
    return variable_get(e, wiring);
}

static bool takes_floors(const LlvmEmitter *e, const StepKind *kind) {
    return kind->op == LONG_FROM_MODERATE_FLOAT && kind->lengths.unrolled && e->variant->rounds &&
           !e->schedule->frugal;
}

// Where its own instructions would not help, a variant calls the baseline's scalar routine.
Code emit_long_run(const LlvmEmitter *e, const StepKind *kind, Code frame, Code wiring, Code record,
                   Code spare) {
    const LongLengths *n = &kind->lengths;
    LlvmEmitter home = *e, inner;
    StepKind chosen = *kind;
    if (e->lanes == 1 && !takes_windows(e, kind) && !takes_floors(e, kind)) {
        home.scope = e->symbol;
        home.variant = e->baseline;
        chosen.op = kind->op == LONG_FROM_MODERATE_FLOAT ? LONG_FROM_FLOAT : kind->op;
    }
    if (function_open(&inner, &home, "pppppz", ".long%d.%x%s.%d.%d.%d.%u.%d.%d.%d",
                      chosen.op - IR_OP_COUNT, kind->flags, n->unrolled ? "u" : "", n->operand,
                      n->weight, n->result, (uint16_t)n->shift, n->guard, n->grid, n->inner)) {
        Code at[PARAMETER_COUNT];
        LLVMGetParams(inner.function, at);
        inner.points = at[POINTS];
        function_close(&inner, run_steps(&inner, &chosen, at));
    }
    return llvm_call(e, inner.function, (Code[]){frame, wiring, record, spare, e->points});
}
