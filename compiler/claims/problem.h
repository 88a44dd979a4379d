// A network beside what it should be close to, and the search for a point where it is not.
#pragma once

#include "claims/claim.h"
#include "claims/quantity.h"

typedef struct {
    Arena *arena;
    const Graph *graph;
    const IrProgram *program;
    const Claim *claim;    // or else:
    const IrProgram *kept; // the target is this network
    ClaimStatement statement;
    const Box *domain; // or NULL for everywhere
    bool smooth;       // one of the networks is
    QuantityWork *work;
    GHashTable *parts; // labelled graphs that were tried; to their `errors`, or NULL if it is open
    Interval errors;   // after an exact proof: holds each output less its target
    ClaimFinding finding;
} ClaimProblem;

// The precision at which the bound can be told from numbers near it.
slong problem_bits(const ClaimProblem *problem);
// Whether the claim is false at the nearest point of the domain, which then sets the finding.
bool problem_refuted_at(ClaimProblem *problem, const fmpq *point);
// The same at a few seeded points of a box.
bool problem_refuted_by_samples(ClaimProblem *problem, const Box *box);
// By the engine of properties, which works in floating point and so proves no tie.
Verdict problem_decide_by_splitting(ClaimProblem *problem, const Box *box, uint64_t steps);
