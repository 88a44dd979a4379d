#include "analysis/relax.h"

static bool straddles_zero(Ends x) {
    return x.low < 0 && x.high > 0;
}

static bool is_undecided(Ends condition) {
    return condition.low <= 0 && condition.high > 0;
}

unsigned relax_wants(const RelaxGate *gate, const Ends *values) {
    switch (gate->kind) {
    case RELAX_RECTIFIER:
    case RELAX_MAX:
    case RELAX_MIN:
        return straddles_zero(values[gate->operands[0]]);
    case RELAX_SKETCHED:
        return 1;
    case RELAX_PRODUCT:
        return 3;
    case RELAX_SELECT:
        return is_undecided(values[gate->operands[2]]) ? 7 : 0;
    }
    return 0;
}

// A line bent at zero, from the slope `left` to `right`. One side is its chord, and the other
// continues its longer arm. A flat arm is favoured, since it passes on no earlier slack.
static void relax_bend(Ends x, double left, double right, RelaxPlanes *planes) {
    double arm = x.high > -x.low * (left == 0 ? 1.5 : 1) ? right : left;
    *planes = (RelaxPlanes){{arm}, {arm}, .mass = (fabs(left) + fabs(right)) * ends_magnitude(x)};
    if (!straddles_zero(x))
        return;
    double share = x.high / (x.high - x.low), height = (right - left) * share * -x.low;
    double *chord = right > left ? planes->high : planes->low;
    chord[0] = left + (right - left) * share;
    chord[2] = height;
    planes->gap = fabs(height);
    planes->mass = 2 * planes->mass + OUTWARD_TINY;
}

static Ends rectifier_range(Ends x, double leak) {
    if (leak == 0 || x.low >= 0)
        return (Ends){MAX(x.low, 0), MAX(x.high, 0)};
    Ends below = ends_multiply(ends_around(leak), (Ends){x.low, MIN(x.high, 0)});
    return x.high > 0 ? ends_join(below, (Ends){0, x.high}) : below;
}

static void set_parallel(RelaxPlanes *planes, double on_a, double on_b, Ends offset, double terms) {
    *planes = (RelaxPlanes){{on_a, on_b, offset.low},
                            {on_a, on_b, offset.high},
                            terms + ends_magnitude(offset),
                            .gap = offset.high - offset.low};
}

// Each side is parallel to the chord, or level if that is closer in the middle.
static Ends relax_sketched(const SketchFunction *function, Ends x, RelaxPlanes *planes) {
    Sketch sketch;
    if (!sketch_draw(&sketch, function, x, NAN))
        return ENDS_UNKNOWN;
    Ends range = ends_meet(function->range, sketch_excess(&sketch, 0));
    double slope = sketch.chord, lift = slope * ends_middle(x);
    Ends offset = sketch_excess(&sketch, slope);
    set_parallel(planes, 0, 0, range, 0);
    if (!ends_known(offset))
        return range;
    if (lift + offset.low > range.low) {
        planes->low[0] = slope;
        planes->low[2] = offset.low;
    }
    if (lift + offset.high < range.high) {
        planes->high[0] = slope;
        planes->high[2] = offset.high;
    }
    planes->mass += fabs(slope) * ends_magnitude(x) + ends_magnitude(offset);
    if (function->value) {
        planes->slopes = sketch_slopes(&sketch);
        planes->touch[0] = sketch_touch(&sketch, planes->low[0], false);
        planes->touch[1] = sketch_touch(&sketch, planes->high[0], true);
    }
    planes->gap = MIN(planes->gap, offset.high - offset.low);
    return range;
}

// With p and q near the middles, a b = q a + p b - p q + (a - p) (b - q).
static Ends relax_product(Ends a, Ends b, RelaxPlanes *planes) {
    double p = ends_middle(a), q = ends_middle(b);
    Ends rest = ends_multiply(ends_add(a, (Ends){-p, -p}), ends_add(b, (Ends){-q, -q}));
    set_parallel(planes, q, p, ends_add(rest, ends_scale(-p, (Ends){q, q})),
                 2 * ends_magnitude(a) * ends_magnitude(b));
    return ends_multiply(a, b);
}

static Ends relax_extremum(bool max, Ends a, Ends b, Ends c, RelaxPlanes *planes) {
    relax_bend(a, !max, max, planes);
    planes->low[1] = planes->high[1] = 1;
    planes->mass += ends_magnitude(b);
    return max ? (Ends){MAX(b.low, c.low), MAX(b.high, c.high)}
               : (Ends){MIN(b.low, c.low), MIN(b.high, c.high)};
}

static Ends relax_select(Ends a, Ends b, Ends c, RelaxPlanes *planes) {
    if (!ends_known(c) || (is_undecided(c) && !(ends_known(a) && ends_known(b))))
        return ENDS_UNKNOWN;
    if (is_undecided(c)) {
        set_parallel(planes, 0, 0, ends_join(a, b), 0);
        return ends_join(a, b);
    }
    Ends taken = c.low > 0 ? a : b;
    set_parallel(planes, c.low > 0, c.low <= 0, (Ends){0, 0}, ends_magnitude(taken));
    return taken;
}

