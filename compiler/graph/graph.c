// Hash-consing of closed networks. Parts are already unique, so nodes compare in one level.
#include "graph/graph.h"

struct Graphs {
    Arena *arena;
    Arena *node_arena; // the nodes, their lists of parts, and `nodes`
    GHashTable *nodes;
    Activations *activations;
};

static guint payload_hash(const Graph *node) {
    switch (node->kind) {
    case GRAPH_AFFINE:
        return node->affine->hash;
    case GRAPH_ACTIVATION:
        return hash_combine(g_str_hash(node->activation->name), node->inputs);
    case GRAPH_SCALE:
        return rational_hash(node->factor);
    case GRAPH_REPEAT:
    case GRAPH_COPIES:
        return hash_combine(node->count, node->count >> 32);
    case GRAPH_LABEL:
        return node->label->name ? g_str_hash(node->label->name) : 0;
    default:
        return 0;
    }
}

static bool payloads_equal(const Graph *a, const Graph *b) {
    switch (a->kind) {
    case GRAPH_AFFINE:
        return affine_equal(a->affine, b->affine);
    case GRAPH_ACTIVATION:
        return a->activation == b->activation && a->inputs == b->inputs;
    case GRAPH_SCALE:
        return fmpq_equal(a->factor, b->factor);
    case GRAPH_REPEAT:
    case GRAPH_COPIES:
        return a->count == b->count;
    case GRAPH_LABEL:
        return a->label == b->label;
    default:
        return true;
    }
}

static guint node_hash(gconstpointer node) {
    return ((const Graph *)node)->hash;
}

static gboolean nodes_equal(gconstpointer left, gconstpointer right) {
    const Graph *a = left, *b = right;
    if (a->kind != b->kind || a->part_count != b->part_count)
        return FALSE;
    for (size_t i = 0; i < a->part_count; i++)
        if (a->parts[i] != b->parts[i])
            return FALSE;
    return payloads_equal(a, b);
}

Graphs *graphs_new(Arena *arena) {
    Graphs *graphs = ARENA_NEW(arena, Graphs, 1);
    Arena *node_arena = arena_new();
    arena_defer(arena, (GDestroyNotify)arena_free, node_arena);
    *graphs = (Graphs){arena, node_arena, arena_hash_table(node_arena, node_hash, nodes_equal),
                       activations_new(arena)};
    return graphs;
}

void graphs_free_nodes(Graphs *graphs) {
    arena_reset(graphs->node_arena);
    *graphs = (Graphs){.arena = graphs->arena};
}

Activations *graphs_activations(Graphs *graphs) {
    return graphs->activations;
}

Arena *graphs_arena(Graphs *graphs) {
    return graphs->arena;
}

static guint hash_shape(const Graph *node) {
    if (node->part_count == 0)
        return hash_combine(hash_combine(node->inputs, node->outputs),
                            node->kind == GRAPH_AFFINE ? affine_nonzeros(node->affine)
                                                       : g_str_hash(node->activation->name));
    bool counted = node->kind == GRAPH_REPEAT || node->kind == GRAPH_COPIES;
    guint shape = hash_combine(node->kind, counted ? node->count : 0);
    for (size_t i = 0; i < node->part_count; i++)
        shape = hash_combine(shape, node->parts[i]->shape);
    return shape;
}

static const Graph *intern(Graphs *graphs, Graph node) {
    node.hash = hash_combine(node.kind, payload_hash(&node));
    node.nesting = 1;
    node.labelled = node.kind == GRAPH_LABEL;
    for (size_t i = 0; i < node.part_count; i++) {
        node.hash = hash_combine(node.hash, node.parts[i]->hash);
        node.smooth |= node.parts[i]->smooth;
        node.labelled |= node.parts[i]->labelled;
        node.nesting = MAX(node.nesting, node.parts[i]->nesting + 1);
    }
    const Graph *known = g_hash_table_lookup(graphs->nodes, &node);
    if (known)
        return known;
    node.shape = hash_shape(&node);
    node.parts = arena_copy(graphs->node_arena, node.parts, node.part_count, sizeof *node.parts);
    if (node.kind == GRAPH_SCALE)
        node.factor = arena_constant_rationals(graphs->arena, node.factor, 1);
    Graph *fresh = arena_copy(graphs->node_arena, &node, 1, sizeof node);
    g_hash_table_add(graphs->nodes, fresh);
    return fresh;
}

