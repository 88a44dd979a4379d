// The search for a point at which a goal fails.
#pragma once

#include "symbolic/interval.h"

typedef struct {
    Algebra *algebra;
    const Formula *goal, *assumptions;
    const Variables *variables;
    const Formula **values; // the point, in the algebra's arena
    size_t steps;           // of all its points
} PointSearch;

PointSearch points_new(Algebra *algebra, const Formula *goal, const Formula *assumptions);

// Whether values of the variables settle the goal and the assumptions.
static inline bool points_are_testable(const PointSearch *search) {
    return !search->goal->opaque && !search->assumptions->opaque;
}

// These are about the point in `values`. A value that takes too long is undefined.
const Formula *points_value(PointSearch *search, const Formula *formula);
bool points_meet_assumptions(PointSearch *search);
bool points_break_goal(PointSearch *search);

// Simple values of a variable, near the ends of its interval. Choice 0 is the simplest of eight.
const Formula *points_simple_value(Algebra *algebra, const Formula *variable, Interval values,
                                   size_t choice);

// These are true if they leave a counterexample in `values`.
bool points_try_small(PointSearch *search, size_t first, size_t last);
// The point as it is, with simple values where it has NULL.
bool points_try_given(PointSearch *search);
