// A target's costs as one parameter takes a list of values.
#pragma once

#include "driver/job.h"

typedef struct {
    const char *parameter;
    size_t count;
    fmpq *values; // ascending
} SweepValues;

// These add their errors to the job's diagnostics. Their results live in its arena.

// Reads "name=LIST".
bool sweep_read(Job *job, const char *text, SweepValues *sweep);

static inline NumberBinding sweep_binding(const SweepValues *sweep, size_t index) {
    return (NumberBinding){sweep->parameter, &sweep->values[index]};
}

// A CSV table with a row of measures for each value of `text`, which is "name=LIST"; or NULL.
const char *sweep_table(Job *job, const Target *target, const char *text);
