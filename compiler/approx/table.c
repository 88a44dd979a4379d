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

typedef struct {
    const fmpq *x;
    Interval y; // where the broken line may pass
} Gate;

typedef struct {
    const CurveRequest *request;
    Amount slack; // between the polyline and the function
    Arena *arena;
    GArray *gates;
    double pieces; // an estimate of those that the tolerance needs
    Amount steepest;
    arb_t ball;
    arb_poly_t series;
} KnotTrace;

static Gate *gate_at(const KnotTrace *trace, size_t index) {
    return &g_array_index(trace->gates, Gate, index);
}

// Holds the function's value at first.
static bool add_gate(KnotTrace *trace, const fmpq *x) {
    Interval point = interval_point(x);
    const Interval *value = cone_enclose(trace->request->cone, &point, trace->request->bits);
    if (!value)
        return false;
    Gate gate = {exact_copy(trace->arena, x), interval_copy(trace->arena, *value)};
    g_array_append_val(trace->gates, gate);
    return true;
}

// How far the function is from its chord: f'' h^2 / 8, or at a kink or a root, its whole range.
static Amount sag(KnotTrace *trace, Interval cell, bool *smooth) {
    const CurveRequest *request = trace->request;
    interval_to_ball(trace->ball, cell, request->bits);
    *smooth = cone_series(request->cone, trace->series, trace->ball, 3, request->bits);
    if (!*smooth) {
        const Interval *values = cone_enclose(request->cone, &cell, request->bits);
        return values ? hull_width(*values) : amount_infinite();
    }
    arb_poly_get_coeff_arb(trace->ball, trace->series, 2);
    Amount half = amount_shift(hull_width(cell), -1);
    return amount_times(amount_of_ball(trace->ball), amount_times(half, half));
}

static void note_estimates(KnotTrace *trace, Interval cell, Amount cell_sag, bool smooth) {
    // A piece whose error is centred may sag by twice the tolerance.
    Amount sags = amount_over(cell_sag, amount_shift(trace->request->tolerance, 1));
    double pieces = sqrt(amount_to_double(sags));
    trace->pieces += smooth ? pieces : fmin(pieces, 1);
    size_t last = trace->gates->len - 1;
    g_auto(Rational) rise = RATIONAL_ZERO;
    fmpq_sub(rise, gate_at(trace, last)->y.low, gate_at(trace, last - 1)->y.low);
    trace->steepest =
        amount_max(trace->steepest, amount_over(amount_of_rational(rise), hull_width(cell)));
}

static CellVerdict trace_cell(void *data, Interval cell) {
    KnotTrace *trace = data;
    bool smooth;
    Amount cell_sag = sag(trace, cell, &smooth);
    if (!amount_at_most(cell_sag, trace->slack))
        return CELL_DECLINED;
    if (trace->gates->len > (trace->request->sketch ? MOST_SKETCHED : MOST_CELLS) ||
        !add_gate(trace, cell.high))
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
        Interval *y = &gate_at(trace, i)->y;
        *y = interval_closed(exact_sub(trace->arena, y->high, room),
                             exact_add(trace->arena, y->low, room));
        if (fmpq_cmp(y->low, y->high) >= 0)
            return false;
    }
    return true;
}

// Narrows `allowed` to its part in `other`; false, and unchanged, if there is none.
static bool narrow(Interval *allowed, Interval other) {
    if (fmpq_cmp(other.low, allowed->high) >= 0 || fmpq_cmp(other.high, allowed->low) <= 0)
        return false;
    *allowed = interval_meet(*allowed, other);
    return true;
}

static Interval slopes_through(Arena *arena, const Gate *gate, const fmpq *x, const fmpq *y) {
    const fmpq *run = exact_sub(arena, gate->x, x);
    return interval_closed(exact_div(arena, exact_sub(arena, gate->y.low, y), run),
                           exact_div(arena, exact_sub(arena, gate->y.high, y), run));
}

