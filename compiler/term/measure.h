// The measures of a term, as the papers define them.
#pragma once

#include "term/term.h"

typedef enum {
    MEASURE_INPUTS,
    MEASURE_OUTPUTS,
    MEASURE_DEPTH,
    MEASURE_WIDTH,
    MEASURE_PARAMS,
    MEASURE_NEURONS,
    MEASURE_NONZEROS,
    MEASURE_SIZE,
    MEASURE_COUNT,
} Measure;

const char *measure_name(Measure measure);

// Its exact value wherever `assumptions` hold. Size and nonzeros force the weights of a closed
// term. Where the value isn't known the result is an opaque FORMULA_BOUNDED, of which upper
// bounds can still be proved.
const Formula *term_measure(Terms *terms, const Term *term, Measure measure,
                            const Formula *assumptions);

// At least the measure, and forces no weights: the cheap way to check `size <= 4`.
const Formula *term_measure_bound(Terms *terms, const Term *term, Measure measure,
                                  const Formula *assumptions);

// layers(term)[position], for a position from 1 to depth + 1.
const Formula *term_layer(Terms *terms, const Term *term, const Formula *position,
                          const Formula *assumptions);

typedef struct Estimate {
    const Formula *value;
    bool exact; // else it is an upper bound
} Estimate;

// The exact value where that is cheap to get, else a bound.
Estimate term_estimate(Terms *terms, const Term *term, Measure measure, const Formula *assumptions);

typedef struct {
    const Formula *low, *high;
} Bracket;

// Bounds that force no weights, and that are short where the exact formula has to line up layers
// one by one. They are one formula if that is exact.
Bracket term_bracket(Terms *terms, const Term *term, Measure measure, const Formula *assumptions);

typedef struct {
    const Formula *width, *count;
} LayerRun;

// All the layers (LayerRun), the ends included, with neighbours of equal width joined. NULL if they
// have no such form, or more than `max_runs` runs. It lives in the algebra's arena.
const GArray *term_layer_runs(Terms *terms, const Term *term, const Formula *assumptions,
                              size_t max_runs);
