// O(...) in an `ensures`.
#pragma once

#include "elaborate/builtins.h"
#include "elaborate/family.h"
#include "elaborate/module.h"
#include "symbolic/prove.h"

// Ties each call of `O` in the clause to it.
void big_o_register(Evaluator *ev, Guarantee *guarantee);
BuiltinRun big_o_run;

// Whether the clause came out as a condition on its constant.
bool big_o_waits(const Guarantee *guarantee, const Formula *condition);
// The verdict on such a clause. One refuted along a ray is reported here, and comes back unknown.
Verdict big_o_settle(Evaluator *ev, const OpenFamily *family, Guarantee *guarantee,
                     const Formula *goal, Counterexample *found, const char **reason);
