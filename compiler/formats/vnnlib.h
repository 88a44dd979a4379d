// VNN-LIB 1.0 and 2.0: assertions that together describe the unsafe inputs and outputs.
#pragma once

#include "graph/property.h"
#include "support/source.h"

enum { VNNLIB_MAX_BYTES = 64 << 20, VNNLIB_MAX_NESTING = 200, VNNLIB_MAX_NUMBER_BITS = 8192 };

typedef struct {
    const Property *property;
    const char *const *names; // of each input and then each output, as the file spells them
} Vnnlib;

// For a network of these sizes. The inputs also lie in `sides`, unless that is NULL. The result
// lives in `arena`.
bool vnnlib_read(Arena *arena, const Source *source, size_t inputs, size_t outputs,
                 const Interval *sides, Vnnlib *result, GError **error);
