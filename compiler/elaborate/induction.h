// Solving the recurrences of a recursive family's measures.
#pragma once

#include "elaborate/summary.h"

// Gives a summary to the definition if it is recursive, and to each recursive one that it calls.
// False if there is none such. No clause may be an unproved hypothesis meanwhile.
bool induction_solve(Evaluator *ev, Definition *definition, Quantities wanted);
// Those that its open clauses need.
Quantities induction_needs(const Definition *definition);
