// The lemmas of products, quotients, selects and functions of one number. In the comments u is the
// unit roundoff; the kernels' constants are tested against MPFR.
#include "analysis/lemmas.h"

enum { KERNEL_UNITS = 8 };

static Bounds between(Real a, Real b, Real error) {
    return (Bounds){real_below(MIN(a, b)), real_above(MAX(a, b)), real_above(error)};
}

// For code that is within `units` u relatively, but for underflow.
static Bounds rounded(const LemmaSite *site, Bounds image, Real units) {
    Rounding *rounding = site->rounding;
    Real error = units * (rounding->unit * bounds_magnitude(image) + rounding->tiny);
    Bounds result = rounding_apply(rounding, image, error + rounding_steps(rounding, 2));
    if (rounding->fixed)
        return result;
    // Each end moves only by its own share.
    Real share = units * rounding->unit, lost = units * rounding->tiny;
    result.low = real_below(image.low - share * fabsl(image.low) - lost);
    result.high = real_above(image.high + share * fabsl(image.high) + lost);
    return result;
}

// No rounding turns a sign over.
static Bounds signed_if(Bounds value, bool nonnegative, bool nonpositive) {
    return (Bounds){nonnegative ? MAX(value.low, 0) : value.low,
                    nonpositive ? MIN(value.high, 0) : value.high, value.error};
}

static Bounds with_sign_of_product(Bounds value, Bounds a, Bounds b) {
    return signed_if(value, (a.low >= 0 && b.low >= 0) || (a.high <= 0 && b.high <= 0),
                     (a.low >= 0 && b.high <= 0) || (a.high <= 0 && b.low >= 0));
}

// For a function that rises through the origin.
static Bounds with_sign_of_operand(Bounds value, Bounds v) {
    return signed_if(value, v.low >= 0, v.high <= 0);
}

Bounds multiply_lemma(const LemmaSite *site) {
    Bounds a = site->v[0], b = site->v[1];
    if (site->instruction->operands[0] == site->instruction->operands[1])
        a = b = (Bounds){bounds_gap(a), bounds_magnitude(a), a.error};
    Real error = bounds_magnitude(a) * b.error + bounds_magnitude(b) * a.error;
    Bounds image = bounds_join(between(a.low * b.low, a.low * b.high, error),
                               between(a.high * b.low, a.high * b.high, error));
    return with_sign_of_product(rounded(site, image, 1), a, b);
}

// A subnormal divisor may be read as zero.
Bounds divide_lemma(const LemmaSite *site) {
    Bounds a = site->v[0], b = site->v[1];
    Real gap = bounds_gap(b);
    if (gap <= site->rounding->tiny)
        return lemma_undefined(site);
    Real error = (a.error + bounds_magnitude(a) / gap * b.error) / gap;
    Bounds image = bounds_join(between(a.low / b.low, a.low / b.high, error),
                               between(a.high / b.low, a.high / b.high, error));
    return with_sign_of_product(rounded(site, image, 1), a, b);
}

// Where the condition's error may change the choice, the error is the jump between the two.
Bounds select_lemma(const LemmaSite *site) {
    Bounds c = site->v[0], a = site->v[1], b = site->v[2];
    Bounds image = c.low > 0 ? a : c.high <= 0 ? b : bounds_join(a, b);
    if (bounds_are_undefined(c) || bounds_are_undefined(image))
        return BOUNDS_UNDEFINED;
    if (c.low <= 0 && c.high > 0 && c.error > 0)
        image.error = MAX(image.error, real_above(MAX(a.high - b.low, b.high - a.low)));
    return rounding_apply(site->rounding, image, rounding_steps(site->rounding, 2));
}

// Two roots differ by at most the root of the difference.
Bounds sqrt_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    if (v.low < 0)
        return lemma_undefined(site);
    Real error = v.error < 4 * v.low ? v.error / (2 * sqrtl(v.low)) : sqrtl(v.error);
    Bounds image = between(sqrtl(v.low), sqrtl(v.high), error);
    return signed_if(rounded(site, image, ROOT_UNITS), true, false);
}

// Just past REAL_HUGE, and so past any type, e^z stops growing.
static Real capped(Real z) {
    return MIN(z, 11100);
}

Bounds exp_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Real most = expl(capped(v.high));
    Bounds image = between(expl(capped(v.low)), most, most * MIN(v.error, 1));
    return signed_if(rounded(site, image, KERNEL_UNITS), true, false);
}

