// One hidden layer: a broken line whose knots fall where the curvature needs them. First the
// function is traced by a fine polyline, proved within a small part of the tolerance by a bound
// on the second derivative of each cell. That leaves a corridor of gates, one at each vertex, and
// the broken line runs straight for as long as some slope still passes every gate.
#include "approx/curve.h"

#include <math.h>

#include "approx/limits.h"
#include "approx/quadratic.h"

enum {
    TRACE_BITS = 5,  // the trace takes 2^-5 of the tolerance
    SKETCH_BITS = 8, // a sketch traces to 2^-8 of the range
    MOST_CELLS = 32 * APPROX_MAX_KNOTS,
    MOST_SKETCHED = 1 << 15,
};

// value + the sum of bend[i] * relu(x - knot[i])
struct KnotFit {
    const fmpq *value;
    size_t count;
    const fmpq *knot, *bend;
};

typedef struct {
    fmpq x;
    Hull y; // where the broken line may pass
} Gate;

typedef struct {
    const CurveRequest *request;
    Amount slack; // between the polyline and the function
    GArray *gates;
    double pieces; // an estimate of those that the tolerance needs
    Amount steepest;
    arb_t ball;
    arb_poly_t series;
} KnotTrace;

static void gate_clear(void *data) {
    Gate *gate = data;
    fmpq_clear(&gate->x);
    hull_clear(&gate->y);
}

static Gate *gate_at(const KnotTrace *trace, size_t index) {
    return &g_array_index(trace->gates, Gate, index);
}

// Holds the function's value at first.
static bool add_gate(KnotTrace *trace, const fmpq *x) {
    const Hull *value = cone_enclose(trace->request->cone, &(Hull){*x, *x}, trace->request->bits);
    if (!value)
        return false;
    Gate gate = {{0, 1}, HULL_ZERO};
    fmpq_set(&gate.x, x);
    hull_copy(&gate.y, value);
    g_array_append_val(trace->gates, gate);
    return true;
}

// How far the function is from its chord: f'' h^2 / 8, or at a kink or a root, its whole range.
static Amount sag(KnotTrace *trace, const Hull *cell, bool *smooth) {
    const CurveRequest *request = trace->request;
    hull_to_ball(trace->ball, cell, request->bits);
    *smooth = cone_series(request->cone, trace->series, trace->ball, 3, request->bits);
    if (!*smooth) {
        const Hull *values = cone_enclose(request->cone, cell, request->bits);
        return values ? hull_width(values) : amount_infinite();
    }
    arb_poly_get_coeff_arb(trace->ball, trace->series, 2);
    Amount half = amount_shift(hull_width(cell), -1);
    return amount_times(amount_of_ball(trace->ball), amount_times(half, half));
}

static void note_estimates(KnotTrace *trace, const Hull *cell, Amount cell_sag, bool smooth) {
    // A piece whose error is centred may sag by twice the tolerance.
    Amount sags = amount_over(cell_sag, amount_shift(trace->request->tolerance, 1));
    double pieces = sqrt(amount_to_double(sags));
    trace->pieces += smooth ? pieces : fmin(pieces, 1);
    size_t last = trace->gates->len - 1;
    g_auto(Rational) rise = RATIONAL_ZERO;
    fmpq_sub(rise, &gate_at(trace, last)->y.low, &gate_at(trace, last - 1)->y.low);
    trace->steepest =
        amount_max(trace->steepest, amount_over(amount_of_rational(rise), hull_width(cell)));
}

static CellVerdict trace_cell(void *data, const Hull *cell) {
    KnotTrace *trace = data;
    bool smooth;
    Amount cell_sag = sag(trace, cell, &smooth);
    if (!amount_at_most(cell_sag, trace->slack))
        return CELL_DECLINED;
    if (trace->gates->len > (trace->request->sketch ? MOST_SKETCHED : MOST_CELLS) ||
        !add_gate(trace, &cell->high))
        return CELL_GIVE_UP;
    if (trace->request->sketch)
        note_estimates(trace, cell, cell_sag, smooth);
    return CELL_TAKEN;
}

// Turns each value into the heights within the tolerance of it. False if a value is too blurred.
static bool open_gates(const KnotTrace *trace) {
    g_auto(Rational) room = RATIONAL_ZERO;
    amount_to_rational(room, amount_left(trace->request->tolerance, trace->slack));
    for (size_t i = 0; i < trace->gates->len; i++) {
        Hull *y = &gate_at(trace, i)->y;
        fmpq_swap(&y->low, &y->high);
        fmpq_sub(&y->low, &y->low, room);
        fmpq_add(&y->high, &y->high, room);
        if (fmpq_cmp(&y->low, &y->high) >= 0)
            return false;
    }
    return true;
}

// Narrows `allowed` to its part in `other`; false, and unchanged, if there is none.
static bool narrow(Hull *allowed, const Hull *other) {
    if (fmpq_cmp(&other->low, &allowed->high) >= 0 || fmpq_cmp(&other->high, &allowed->low) <= 0)
        return false;
    hull_clamp(allowed, other);
    return true;
}

