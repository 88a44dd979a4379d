// A few coordinates in which a difference can be written, so that their range can be split.
#pragma once

#include "claims/gap.h"

enum { FRAME_MOST_AXES = 4 };

typedef struct {
    const ClaimGap *gap;
    const GPtrArray *monomials; // from gap_monomials
    size_t count;
    Interval sides[FRAME_MOST_AXES];
    uint32_t inputs[FRAME_MOST_AXES]; // that the coordinates are; or else:
    LinearForm phase;                 // if it has terms, the one coordinate is this polynomial
    Interval *strays; // then what each argument, and last the difference, has beside the phase
    // Unless NULL, the one coordinate is only what is left after a whole number of periods.
    const fmpq *period;
    Interval turns;
    QuantityForm *values; // scratch, by monomial
} GapFrame;

// Each is false if the difference has no such frame. They live in `arena`.
bool frame_of_inputs(Arena *arena, const ClaimGap *gap, GapFrame *frame);
bool frame_of_phase(Arena *arena, const ClaimGap *gap, GapFrame *frame);
// From a frame of one coordinate along which some atom repeats many times.
bool frame_of_period(Arena *arena, const GapFrame *whole, GapFrame *frame);

// The difference on a simplex, in a new space. `vertices` has count + 1 rows of `count` numbers.
QuantityForm frame_difference(const GapFrame *frame, QuantitySpace *cell, const fmpq *vertices);
// The inputs at these coordinates; NULL if they can't be told.
const fmpq *frame_point(const GapFrame *frame, Arena *arena, const fmpq *coordinates);
