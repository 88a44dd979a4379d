// The files that a build read, as a rule that make and Ninja read alike.
#pragma once

#include "support/error.h"

// NULL if either tool would take one of the names for something else.
GBytes *depfile_rules(const char *output, const GPtrArray *inputs, GError **error);
