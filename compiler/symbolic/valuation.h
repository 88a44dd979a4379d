// Evaluates formulas at values of their variables, without building new formulas where the answer
// is rational. A subformula is computed again only after one of its variables was bound anew.
#pragma once

#include "symbolic/formula.h"

typedef struct Valuation Valuation;

Valuation *valuation_new(Algebra *algebra);
void valuation_free(Valuation *valuation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Valuation, valuation_free)

void valuation_bind(Valuation *valuation, const Formula *variable, const fmpq *value);

// Counts the bindings made so far; and the count when one of `variables` was last bound.
uint64_t valuation_clock(const Valuation *valuation);
uint64_t valuation_last_change(Valuation *valuation, const Variables *variables);

// A measure of the work so far.
uint64_t valuation_nodes_computed(const Valuation *valuation);

// The formula with each bound variable replaced by its value.
const Formula *valuation_close(Valuation *valuation, const Formula *formula);

// The value if it is rational, with 0 and 1 for conditions; else NULL. Valid until the next
// binding.
const fmpq *valuation_exact(Valuation *valuation, const Formula *formula);

// These fail where the formula is undefined, is opaque or has a variable with no value.

// Exact if rational, else rounded toward zero to 256 bits. Valid until the next binding; NULL on
// failure.
const fmpq *valuation_rational(Valuation *valuation, const Formula *formula, GError **error);
bool valuation_truth(Valuation *valuation, const Formula *condition, bool *truth, GError **error);
// An enclosure, computed with `bits` of working precision.
bool valuation_ball(Valuation *valuation, arb_t result, const Formula *formula, slong bits,
                    GError **error);
