// A program's values and gradients at eight points at once, with no care for rounding. They only
// guide a search: nothing is proved or refuted by them.
#pragma once

#include "analysis/lanes.h"
#include "analysis/unroll.h"

typedef struct {
    const UnrolledProgram *program;
    Lanes *values;    // the caller sets the inputs
    Lanes *gradients; // by value; the caller seeds those of the forms
    Lanes *slopes;    // two for each gate
    Lanes *packed;
    uint32_t *every, *picked; // 0, 1, 2, ...; and some of them
    uint64_t steps;           // adds up
} Probe;

// It lives in `arena`.
Probe *probe_new(Arena *arena, const UnrolledProgram *program);
// Also sets every gradient to zero, if a `gradient` is to follow.
void probe_evaluate(Probe *probe, bool gradient);
// Only the sums of one level.
void probe_evaluate_sums(Probe *probe, uint32_t level);
// Carries the gradients back to the inputs. A flat gate is given the slope `leak`, so that a
// plateau still leads somewhere.
void probe_differentiate(Probe *probe, double leak);
