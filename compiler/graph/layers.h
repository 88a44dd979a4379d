// A graph's layers exactly as the papers define them, and the measures that depend on its weights.
#pragma once

#include "graph/graph.h"

// Neighbouring neurons with one activation. Each softmax is a run of its own.
typedef struct {
    const Activation *activation;
    size_t count;
} NeuronRun;

// An affine map and the activations of its rows. The last layer has no runs.
typedef struct {
    const Affine *map;
    size_t run_count;
    const NeuronRun *runs;
} Layer;

typedef struct {
    size_t count; // the depth
    const Layer *layers;
} Layers;

// `max_entries` bounds the rows and nonzero weights that these two may write out; past it they fail
// with ERROR_LIMIT. LAYERS_MAX_ENTRIES suits most callers.

// The result lives in `arena` and may point into `graph`.
const Layers *graph_layers(Arena *arena, const Graph *graph, size_t max_entries, GError **error);

// The largest absolute entry and the number of nonzero entries, biases included. Only the maps
// where parts meet are worked out, once each, so the counts of copies and repeats cost nothing.
bool graph_weight_measures(const Graph *graph, size_t max_entries, fmpq *size, fmpz *nonzeros,
                           GError **error);
