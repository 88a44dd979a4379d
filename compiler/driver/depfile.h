// The files that a build read, as a rule that make and Ninja read alike, or else for CMake.
#pragma once

#include "support/error.h"

// NULL if the reader would take one of the names for something else.
GBytes *depfile_rules(const char *output, const GPtrArray *inputs, bool for_cmake, GError **error);
