// --domain: the box that a user gives a target, in place of its own.
#pragma once

#include "driver/job.h"

// `graph` on the job's `domain`: "[a, b]" for every input, "[[a1, b1], ...]", or the name of a file
// of points, for the box around them. With no such option it is `graph` itself. NULL on failure.
const Graph *domain_option_apply(Job *job, const Graph *graph);
// The name of that file, or NULL.
const char *domain_option_file(const Job *job);
