// The rules that give a network its I/O type, domain, claim and tolerance.
#pragma once

#include "driver/prepare.h"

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
