// Lists. Most are lazy: an item is worked out when it is asked for, at an index that may be free.
#pragma once

#include "elaborate/evaluator.h"

// Copies the items.
List *list_of(Evaluator *ev, const Value *items, size_t count);
// The caller fills in what `item` uses.
List *list_indexed(Evaluator *ev, const char *index_name, const Formula *low, const Formula *high,
                   ListItem *item);
List *list_range(Evaluator *ev, const Formula *low, const Formula *high);
// The items of `lists`, which are lists, end to end.
List *list_joined(Evaluator *ev, List *lists, Span span);
// A list of which only the length is known.
List *list_unknown(Evaluator *ev, const Formula *object, const Formula *length);
// A free parameter, with a variable for its length.
List *list_parameter(Evaluator *ev, const char *name);
bool list_is_unknown(const List *list);
// `then` where the condition holds, and else `otherwise`.
List *list_choice(Evaluator *ev, const Formula *condition, List *then, List *otherwise, Span span);
List *list_generate(Evaluator *ev, const Node *generator, const Scope *scope);

const Formula *list_length(Evaluator *ev, List *list, Span span);
// The same list as a LIST_WRITTEN; its length must be a number.
List *list_written(Evaluator *ev, List *list, Span span);
// The same for a list of numbers, as an array of formulas in the arena.
const Formula **list_numbers(Evaluator *ev, List *list, Span span, size_t *count);

// The item of a LIST_INDEXED at an index of its own range.
Value list_item(Evaluator *ev, List *list, const Formula *index, Span span);
// The item of any list at a position, from 1, that is known to lie within it.
Value list_at(Evaluator *ev, List *list, const Formula *position, Span span);
// `list[position]`, checked.
Value list_index(Evaluator *ev, Operand list, Operand position);
