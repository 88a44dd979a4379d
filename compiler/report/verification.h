// Verifying a network's own clauses and bounds, or a property in a file, for `nnc verify` and for
// libnnc. Each function that fails has added its errors to the job's diagnostics.
#pragma once

#include "driver/job.h"
#include "formats/vnnlib.h"
#include "report/verdicts.h"
#include "verify/extent.h"
#include "verify/verify.h"

typedef struct {
    Job *job;
    const Target *target;
    const char *name; // or NULL
    PrepareOptions prepare;
    uint32_t seed;
    size_t points;                  // 0 for a few seconds' worth
    int threads;                    // 0 for all processors
    gint64 deadline;                // or 0
    void (*show)(const char *line); // of progress, in place of the last one; or NULL
    gint64 shown_at;
    const char *task;
} VerifyRun;

// The `deadline` so many seconds from now.
gint64 verify_run_deadline(double seconds);

typedef struct {
    const char *name;
    const Prepared *prepared;
    const struct nn_info *native;
    Verification result;
    Extent extent;
    GArray *clauses;      // a ClauseReport for each `satisfies`
    bool *carries_over;   // of each, to the compiled code
    VerdictCounts counts; // of them
    bool passed;
} Verified;

bool verified_compile(VerifyRun *run, const NamedNetwork *network, Verified *verified);
// Then this, with the network's `index` in the target. It is true even for a refutation, which is
// an error of the job too.
bool verified_decide(VerifyRun *run, size_t index, Verified *verified);
double verified_claimed_bound(const Claim *claim);
json_t *verified_json(const VerifyRun *run, const Verified *verified);

typedef struct {
    const NamedNetwork *network;
    Vnnlib file;
    const Prepared *prepared; // on the box around the property's; NULL if it has none
    Decision decision;
    bool carries_over;
} Answered;

// Decides a VNN-LIB file. No native code is made.
bool answered_decide(VerifyRun *run, const char *path, Answered *answered);
// As VNN-COMP expects it.
const char *answered_word(const Answered *answered);
// This works out the ranges too.
json_t *answered_json(VerifyRun *run, const Answered *answered);
