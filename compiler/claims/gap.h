// One output's distance from its target, and the ways to show that it is small.
#pragma once

#include "claims/quantity.h"
#include "graph/box.h"
#include "symbolic/prove.h"

// Whether the claim is false at a point of the domain, by exact evaluation.
typedef bool GapJudge(void *data, const fmpq *point);

typedef struct {
    QuantitySpace *space; // its variables are the inputs
    QuantityForm difference;
    const fmpq *within;
    GapJudge *judge;
    void *data;
    const fmpq *anchor; // a point of the domain, for the inputs that play no part
    Interval *seen;     // grows to hold each range that was admitted; its ends live in the space
} ClaimGap;

// Whether all of a range is at most `within` from 0.
bool gap_admits(const ClaimGap *gap, Interval range);

// Whether the difference's own range is.
bool gap_is_plainly_small(const ClaimGap *gap);

// The monomials (const QuantityMonomial *) that the difference rests on, each after its own parts.
// If `coarse`, those of the inputs alone are left out, and error terms are not looked into.
GPtrArray *gap_monomials(const ClaimGap *gap, bool coarse);

// Over ever smaller simplices, where it depends on a few inputs or on one polynomial in them.
// VERDICT_REFUTED, here and below, means that the judge accepted a point.
Verdict gap_decide_by_cells(const ClaimGap *gap,
                            bool on_lines); // `on_lines`: of one coordinate only
// By its range, by cells, and then by the solver's cases, where it has only a few kinks and nothing
// smooth. The solver has a budget of its own, so it is asked only until it first fails.
Verdict gap_decide(const ClaimGap *gap, bool on_lines, bool *ask_solver);
