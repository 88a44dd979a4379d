// Runs a graph on forms, and so simplifies it. Parts that recur become functions of their own.
#pragma once

#include "graph/graph.h"
#include "optimize/flow.h"

// Turns a finished flow into the next function of the program.
typedef const IrFunction *FlowLowering(void *data, const Flow *flow);

// The finished flow of the whole graph, or NULL past a limit.
Flow *trace_graph(Arena *arena, const Graph *graph, IrBuilder *builder, FlowLowering *lower,
                  void *data, GError **error);
