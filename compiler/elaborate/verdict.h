// What is known of each clause, and the records that say so.
#pragma once

#include "elaborate/module.h"

// Settles an `approximates` or a `keeps`, or says why it is open. A refutation is never replaced.
// This adds no error: whoever refutes a clause reports it too.
void verdict_record(Evaluator *ev, const Node *clause, ClauseStanding standing, const char *witness,
                    const char *reason);

// Refutes an `ensures`, and reports the error. `scope` holds the member and its parameters.
void verdict_refute(Evaluator *ev, const Definition *definition, Guarantee *guarantee,
                    const char *witness, const Scope *scope);
// "n = 2, xs = [1, 2]": the values of the definition's parameters in `scope`.
const char *verdict_arguments(Evaluator *ev, const Definition *definition, const Scope *scope);

// A ClauseReport for each clause of the module, in the order of the text. NULL has none.
GArray *verdict_reports(Evaluator *ev, const Module *module);
