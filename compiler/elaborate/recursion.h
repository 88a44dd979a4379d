// Recursion that a free variable controls, and induction over it.
#pragma once

#include "elaborate/family.h"

// The unsettled condition that leads from a running call of `definition` to here, or NULL.
// `assumed` is what was assumed before the `requires` of this call.
const Formula *recursion_control(const Evaluator *ev, const Definition *definition,
                                 const Formula *assumed);

// The value of such a call: a name, of which the definition's `assumed` guarantees are known.
Value recursion_stand_in(Evaluator *ev, const Call *call, const Scope *scope,
                         const Formula *control);

// The member at the arguments in `scope` as such a name, of which only the shape and the summary
// are known.
const Term *recursion_named_member(Evaluator *ev, Definition *definition, const Scope *scope);
// The same of the open family's own member; NULL if it has no summary.
const Term *recursion_solved_member(Evaluator *ev, const OpenFamily *family);

// Whether something of the subject's parameters, which `scope` holds, falls at each of its
// recursive calls. If that is the whole number `*counter - *origin`, these are set, unless they are
// NULL.
bool recursion_descends(Evaluator *ev, const Scope *scope, const Formula **counter,
                        const Formula **origin);
