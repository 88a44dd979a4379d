// The affine maps of a graph that depend on more than one of its nodes. Each node is seen as a
// first map, a core and a last map; the cores never change, and new maps arise only at the ends and
// where the last map of one part meets the first of the next. Each is worked out once.
#pragma once

#include "graph/block_maps.h"
#include "graph/graph.h"

typedef struct {
    BlockStore store;
    GHashTable *firsts, *lasts, *joints;
} Seams;

Seams seams_new(Arena *arena, size_t max_entries, GError **error);

// At depth 1 these are the same map. NULL past a limit.
const Blocks *seams_first(Seams *seams, const Graph *graph);
const Blocks *seams_last(Seams *seams, const Graph *graph);

// For a GRAPH_COMPOSE: the merged map just before the core of parts[part], which has depth 2 or
// more and is not the first such part. For a GRAPH_REPEAT: the map between two rounds.
const Blocks *seams_joint(Seams *seams, const Graph *graph, size_t part);
