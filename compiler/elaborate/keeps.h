// A spot check of a user's `keeps`.
#pragma once

#include "elaborate/promise.h"

// Compares two networks of one shape at seeded points of the domain, and warns if they can't be
// built at once. False, with the point reported, if they differ.
bool keeps_holds(Evaluator *ev, const Node *clause, const Term *network, const Term *kept,
                 Domain domain);
