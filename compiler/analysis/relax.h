// The gates of an unrolled program, and two planes that each lies between.
#pragma once

#include "analysis/outward.h"
#include "analysis/sketch.h"

typedef enum {
    RELAX_RECTIFIER, // max(a, 0) + leak * min(a, 0)
    RELAX_SKETCHED,  // function(a)
    RELAX_PRODUCT,   // a * b
    RELAX_MAX,       // max(b, c), where a is c - b
    RELAX_MIN,       // min(b, c), likewise
    RELAX_SELECT,    // c > 0 ? a : b
} RelaxKind;

typedef struct {
    RelaxKind kind;
    uint32_t result, operands[3]; // a, b and c; one that is unused repeats a
    uint32_t level;
    union {
        double leak;
        const SketchFunction *function;
    };
    const IrInstruction *source; // whose rounding falls on this result, or NULL
    const uint32_t *source_operands;
} RelaxGate;

// low[0] * a + low[1] * b + low[2] <= result <= high[0] * a + high[1] * b + high[2], give or take
// 2^-50 of `mass`, which is at least the sum of the terms' magnitudes on either side.
typedef struct {
    double low[3], high[3];
    double mass;
    double gap;      // roughly the distance between the two
    double touch[2]; // roughly where a smooth function is nearest to `low`, and to `high`
    Ends slopes;     // that those may be given; a single one if they can't turn
} RelaxPlanes;

// Each of these takes the intervals of all values.

// Which operands are worth narrowing first: bit 0 is a.
unsigned relax_wants(const RelaxGate *gate, const Ends *values);
// Gives the result's interval. If that is unknown, the mass is infinite.
Ends relax_gate(const RelaxGate *gate, const Ends *values, RelaxPlanes *planes);
// Turns one plane toward the slope that is best where the operand is `at`; `rate` is up to about 1.
void relax_tilt(const RelaxGate *gate, const Ends *values, bool high, double at, double rate,
                RelaxPlanes *planes);
// Holds the slopes in a and in b, everywhere in the intervals.
void relax_slopes(const RelaxGate *gate, const Ends *values, Ends slopes[2]);

// The value at a point and the two slopes, with no care for rounding.
double relax_evaluate(const RelaxGate *gate, const double operands[3], double slopes[2]);
