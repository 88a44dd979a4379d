// Bounds on an activation, from pieces of its operand's range. Its operations see one value in
// several places, and over a whole range they take the worst of each: a formula with an `if` would
// seem to jump by all that it spans.
#pragma once

#include "analysis/bounds.h"

typedef Bounds PieceRule(void *data, Bounds operand);

// Halves the piece with the largest error until there are `most`.
Bounds pieces_bound(PieceRule *rule, void *data, Bounds operand, size_t most);
