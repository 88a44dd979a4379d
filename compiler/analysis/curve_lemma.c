// The lemma of piecewise-linear curves. Only the pieces that the operand can reach count.
#include "analysis/lemmas.h"

RealCurve *curve_convert(const IrCurve *curve) {
    const Polyline *line = curve->line;
    size_t count = line->count;
    RealCurve *result = g_malloc0(sizeof *result + (4 * count + 1) * sizeof(Real));
    Real *knots = (Real *)(result + 1), *values = knots + count, *bends = values + count;
    Real *slopes = bends + count, steepest = real_from_rational(curve->steepest);
    *result = (RealCurve){curve, knots, values, slopes, bends, 2 * steepest, steepest, 0};
    for (size_t piece = 0; piece <= count; piece++)
        if (!curve->periodic || (piece > 0 && piece < count))
            slopes[piece] = real_from_rational(line->slopes + piece);

    g_auto(Rational) bend = RATIONAL_ZERO;
    for (size_t i = 0; i < count; i++) {
        ir_curve_hinge(bend, curve, i);
        bends[i] = fabsl(real_from_rational(bend));
        knots[i] = real_from_rational(line->knots + i);
        values[i] = real_from_rational(line->values + i);
        result->knot_digits = MAX(result->knot_digits, rational_digits(line->knots + i));
        result->largest = MAX(result->largest, 2 * MAX(fabsl(knots[i]), fabsl(values[i])));
    }
    return result;
}

// What the curve does over an interval.
typedef struct {
    Real low, high;   // the interval itself
    Real least, most; // the values
    Real slope;       // the steepest
    Real knot, value; // the largest at the ends of its pieces
    Real rise;        // the largest over one whole piece, the tails left out
} CurveReach;

static void reach_point(CurveReach *reach, const RealCurve *curve, size_t piece, Real x) {
    size_t anchor = piece > 0 ? piece - 1 : 0;
    Real slope = curve->slopes[piece], knot = curve->knots[anchor], start = curve->values[anchor];
    Real y = start + slope * (x - knot);
    Real doubt = (fabsl(slope) * REAL_SLACK + REAL_TINY) * (fabsl(x) + fabsl(knot)) +
                 fabsl(start) * REAL_SLACK + (1 + fabsl(slope)) * REAL_TINY;
    reach->least = MIN(reach->least, y - doubt);
    reach->most = MAX(reach->most, y + doubt);
}

static CurveReach reach_over(const RealCurve *curve, Real low, Real high) {
    size_t count = curve->source->line->count;
    CurveReach reach = {.low = low, .high = high, .least = INFINITY, .most = -INFINITY};
    for (size_t piece = 0; piece <= count; piece++) {
        size_t left = piece > 0 ? piece - 1 : 0, right = MIN(piece, count - 1);
        Real from = piece > 0 ? MAX(low, real_below(curve->knots[left])) : low;
        Real to = piece < count ? MIN(high, real_above(curve->knots[right])) : high;
        if (from > to)
            continue;
        reach_point(&reach, curve, piece, from);
        reach_point(&reach, curve, piece, to);
        Real value = MAX(fabsl(curve->values[left]), fabsl(curve->values[right]));
        Real rise = fabsl(curve->values[right] - curve->values[left]) + value * REAL_SLACK;
        reach.slope = MAX(reach.slope, fabsl(curve->slopes[piece]));
        reach.knot = MAX(reach.knot, MAX(fabsl(curve->knots[left]), fabsl(curve->knots[right])));
        reach.value = MAX(reach.value, value);
        reach.rise = MAX(reach.rise, rise);
    }
    return reach;
}

// Covers the operand, and each place that a few roundings of it or of a knot can move it to.
static CurveReach reach_of(const Rounding *rounding, const RealCurve *curve, Bounds v) {
    Real margin = 8 * rounding->unit + REAL_SLACK;
    Real low = v.low - margin * fabsl(v.low) - 8 * rounding->tiny;
    Real high = v.high + margin * fabsl(v.high) + 8 * rounding->tiny;
    if (!curve->source->periodic)
        return reach_over(curve, low, high);
    Real period = floorl(low - margin);
    if (period != floorl(high + margin))
        return reach_over(curve, 0, 1);
    return reach_over(curve, low - period - margin, high - period + margin);
}

// How far rounding moves a knot of this magnitude, or a difference from it that underflows.
static Real knot_shift(const Rounding *rounding, const RealCurve *curve, Real knot) {
    return (curve->knot_digits > rounding->digits ? rounding->unit * fabsl(knot) : 0) +
           2 * rounding->tiny;
}

