// Verdicts on `satisfies` clauses.
#pragma once

#include "driver/job.h"
#include "elaborate/satisfies.h"
#include "verify/decide.h"

// Settles the open reports of such clauses. Each that is refuted is an error too.
void safety_check(Job *job, GArray *reports);

// The same for one clause of a prepared network, on its domain. `carries_over` tells whether the
// verdict is proved for the compiled code too.
ClauseReport safety_verify(Job *job, const Satisfaction *clause, const Prepared *prepared,
                           const DecideOptions *options, bool *carries_over);
