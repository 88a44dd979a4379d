#include "graph/walk.h"

bool graph_walk_parts(const Graph *graph, size_t size, GraphStep *step, void *data, const void *in,
                      void *out) {
    bool counted = graph->kind == GRAPH_REPEAT || graph->kind == GRAPH_COPIES;
    bool chained = graph->kind == GRAPH_REPEAT || graph->kind == GRAPH_COMPOSE;
    uint64_t count = counted ? graph->count : graph->part_count;
    g_autofree void *held = NULL;
    for (uint64_t i = 0; i < count; i++) {
        const Graph *part = graph->parts[counted ? 0 : i];
        bool inner = chained && i + 1 < count;
        g_autofree void *next = inner ? g_malloc0_n(part->outputs, size) : NULL;
        if (!step(data, part, in, inner ? next : out))
            return false;
        if (chained) {
            g_free(held);
            in = held = g_steal_pointer(&next);
        } else {
            in = (const char *)in + (graph->kind == GRAPH_MERGE ? 0 : part->inputs * size);
            out = (char *)out + part->outputs * size;
        }
    }
    return true;
}