// A sum of terms: its absolute sum, and the part of its error that is not relative to that.
typedef struct {
    size_t roundings; // the most that a term passes through
    Real mass, error;
} RoundedTerms;

// weight * max(span, 0), where `span` is a difference from `knot`.
static void add_hinge(RoundedTerms *terms, const Rounding *rounding, const RealCurve *curve,
                      Real weight, Real span, Real knot) {
    Real shift = knot_shift(rounding, curve, knot);
    span += shift + REAL_SLACK * (fabsl(knot) + fabsl(span));
    if (weight == 0 || span <= 0)
        return;
    terms->roundings++;
    terms->mass += fabsl(weight) * span;
    terms->error += fabsl(weight) * shift + rounding->tiny * (span + 2);
}

// A hinge rounds its difference, its weight and its product. One that is zero adds exactly.
static RoundedTerms hinge_terms(const Rounding *rounding, const RealCurve *curve,
                                const CurveReach *reach) {
    size_t last = curve->source->line->count - 1;
    Real first_knot = curve->knots[0], last_knot = curve->knots[last];
    Real top = CLAMP(reach->high, first_knot, last_knot);
    top += (rounding->unit + REAL_SLACK) * fabsl(top) + rounding->tiny;
    RoundedTerms terms = {3, fabsl(curve->values[0]), rounding->tiny};
    for (size_t i = 0; i < last; i++)
        add_hinge(&terms, rounding, curve, curve->bends[i], top - curve->knots[i], curve->knots[i]);
    // The clamp to rounded ends moves the operand along the first or last piece, or a near one.
    if (reach->low <= first_knot)
        terms.error += curve->steepest * knot_shift(rounding, curve, first_knot);
    if (reach->high >= last_knot)
        terms.error += curve->steepest * knot_shift(rounding, curve, last_knot);
    return terms;
}

// One piece is value + offset * slope, with three roundings in the product and one in the sum.
// A table's scaled operand is within 2u of the true one. A search measures the offset from a
// rounded knot, may pick a piece that ends within that rounding, and clamps to a rounded end.
static RoundedTerms piece_terms(const Rounding *rounding, const RealCurve *curve,
                                const CurveReach *reach) {
    Real shift = curve->source->form == IR_CURVE_TABLE
                     ? rounding_chain(rounding, 2) * CLAMP(reach->high, 0, 1) + 2 * rounding->tiny
                     : 4 * knot_shift(rounding, curve, reach->knot);
    return (RoundedTerms){4, reach->value + reach->rise,
                          reach->slope * shift + rounding->tiny * (4 + 2 * reach->knot)};
}

static Real curve_rounding(Rounding *rounding, const RealCurve *curve, const CurveReach *reach) {
    size_t count = curve->source->line->count;
    Real first_knot = curve->knots[0], last_knot = curve->knots[count - 1];
    RoundedTerms terms = curve->source->form == IR_CURVE_HINGES
                             ? hinge_terms(rounding, curve, reach)
                             : piece_terms(rounding, curve, reach);
    add_hinge(&terms, rounding, curve, curve->slopes[0], first_knot - reach->low, first_knot);
    add_hinge(&terms, rounding, curve, curve->slopes[count], reach->high - last_knot, last_knot);
    if (curve->source->periodic) // v - floor(v) is rounded where v is negative
        terms.error += reach->slope * rounding->unit;

    Real chain = rounding_chain(rounding, terms.roundings);
    Real error = (chain * terms.mass + (1 + chain) * terms.error) * (1 + count * LDBL_EPSILON);
    rounding_note_peak(rounding, terms.mass + error);
    rounding_note_peak(rounding, MAX(-reach->low, reach->high) + curve->largest);
    return error;
}

// Fixed point finds the piece exactly, and takes one step.
Bounds lemma_curve(Rounding *rounding, Bounds v, const RealCurve *curve) {
    if (curve->largest >= REAL_HUGE) {
        rounding_note_peak(rounding, INFINITY);
        return v;
    }
    CurveReach reach = reach_of(rounding, curve, v);
    Bounds image = {reach.least, reach.most, real_above(reach.slope * v.error)};
    return rounding_apply(rounding, image,
                          rounding->fixed ? rounding_steps(rounding, 1)
                                          : curve_rounding(rounding, curve, &reach));
}
