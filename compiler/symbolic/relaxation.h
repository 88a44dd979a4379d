// Polynomial inequalities seen as linear ones: each monomial is an unknown of its own.
#pragma once

#include "symbolic/formula.h"
#include "symbolic/simplex.h"

typedef struct {
    Algebra *algebra;
    Simplex *simplex;
    GHashTable *unknowns; // monomial -> 1 + its number
    GPtrArray *monomials; // by number
    GPtrArray *facts;     // the comparisons in force, one for each inequality of the simplex
    GArray *derived;      // of bool, for each fact: whether it comes from a lemma
    GHashTable *products; // a memo for the lemmas
    int64_t steps;        // that are left
} Relaxation;

void relaxation_init(Relaxation *relaxation, Algebra *algebra, int64_t steps);
void relaxation_clear(Relaxation *relaxation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Relaxation, relaxation_clear)

// `fact` is a FORMULA_IS_POSITIVE or FORMULA_IS_NONNEGATIVE.
void relaxation_push(Relaxation *relaxation, const Formula *fact, bool derived);
void relaxation_pop(Relaxation *relaxation);

// The rest is about the point that the last check of the simplex found.

// A monomial that is no unknown yet counts as the product of its variables.
void relaxation_value(Relaxation *relaxation, fmpq *result, const Formula *polynomial);
int relaxation_sign(Relaxation *relaxation, const Formula *polynomial);
// An undefined condition holds.
bool relaxation_satisfies(Relaxation *relaxation, const Formula *condition);
// Whether the monomial's unknown is the product of those of its variables.
bool relaxation_is_faithful(Relaxation *relaxation, const Formula *monomial);

// Adds to `lemmas` conditions that hold at all values of the variables, but not at the point. It
// adds none if the point is a true one. Rounds take turns with the kinds of lemma.
void relaxation_refine(Relaxation *relaxation, GPtrArray *lemmas, guint round);
