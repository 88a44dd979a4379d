// Functions of one number, each bounded by the one method. A sketch of a function on an interval is
// its values at a few points and the range of its slope between them. That bounds its distance from
// any line, to within the square of the interval's width.
#pragma once

#include "analysis/outward.h"
#include "ir/ir.h"

typedef struct SketchFunction SketchFunction;
struct SketchFunction {
    Ends range; // on the whole line
    // A smooth function is within 2^-48 of `value`, and its slope within 2^-40 of `slope`, both
    // relatively; this trusts the C library to a dozen units in the last place. `value` is not
    // finite where the function is undefined. The slope is monotonic on each side of zero, or else
    // the function is `wavy`: its third derivative is within [-1, 1].
    double (*value)(double x), (*slope)(double x);
    bool wavy;
    double (*reaches)(double slope); // of an S: roughly where it has this slope, past zero
    // Or IR_CHORD, if `limit` is positive.
    double cell, limit;
    // Or a curve.
    size_t knot_count;
    const double *knots, *values, *slopes;
    double steepest;
    bool periodic;
};

extern const SketchFunction SKETCH_SIGMOID, SKETCH_TANH, SKETCH_EXP, SKETCH_EXPM1, SKETCH_LN,
    SKETCH_LOG1P, SKETCH_SQRT, SKETCH_SQUARE, SKETCH_RECIPROCAL, SKETCH_SIN, SKETCH_COS, SKETCH_ERF,
    SKETCH_ATAN, SKETCH_TRIANGLE;

// exp, of an operand that is known to be at most zero.
extern const SketchFunction SKETCH_SHARE;

const SketchFunction *sketch_of_chord(Arena *arena, slong grid, const fmpq *limit);
const SketchFunction *sketch_of_curve(Arena *arena, const IrCurve *source);

enum { SKETCH_PIECES = 4 };

typedef struct {
    const SketchFunction *function;
    double chord; // roughly the slope from end to end
    double x[SKETCH_PIECES + 1], y[SKETCH_PIECES + 1];
    Ends slopes[SKETCH_PIECES];
    size_t first_knot, end_knot; // of a curve, whose ends are x[0] and x[1]; they may wrap around
} Sketch;

// False if the function may be undefined on the interval. It is best for lines of this `slope`, or
// for the chord if that is not a number.
bool sketch_draw(Sketch *sketch, const SketchFunction *function, Ends x, double slope);
// Of a smooth function: roughly where f(x) - slope * x is least, or `greatest`.
double sketch_touch(const Sketch *sketch, double slope, bool greatest);
// Holds f(x) - slope * x.
Ends sketch_excess(const Sketch *sketch, double slope);
Ends sketch_slopes(const Sketch *sketch);

// With no care for rounding.
double sketch_evaluate(const SketchFunction *function, double x, double *slope);
