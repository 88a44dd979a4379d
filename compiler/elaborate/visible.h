// The names that can be used at a place in a file. Nothing is evaluated.
#pragma once

#include "elaborate/elaborate.h"

typedef enum { VISIBLE_LOCAL, VISIBLE_VALUE, VISIBLE_NETWORK, VISIBLE_BUILTIN } VisibleKind;

typedef struct {
    VisibleKind kind;
    const char *name;
    const char *signature; // "square(N: nat, R: real)"
    Span span;             // where it is defined; NO_SPAN for a built-in
} VisibleName;

// A VisibleName for each name at the byte `offset`, without those that are hidden. NULL if the file
// or an import has a syntax error.
const GArray *visible_names(Elaborator *ev, const Target *target, size_t offset);
