// The lemmas of the piecewise-linear operations but curves, and of those that saturate. In the
// comments u is the unit roundoff.
#include "analysis/lemmas.h"

#include "analysis/wide_plan.h"

Rounding rounding_for_float(FloatType type) {
    if (type == FLOAT_F32)
        return (Rounding){.digits = 24, .unit = 0x1p-24L, .tiny = FLT_MIN, .largest = FLT_MAX};
    return (Rounding){.digits = 53, .unit = 0x1p-53L, .tiny = DBL_MIN, .largest = DBL_MAX};
}

Real rounding_chain(const Rounding *rounding, size_t count) {
    Real first_order = (Real)count * rounding->unit;
    return first_order < 0.5 ? first_order / (1 - first_order) : expm1l(first_order);
}

Real rounding_steps(const Rounding *rounding, int count) {
    return count * WIDE_STEP_ERROR * rounding->ulp;
}

Real rounding_constant(const Rounding *rounding, Real value, slong digits) {
    if (fabsl(value) < 2 * rounding->tiny)
        return fabsl(value);
    return digits <= rounding->digits ? 0 : rounding->unit * fabsl(value);
}

void rounding_note_peak(Rounding *rounding, Real magnitude) {
    if (magnitude <= rounding->peak)
        return;
    rounding->peak = magnitude < REAL_HUGE ? magnitude : INFINITY; // NaN as well
}

Bounds rounding_apply(Rounding *rounding, Bounds image, Real error) {
    if (error != 0) {
        error = real_above(error);
        image = (Bounds){real_below(image.low - error), real_above(image.high + error),
                         real_above(image.error + error)};
    }
    rounding_note_peak(rounding, -image.low);
    rounding_note_peak(rounding, image.high);
    Real width = real_above(image.high - image.low);
    image.error = image.error < width ? image.error : width;
    return image;
}

// Floating point rounds an input only to a narrower type, but may read a subnormal one as zero.
Bounds lemma_input(Rounding *rounding, Bounds x, FloatType from) {
    if (rounding->fixed)
        return rounding_apply(rounding, x, rounding_steps(rounding, 1));
    Rounding source = rounding_for_float(from);
    x.error = MAX(rounding->tiny, source.tiny);
    if (bounds_gap(x) < x.error)
        x = (Bounds){MIN(x.low, 0), MAX(x.high, 0), x.error};
    bool narrows = source.digits > rounding->digits;
    return rounding_apply(rounding, x,
                          narrows ? rounding->unit * bounds_magnitude(x) + rounding->tiny : 0);
}

// Only f64 can hold what is undefined.
Bounds lemma_conversion(Rounding *rounding, Bounds v) {
    if (rounding->fixed)
        return rounding_apply(rounding, v, rounding_steps(rounding, 1));
    if (bounds_are_undefined(v))
        return v;
    return rounding_apply(rounding, v, rounding->unit * bounds_magnitude(v) + rounding->tiny);
}

RealRow row_convert(Real *storage, const fmpq *weights, const uint32_t *columns, size_t count,
                    const fmpq *bias) {
    RealRow row = {.count = count,
                   .columns = columns,
                   .weights = storage,
                   .bias = real_from_rational(bias),
                   .smallest = REAL_HUGE,
                   .bias_digits = rational_digits(bias)};
    for (size_t i = 0; i < count; i++) {
        storage[i] = real_from_rational(&weights[i]);
        Real size = fabsl(storage[i]);
        slong digits = rational_digits(&weights[i]);
        row.smallest = MIN(row.smallest, size);
        row.largest = MAX(row.largest, size);
        row.weight_digits = MAX(row.weight_digits, digits);
    }
    return row;
}

// What is lost if every weight below `least` is off by that much.
static Real lost_weights(const RealRow *row, const Bounds *operands, Real least) {
    Real lost = 0;
    for (size_t i = 0; row->smallest < 2 * least && i < row->count; i++)
        if (fabsl(row->weights[i]) < 2 * least)
            lost += least * bounds_magnitude(operands[row->columns ? row->columns[i] : i]);
    return lost;
}

