// The long steps that compute, and the routine that runs one on each register of a tile.
#include "codegen/kernels/limbs.h"
#include "codegen/kernels/steps.h"

static Limbs operand_at(const LongSite *site, int index) {
    return long_operand(site, limb_index(site, index));
}

static Code table_entry(const LongSite *site, int index) {
    return limb_get(site, limbs_in_table(site->table, index + 1), limb_index(site, index));
}

static Limbs bias_at(const LongSite *site, Code address) {
    return limbs_in_table(address, long_columns(&site->kind->lengths));
}

static Limbs limbs_after(const LongSite *site, Limbs before, int count) {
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
    Limbs weight = limbs_part(site, bias, bias.count + padding, lengths->weight);
    if (takes_windows(site->e, site->kind)) {
        emit_long_point_sum(site, bias, weight.address);
        return;
    }
    Limbs columns = columns_new(site, &bias);
    LlvmLoop term = loop_between(site->e, limb_index(site, 0), site->operand_count, 1);
    weight.address =
        table_after(site, weight.address, size_times(site->e, term.index, weight.count));
    if (weight.count > 0)
        columns_add_product(site, columns, long_operand(site, term.index), weight, 0);
    else
        columns_add(site, columns, long_operand(site, term.index));
    columns_relieve(site, columns, MIN(lengths->operand, lengths->weight));
    loop_end(site->e, &term);
    columns_finish(site, columns);
}

static void emit_long_product(LongSite *site) {
    Limbs bias = bias_at(site, site->table), columns = columns_new(site, &bias);
    columns_add_product(site, columns, operand_at(site, 0), operand_at(site, 1), 0);
    columns_finish(site, columns);
}

static void copy_limbs(const LongSite *site, Limbs to, Limbs from, int count) {
    FOR_LIMBS (site, i, 0, count)
        limb_set(site, to, i.index, limb_get(site, from, i.index));
}

static void emit_long_fraction(LongSite *site) {
    Limbs v = operand_at(site, 0), result = long_result(site);
    Code last = limb_index(site, result.count - 1);
    Code masked = word_op(site, LLVMAnd, limb_get(site, v, last), table_entry(site, 0));
    copy_limbs(site, result, v, result.count - 1);
    limb_set(site, result, last, masked);
}

// The carry out of a + b or a - b over the limbs from `first` to `end`.
static Code carry_over(const LongSite *site, LLVMOpcode op, Limbs a, Limbs b, int first, int end,
                       Code carry_in) {
    const LlvmEmitter *e = site->e;
    Code carry = variable_new(e, carry_in);
    FOR_LIMBS (site, i, first, end) {
        Code sum = word_op(site, op, limb_get(site, a, i.index), limb_get(site, b, i.index));
        sum = word_op(site, LLVMAdd, sum, variable_get(e, carry));
        variable_set(e, carry, word_op_by(site, LLVMAShr, sum, WIDE_LIMB_BITS));
    }
    return variable_get(e, carry);
}

// For one lane: the last piece whose least operand `v` reaches, or else the first.
static Limbs find_piece(const LongSite *site, Limbs v) {
    const LlvmEmitter *e = site->e;
    const LongLengths *lengths = &site->kind->lengths;
    size_t entries = lengths->operand + long_columns(lengths) + lengths->weight;
    Code first = variable_new(e, table_after(site, site->table, limb_index(site, 1)));
    Code count = variable_new(e, load_index(e, site->table));
    LLVMBasicBlockRef halving = block_new(e), found = block_new(e);
    if_end(e, halving);
    Code half = word_op(site, LLVMLShr, variable_get(e, count), limb_index(site, 1));
    Code probe = table_after(site, variable_get(e, first), size_times(e, half, entries));
    Code borrow = carry_over(site, LLVMSub, v, limbs_in_table(probe, v.count), 0, v.count,
                             word_constant(site, 0));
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
    const LongLengths *lengths = &site->kind->lengths;
    Limbs v = operand_at(site, 0);
    Limbs bias = limbs_after(site, find_piece(site, v), long_columns(lengths));
    Limbs columns = columns_new(site, &bias);
    columns_add_product(site, columns, v, limbs_after(site, bias, lengths->weight), 0);
    columns_finish(site, columns);
}

// An operand of a chord, in the limbs that reach the limit.
typedef struct {
    Limbs inner;           // its value, unless it is beyond
    Code negative, beyond; // outside [-limit, limit)
} ChordOperand;

