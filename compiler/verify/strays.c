#include "verify/strays.h"

#include "contract/contract.h"
#include "graph/domain.h"
#include "graph/evaluate.h"
#include "graph/sample.h"
#include "numeric/floats.h"

enum { FEW_POINTS = 3, MANY_POINTS = 30, STEPS = 1 << 24, MOST_WARNINGS = 8 };

typedef struct {
    Arena *arena;
    GPtrArray *warnings;
    GHashTable *watched; // labelled graphs that no warning has named yet
    const Graph *graph;
    const fmpq *point;
} Watch;

// What lies inside a proved claim is that proof's business.
static bool vouches_for_its_parts(const Label *label) {
    return label->loaded ||
           (label->claim && (label->claim->standing != STANDING_CLAIMED || label->claim->assumes));
}

static bool watch_part(void *data, const Graph *labelled) {
    if (labelled->label->domain)
        g_hash_table_add(data, (void *)labelled);
    return !vouches_for_its_parts(labelled->label);
}

static void check_part(void *data, const Graph *labelled, const fmpq *input) {
    Watch *watch = data;
    const Label *label = labelled->label;
    if (!g_hash_table_contains(watch->watched, labelled) || box_holds(label->domain, input))
        return;
    g_hash_table_remove(watch->watched, labelled);
    if (watch->warnings->len >= MOST_WARNINGS)
        return;
    Arena *arena = watch->arena;
    size_t i = 0;
    while (box_holds(&(Box){1, &label->domain->sides[i]}, &input[i]))
        i++;
    g_ptr_array_add(watch->warnings,
                    arena_printf(arena, "at %s, input %zu of %s is %.9g, outside its domain %s%s",
                                 domain_point_text(arena, watch->point, watch->graph->inputs),
                                 i + 1, label->name, rational_nearest(&input[i]),
                                 domain_text(arena, &(Box){1, &label->domain->sides[i]}),
                                 label->claim ? ", where its claim does not hold" : ""));
}

// Points that are cheap to evaluate are taken in number.
static void sample_parts(Watch *watch, const Contract *contract) {
    g_autoptr(Arena) scratch = arena_new();
    Sampler *sampler = sampler_new(scratch, contract->domain, contract->io, 0);
    fmpq *exact = arena_rationals(scratch, sampler->count);
    fmpq *y = arena_rationals(scratch, watch->graph->outputs);
    watch->point = exact;
    for (int i = 0; i < MANY_POINTS && g_hash_table_size(watch->watched) > 0; i++) {
        sampler_draw_exact(sampler, i % 3 == 2 ? SAMPLE_RANDOM : SAMPLE_CORNER, exact);
        EvaluateOptions options = {.bits = 64,
                                   .max_steps = STEPS / (i < FEW_POINTS ? FEW_POINTS : MANY_POINTS),
                                   .visit = check_part,
                                   .data = watch};
        if (!graph_evaluate(watch->graph, y, exact, &options, NULL))
            return;
    }
}

void strays_find(Arena *arena, const Graph *graph, const Contract *contract, GPtrArray *warnings) {
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    contract_walk_labels(graph, watch_part, watched);
    // The network's own labels see its input itself.
    for (const Graph *own = graph; own->kind == GRAPH_LABEL; own = own->parts[0])
        if (own->label->domain && box_within(contract->domain, own->label->domain))
            g_hash_table_remove(watched, own);
    sample_parts(&(Watch){arena, warnings, watched, graph, NULL}, contract);
}