// In any order, a term of a sum of k passes through at most k - 1 additions. Before that its weight
// is rounded unless it is a number of the type, and its product unless the weight is a power of
// two. Fusing only leaves roundings out. Each product and addition may also underflow.
static Real linear_rounding(Rounding *rounding, const RealRow *row, const Bounds *operands,
                            Real mass) {
    size_t terms = row->count + (row->bias != 0);
    size_t additions = terms > 0 ? terms - 1 : 0;
    size_t before = (row->weight_digits > rounding->digits) + (row->weight_digits > 1);
    Real bias_error = rounding_constant(rounding, row->bias, row->bias_digits);
    Real chain = rounding_chain(rounding, additions);
    Real absolute = bias_error + lost_weights(row, operands, rounding->tiny) +
                    (Real)(row->count + additions) * rounding->tiny;
    Real error = rounding_chain(rounding, before + additions) * mass + chain * fabsl(row->bias) +
                 (1 + chain) * absolute;
    rounding_note_peak(rounding, row->largest);
    rounding_note_peak(rounding, mass + fabsl(row->bias) + error);
    return error;
}

// One function, because a long double that passes through memory costs more than its arithmetic.
__attribute__((flatten)) Bounds lemma_summed_row(Rounding *rounding, const RealRow *row,
                                                 const Bounds *operands, const RowSums *sums) {
    Real slack = REAL_SLACK + (Real)row->count * sums->epsilon;
    Real mass = (sums->mass + sums->radius) * (1 + slack), center = sums->center + row->bias;
    Real radius = sums->radius + slack * (mass + fabsl(row->bias)) +
                  lost_weights(row, operands, REAL_TINY) + REAL_TINY;
    Bounds image = {center - radius, center + radius, sums->error * (1 + slack) + REAL_TINY};
    return rounding_apply(rounding, image,
                          rounding->fixed ? rounding_steps(rounding, 1)
                                          : linear_rounding(rounding, row, operands, mass));
}

Bounds lemma_linear(Rounding *rounding, const RealRow *row, const Bounds *operands) {
    Real center = 0, radius = 0, mass = 0, error = 0; // the first three doubled
    for (size_t i = 0; i < row->count; i++) {
        const Bounds *x = &operands[row->columns ? row->columns[i] : i];
        Real middle = row->weights[i] * (x->low + x->high), size = fabsl(row->weights[i]);
        center += middle;
        mass += fabsl(middle);
        radius += size * (x->high - x->low);
        error += size * x->error;
    }
    RowSums sums = {center / 2, radius / 2, mass / 2, error, LDBL_EPSILON};
    return lemma_summed_row(rounding, row, operands, &sums);
}

// Exact in every arithmetic, since fixed point applies it within the step of its sum.
Bounds lemma_relu(Bounds v) {
    return v.high <= 0 ? (Bounds){0} : (Bounds){MAX(v.low, 0), v.high, MIN(v.error, v.high)};
}

static Bounds negated(Bounds v) {
    return (Bounds){-v.high, -v.low, v.error};
}

// The larger of two. One that always loses passes on none of its error.
static Bounds larger(Bounds a, Bounds b) {
    Real error = MAX(a.high > b.low ? a.error : 0, b.high > a.low ? b.error : 0);
    return (Bounds){MAX(a.low, b.low), MAX(a.high, b.high), error};
}

static Bounds smaller(Bounds a, Bounds b) {
    return negated(larger(negated(a), negated(b)));
}

static Bounds constant(Rounding *rounding, const fmpq *exact) {
    Real value = real_from_rational(exact);
    if (value == 0)
        return (Bounds){0};
    Bounds image = {real_below(value), real_above(value), 0};
    if (rounding->fixed)
        return image;
    return rounding_apply(rounding, image,
                          rounding_constant(rounding, value, rational_digits(exact)));
}

// Floating point rounds only the ends.
Bounds clamp_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    const fmpq *low = site->instruction->clamp.low, *high = site->instruction->clamp.high;
    if (low)
        v = larger(v, constant(site->rounding, low));
    if (high)
        v = smaller(v, constant(site->rounding, high));
    return rounding_apply(site->rounding, v, rounding_steps(site->rounding, 1));
}

// One of the two terms is zero, so only the leak and its product are rounded.
Bounds lemma_leaky(Rounding *rounding, Bounds v, const fmpq *leak) {
    Real slope = real_from_rational(leak), depth = MAX(-v.low, 0);
    Bounds image = lemma_relu(v);
    Real error = rounding_steps(rounding, 1);
    if (depth > 0) {
        Real far = -slope * depth, near = slope * MIN(v.high, 0), lost = REAL_TINY * depth;
        image.low = real_below(MIN(far, near) - lost);
        image.high = real_above(MAX(MAX(far, near), v.high) + lost);
        image.error = real_above(MAX(fabsl(slope), v.high > 0) * v.error);
    }
    if (!rounding->fixed) {
        error = rounding_chain(rounding, 2) * fabsl(slope) * depth + rounding->tiny * (1 + depth);
        rounding_note_peak(rounding, fabsl(slope));
    }
    return rounding_apply(rounding, image, error);
}

