// What the parts of a network demand of its arithmetic, as seen at its outputs. These are estimates
// that set the default tolerance: the rounding bound itself is always proved.
#pragma once

#include "graph/graph.h"

// Rounding may take one in this many parts of a claim.
enum { DEMAND_CLAIM_PARTS = 100 };

// Each is infinite where nothing is demanded.
typedef struct {
    double by_claims; // the least share of a part's claim, scaled by what follows that part
    // The size, at most 1, of the smallest output of which the constructed parts, run as written in
    // the I/O type, would lose half the digits. A loaded model's own rounding does not count.
    double fragile_size;
} Demand;

Demand demand_estimate(const Graph *graph, const Box *domain, FloatType io);