Bounds expm1_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Real error = expl(capped(v.high)) * MIN(v.error, 1);
    Bounds image = between(expm1l(capped(v.low)), expm1l(capped(v.high)), error);
    return with_sign_of_operand(rounded(site, image, KERNEL_UNITS), v);
}

Bounds ln_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    if (v.low <= site->rounding->tiny)
        return lemma_undefined(site);
    Bounds image = between(logl(v.low), logl(v.high), log1pl(v.error / v.low));
    return signed_if(rounded(site, image, KERNEL_UNITS), v.low >= 1, v.high <= 1);
}

Bounds log1p_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    if (v.low <= -1)
        return lemma_undefined(site);
    Bounds image = between(log1pl(v.low), log1pl(v.high), log1pl(v.error / (1 + v.low)));
    return with_sign_of_operand(rounded(site, image, KERNEL_UNITS), v);
}

// Over less than half a period a wave has at most one extremum, where its slope changes sign.
static Bounds wave(const LemmaSite *site, Real (*value)(Real), Real (*slope)(Real)) {
    Bounds v = site->v[0], image = {-1, 1, v.error};
    if (v.high - v.low < 3) {
        image = between(value(v.low), value(v.high), v.error);
        image.high = slope(v.low) >= 0 && slope(v.high) <= 0 ? 1 : image.high;
        image.low = slope(v.low) <= 0 && slope(v.high) >= 0 ? -1 : image.low;
    }
    image = rounding_apply(site->rounding, image, KERNEL_UNITS * site->rounding->unit);
    return (Bounds){MAX(image.low, -1), MIN(image.high, 1), image.error};
}

static Real negated_sine(Real z) {
    return -sinl(z);
}

Bounds sin_lemma(const LemmaSite *site) {
    return wave(site, sinl, cosl);
}

Bounds cos_lemma(const LemmaSite *site) {
    return wave(site, cosl, negated_sine);
}

Bounds erf_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Real gap = MIN(bounds_gap(v), 100), slope = 2 / sqrtl(G_PI) * expl(-gap * gap);
    Bounds image = between(erfl(v.low), erfl(v.high), slope * v.error);
    image = with_sign_of_operand(rounded(site, image, KERNEL_UNITS), v);
    return (Bounds){MAX(image.low, -1), MIN(image.high, 1), image.error};
}

Bounds atan_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Real gap = MIN(bounds_gap(v), DBL_MAX);
    Bounds image = between(atanl(v.low), atanl(v.high), v.error / (1 + gap * gap));
    return with_sign_of_operand(rounded(site, image, KERNEL_UNITS), v);
}

// The least that a sum can come to, with `sign` 1, or its negation with -1. Rounding takes off
// each term only a share of that term, and never turns a sum of positive terms negative.
static Real least_sum(const Rounding *rounding, const RealRow *row, const Bounds *operands,
                      int sign) {
    Real share = rounding_chain(rounding, row->count + 2) + (Real)(row->count + 1) * REAL_SLACK;
    Real least = sign * row->bias - share * fabsl(row->bias);
    bool nonnegative = sign * row->bias >= 0;
    for (size_t i = 0; i < row->count; i++) {
        Bounds v = operands[row->columns ? row->columns[i] : i];
        Real weight = sign * row->weights[i], end = weight > 0 ? v.low : v.high;
        nonnegative &= weight > 0 ? end >= 0 : end <= 0;
        least += weight * end - share * fabsl(weight * end) - 2 * rounding->tiny * fabsl(weight);
    }
    least -= 2 * (Real)(row->count + 1) * rounding->tiny;
    return nonnegative ? MAX(least, 0) : least;
}

Bounds lemma_positive_sum(const Rounding *rounding, LinearForm form, const Bounds *operands,
                          Bounds sum) {
    bool lopsided = MIN(fabsl(sum.low), fabsl(sum.high)) < bounds_magnitude(sum) / LOPSIDED_RATIO;
    if (!lopsided || rounding->fixed || rounding_chain(rounding, form.count + 2) > 0.5)
        return sum;
    g_autofree Real *weights = g_new(Real, form.count + 1);
    RealRow row = row_convert(weights, form.weights, form.indices, form.count, form.bias);
    if (row.smallest < 2 * rounding->tiny)
        return sum;
    return (Bounds){fmaxl(sum.low, least_sum(rounding, &row, operands, 1)),
                    fminl(sum.high, -least_sum(rounding, &row, operands, -1)), sum.error};
}
