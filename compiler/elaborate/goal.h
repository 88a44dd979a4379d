// The function that a network is meant to approximate.
#pragma once

#include "elaborate/evaluator.h"

typedef struct {
    Operand function;
    const char *text; // once that was needed
    // Its outputs as formulas in variables that stand for the inputs, if it has such a form.
    bool compiled;
    const List *inputs, *outputs;
    GPtrArray
        *needs; // conditions for it to have a value, of which x - x or 0 * ln(x) keep no trace
} Goal;

Goal *goal_new(Evaluator *ev, Operand function);
// How many inputs it names; 1 if it takes them as a list.
size_t goal_arity(const Goal *goal);
// Its outputs at a point, as a written list.
const List *goal_apply(Evaluator *ev, const Goal *goal, const Value *point, size_t count);
// Its result, a number or a list, on a list of any length. One that names its inputs needs them
// written.
Value goal_apply_to_list(Evaluator *ev, const Goal *goal, List *point);
// Checks that it has the network's inputs and outputs, as far as that is quick.
bool goal_check(Evaluator *ev, Goal *goal, const Term *network);
// "x^2"
const char *goal_text(Evaluator *ev, Goal *goal);

// A goal with the values of the generators' indexes that it may mention.
typedef struct {
    Evaluator *ev;
    Goal *goal;
    size_t inputs, outputs, index_count;
    const Formula *const *indexes, *const *values;
    const Formula *within, *const *ends; // of its claim; the domain has `sides` intervals
    size_t sides;
} BoundGoal;

// Its `data` is a BoundGoal.
ClaimTarget goal_enclose;
// With its target only.
ClaimStatement goal_statement(const BoundGoal *bound);
