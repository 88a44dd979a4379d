// Piecewise-linear curves. Tables are read lane by lane, a (value, slope) pair in one load, which
// beats the gather instructions on most CPUs that have them. An index is in range for every
// operand, NaN included, since a row that the guard rejects is still computed.
#include "codegen/kernels/steps.h"

static LLVMTypeRef indexes_type(const Emitter *e) {
    return lanes_of(e, LLVMInt32TypeInContext(e->context));
}

static Value lane_address(const Emitter *e, Value table, Value indexes, unsigned lane,
                          size_t stride) {
    Value index = pick_lanes(e, indexes, lane, 1, 1);
    return strided_address(e, table, LLVMBuildZExtOrBitCast(e->builder, index, size_type(e), ""),
                           stride);
}

static Value look_up(const Emitter *e, Value table, Value indexes) {
    const Emitter scalar = with_lanes(e, 1);
    Value found = LLVMGetPoison(numbers_type(e));
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        Value entry = load_numbers(&scalar, lane_address(e, table, indexes, lane, 1));
        found = e->lanes == 1
                    ? entry
                    : LLVMBuildInsertElement(e->builder, found, entry, size_constant(e, lane), "");
    }
    return found;
}

// value + distance * slope, of each lane's piece.
static Value along_piece(const Emitter *e, Value pieces, Value indexes, Value distance) {
    if (e->lanes == 1) {
        Value piece = lane_address(e, pieces, indexes, 0, 2);
        return fused_add(e, distance, load_numbers(e, address_at(e, piece, 1)),
                         load_numbers(e, piece));
    }
    const Emitter pair = with_lanes(e, 2);
    Value pairs[2][MOST_LANES / 2];
    unsigned values[MOST_LANES], slopes[MOST_LANES];
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        pairs[lane % 2][lane / 2] = load_numbers(&pair, lane_address(e, pieces, indexes, lane, 2));
        values[lane] = lane % 2 * e->lanes + lane / 2 * 2;
        slopes[lane] = values[lane] + 1;
    }
    Value even = concatenate(e, pairs[0], e->lanes / 2);
    Value odd = concatenate(e, pairs[1], e->lanes / 2);
    Value value = shuffle(e, even, odd, values, e->lanes);
    return fused_add(e, distance, shuffle(e, even, odd, slopes, e->lanes), value);
}

static Value emit_hinges(const Emitter *e, const StepKind *kind, Constants constants, Value c) {
    Value sum = constant_number(e, constants, 0);
    for (uint32_t i = 0; i < kind->size; i++) {
        Value past = subtract(e, c, constant_number(e, constants, 1 + 2 * i));
        past = i > 0 ? at_least(e, past, number(e, 0)) : past;
        sum = fused_add(e, constant_number(e, constants, 2 + 2 * i), past, sum);
    }
    return sum;
}

static Value emit_table(const Emitter *e, Constants constants, Value c) {
    Value t = multiply(e, c, constant_number(e, constants, 1 + CURVE_CONSTANTS));
    Value indexes = LLVMBuildFPToSI(e->builder, t, indexes_type(e), "");
    Value whole = e->variant->rounds ? round_down(e, t)
                                     : LLVMBuildSIToFP(e->builder, indexes, numbers_type(e), "");
    return along_piece(e, constant_table(e, constants, 0), indexes, subtract(e, t, whole));
}

static Value emit_search(const Emitter *e, const StepKind *kind, Constants constants, Value c,
                         Value first_knot) {
    Value knots = constant_table(e, constants, 0);
    Value index = variable_new(e, LLVMConstNull(indexes_type(e)));
    Value knot = variable_new(e, first_knot);
    Loop loop = loop_repeat(e, kind->size);
    Value half = LLVMConstInt(LLVMTypeOf(loop.index), 1U << (kind->size - 1), false);
    Value stride = splat(e, LLVMBuildLShr(e->builder, half, loop.index, ""));
    Value probe = LLVMBuildOr(e->builder, variable_get(e, index), stride, "");
    Value probed = look_up(e, knots, probe), reached = compare(e, LLVMRealOLE, probed, c);
    variable_set(e, index, choose(e, reached, probe, variable_get(e, index)));
    variable_set(e, knot, choose(e, reached, probed, variable_get(e, knot)));
    loop_end(e, &loop);
    Value distance = subtract(e, c, variable_get(e, knot));
    return along_piece(e, constant_table(e, constants, 1), variable_get(e, index), distance);
}

Value emit_curve(const Emitter *e, const StepKind *kind, Constants constants, Value v) {
    Constants curve = constants_from(constants, step_offset_count(kind));
    Value first = constant_number(e, curve, CURVE_FIRST_KNOT);
    Value last = constant_number(e, curve, CURVE_LAST_KNOT);
    bool periodic = kind->flags & STEP_PERIODIC;
    if (periodic)
        v = subtract(e, v, round_down(e, v));
    // This order of operands turns NaN into the first knot.
    Value c = at_least(e, first, v);
    c = periodic ? c : at_most(e, c, last);

    Value y = kind->op == STEP_HINGES
                  ? emit_hinges(e, kind, constants_from(curve, CURVE_CONSTANTS), c)
              : kind->op == STEP_TABLE ? emit_table(e, constants, c)
                                       : emit_search(e, kind, constants, c, first);
    if (kind->flags & STEP_HAS_LOW) {
        Value before = at_most(e, subtract(e, v, first), number(e, 0));
        y = fused_add(e, constant_number(e, curve, CURVE_LEFT_SLOPE), before, y);
    }
    if (kind->flags & STEP_HAS_HIGH) {
        Value after = at_least(e, subtract(e, v, last), number(e, 0));
        y = fused_add(e, constant_number(e, curve, CURVE_RIGHT_SLOPE), after, y);
    }
    return y;
}
