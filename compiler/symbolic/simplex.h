// Exact linear feasibility: a stack of inequalities over real unknowns. It can only say
// "infeasible" with multipliers that were checked against the inequalities as they were given.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "support/flint.h"

typedef struct Simplex Simplex;

// Its work is taken off *steps, with long numbers counting for more.
Simplex *simplex_new(int64_t *steps);
void simplex_free(Simplex *simplex);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simplex, simplex_free)

// Unknowns and inequalities are each numbered from 0, in the order they come.
guint simplex_add_unknown(Simplex *simplex);

enum { SIMPLEX_ONE = -1 }; // in place of an unknown, for the constant term

typedef struct {
    int unknown;
    const fmpq *coefficient; // must outlive the inequality
} SimplexTerm;

// The sum of the terms is at least 0, or if `strict` above 0.
void simplex_push(Simplex *simplex, const SimplexTerm *terms, size_t count, bool strict);
void simplex_pop(Simplex *simplex);

typedef enum { SIMPLEX_FEASIBLE, SIMPLEX_INFEASIBLE, SIMPLEX_UNSETTLED } SimplexAnswer;

// If they are infeasible, `culprits` (of guint) gets inequalities that can't hold together.
SimplexAnswer simplex_check(Simplex *simplex, GArray *culprits);

// After a feasible check: the value of an unknown at a point that meets every inequality,
const fmpq *simplex_value(const Simplex *simplex, guint unknown);
// and how fast it grows with the sum of an inequality that is tight there; NULL for not at all.
const fmpq *simplex_slope(const Simplex *simplex, guint unknown, guint inequality);
