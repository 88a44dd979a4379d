// Carries values of any kind through the nodes that only arrange their parts. The exact evaluator
// does not use it, since it judges what does.
#pragma once

#include "graph/graph.h"

// Sets the outputs of `part`, or gives false to stop the walk.
typedef bool GraphStep(void *data, const Graph *part, const void *in, void *out);

// For a compose, repeat, parallel, merge, copies or label, whose wires take `size` bytes each.
// The wires between two parts start as zeros. False if a step stopped it.
bool graph_walk_parts(const Graph *graph, size_t size, GraphStep *step, void *data, const void *in,
                      void *out);
