// Decides a claim about one network, as it is built.
#pragma once

#include "graph/graph.h"
#include "ir/ir.h"
#include "symbolic/prove.h"

// A build gives up after a fraction of a second, and `check` and `verify` after some seconds.
typedef enum { CLAIM_QUICK, CLAIM_THOROUGH } ClaimEffort;

typedef struct {
    Verdict verdict;
    const char *reason; // if refuted, the values at the point; if open, the step that failed
    const fmpq *point;  // if refuted
} ClaimFinding;

// `labelled` has a claim, and `program` is its optimized form. The result lives in `arena`.
ClaimFinding claim_decide(Arena *arena, const Graph *labelled, const IrProgram *program,
                          ClaimEffort effort);
// Whether two networks of one shape agree on `domain`, or everywhere if that is NULL.
ClaimFinding claim_decide_kept(Arena *arena, const Graph *network, const Graph *kept,
                               const Box *domain, ClaimEffort effort);
