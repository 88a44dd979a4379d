// `nnc run`: points in, values out, a batch at a time, so that memory does not grow with the input.
#pragma once

#include "driver/job.h"
#include "formats/points/points.h"

typedef struct {
    const char *const *at; // points as text, "1,2,3", ended by NULL; or NULL to read `points`
    const char *points;    // a file, or "-"
    const char *output;    // a file, or "-"
    PointHeader header;
    bool exact, jacobian;
    PrepareOptions prepare;
    int threads;
} RunRequest;

// Writes to the job's outputs, which the caller commits.
bool run_network(Job *job, const NamedNetwork *network, const RunRequest *request);
