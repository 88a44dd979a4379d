// Calls, and the clauses that are checked at each.
#pragma once

#include "elaborate/module.h"
#include "elaborate/parameters.h"

Value call_value(Evaluator *ev, Operand callee, const Operand *arguments, size_t count,
                 const Node *node);
// A call that is written nowhere, with an argument for each parameter.
Call call_of_definition(const Definition *definition, const Operand *arguments);
Value call_function(Evaluator *ev, const Call *call);

// The steps of a call to a definition, for those who check one. `scope` holds its parameters.

// Checks each `requires`, and assumes it. With no `call` it only assumes them.
bool meet_requirements(Evaluator *ev, const Definition *definition, const Scope *scope,
                       const Call *call);
// The body's value, with the declared shape, domain and claim, but no `ensures` checked.
Value definition_value(Evaluator *ev, const Definition *definition, const Scope *scope);
// Those two steps, for a call that is written nowhere.
Value definition_member(Evaluator *ev, const Definition *definition, const Scope *scope);
// The scope in which an `ensures` is evaluated.
const Scope *scope_of_result(Evaluator *ev, const Scope *scope, Value result);
