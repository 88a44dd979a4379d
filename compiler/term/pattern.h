// A small affine map written out, of whose entries only the signs need be known. It shows which
// entries of a product cancel.
#pragma once

#include "term/map_bound.h"

enum { SIGN_NEGATIVE = 1, SIGN_ZERO = 2, SIGN_POSITIVE = 4 };

// Irrational weights are rounded one by one, which keeps their signs but not their sums. So an
// entry has a `value` only if that is a rational number.
typedef struct {
    unsigned signs; // those it may have
    const Formula *value;
} PatternEntry;

PatternEntry pattern_entry(Setting setting, const Formula *weight);

typedef struct {
    size_t rows, columns;
    PatternEntry entries[]; // row by row, each with its bias last
} MapPattern;

static inline PatternEntry pattern_at(const MapPattern *pattern, size_t row, size_t column) {
    return pattern->entries[row * (pattern->columns + 1) + column];
}

// How two maps are laid together: on a diagonal, or sharing their inputs, outputs or both.
typedef enum { SHARE_NOTHING, SHARE_COLUMNS, SHARE_ROWS, SHARE_BOTH } MapSharing;

// Each of these is NULL if an operand is, or if the result would have more than
// PATTERN_MAX_ENTRIES.
const MapPattern *pattern_identity(Setting setting);
// Of a TERM_MATRIX or a TERM_TABLE.
const MapPattern *pattern_of_term(Setting setting, const Term *term);
const MapPattern *pattern_of_affine(Setting setting, const Affine *map);
const MapPattern *pattern_scale(Setting setting, const MapPattern *pattern, PatternEntry factor);
const MapPattern *pattern_join(Setting setting, const MapPattern *a, const MapPattern *b,
                               MapSharing sharing);
// That many on a diagonal.
const MapPattern *pattern_copies(Setting setting, const MapPattern *pattern, size_t copies);
const MapPattern *pattern_compose(Setting setting, const MapPattern *outer,
                                  const MapPattern *inner);

bool pattern_equal(const MapPattern *a, const MapPattern *b);
