// What a network or a family costs: for people, for programs, or for a paper.
#pragma once

#include <jansson.h>

#include "driver/job.h"

// Text and LaTeX give a rate and short bounds in place of a long formula, unless they are exact.
typedef enum { COST_TEXT, COST_LATEX, COST_JSON, COST_EXACT_TEXT, COST_EXACT_LATEX } CostFormat;

// The report on each of the target's networks, in the job's arena. A `name`, unless NULL, renames
// the only one. NULL on failure, with the errors in the job's diagnostics.
const char *cost_report(Job *job, const Target *target, const char *name, CostFormat format);
// The same as JSON, and from the same work as LaTeX too.
const char *cost_report_twice(Job *job, const Target *target, const char *name, const char **latex);

// Null for NULL, and past the range of doubles: JSON has no infinity.
json_t *json_of_rational(const fmpq *value, mpfr_rnd_t direction);