// A node over one part, with that part's shape.
static Graph wrapper(GraphKind kind, const Graph *const *part) {
    return (Graph){.kind = kind,
                   .inputs = (*part)->inputs,
                   .outputs = (*part)->outputs,
                   .depth = (*part)->depth,
                   .part_count = 1,
                   .parts = part};
}

const Graph *graph_find_affine(const Graphs *graphs, const Affine *map) {
    Graph key = {GRAPH_AFFINE, hash_combine(GRAPH_AFFINE, map->hash), .affine = map};
    return g_hash_table_lookup(graphs->nodes, &key);
}

const Graph *graph_affine(Graphs *graphs, const Affine *map) {
    return intern(graphs, (Graph){.kind = GRAPH_AFFINE,
                                  .inputs = map->columns,
                                  .outputs = map->rows,
                                  .depth = 1,
                                  .affine = map});
}

const Graph *graph_activation(Graphs *graphs, const Activation *activation, size_t dimension) {
    return intern(graphs, (Graph){.kind = GRAPH_ACTIVATION,
                                  .inputs = dimension,
                                  .outputs = dimension,
                                  .depth = 2,
                                  .smooth = activation != ACTIVATION_RELU,
                                  .activation = activation});
}

const Graph *graph_combine(Graphs *graphs, GraphKind kind, const Graph *const *parts,
                           size_t count) {
    g_assert(count >= 1 && count <= UINT32_MAX);
    if (count == 1)
        return parts[0];
    Graph node = wrapper(kind, parts);
    node.part_count = count;
    for (size_t i = 1; i < count; i++) {
        const Graph *part = parts[i];
        if (kind == GRAPH_COMPOSE) {
            g_assert(part->inputs == node.outputs);
            node.outputs = part->outputs;
            node.depth += part->depth - 1;
            continue;
        }
        g_assert(part->depth == node.depth);
        g_assert(kind == GRAPH_PARALLEL || part->inputs == node.inputs);
        g_assert(kind != GRAPH_SUM || part->outputs == node.outputs);
        node.inputs += kind == GRAPH_PARALLEL ? part->inputs : 0;
        node.outputs += kind == GRAPH_SUM ? 0 : part->outputs;
    }
    return intern(graphs, node);
}

const Graph *graph_scale(Graphs *graphs, const fmpq *factor, const Graph *part) {
    Graph node = wrapper(GRAPH_SCALE, &part);
    node.factor = factor;
    return intern(graphs, node);
}

const Graph *graph_repeat(Graphs *graphs, const Graph *part, uint64_t count) {
    if (count == 0)
        return graph_affine(graphs, affine_identity(graphs->arena, part->inputs));
    if (count == 1)
        return part;
    g_assert(part->inputs == part->outputs);
    Graph node = wrapper(GRAPH_REPEAT, &part);
    node.count = count;
    node.depth = (part->depth - 1) * count + 1;
    return intern(graphs, node);
}

const Graph *graph_copies(Graphs *graphs, const Graph *part, uint64_t count) {
    g_assert(count >= 1);
    if (count == 1)
        return part;
    Graph node = wrapper(GRAPH_COPIES, &part);
    node.count = count;
    node.inputs *= count;
    node.outputs *= count;
    return intern(graphs, node);
}

const Graph *graph_damp(Graphs *graphs, const Graph *part) {
    return intern(graphs, wrapper(GRAPH_DAMP, &part));
}

const Graph *graph_label(Graphs *graphs, const Graph *part, const Label *label) {
    Graph node = wrapper(GRAPH_LABEL, &part);
    node.label = label;
    return intern(graphs, node);
}

bool graph_check_nesting(const Graph *graph, GError **error) {
    return graph->nesting <= GRAPH_MAX_NESTING ||
           FAIL(error, ERROR_LIMIT,
                "the network nests %u operators inside each other, past the limit of %d",
                graph->nesting, GRAPH_MAX_NESTING);
}

const double *graph_stand_ins(const Graph *graph) {
    for (; graph->kind == GRAPH_COMPOSE || graph->kind == GRAPH_SCALE || graph->kind == GRAPH_LABEL;
         graph = graph->parts[0])
        if (graph->kind == GRAPH_LABEL && graph->label->loaded)
            return graph->label->stand_ins;
    return NULL;
}
