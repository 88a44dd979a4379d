// The sampled check for parts that a network drives outside their own domains.
#pragma once

#include "contract/contract.h"

// Adds a warning, in `arena`, for each such part.
void strays_find(Arena *arena, const Graph *graph, const Contract *contract, GPtrArray *warnings);
