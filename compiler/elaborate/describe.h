// Values and conditions in words, for messages. The strings live in the evaluator's arena.
#pragma once

#include "elaborate/evaluator.h"

// Exact if that is short, and else to ten digits.
const char *number_text(Evaluator *ev, const Formula *number);
const char *value_text(Evaluator *ev, Value value);
// "2 -> 1, of depth 9"
const char *shape_text(Evaluator *ev, const Term *term);
// The node's source, cut short if it is long.
const char *node_text(Evaluator *ev, const Node *node);
// The comment that stands for a condition of the library's with private names in it; or NULL.
const char *requirement_comment(Evaluator *ev, const Node *condition);
// "3 inputs"
const char *count_text(Evaluator *ev, const Formula *count, const char *noun);

// Why a condition is false, as ", but N is 0"; or "" if there is nothing to add.
const char *explain_warning(Evaluator *ev, const Node *condition, const Scope *scope);
// The same for an error, but "" where errors are excused and nobody would read it.
const char *explain_condition(Evaluator *ev, const Node *condition, const Scope *scope);
