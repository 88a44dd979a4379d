// Members of a family on which an `approximates` or a `keeps` can be decided.
#pragma once

#include "elaborate/elaborate.h"

typedef struct {
    const char *arguments; // "n = 2"; empty if the definition has no parameters
    const Graph *graph;    // for an `approximates`, its root has the claim
    const Graph *kept;     // or NULL
    const Box *domain;     // of a `keeps`; NULL is everywhere
} ClauseMember;

// ClauseMembers: the one at the defaults, if there is one, and then some small ones.
const GArray *members_of_clause(Elaborator *ev, const ClauseReport *report);
// Whether the clause's definition has parameters.
bool members_are_many(const ClauseReport *report);
