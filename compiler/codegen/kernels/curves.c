// Piecewise-linear curves. Tables are read lane by lane, a (value, slope) pair in one load, which
// beats the gather instructions on most CPUs that have them. An index is in range for every
// operand, NaN included, since a row that the guard rejects is still computed.
#include "codegen/kernels/steps.h"

static LLVMTypeRef indexes_type(const LlvmEmitter *e) {
    return lanes_of(e, LLVMInt32TypeInContext(e->context));
}

static Code lane_address(const LlvmEmitter *e, Code table, Code indexes, unsigned lane,
                         size_t stride) {
    Code index = pick_lanes(e, indexes, lane, 1, 1);
    return strided_address(e, table, LLVMBuildZExtOrBitCast(e->builder, index, size_type(e), ""),
                           stride);
}

static Code look_up(const LlvmEmitter *e, Code table, Code indexes) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    Code found = LLVMGetPoison(numbers_type(e));
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        Code entry = load_numbers(&scalar, lane_address(e, table, indexes, lane, 1));
        found = e->lanes == 1
                    ? entry
                    : LLVMBuildInsertElement(e->builder, found, entry, size_constant(e, lane), "");
    }
    return found;
}

// value + distance * slope, of each lane's piece.
static Code along_piece(const LlvmEmitter *e, Code pieces, Code indexes, Code distance) {
    if (e->lanes == 1) {
        Code piece = lane_address(e, pieces, indexes, 0, 2);
        return fused_add(e, distance, load_numbers(e, address_at(e, piece, 1)),
                         load_numbers(e, piece));
    }
    const LlvmEmitter pair = with_lanes(e, 2);
    Code pairs[2][MOST_LANES / 2];
    unsigned values[MOST_LANES], slopes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        pairs[lane % 2][lane / 2] = load_numbers(&pair, lane_address(e, pieces, indexes, lane, 2));
        values[lane] = lane % 2 * e->lanes + lane / 2 * 2;
        slopes[lane] = values[lane] + 1;
    }
    Code even = llvm_concatenate(e, pairs[0], e->lanes / 2);
    Code odd = llvm_concatenate(e, pairs[1], e->lanes / 2);
    Code value = llvm_shuffle(e, even, odd, values, e->lanes);
    return fused_add(e, distance, llvm_shuffle(e, even, odd, slopes, e->lanes), value);
}

static Code emit_hinges(const LlvmEmitter *e, const StepKind *kind, StepConstants constants,
                        Code c) {
    Code sum = constant_number(e, constants, 0);
    for (uint32_t i = 0; i < kind->size; i++) {
        Code past = llvm_subtract(e, c, constant_number(e, constants, 1 + 2 * i));
        past = i > 0 ? at_least(e, past, llvm_number(e, 0)) : past;
        sum = fused_add(e, constant_number(e, constants, 2 + 2 * i), past, sum);
    }
    return sum;
}

static Code emit_table(const LlvmEmitter *e, StepConstants constants, Code c) {
    Code t = llvm_multiply(e, c, constant_number(e, constants, 1 + CURVE_CONSTANTS));
    Code indexes = LLVMBuildFPToSI(e->builder, t, indexes_type(e), "");
    Code whole = e->variant->rounds ? round_down(e, t)
                                    : LLVMBuildSIToFP(e->builder, indexes, numbers_type(e), "");
    return along_piece(e, constant_table(e, constants, 0), indexes, llvm_subtract(e, t, whole));
}

static Code emit_search(const LlvmEmitter *e, const StepKind *kind, StepConstants constants, Code c,
                        Code first_knot) {
    Code knots = constant_table(e, constants, 0);
    Code index = variable_new(e, LLVMConstNull(indexes_type(e)));
    Code knot = variable_new(e, first_knot);
    LlvmLoop loop = loop_repeat(e, kind->size);
    Code half = LLVMConstInt(LLVMTypeOf(loop.index), 1U << (kind->size - 1), false);
    Code stride = llvm_splat(e, LLVMBuildLShr(e->builder, half, loop.index, ""));
    Code probe = LLVMBuildOr(e->builder, variable_get(e, index), stride, "");
    Code probed = look_up(e, knots, probe), reached = llvm_compare(e, LLVMRealOLE, probed, c);
    variable_set(e, index, llvm_choose(e, reached, probe, variable_get(e, index)));
    variable_set(e, knot, llvm_choose(e, reached, probed, variable_get(e, knot)));
    loop_end(e, &loop);
    Code distance = llvm_subtract(e, c, variable_get(e, knot));
    return along_piece(e, constant_table(e, constants, 1), variable_get(e, index), distance);
}

void emit_curve(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    StepConstants constants = step->constants;
    Code v = *step->v;
    StepConstants curve = constants_from(constants, step_offset_count(kind));
    Code first = constant_number(e, curve, CURVE_FIRST_KNOT);
    Code last = constant_number(e, curve, CURVE_LAST_KNOT);
    bool periodic = kind->flags & STEP_PERIODIC;
    if (periodic)
        v = llvm_subtract(e, v, round_down(e, v));
    // This order of operands turns NaN into the first knot.
    Code c = at_least(e, first, v);
    c = periodic ? c : at_most(e, c, last);

    Code y = kind->form == IR_CURVE_HINGES
                 ? emit_hinges(e, kind, constants_from(curve, CURVE_CONSTANTS), c)
             : kind->form == IR_CURVE_TABLE ? emit_table(e, constants, c)
                                            : emit_search(e, kind, constants, c, first);
    if (kind->flags & STEP_HAS_LOW) {
        Code before = at_most(e, llvm_subtract(e, v, first), llvm_number(e, 0));
        y = fused_add(e, constant_number(e, curve, CURVE_LEFT_SLOPE), before, y);
    }
    if (kind->flags & STEP_HAS_HIGH) {
        Code after = at_least(e, llvm_subtract(e, v, last), llvm_number(e, 0));
        y = fused_add(e, constant_number(e, curve, CURVE_RIGHT_SLOPE), after, y);
    }
    *step->y = y;
}
