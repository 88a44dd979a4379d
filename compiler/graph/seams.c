#include "graph/seams.h"

typedef const Blocks *EndOf(Seams *seams, const Graph *graph);

Seams seams_new(Arena *arena, size_t max_entries, GError **error) {
    return (Seams){
        .store = {.arena = arena, .max_entries = max_entries, .error = error},
        .firsts = arena_hash_table(arena, NULL, NULL),
        .lasts = arena_hash_table(arena, NULL, NULL),
        .joints = arena_hash_table(arena, NULL, NULL),
    };
}

// The last map of parts[from], then the first maps of the parts after it up to parts[to].
static const Blocks *merge_range(Seams *seams, const Graph *graph, size_t from, size_t to) {
    const Blocks *merged = seams_last(seams, graph->parts[from]);
    for (size_t i = from + 1; i <= to && merged; i++)
        merged = blocks_compose(&seams->store, seams_first(seams, graph->parts[i]), merged);
    return merged;
}

// The last of parts[0..=from] that has a core, or else the first part.
static size_t deep_part_before(const Graph *graph, size_t from) {
    while (from > 0 && graph->parts[from]->depth == 1)
        from--;
    return from;
}

static const Blocks *composition_end(Seams *seams, const Graph *graph, bool first) {
    size_t end = graph->part_count - 1;
    if (!first || graph->depth == 1)
        return merge_range(seams, graph, deep_part_before(graph, end), end);
    size_t deep = 0;
    while (graph->parts[deep]->depth == 1)
        deep++;
    return deep ? merge_range(seams, graph, 0, deep) : seams_first(seams, graph->parts[0]);
}

static const Blocks *power(BlockStore *store, const Blocks *map, uint64_t exponent) {
    if (exponent == 1 || !map)
        return map;
    const Blocks *even = power(store, blocks_compose(store, map, map), exponent / 2);
    return exponent % 2 ? blocks_compose(store, even, map) : even;
}

static const Blocks *side_by_side_end(Seams *seams, const Graph *graph, bool first) {
    EndOf *end_of = first ? seams_first : seams_last;
    g_autofree const Blocks **ends = g_new(const Blocks *, graph->part_count);
    for (size_t i = 0; i < graph->part_count; i++) {
        ends[i] = end_of(seams, graph->parts[i]);
        if (!ends[i])
            return NULL;
    }
    if (graph->kind == GRAPH_SUM && (!first || graph->depth == 1))
        return blocks_add(&seams->store, ends, graph->part_count, graph->depth == 1);
    if (graph->kind != GRAPH_PARALLEL && first)
        return blocks_stack(&seams->store, ends, graph->part_count);
    return blocks_parallel(&seams->store, ends, graph->part_count);
}

static const Blocks *wrapper_end(BlockStore *store, const Graph *graph, const Blocks *inner,
                                 bool first) {
    switch (graph->kind) {
    case GRAPH_SCALE:
        return first && graph->depth > 1 ? inner : blocks_scale(store, inner, graph->factor);
    case GRAPH_REPEAT:
        return graph->depth > 1 ? inner : power(store, inner, graph->count);
    case GRAPH_COPIES:
        return blocks_copies(store, inner, graph->count);
    case GRAPH_DAMP:
        return blocks_halve(store, inner, 1, first ? 1 : (double)graph->depth);
    default:
        return inner;
    }
}

static const Blocks *end_map(Seams *seams, const Graph *graph, bool first) {
    GHashTable *known = first ? seams->firsts : seams->lasts;
    const Blocks *end = g_hash_table_lookup(known, graph);
    if (end)
        return end;
    switch (graph->kind) {
    case GRAPH_AFFINE:
        end = blocks_of(&seams->store, graph->affine, 1);
        break;
    case GRAPH_ACTIVATION:
        end = blocks_identity(&seams->store, graph->inputs);
        break;
    case GRAPH_COMPOSE:
        end = composition_end(seams, graph, first);
        break;
    case GRAPH_PARALLEL:
    case GRAPH_MERGE:
    case GRAPH_SUM:
        end = side_by_side_end(seams, graph, first);
        break;
    default:
        end = wrapper_end(&seams->store, graph, end_map(seams, graph->parts[0], first), first);
    }
    g_hash_table_insert(known, (void *)graph, (void *)end);
    return end;
}

const Blocks *seams_first(Seams *seams, const Graph *graph) {
    return end_map(seams, graph, true);
}

const Blocks *seams_last(Seams *seams, const Graph *graph) {
    return end_map(seams, graph, graph->depth == 1);
}

const Blocks *seams_joint(Seams *seams, const Graph *graph, size_t part) {
    const void *place = graph->parts + part;
    const Blocks *joint = g_hash_table_lookup(seams->joints, place);
    if (joint)
        return joint;
    if (graph->kind == GRAPH_REPEAT)
        joint = blocks_compose(&seams->store, seams_first(seams, graph), seams_last(seams, graph));
    else
        joint = merge_range(seams, graph, deep_part_before(graph, part - 1), part);
    g_hash_table_insert(seams->joints, (void *)place, (void *)joint);
    return joint;
}
