// The clause `satisfies (x: list, y: list) => CONDITION`, as linear conditions on a network's
// inputs, its outputs, and formulas of both.
#pragma once

#include "elaborate/elaborate.h"
#include "graph/property.h"
#include "numeric/expression.h"

typedef struct {
    ClauseReport report;      // open, and with a `reason` only if the rest could not be made
    PropertyCondition unsafe; // its ports are the inputs, the outputs, and then the `terms`
    size_t term_count;
    const Expression *const *terms; // of the inputs and outputs
} Satisfaction;

// The clause of this report, about `graph`, which elaborate_clause_network gave. NULL after an
// error.
const Satisfaction *satisfies_of_report(Elaborator *ev, const ClauseReport *report,
                                        const Graph *graph);
// The clauses (Satisfaction *) of the target's `index`-th network, which is `graph`; or likewise.
const GPtrArray *satisfies_of_target(Elaborator *ev, const Target *target, size_t index,
                                     const Graph *graph);
