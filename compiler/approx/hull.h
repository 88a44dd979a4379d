// Sizes of bounded intervals, and the choice of short dyadic numbers inside them.
#pragma once

#include "approx/amount.h"
#include "numeric/interval.h"

static const Interval HULL_UNIT = {.low = EXACT_MINUS_ONE, .high = EXACT_ONE};

Amount hull_magnitude(Interval hull); // infinite if it is not bounded
Amount hull_width(Interval hull);
Interval hull_widen(Arena *arena, Interval hull, Amount by);

// The dyadic rational with the fewest bits in the hull; a point gives itself.
const fmpq *hull_simplest(Arena *arena, Interval hull);
// A short dyadic rational near the middle.
const fmpq *hull_split_point(Arena *arena, Interval hull);

// A short centre and radius that cover a hull and exceed it by under 1%.
typedef struct {
    const fmpq *centre, *radius;
} HullFrame;

HullFrame hull_frame(Arena *arena, Interval hull);