static Ends relax_known(const RelaxGate *gate, Ends a, Ends b, Ends c, RelaxPlanes *planes) {
    switch (gate->kind) {
    case RELAX_RECTIFIER:
        relax_bend(a, gate->leak, 1, planes);
        planes->slopes = (Ends){gate->leak, straddles_zero(a) ? 1 : gate->leak};
        return rectifier_range(a, gate->leak);
    case RELAX_SKETCHED:
        return relax_sketched(gate->function, a, planes);
    case RELAX_PRODUCT:
        return relax_product(a, b, planes);
    case RELAX_MAX:
    case RELAX_MIN:
        return relax_extremum(gate->kind == RELAX_MAX, a, b, c, planes);
    case RELAX_SELECT:
        return relax_select(a, b, c, planes);
    }
    return ENDS_UNKNOWN;
}

Ends relax_gate(const RelaxGate *gate, const Ends *values, RelaxPlanes *planes) {
    Ends a = values[gate->operands[0]], b = values[gate->operands[1]],
         c = values[gate->operands[2]], result = ENDS_UNKNOWN;
    if (gate->kind == RELAX_SELECT || (ends_known(a) && ends_known(b) && ends_known(c)))
        result = relax_known(gate, a, b, c, planes);
    if (ends_known(result))
        return result;
    *planes = (RelaxPlanes){.mass = INFINITY};
    return ENDS_UNKNOWN;
}

// Below a convex rectifier, any line through zero will do whose slope is between the two.
void relax_tilt(const RelaxGate *gate, const Ends *values, bool high, double at, double rate,
                RelaxPlanes *planes) {
    Ends x = values[gate->operands[0]], slopes = planes->slopes;
    bool bends = gate->kind == RELAX_RECTIFIER;
    double *plane = high ? planes->high : planes->low;
    double turn = (bends ? 4 : 0.7) * rate * (slopes.high - slopes.low) *
                  (at - planes->touch[high]) / (x.high - x.low);
    if (!(slopes.low < slopes.high) || !isfinite(turn) || (bends && high))
        return;
    double slope = CLAMP(plane[0] + (high ? -turn : turn), slopes.low, slopes.high);
    Sketch sketch;
    if (!bends) {
        Ends offset = sketch_draw(&sketch, gate->function, x, slope) ? sketch_excess(&sketch, slope)
                                                                     : ENDS_UNKNOWN;
        if (!ends_known(offset))
            return;
        plane[2] = high ? offset.high : offset.low;
        planes->touch[high] = sketch_touch(&sketch, slope, high);
        planes->mass = MAX(planes->mass, fabs(slope) * ends_magnitude(x) + ends_magnitude(offset));
    }
    plane[0] = slope;
}

static Ends bend_slopes(Ends x, Ends left, Ends right) {
    return straddles_zero(x) ? ends_join(left, right) : x.high > 0 ? right : left;
}

void relax_slopes(const RelaxGate *gate, const Ends *values, Ends slopes[2]) {
    const Ends zero = {0, 0}, one = {1, 1};
    Ends a = values[gate->operands[0]], c = values[gate->operands[2]];
    Sketch sketch;
    slopes[1] = zero;
    switch (gate->kind) {
    case RELAX_RECTIFIER:
        slopes[0] = bend_slopes(a, ends_around(gate->leak), one);
        break;
    case RELAX_SKETCHED:
        slopes[0] =
            sketch_draw(&sketch, gate->function, a, NAN) ? sketch_slopes(&sketch) : ENDS_UNKNOWN;
        break;
    case RELAX_PRODUCT:
        slopes[0] = values[gate->operands[1]];
        slopes[1] = a;
        break;
    case RELAX_MAX:
    case RELAX_MIN:
        slopes[0] = gate->kind == RELAX_MAX ? bend_slopes(a, zero, one) : bend_slopes(a, one, zero);
        slopes[1] = one;
        break;
    case RELAX_SELECT:
        slopes[0] = is_undecided(c) ? ENDS_UNKNOWN : c.low > 0 ? one : zero;
        slopes[1] = c.low > 0 ? zero : one;
        break;
    }
}

double relax_evaluate(const RelaxGate *gate, const double operands[3], double slopes[2]) {
    double a = operands[0], b = operands[1], c = operands[2];
    slopes[1] = 0;
    switch (gate->kind) {
    case RELAX_RECTIFIER:
        slopes[0] = a > 0 ? 1 : gate->leak;
        return slopes[0] * a;
    case RELAX_SKETCHED:
        return sketch_evaluate(gate->function, a, slopes);
    case RELAX_PRODUCT:
        slopes[0] = b;
        slopes[1] = a;
        return a * b;
    case RELAX_MAX:
    case RELAX_MIN:
        slopes[0] = (a > 0) == (gate->kind == RELAX_MAX);
        slopes[1] = 1;
        return slopes[0] > 0 ? c : b;
    case RELAX_SELECT:
        slopes[0] = c > 0;
        slopes[1] = !(c > 0);
        return c > 0 ? a : b;
    }
    return NAN;
}
