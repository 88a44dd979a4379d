// From a network and the user's options to everything the code generator needs: the domain and
// tolerance rules, the optimizer, the choice of arithmetic, and the checks that come with a build.
#pragma once

#include "network/graph.h"
#include "optimize/analysis/plan.h"

// All zero gives the defaults.
typedef struct {
    bool io_given;
    FloatType io;
    Precision precision;
    double tolerance;             // positive, or 0 for the default
    bool claim_is_searched_later; // so it needs no spot check
} PrepareOptions;

// What the labels and options settle. Each source is a phrase for the report.
typedef struct {
    FloatType io;
    const Box *domain;
    const char *domain_source;
    double tolerance; // infinite if there is none
    const char *tolerance_source;
    const Claim *claim;   // the network's own, if it covers the domain; or NULL
    bool claim_is_global; // it holds beyond the domain too
} Contract;

typedef struct {
    const Graph *graph;
    Contract contract;
    const IrProgram *program;
    const Plan *plan;
    const char *report;  // whole lines: the domain, tolerance and arithmetic, and why
    GPtrArray *warnings; // strings, with no "warning:" and no newline
} Prepared;

// The results live in `arena`.
bool contract_settle(Arena *arena, const Graph *graph, const PrepareOptions *options,
                     Contract *contract, GError **error);

// NULL if the network is past a limit, or if the spot check refutes its claim.
const Prepared *prepare_network(Arena *arena, const Graph *graph, const PrepareOptions *options,
                                GError **error);

// For reports: three digits, rounded up, or "none" for an infinite bound.
const char *prepare_bound_text(Arena *arena, double bound);