// Within the limit, every bit from the limit's own on is the sign.
static ChordOperand chord_operand(LongSite *site, Limbs v) {
    const LlvmEmitter *e = site->e;
    int inner = site->kind->lengths.inner;
    Code negative = word_compare(site, LLVMIntSLT, limb_last(site, v), 0);
    Code sign = LLVMBuildSExt(e->builder, negative, bits_type(e), "");
    Code last = limb_get(site, v, limb_index(site, inner - 1));
    Code from_limit = LLVMBuildNeg(e->builder, table_entry(site, 1), "");
    Code unlike =
        variable_new(e, word_op(site, LLVMAnd, word_op(site, LLVMXor, last, sign), from_limit));
    FOR_LIMBS (site, i, inner, v.count)
        variable_set(e, unlike,
                     word_op(site, LLVMOr, variable_get(e, unlike),
                             word_op(site, LLVMXor, limb_get(site, v, i.index), sign)));
    Code outside = word_op_by(site, LLVMAnd, variable_get(e, unlike), LIMB_MASK);
    ChordOperand operand = {limbs_new(site, inner), negative,
                            word_compare(site, LLVMIntNE, outside, 0)};
    copy_limbs(site, operand.inner, v, inner - 1);
    limb_set(site, operand.inner, limb_index(site, inner - 1),
             word_op(site, LLVMOr, last, word_op_by(site, LLVMShl, sign, WIDE_LIMB_BITS)));
    return operand;
}

// The bits below h of the limb that holds h.
static Code below_grid(const LongSite *site, Limbs v) {
    return word_op(site, LLVMAnd, limb_get(site, v, limb_index(site, site->kind->lengths.grid)),
                   word_op_by(site, LLVMSub, table_entry(site, 0), 1));
}

// The multiple of h at or below `v`, from limb `grid` on; and `step`, which is h or zero.
static Limbs grid_point(LongSite *site, Limbs v, Code step) {
    int grid = site->kind->lengths.grid;
    Limbs point = limbs_new(site, v.count - grid);
    Code first = limb_index(site, 0);
    copy_limbs(site, point, limbs_part(site, v, grid, point.count), point.count);
    Code rounded = word_op(site, LLVMSub, limb_get(site, point, first), below_grid(site, v));
    limb_set(site, point, first, word_op(site, LLVMAdd, rounded, step));
    return point;
}

// `v` less that point.
static Limbs grid_offset(LongSite *site, Limbs v, Code step) {
    int grid = site->kind->lengths.grid;
    Limbs offset = limbs_new(site, grid + 1);
    copy_limbs(site, offset, v, grid);
    limb_set(site, offset, limb_index(site, grid),
             word_op(site, LLVMSub, below_grid(site, v), step));
    return offset;
}

// With c = v held within the limit, and c = p + u for a grid point p, it is p v + (p + h) u.
static void emit_long_chord(LongSite *site) {
    const LlvmEmitter *e = site->e;
    Limbs v = operand_at(site, 0);
    ChordOperand operand = chord_operand(site, v);
    Limbs c = operand.inner;
    Code zero = word_constant(site, 0), limit = table_entry(site, 1);
    FOR_LIMBS (site, i, 0, c.count - 1)
        limb_set(site, c, i.index,
                 llvm_choose(e, operand.beyond, zero, limb_get(site, c, i.index)));
    limit = llvm_choose(e, operand.negative, LLVMBuildNeg(e->builder, limit, ""), limit);
    limb_set(site, c, limb_index(site, c.count - 1),
             llvm_choose(e, operand.beyond, limit, limb_last(site, c)));

    int grid = site->kind->lengths.grid;
    Limbs columns = columns_new(site, NULL);
    columns_add_product(site, columns, v, grid_point(site, c, zero), grid);
    Limbs next = grid_point(site, c, table_entry(site, 0));
    columns_add_product(site, columns, grid_offset(site, c, zero), next, grid);
    columns_finish(site, columns);
}

static void mark_unfinished(const LongSite *site, Code lanes) {
    Limbs result = long_result(site);
    limb_set(
        site, result, limb_index(site, result.count - 1),
        llvm_choose(site->e, lanes, word_constant(site, LONG_UNFINISHED), limb_last(site, result)));
}

void long_take_unfinished(const LlvmEmitter *e, const StepKind *kind, Code to, Code from) {
    if (e->lanes == 1) {
        copy_slots(e, to, from, kind->result_count);
        return;
    }
    Code last = load_as(e, bits_type(e), slot_at(e, to, kind->result_count - 1), sizeof(int64_t));
    Code unfinished = word_compare(&(LongSite){.e = e}, LLVMIntEQ, last, LONG_UNFINISHED);
    LlvmLoop loop = loop_until(e, kind->result_count, 1);
    Code slot = slot_address(e, to, loop.index);
    store_slot(e, slot,
               llvm_choose(e, unfinished, load_slot(e, slot_address(e, from, loop.index)),
                           load_slot(e, slot)));
    loop_end(e, &loop);
}