// The longest straight run from the height `y` in the gate `from`. Gives the gate it ends in.
static size_t run_straight(const KnotTrace *trace, size_t from, const fmpq *y, fmpq *slope) {
    g_autoptr(Arena) scratch = arena_new();
    const fmpq *x = gate_at(trace, from)->x;
    size_t to = from + 1;
    Interval allowed = slopes_through(scratch, gate_at(trace, to), x, y);
    for (; to + 1 < trace->gates->len; to++) {
        Interval next = slopes_through(scratch, gate_at(trace, to + 1), x, y);
        if (narrow(&allowed, next))
            continue;
        // As a driver does, take the outside of the bend ahead: the next run is then longest.
        bool bends_up = fmpq_cmp(next.low, allowed.high) >= 0;
        for (size_t i = 0; i < 2; i++)
            *(bends_up ? &allowed.high : &allowed.low) = hull_split_point(scratch, allowed);
        break;
    }
    fmpq_set(slope, hull_simplest(scratch, allowed));
    return to;
}

// A height that passes every gate, or NULL.
static const fmpq *flat_level(const KnotTrace *trace, Arena *arena) {
    Interval allowed = gate_at(trace, 0)->y;
    for (size_t i = 1; i < trace->gates->len; i++)
        if (!narrow(&allowed, gate_at(trace, i)->y))
            return NULL;
    return hull_simplest(arena, allowed);
}

// It is flat before the first gate. Most gates make no knot, so it is drawn in scratch memory.
static const Polyline *thread_gates(const KnotTrace *trace, Arena *arena) {
    const fmpq *level = flat_level(trace, arena);
    if (level)
        return polyline_affine(arena, EXACT_ZERO, level);
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Rational) y = RATIONAL_ZERO, slope = RATIONAL_ZERO;
    Polyline *line = polyline_begin(scratch, trace->gates->len, EXACT_ZERO);
    const fmpq *value = hull_split_point(scratch, gate_at(trace, 0)->y);
    fmpq_set(y, value);
    for (size_t from = 0, to; from + 1 < trace->gates->len; from = to) {
        to = run_straight(trace, from, y, slope);
        fmpq_addmul(y, slope, gate_at(trace, to)->x);
        fmpq_submul(y, slope, gate_at(trace, from)->x);
        polyline_turn(line, gate_at(trace, from)->x, slope);
    }
    return polyline_scale(arena, polyline_end(scratch, line, gate_at(trace, 0)->x, value),
                          EXACT_ONE, EXACT_ZERO);
}

static CurveFit curve_of_trace(const KnotTrace *trace) {
    const CurveRequest *request = trace->request;
    CurveFit curve = {.error = request->tolerance, .slope = trace->steepest};
    size_t pieces = (size_t)fmin(trace->pieces, APPROX_MAX_NEURONS) + 1;
    if (!request->sketch) {
        if (!open_gates(trace))
            return NO_CURVE;
        Arena *arena = request->cone->recipe->arena;
        curve.table = thread_gates(trace, arena);
        pieces = curve.table->count;
        curve.slope = amount_of_rational(polyline_steepest(arena, curve.table, 0, pieces + 1));
    }
    curve.cost = pieces + LAYER_COST;
    curve.appetite = 1 + pieces / 2;
    return curve;
}

CurveFit table_fit(const CurveRequest *request) {
    g_autoptr(Arena) arena = arena_new();
    KnotTrace trace = {request, amount_shift(request->tolerance, -TRACE_BITS), arena,
                       .gates = arena_array(arena, sizeof(Gate))};
    if (request->sketch)
        trace.slack = amount_max(trace.slack,
                                 amount_shift(hull_width(request->cone->top->range), -SKETCH_BITS));
    arb_init(trace.ball);
    arb_poly_init(trace.series);
    bool traced = add_gate(&trace, cone_leaf(request->cone, 0)->range.low) &&
                  curve_cover(request, trace_cell, &trace);
    CurveFit curve = traced ? curve_of_trace(&trace) : NO_CURVE;
    arb_clear(trace.ball);
    arb_poly_clear(trace.series);
    return curve;
}

void table_add(Circuit *circuit, Signal *sum, const Polyline *table, const Signal *argument) {
    g_auto(Rational) bend = RATIONAL_ZERO;
    signal_add_constant(sum, table->intercept);
    for (size_t i = 0; i < table->count; i++) {
        polyline_bend(bend, table, i);
        signal_add(sum, bend, circuit_hinge(circuit, argument, table->knots + i));
    }
}
