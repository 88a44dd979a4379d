// The size and the nonzeros of a graph, from a tally of each node's core. Damping shrinks a bias by
// more the deeper it lies, so a core is tallied once for each number of damps around it.
#include "graph/layers.h"
#include "graph/seams.h"

typedef struct {
    fmpq *weight, *bias; // the largest absolute ones
    fmpq *nonzeros;
} WeightTally;

typedef struct {
    Seams seams;
    GPtrArray *cores; // for each number of damps, a table from nodes to tallies
} Census;

static WeightTally *tally_new(Arena *arena) {
    fmpq *numbers = arena_rationals(arena, 3);
    return arena_copy(arena, &(WeightTally){numbers, numbers + 1, numbers + 2}, 1,
                      sizeof(WeightTally));
}

static void keep_larger(fmpq *largest, const fmpq *value) {
    g_auto(Rational) magnitude = RATIONAL_ZERO;
    fmpq_abs(magnitude, value);
    if (fmpq_cmp(magnitude, largest) > 0)
        fmpq_swap(largest, magnitude);
}

static void add_nonzeros(WeightTally *total, const fmpz_t each, uint64_t times) {
    fmpz_addmul_ui(fmpq_numref(total->nonzeros), each, times);
}

// Adds `times` copies of `part`, the first of which has its weights and biases halved as given.
static bool add_tally(Census *census, WeightTally *total, const WeightTally *part, uint64_t times,
                      uint64_t weight_halvings, double bias_halvings) {
    if (!part)
        return false;
    BlockStore *store = &census->seams.store;
    g_auto(Rational) weight = RATIONAL_ZERO;
    g_auto(Rational) bias = RATIONAL_ZERO;
    if (!block_store_halve(store, weight, part->weight, (double)weight_halvings) ||
        !block_store_halve(store, bias, part->bias, bias_halvings))
        return false;
    keep_larger(total->weight, weight);
    keep_larger(total->bias, bias);
    add_nonzeros(total, fmpq_numref(part->nonzeros), times);
    return true;
}

static const WeightTally *tally_blocks(Census *census, const Blocks *blocks) {
    if (!blocks)
        return NULL;
    WeightTally *tally = tally_new(census->seams.store.arena);
    for (const Block *block = blocks->blocks; block < blocks->blocks + blocks->count; block++) {
        const Affine *map = block->map;
        fmpz nonzeros = (fmpz)affine_nonzeros(map);
        for (size_t k = 0; k < affine_nonzeros(map); k++)
            keep_larger(tally->weight, map->weight + k);
        for (size_t row = 0; row < map->rows; row++) {
            keep_larger(tally->bias, map->bias + row);
            nonzeros += !fmpq_is_zero(map->bias + row);
        }
        add_nonzeros(tally, &nonzeros, block->count);
    }
    return tally;
}

static const WeightTally *tally_core(Census *census, const Graph *graph, uint64_t damps);

// Of equal layers the shallowest has the largest bias, so a repeat needs only its first round.
static bool add_parts(Census *census, WeightTally *total, const Graph *graph, uint64_t damps) {
    bool counted = graph->kind == GRAPH_REPEAT || graph->kind == GRAPH_COPIES;
    uint64_t times = counted ? graph->count : 1, offset = 0;
    for (size_t i = 0; i < graph->part_count; i++) {
        const Graph *part = graph->parts[i];
        if (part->depth == 1)
            continue;
        bool repeated = graph->kind == GRAPH_REPEAT;
        double joint_layer = (double)(repeated ? part->depth : offset + 1);
        if ((repeated || offset > 0) &&
            !add_tally(census, total, tally_blocks(census, seams_joint(&census->seams, graph, i)),
                       times - repeated, damps, (double)damps * joint_layer))
            return false;
        if (!add_tally(census, total, tally_core(census, part, damps), times, 0,
                       (double)damps * (double)offset))
            return false;
        offset += graph->kind == GRAPH_COMPOSE ? part->depth - 1 : 0;
    }
    return true;
}

// The layers between the first and the last, as they would be after `damps` damps of the node.
static const WeightTally *tally_core(Census *census, const Graph *graph, uint64_t damps) {
    Arena *arena = census->seams.store.arena;
    while (census->cores->len <= damps)
        g_ptr_array_add(census->cores, arena_hash_table(arena, NULL, NULL));
    GHashTable *known = g_ptr_array_index(census->cores, damps);
    WeightTally *tally = g_hash_table_lookup(known, graph);
    if (tally)
        return tally;
    tally = tally_new(arena);
    if (!block_store_spend(&census->seams.store, 4) ||
        !add_parts(census, tally, graph, damps + (graph->kind == GRAPH_DAMP)))
        return NULL;
    g_hash_table_insert(known, (void *)graph, tally);
    return tally;
}

bool graph_weight_measures(const Graph *graph, size_t max_entries, fmpq *size, fmpz *nonzeros,
                           GError **error) {
    if (!graph_check_nesting(graph, error))
        return false;
    g_autoptr(Arena) arena = arena_new();
    Census census = {seams_new(arena, max_entries, error), arena_pointer_array(arena)};
    WeightTally *total = tally_new(arena);
    if (!add_tally(&census, total, tally_blocks(&census, seams_first(&census.seams, graph)), 1, 0,
                   0))
        return false;
    if (graph->depth > 1 &&
        (!add_tally(&census, total, tally_core(&census, graph, 0), 1, 0, 0) ||
         !add_tally(&census, total, tally_blocks(&census, seams_last(&census.seams, graph)), 1, 0,
                    0)))
        return false;
    fmpq_set(size, total->weight);
    keep_larger(size, total->bias);
    fmpz_set(nonzeros, fmpq_numref(total->nonzeros));
    return true;
}
