// Refuting `ensures` by building members. Each refutation is recorded and reported.
#pragma once

#include "elaborate/family.h"
#include "elaborate/module.h"
#include "symbolic/prove.h"

// Tries the open clauses on a member with these values. Whether there was one that could be built.
bool witness_try(Evaluator *ev, const Definition *definition, Counterexample values);
// Tries them on small members, and with `far` on ever larger ones too.
void witness_search(Evaluator *ev, const Definition *definition, bool far);

// A question whose counterexamples are some of the goal's: each network parameter
// is dense, and each inexact measure is at its most favourable bound.
ProofQuestion witness_question(Evaluator *ev, const OpenFamily *family, const Formula *goal);
