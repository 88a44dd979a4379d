// Taking a value as the kind that its place calls for. Each gives NULL if it is not that, or if
// the operand has itself failed. An unknown is taken as whatever is asked for.
#pragma once

#include "elaborate/evaluator.h"

// Reports that the operand is not `wanted`, which reads like "a number". False.
bool fail_kind(Evaluator *ev, Operand operand, const char *wanted);

const Formula *as_number(Evaluator *ev, Operand operand);
// The number that it is if it is one, for an operation that takes other kinds too.
const Formula *as_possible_number(Evaluator *ev, Operand operand);
// `what` names it in a message: "a count".
const Formula *as_whole(Evaluator *ev, Operand operand, const char *what);
// The rational that a closed number becomes as a weight: itself, or itself to 256 bits.
const Formula *as_rational(Evaluator *ev, const Formula *number, Span span);
const Formula *as_condition(Evaluator *ev, Operand operand);
const Term *as_network(Evaluator *ev, Operand operand);
List *as_list(Evaluator *ev, Operand operand);

// `head(arguments)`, as a call that is not looked into.
const Formula *opaque_call(Evaluator *ev, Sort sort, const Formula *head, const Operand *arguments,
                           size_t count);
