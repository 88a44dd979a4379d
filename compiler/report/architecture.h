// The shape of a target's networks, found without building their weights where that can be avoided.
#pragma once

#include "driver/job.h"
#include "term/measure.h"

// Neighbouring layers of one width.
typedef struct {
    const fmpq *width, *count;
} NumberedRun;

typedef struct {
    const char *name;
    const Term *term; // closed
    size_t run_count;
    const NumberedRun *runs; // the inputs and outputs included
} Architecture;

// An Architecture for each of the target's networks, at its defaults; or NULL.
const GArray *architectures_of(Job *job, const Target *target);
// The same for uses that take one network.
const Architecture *architecture_of(Job *job, const Target *target);
// That one network with nothing free, whether or not its layers can be listed.
const Family *architecture_member(Job *job, const Target *target);

// Exact, but for the size and nonzeros of a network too large to build: then an upper bound.
// NULL on failure.
const fmpq *architecture_measure(Job *job, const Term *term, Measure measure);
const fmpq *architecture_hidden_layers(Job *job, const Term *term);

// "10, 32 x 2, 1", cut short if there are many runs.
const char *architecture_text(Arena *arena, const Architecture *architecture);
// To 4 digits, or to all those before the point if there are at most 15; rounded as told.
const char *figure_text(Arena *arena, const fmpq *value, mpfr_rnd_t direction);
