// The rules that give a network its I/O type, domain, claim and tolerance.
#pragma once

#include "analysis/plan.h"
#include "graph/graph.h"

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
    double sampled_output; // the size of one, if the tolerance asked for that; else 0
    const Claim *claim;    // the network's own, if it covers the domain; or NULL
    bool claim_is_global;  // it holds beyond the domain too
    bool has_model;        // some part is loaded
    // If the claim was found to be false: a point that shows it, and that in words.
    const fmpq *counterexample;
    const char *refutation;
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

// As contract_settle, but for a network whose `program` is at hand; that may be NULL.
bool contract_settle_optimized(Arena *arena, const Graph *graph, const IrProgram *program,
                               const PrepareOptions *options, Contract *contract, GError **error);

// The largest |output| at corners and random points; it stops at `enough`. A network too large to
// evaluate exactly in passing gets one estimate.
double contract_sample_outputs(const IrProgram *program, const Contract *contract, double enough);

// Whether to look inside a labelled part.
typedef bool LabelFilter(void *data, const Graph *labelled);
// Shows each distinct labelled part once, outermost first.
void contract_walk_labels(const Graph *graph, LabelFilter *filter, void *data);
