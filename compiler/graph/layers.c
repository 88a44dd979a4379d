// Between its first and last maps a network is block diagonal in its parts, so one walk in the
// order of the parts can append each joint and each activation to the layer it belongs to.
#include "graph/layers.h"

#include "graph/seams.h"

enum { ENTRIES_PER_LAYER = 16 };

typedef struct {
    GPtrArray *pieces; // of Blocks
    GArray *runs;      // of NeuronRun
} OpenLayer;

typedef struct {
    Seams seams;
    OpenLayer *layers;
} LayerExpansion;

// Where a node's first map lies, under how many damps, and how often these halve its bias.
typedef struct {
    uint64_t layer, damps;
    double bias_halvings;
} LayerPlace;

static LayerPlace deeper(LayerPlace place, uint64_t layers) {
    return (LayerPlace){place.layer + layers, place.damps,
                        place.bias_halvings + (double)place.damps * (double)layers};
}

static bool add_joint(LayerExpansion *expansion, const Graph *graph, size_t part,
                      LayerPlace place) {
    const Blocks *joint =
        blocks_halve(&expansion->seams.store, seams_joint(&expansion->seams, graph, part),
                     place.damps, place.bias_halvings);
    g_ptr_array_add(expansion->layers[place.layer].pieces, (void *)joint);
    return joint;
}

static void add_neurons(GArray *runs, NeuronRun run) {
    NeuronRun *last = runs->len ? &g_array_index(runs, NeuronRun, runs->len - 1) : NULL;
    if (last && last->activation == run.activation && run.activation != ACTIVATION_SOFTMAX)
        last->count += run.count;
    else
        g_array_append_val(runs, run);
}

static bool add_core(LayerExpansion *expansion, const Graph *graph, LayerPlace place) {
    if (graph->depth == 1)
        return true;
    if (!block_store_spend(&expansion->seams.store, 0.25))
        return false;
    if (graph->kind == GRAPH_ACTIVATION)
        add_neurons(expansion->layers[place.layer].runs,
                    (NeuronRun){graph->activation, graph->inputs});
    if (graph->kind == GRAPH_DAMP)
        place = (LayerPlace){place.layer, place.damps + 1, place.bias_halvings + 1};
    bool counted = graph->kind == GRAPH_REPEAT || graph->kind == GRAPH_COPIES;
    bool chained = graph->kind == GRAPH_REPEAT || graph->kind == GRAPH_COMPOSE;
    uint64_t offset = 0;
    for (uint64_t i = 0; i < (counted ? graph->count : graph->part_count); i++) {
        size_t index = counted ? 0 : i;
        const Graph *part = graph->parts[index];
        if (offset > 0 && part->depth > 1 &&
            !add_joint(expansion, graph, index, deeper(place, offset)))
            return false;
        if (!add_core(expansion, part, deeper(place, offset)))
            return false;
        offset += chained ? part->depth - 1 : 0;
    }
    return true;
}

const Layers *graph_layers(Arena *arena, const Graph *graph, size_t max_entries, GError **error) {
    LayerExpansion expansion = {.seams = seams_new(arena, max_entries, error)};
    BlockStore *store = &expansion.seams.store;
    if (!graph_check_nesting(graph, error) ||
        !block_store_spend(store, ENTRIES_PER_LAYER * (double)graph->depth))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    expansion.layers = ARENA_NEW(scratch, OpenLayer, graph->depth);
    for (size_t k = 0; k < graph->depth; k++)
        expansion.layers[k] =
            (OpenLayer){arena_pointer_array(scratch), arena_array(scratch, sizeof(NeuronRun))};

    const Blocks *first = seams_first(&expansion.seams, graph);
    const Blocks *last = seams_last(&expansion.seams, graph);
    if (!first || !last || !add_core(&expansion, graph, (LayerPlace){0}))
        return NULL;
    g_ptr_array_add(expansion.layers[0].pieces, (void *)first);
    if (graph->depth > 1)
        g_ptr_array_add(expansion.layers[graph->depth - 1].pieces, (void *)last);

    Layer *layers = ARENA_NEW(arena, Layer, graph->depth);
    for (size_t k = 0; k < graph->depth; k++) {
        const GPtrArray *pieces = expansion.layers[k].pieces;
        const GArray *runs = expansion.layers[k].runs;
        const Blocks *whole =
            blocks_parallel(store, (const Blocks *const *)pieces->pdata, pieces->len);
        layers[k] = (Layer){blocks_flatten(store, whole), runs->len,
                            arena_copy(arena, runs->data, runs->len, sizeof(NeuronRun))};
        if (!layers[k].map)
            return NULL;
    }
    return arena_copy(arena, &(Layers){graph->depth, layers}, 1, sizeof(Layers));
}
