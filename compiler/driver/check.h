// Giving each clause of a file its verdict.
#pragma once

#include "driver/job.h"

// A ClauseReport for each clause of the target, or of the library for NULL, whatever errors the
// job's diagnostics then hold. Each refuted clause is one of those errors.
const GArray *check_clauses(Job *job, const Target *target);
