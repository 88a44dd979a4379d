// From a network to its optimized IR, in exact arithmetic.
#pragma once

#include "graph/graph.h"
#include "ir/passes.h"

// The program lives in `arena` and may point into `graph`. NULL if it is past a limit.
const IrProgram *optimize_graph(Arena *arena, const Graph *graph, PassLog *log, GError **error);
