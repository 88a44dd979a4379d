#include "analysis/sketch.h"

#include "numeric/floats.h"

#define VALUE_SLACK 0x1p-47
#define SLOPE_SLACK 0x1p-39

static double logistic(double x) {
    return 1 / (1 + exp(-x));
}

static double logistic_slope(double x) {
    double small = exp(-fabs(x));
    return small / ((1 + small) * (1 + small));
}

static double tanh_reaches(double slope) {
    return log((1 + sqrt(1 - slope)) / sqrt(slope));
}

static double logistic_reaches(double slope) {
    return 2 * tanh_reaches(4 * slope);
}

static double tanh_slope(double x) {
    return 4 * logistic_slope(2 * x);
}

static double reciprocal(double x) {
    return 1 / x;
}

static double reciprocal_slope(double x) {
    return -1 / x / x;
}

static double log1p_slope(double x) {
    return 1 / (1 + x);
}

static double sqrt_slope(double x) {
    return 0.5 / fabs(sqrt(x));
}

static double square(double x) {
    return x * x;
}

static double square_slope(double x) {
    return 2 * x;
}

static double cos_slope(double x) {
    return -sin(x);
}

static double atan_slope(double x) {
    return 1 / (1 + x * x);
}

static double erf_slope(double x) {
    return M_2_SQRTPI * exp(-x * x);
}

const SketchFunction SKETCH_SIGMOID = {
    {0, 1}, .value = logistic, logistic_slope, .reaches = logistic_reaches};
const SketchFunction SKETCH_TANH = {{-1, 1}, .value = tanh, tanh_slope, .reaches = tanh_reaches};
const SketchFunction SKETCH_EXP = {{0, INFINITY}, .value = exp, exp};
const SketchFunction SKETCH_SHARE = {{0, 1}, .value = exp, exp};
const SketchFunction SKETCH_EXPM1 = {{-1, INFINITY}, .value = expm1, exp};
const SketchFunction SKETCH_LN = {{-INFINITY, INFINITY}, .value = log, reciprocal};
const SketchFunction SKETCH_LOG1P = {{-INFINITY, INFINITY}, .value = log1p, log1p_slope};
const SketchFunction SKETCH_SQRT = {{0, INFINITY}, .value = sqrt, sqrt_slope};
const SketchFunction SKETCH_SQUARE = {{0, INFINITY}, .value = square, square_slope};
const SketchFunction SKETCH_RECIPROCAL = {
    {-INFINITY, INFINITY}, .value = reciprocal, reciprocal_slope};
const SketchFunction SKETCH_SIN = {{-1, 1}, .value = sin, cos, true};
const SketchFunction SKETCH_COS = {{-1, 1}, .value = cos, cos_slope, true};
const SketchFunction SKETCH_ERF = {{-1, 1}, .value = erf, erf_slope};
const SketchFunction SKETCH_ATAN = {{-2, 2}, .value = atan, atan_slope};
const SketchFunction SKETCH_TRIANGLE = {{0, 0.5},
                                        .knot_count = 3,
                                        (const double[]){0, 0.5, 1},
                                        (const double[]){0, 0.5, 0},
                                        (const double[]){-1, 1, -1, 1},
                                        .steepest = 1,
                                        .periodic = true};

// A finer grid, or a smaller limit, moves no value or slope by OUTWARD_TINY.
const SketchFunction *sketch_of_chord(Arena *arena, slong grid, const fmpq *limit) {
    SketchFunction *chord = ARENA_NEW(arena, SketchFunction, 1);
    chord->range = (Ends){0, INFINITY};
    chord->cell = ldexp(1, (int)CLAMP(grid, -600, 2000));
    chord->limit = MAX(rational_nearest(limit), 0x1p-1000);
    return chord;
}

static const double *nearest_doubles(Arena *arena, const fmpq *numbers, size_t count) {
    double *result = ARENA_NEW(arena, double, count);
    for (size_t i = 0; i < count; i++)
        result[i] = rational_nearest(numbers + i);
    return result;
}

const SketchFunction *sketch_of_curve(Arena *arena, const IrCurve *source) {
    const Polyline *line = source->line;
    Interval range = polyline_range(
        arena, line, source->periodic ? interval_closed(EXACT_ZERO, EXACT_ONE) : (Interval){0});
    SketchFunction curve = {
        {range.low ? rational_to_float(range.low, FLOAT_F64, MPFR_RNDD) : -INFINITY,
         range.high ? rational_to_float(range.high, FLOAT_F64, MPFR_RNDU) : INFINITY},
        .knot_count = line->count,
        nearest_doubles(arena, line->knots, line->count),
        nearest_doubles(arena, line->values, line->count),
        nearest_doubles(arena, line->slopes, line->count + 1),
        rational_to_float(source->steepest, FLOAT_F64, MPFR_RNDU),
        source->periodic};
    return arena_copy(arena, &curve, 1, sizeof curve);
}

