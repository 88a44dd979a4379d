// Solving the recurrences of a recursive family's measures.
#pragma once

#include "elaborate/family.h"
#include "elaborate/summary.h"

// Gives a summary to the definition if it is recursive, and to each recursive one that it calls.
// False if there is none such. No clause may be an unproved hypothesis meanwhile.
bool induction_solve(Evaluator *ev, Definition *definition, Quantities wanted);
// Those that its open clauses need.
Quantities induction_needs(const Definition *definition);

// The rest are for an open family.

// The best that the summaries and the proved clauses say of a measure; no value if nothing.
Estimate induction_estimate(Evaluator *ev, const OpenFamily *family, Measure measure);
// Whether the clause bounds a measure from above, and some estimate of that is proved to be within.
bool induction_proves_bound(Evaluator *ev, const OpenFamily *family, const Node *condition);
