// Reasoning about formulas. `assumptions` is a condition, FORMULA_TRUE for none.
#pragma once

#include "symbolic/formula.h"

typedef enum { VERDICT_UNKNOWN, VERDICT_PROVED, VERDICT_REFUTED } Verdict;

// Values of variables that meet the assumptions and, evaluated exactly, break the goal.
typedef struct {
    size_t count;
    const Formula *const *variables, *const *values;
} Counterexample;

typedef struct {
    const Formula *goal, *known;
} ProofQuestion;

// An equal formula wherever the assumptions hold. It uses normal forms and interval reasoning,
// never the solver, so it is the cheap way to try a condition: see whether FORMULA_TRUE comes back.
const Formula *formula_simplify(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions);

// Whether `goal` holds wherever the assumptions do: by simplifying, then by looking for small
// counterexamples, then by the solver under a fixed budget. `counterexample` may be NULL.
Verdict formula_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                      Counterexample *counterexample);

// The same with more effort, for a clause: it also compares rates of growth, and searches far.
// If the verdict is unknown, *reason may be set to the step that failed. Either pointer may be
// NULL.
Verdict formula_decide(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                       Counterexample *counterexample, const char **reason);
// Only its searches.
bool formula_refute(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                    Counterexample *counterexample);
// With only a few steps for the rates, and no far search.
Verdict formula_decide_briefly(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                               Counterexample *counterexample, const char **reason);