// How many knots are at most x.
static size_t knots_up_to(const SketchFunction *curve, double x) {
    size_t low = 0, high = curve->knot_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (curve->knots[middle] <= x)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double curve_evaluate(const SketchFunction *curve, double x, double *slope) {
    x -= curve->periodic ? floor(x) : 0;
    size_t piece = knots_up_to(curve, x), knot = piece - (piece > 0);
    *slope = curve->slopes[piece];
    return curve->values[knot] + *slope * (x - curve->knots[knot]);
}

static double chord_evaluate(const SketchFunction *chord, double x, double *slope) {
    double size = fabs(x), cells = size / chord->cell, along = cells - floor(cells);
    *slope =
        copysign(size >= chord->limit ? chord->limit : (2 * floor(cells) + 1) * chord->cell, x);
    return size >= chord->limit ? chord->limit * size
                                : x * x + (along * chord->cell) * ((1 - along) * chord->cell);
}

double sketch_evaluate(const SketchFunction *function, double x, double *slope) {
    if (function->knot_count)
        return curve_evaluate(function, x, slope);
    if (function->limit > 0)
        return chord_evaluate(function, x, slope);
    *slope = function->slope(x);
    return function->value(x);
}

// Over [a, b], given those at its ends. Chords are convex up to their limit.
static Ends slopes_between(const SketchFunction *function, double a, double b, Ends slopes) {
    double limit = function->limit, bulge = function->wavy ? (b - a) * (b - a) / 8 : 0;
    if (limit > 0 && a <= limit && limit <= b)
        slopes = ends_join(slopes, (Ends){limit, 2 * limit});
    if (limit > 0 && a <= -limit && -limit <= b)
        slopes = ends_join(slopes, (Ends){-2 * limit, -limit});
    if (limit == 0 && a < 0 && b > 0)
        slopes = ends_join(slopes, (Ends){function->slope(0), function->slope(0)});
    slopes.low -= bulge + (fabs(slopes.low) + bulge) * SLOPE_SLACK + 0x1p-590;
    slopes.high += bulge + (fabs(slopes.high) + bulge) * SLOPE_SLACK + 0x1p-590;
    return function->wavy ? ends_meet((Ends){-1, 1}, slopes) : slopes;
}

// Knots are rounded, so those just outside the interval are taken too.
static void draw_curve(Sketch *sketch, const SketchFunction *curve, Ends x) {
    double slope, margin = (ends_magnitude(x) + curve->periodic) * 0x1p-50 + 0x1p-1000;
    sketch->x[0] = x.low;
    sketch->x[1] = x.high;
    sketch->y[0] = curve_evaluate(curve, x.low, &slope);
    sketch->y[1] = curve_evaluate(curve, x.high, &slope);
    sketch->chord = x.high > x.low ? (sketch->y[1] - sketch->y[0]) / (x.high - x.low) : 0;
    double low = x.low - margin, high = x.high + margin;
    double start = curve->periodic ? floor(low) : 0, stop = curve->periodic ? floor(high) : 0;
    sketch->x[2] = start;
    sketch->first_knot = knots_up_to(curve, low - start);
    sketch->end_knot = stop - start > 2 ? SIZE_MAX
                                        : (size_t)(stop - start) * curve->knot_count +
                                              knots_up_to(curve, high - stop);
}

// One that repeats the point before it, or the last, is not worked out again.
static bool draw_point(Sketch *sketch, int i, double x, double *slopes) {
    bool inner = i > 0 && i < SKETCH_PIECES;
    int same = inner && x == sketch->x[i - 1]           ? i - 1
               : inner && x == sketch->x[SKETCH_PIECES] ? SKETCH_PIECES
                                                        : i;
    sketch->x[i] = x;
    sketch->y[i] = same == i ? sketch_evaluate(sketch->function, x, slopes + i) : sketch->y[same];
    slopes[i] = slopes[same];
    return isfinite(sketch->y[i]) && !isnan(slopes[i]);
}

bool sketch_draw(Sketch *sketch, const SketchFunction *function, Ends x, double slope) {
    sketch->function = function;
    if (!ends_known(x) || (function == &SKETCH_RECIPROCAL && x.low <= 0 && x.high >= 0))
        return false;
    if (function->knot_count) {
        draw_curve(sketch, function, x);
        return function->steepest < OUTWARD_HUGE && isfinite(sketch->y[0] + sketch->y[1]);
    }
    double slopes[SKETCH_PIECES + 1], step = (x.high - x.low) / SKETCH_PIECES;
    if (!draw_point(sketch, 0, x.low, slopes) || !draw_point(sketch, SKETCH_PIECES, x.high, slopes))
        return false;
    sketch->chord = step > 0 ? (sketch->y[SKETCH_PIECES] - sketch->y[0]) / (x.high - x.low) : 0;
    // Any points will do. An S is furthest from its chord on either side of its middle.
    double far = function->reaches ? function->reaches(isnan(slope) ? sketch->chord : slope) : NAN;
    for (int i = 1; i <= SKETCH_PIECES; i++) {
        double at = isfinite(far) ? (i - 2) * far : x.low + i * step;
        if (i < SKETCH_PIECES &&
            !draw_point(sketch, i, CLAMP(at, sketch->x[i - 1], x.high), slopes))
            return false;
        sketch->slopes[i - 1] = slopes_between(function, sketch->x[i - 1], sketch->x[i],
                                               ends_between(slopes[i - 1], slopes[i]));
    }
    return true;
}

double sketch_touch(const Sketch *sketch, double slope, bool greatest) {
    int best = 0;
    for (int i = 1; i <= SKETCH_PIECES; i++)
        if ((sketch->y[i] - sketch->y[best] > slope * (sketch->x[i] - sketch->x[best])) == greatest)
            best = i;
    return sketch->x[best];
}

// The least that g can be on a piece of this width, if it starts at `first`, ends at `last`, and
// has slopes from `down` to `up`. It is above the line from each end, and so above any blend.
static double least_between(double first, double last, double width, double down, double up) {
    if (down >= 0 || width == 0)
        return first;
    if (up <= 0)
        return last;
    double from_first = first + down * width, from_last = last - up * width;
    double share = up / (up - down), least = fmax(from_first, from_last);
    double blend =
        fmin(share * first + (1 - share) * from_last, share * from_first + (1 - share) * last);
    if (!isfinite(up - down))
        return least - (fabs(first) + fabs(last) + fabs(least)) * VALUE_SLACK;
    return fmax(least, blend) - (fabs(first) + fabs(last) + (up - down) * width) * VALUE_SLACK;
}

// At zero none of the functions underflows.
static Ends point_excess(const Sketch *sketch, int i, double slope) {
    double x = sketch->x[i], y = sketch->y[i];
    double error = (fabs(y) + fabs(slope * x)) * VALUE_SLACK + (x != 0 ? OUTWARD_TINY : 0);
    return (Ends){y - slope * x - error, y - slope * x + error};
}

static Ends smooth_excess(const Sketch *sketch, double slope) {
    Ends before = point_excess(sketch, 0, slope), excess = before;
    for (int i = 0; i < SKETCH_PIECES; i++) {
        Ends after = point_excess(sketch, i + 1, slope);
        double width = sketch->x[i + 1] - sketch->x[i], down = sketch->slopes[i].low - slope,
               up = sketch->slopes[i].high - slope;
        Ends piece = {least_between(before.low, after.low, width, down, up),
                      -least_between(-before.high, -after.high, width, -up, -down)};
        if (!ends_known(piece))
            return ENDS_UNKNOWN;
        excess = ends_join(excess, piece);
        before = after;
    }
    return excess;
}

// The extremes lie at the ends and the knots. A rounded knot moves a value by no more than the
// steepest slope allows.
static Ends curve_excess(const Sketch *sketch, double slope) {
    const SketchFunction *curve = sketch->function;
    if (sketch->end_knot == SIZE_MAX)
        return slope == 0 ? curve->range : ENDS_UNKNOWN;
    Ends excess =
        ends_between(sketch->y[0] - slope * sketch->x[0], sketch->y[1] - slope * sketch->x[1]);
    size_t count = curve->knot_count, before = sketch->first_knot - (sketch->first_knot > 0);
    for (size_t i = sketch->first_knot; i < sketch->end_knot; i++) {
        size_t periods = i / count;
        double x = curve->knots[i % count] + (sketch->x[2] + (double)periods);
        double at = curve->values[i % count] - slope * x;
        excess = ends_join(excess, (Ends){at, at});
    }
    double reach = MAX(-sketch->x[0], sketch->x[1]) + fabs(curve->knots[before]) + curve->periodic;
    double error =
        (ends_magnitude(excess) + (curve->steepest + fabs(slope)) * reach) * VALUE_SLACK +
        OUTWARD_TINY;
    return (Ends){excess.low - error, excess.high + error};
}

Ends sketch_excess(const Sketch *sketch, double slope) {
    if (!isfinite(slope))
        return ENDS_UNKNOWN;
    return sketch->function->knot_count ? curve_excess(sketch, slope)
                                        : smooth_excess(sketch, slope);
}

Ends sketch_slopes(const Sketch *sketch) {
    const SketchFunction *function = sketch->function;
    Ends slopes = {INFINITY, -INFINITY};
    if (!function->knot_count) {
        for (int i = 0; i < SKETCH_PIECES; i++)
            slopes = ends_join(slopes, sketch->slopes[i]);
        return slopes;
    }
    if (function->periodic && sketch->end_knot >= function->knot_count)
        return (Ends){-function->steepest, function->steepest};
    for (size_t i = sketch->first_knot; i <= sketch->end_knot; i++)
        slopes = ends_join(slopes, ends_between(function->slopes[i], function->slopes[i]));
    return (Ends){-outward_next(-slopes.low), outward_next(slopes.high)};
}