static void slopes_through(Hull *slopes, const Gate *gate, const fmpq *x, const fmpq *y) {
    g_auto(Rational) run = RATIONAL_ZERO;
    fmpq_sub(run, &gate->x, x);
    fmpq_sub(&slopes->low, &gate->y.low, y);
    fmpq_sub(&slopes->high, &gate->y.high, y);
    fmpq_div(&slopes->low, &slopes->low, run);
    fmpq_div(&slopes->high, &slopes->high, run);
}

// The longest straight run from the height `y` in the gate `from`. Gives the gate it ends in.
static size_t run_straight(const KnotTrace *trace, size_t from, const fmpq *y, fmpq *slope) {
    g_auto(Hull) allowed = HULL_ZERO, next = HULL_ZERO;
    const fmpq *x = &gate_at(trace, from)->x;
    size_t to = from + 1;
    slopes_through(&allowed, gate_at(trace, to), x, y);
    for (; to + 1 < trace->gates->len; to++) {
        slopes_through(&next, gate_at(trace, to + 1), x, y);
        if (narrow(&allowed, &next))
            continue;
        // As a driver does, take the outside of the bend ahead: the next run is then longest.
        bool bends_up = fmpq_cmp(&next.low, &allowed.high) >= 0;
        for (size_t i = 0; i < 2; i++) {
            hull_split_point(slope, &allowed);
            fmpq_set(bends_up ? &allowed.high : &allowed.low, slope);
        }
        break;
    }
    hull_simplest(slope, &allowed);
    return to;
}

// Sets `level` if one height passes every gate.
static bool is_flat(const KnotTrace *trace, fmpq *level) {
    g_auto(Hull) allowed = HULL_ZERO;
    hull_copy(&allowed, &gate_at(trace, 0)->y);
    for (size_t i = 1; i < trace->gates->len; i++)
        if (!narrow(&allowed, &gate_at(trace, i)->y))
            return false;
    hull_simplest(level, &allowed);
    return true;
}

static Amount thread_gates(const KnotTrace *trace, KnotFit *table, Arena *arena) {
    fmpq *value = arena_rationals(arena, 1);
    Amount steepest = {0};
    table->value = value;
    if (is_flat(trace, value))
        return steepest;
    g_auto(Rational) y = RATIONAL_ZERO, slope = RATIONAL_ZERO, last_slope = RATIONAL_ZERO;
    g_auto(LinearForm) bends = LINEAR_FORM_ZERO; // by gate
    hull_split_point(value, &gate_at(trace, 0)->y);
    fmpq_set(y, value);
    for (size_t from = 0, to; from + 1 < trace->gates->len; from = to) {
        to = run_straight(trace, from, y, slope);
        fmpq_addmul(y, slope, &gate_at(trace, to)->x);
        fmpq_submul(y, slope, &gate_at(trace, from)->x);
        steepest = amount_max(steepest, amount_of_rational(slope));
        fmpq_sub(last_slope, slope, last_slope);
        if (!fmpq_is_zero(last_slope))
            linear_form_append(&bends, from, last_slope);
        fmpq_set(last_slope, slope);
    }
    fmpq *knot = arena_rationals(arena, bends.count), *bend = arena_rationals(arena, bends.count);
    for (size_t i = 0; i < bends.count; i++) {
        fmpq_set(&knot[i], &gate_at(trace, bends.summands[i].index)->x);
        fmpq_set(&bend[i], &bends.summands[i].weight);
    }
    *table = (KnotFit){value, bends.count, knot, bend};
    return steepest;
}

static CurveFit curve_of_trace(const KnotTrace *trace) {
    const CurveRequest *request = trace->request;
    CurveFit curve = {.error = request->tolerance, .slope = trace->steepest};
    size_t pieces = (size_t)fmin(trace->pieces, APPROX_MAX_NEURONS) + 1;
    if (!request->sketch) {
        if (!open_gates(trace))
            return NO_CURVE;
        KnotFit *table = ARENA_NEW(request->cone->recipe->arena, KnotFit, 1);
        curve.slope = thread_gates(trace, table, request->cone->recipe->arena);
        curve.table = table;
        pieces = table->count;
    }
    curve.cost = pieces + LAYER_COST;
    curve.appetite = 1 + pieces / 2;
    return curve;
}

CurveFit table_fit(const CurveRequest *request) {
    KnotTrace trace = {request, amount_shift(request->tolerance, -TRACE_BITS),
                       .gates = g_array_new(false, false, sizeof(Gate))};
    if (request->sketch)
        trace.slack = amount_max(trace.slack,
                                 amount_shift(hull_width(request->cone->top->range), -SKETCH_BITS));
    g_array_set_clear_func(trace.gates, gate_clear);
    arb_init(trace.ball);
    arb_poly_init(trace.series);
    bool traced = add_gate(&trace, &cone_leaf(request->cone, 0)->range->low) &&
                  curve_cover(request, trace_cell, &trace);
    CurveFit curve = traced ? curve_of_trace(&trace) : NO_CURVE;
    arb_clear(trace.ball);
    arb_poly_clear(trace.series);
    g_array_unref(trace.gates);
    return curve;
}

void table_add(Circuit *circuit, Signal *sum, const KnotFit *table, const Signal *argument) {
    signal_add_constant(sum, table->value);
    for (size_t i = 0; i < table->count; i++)
        signal_add(sum, &table->bend[i], circuit_hinge(circuit, argument, &table->knot[i]));
}
