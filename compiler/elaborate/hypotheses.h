// The hypotheses that the library's lemmas put on their arguments, beyond `requires`.
#pragma once

#include "elaborate/promise.h"

// `target` is the function of one of the library's `approximates`. If it has hypotheses that are
// not proved, the promise becomes only claimed, and says why. False if one of them is refuted.
bool hypotheses_settle(Evaluator *ev, const Node *target, const Scope *scope, Promise *promise);
