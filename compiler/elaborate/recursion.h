// Recursion that a free variable controls, and induction over it.
#pragma once

#include "elaborate/call.h"

// The unsettled condition that leads from a running call of `definition` to here, or NULL.
const Formula *recursion_control(const Evaluator *ev, const Definition *definition);

// The value of such a call: a name, of which the definition's `assumed` guarantees are known.
Value recursion_stand_in(Evaluator *ev, const Call *call, const Scope *scope,
                         const Formula *control);

// Whether some natural number of the subject's parameters, which `scope` holds, falls at each of
// its recursive calls.
bool recursion_descends(Evaluator *ev, const Scope *scope);
