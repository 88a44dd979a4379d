// Rays along which the parameters leave for the ends of their ranges.
#pragma once

#include "symbolic/points.h"

enum { RAY_MAX_VARIABLES = 16, RAY_FULL_SPEED = 64 };

// How each variable moves with a level t.
typedef enum {
    MOVE_NONE,   // it has its simplest value
    MOVE_ASIDE,  // or another simple one
    MOVE_UP,     // as 2^t, or to within 2^-t of its high end
    MOVE_DOWN,   // the reverse
    MOVE_SLOWLY, // as t, or to within 1/t of its low end if it has a high one
    MOVE_COUNT,
} RayMove;

typedef struct {
    RayMove moves[RAY_MAX_VARIABLES];
    int lags[RAY_MAX_VARIABLES]; // by which each one's speed is below the full one
    double growth;               // of the goal's negative terms over its positive ones, as sampled
    bool breaks;                 // whether they seemed the larger at a sample
} RayHeading;

// The rays (RayHeading) that meet the assumptions, the most promising first.
GArray *rays_ranked(PointSearch *search);
// Keeps the best few on which several variables are fast, each at the speeds that grow most.
void rays_tune(PointSearch *search, GArray *rays);
// Moves the search's point to a level, which may be a variable.
void rays_place(PointSearch *search, const RayHeading *ray, const Formula *level);
// True if it leaves a counterexample in the search, as small as it could make it.
bool rays_find_counterexample(PointSearch *search);