// Within the limit it is linear on each half of a cell of the grid, and ab at the corners. From the
// corner (p, q) of that half, it is p b + q (a - p).
static void emit_long_chord_product(LongSite *site) {
    const LlvmEmitter *e = site->e;
    int grid = site->kind->lengths.grid, last = site->kind->lengths.inner - 1;
    ChordOperand first = chord_operand(site, operand_at(site, 0));
    ChordOperand second = chord_operand(site, operand_at(site, 1));
    Limbs a = first.inner, b = second.inner;
    Code carry = carry_over(site, LLVMAdd, a, b, 0, grid, word_constant(site, 0));
    Code offsets = word_op(site, LLVMAdd, below_grid(site, a), below_grid(site, b));
    Code step =
        word_op(site, LLVMAnd, word_op(site, LLVMAdd, offsets, carry), table_entry(site, 0));

    Code limit = table_entry(site, 1);
    Code sum =
        word_op(site, LLVMAdd, word_op(site, LLVMAdd, limb_last(site, a), limb_last(site, b)),
                carry_over(site, LLVMAdd, a, b, grid, last, carry));
    Code beyond = LLVMBuildICmp(e->builder, LLVMIntUGE, word_op(site, LLVMAdd, sum, limit),
                                word_op(site, LLVMAdd, limit, limit), "");
    beyond = word_op(site, LLVMOr, beyond, word_op(site, LLVMOr, first.beyond, second.beyond));
    Code any = LLVMBuildIsNotNull(e->builder, lane_mask(e, beyond), "");
    variable_set(e, site->failed, word_op(site, LLVMOr, variable_get(e, site->failed), any));

    Limbs columns = columns_new(site, NULL);
    columns_add_product(site, columns, b, grid_point(site, a, step), grid);
    Limbs corner = grid_point(site, b, step);
    columns_add_product(site, columns, grid_offset(site, a, step), corner, grid);
    columns_finish(site, columns);
    if (site->slot_lanes > 1)
        mark_unfinished(site, beyond);
}

enum { FRAME, WIRING, TABLE, SPARE, POINTS, PLACE_COUNT };

// Runs the kernel on each register of the slots that has a point. Pieces are found lane by lane.
static Code run_kernel(const LlvmEmitter *e, const StepKind *kind, const Code *at) {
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
    const LlvmEmitter piece =
        with_lanes(e, kind->op == LONG_PIECES ? 1 : MIN(native_lanes(e), e->lanes));
    Code wiring = at[WIRING], first = size_constant(e, 0);
    bool counted = kind->op == LONG_SUM;
    LongSite site = {
        &piece,
        kind,
        e->lanes,
        .operands = byte_address(e, wiring, size_constant(e, counted * sizeof(uint32_t))),
        .operand_count = counted ? load_index(e, wiring) : size_constant(e, kind->operand_count),
        .table = at[TABLE],
        .failed = variable_new(e, LLVMConstNull(LLVMInt1TypeInContext(e->context)))};
    LlvmLoop loop = {0};
    if (piece.lanes < e->lanes) {
        loop = loop_between(e, first, at[POINTS], piece.lanes);
        first = loop.index;
    }
    site.frame = strided_address(e, at[FRAME], first, 1);
    site.spare = strided_address(e, at[SPARE], first, 1);
    kernels[kind->op](&site);
    if (loop.body)
        loop_end(e, &loop);
    return variable_get(e, site.failed);
}

// Every variant calls the baseline's scalar routines.
static Code routine_of(const LlvmEmitter *e, const StepKind *kind) {
    const LongLengths *n = &kind->lengths;
    LlvmEmitter home = *e, inner;
    if (e->lanes == 1 && !takes_windows(e, kind)) {
        home.scope = e->symbol;
        home.variant = e->baseline;
    }
    if (function_open(&inner, &home, "ippppz", ".long%d.%x%s.%d.%d.%d.%u.%d.%d.%d",
                      kind->op - IR_OP_COUNT, kind->flags, n->unrolled ? "u" : "", n->operand,
                      n->weight, n->result, (uint16_t)n->shift, n->guard, n->grid, n->inner)) {
        Code at[PLACE_COUNT];
        LLVMGetParams(inner.function, at);
        function_close(&inner, LLVMBuildZExt(inner.builder, run_kernel(&inner, kind, at),
                                             LLVMInt32TypeInContext(e->context), ""));
    }
    return inner.function;
}

Code emit_long_step(const LlvmEmitter *e, const StepKind *kind, Code frame, Code wiring, Code table,
                    Code spare) {
    Code at[PLACE_COUNT] = {frame, wiring, table, spare, e->points};
    // For one point, a call would cost as much as a conversion.
    bool converts = kind->op == LONG_FROM_MODERATE_FLOAT || kind->op == LONG_FROM_FLOAT;
    if (e->lanes == 1 && converts && !e->schedule->frugal)
        return run_kernel(e, kind, at);
    return LLVMBuildIsNotNull(e->builder, llvm_call(e, routine_of(e, kind), at), "");
}
