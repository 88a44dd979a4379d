// Refuting `ensures` by building members. Each refutation is recorded and reported.
#pragma once

#include "elaborate/module.h"
#include "symbolic/prove.h"

// Tries the open clauses on a member with these values. Whether there was one that could be built.
bool witness_try(Evaluator *ev, const Definition *definition, Counterexample values);
// Tries them on small members, and with `far` on ever larger ones too.
void witness_search(Evaluator *ev, const Definition *definition, bool far);