// Exact in floating point, as are the next three.
Bounds abs_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Bounds image = {bounds_gap(v), bounds_magnitude(v), v.error};
    return rounding_apply(site->rounding, image, rounding_steps(site->rounding, 1));
}

// Fixed point takes a - relu(a - b) in two steps.
Bounds min_lemma(const LemmaSite *site) {
    return rounding_apply(site->rounding, smaller(site->v[0], site->v[1]),
                          rounding_steps(site->rounding, 2));
}

Bounds max_lemma(const LemmaSite *site) {
    return rounding_apply(site->rounding, larger(site->v[0], site->v[1]),
                          rounding_steps(site->rounding, 2));
}

Bounds triangle_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Bounds image = {0, MIN(bounds_magnitude(v), 0.5), v.error};
    return rounding_apply(site->rounding, image, rounding_steps(site->rounding, 1));
}

// With a = |v| and w = t - t^2 for the fraction t of a/h, the value up to the limit is a^2 + w h^2.
// The fraction is exact, w is within u t, and the square and the sum are each rounded once. Past
// the limit w is zero and limit * a is exact.
static Real chord_rounding(Rounding *rounding, Real size, Real h, Real limit) {
    Real a = MIN(size, limit), correction = h * MIN(h, a);
    if (h * h >= rounding->tiny)
        rounding_note_peak(rounding, a / h);
    rounding_note_peak(rounding, MAX(limit, h * h));
    return rounding_chain(rounding, 2) * (a * a + correction) + rounding->tiny * (4 + 2 * h * h) +
           rounding_constant(rounding, limit, 1) * size;
}

// Fixed point converts the operand, which moves the result by two steps' error at most, and then
// takes one step.
Bounds chord_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Real h = MAX(scalblnl(1, site->instruction->chord.grid), REAL_TINY),
         limit = real_from_rational(site->instruction->chord.limit);
    Real least = bounds_gap(v), most = bounds_magnitude(v);
    Real slope = least > limit ? limit : MIN(2 * most + h, 2 * limit);
    Bounds image = {real_below(least * MIN(least, limit) - REAL_TINY * least),
                    real_above(MIN(most * most + h * MIN(h / 4, most), limit * most)),
                    real_above(slope * v.error)};
    return rounding_apply(site->rounding, image,
                          site->rounding->fixed ? rounding_steps(site->rounding, 3)
                                                : chord_rounding(site->rounding, most, h, limit));
}

// The generated approximations are within `units` u of the true function, absolutely, and in fixed
// point within two steps' error.
static Real smooth_rounding(const Rounding *rounding, Real units) {
    return rounding->fixed ? rounding_steps(rounding, 2) : units * rounding->unit;
}

static Real sigmoid(Real z) {
    return 1 / (1 + expl(MIN(-z, 11000)));
}

static Real sigmoid_slope(Real z) {
    return sigmoid(z) * sigmoid(-z);
}

Bounds sigmoid_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Bounds image = {sigmoid(v.low) - REAL_SLACK, sigmoid(v.high) + REAL_SLACK,
                    real_above(sigmoid_slope(bounds_gap(v)) * v.error)};
    image = rounding_apply(site->rounding, image, smooth_rounding(site->rounding, 8));
    if (!site->rounding->fixed)
        image = (Bounds){MAX(image.low, 0), MIN(image.high, 1), image.error};
    return image;
}

Bounds tanh_lemma(const LemmaSite *site) {
    Bounds v = site->v[0];
    Bounds image = {real_below(tanhl(v.low)), real_above(tanhl(v.high)),
                    real_above(4 * sigmoid_slope(2 * bounds_gap(v)) * v.error)};
    return rounding_apply(site->rounding, image, smooth_rounding(site->rounding, 8));
}

// A row of the Jacobian has absolute sum 2 y (1 - y), which is at most 1/2. A difference from
// the largest operand may overflow: the code raises it to where e^x is zero. Operands that are
// masked, far below another, move a result by less than one more u, whatever their errors.
Bounds lemma_softmax(Rounding *rounding, const Bounds *operands, size_t count) {
    Bounds image = {0, 1, 0};
    Real top = -INFINITY;
    for (size_t i = 0; i < count; i++)
        top = MAX(top, operands[i].low);
    for (size_t i = 0; i < count; i++)
        if (rounding->fixed || !(top - operands[i].high > 101))
            image.error = MAX(image.error, real_above(operands[i].error / 2));
    return rounding_apply(rounding, image, smooth_rounding(rounding, (Real)count + 17));
}
