// A claim stands for its part only where the part's inputs are shown to lie in its domain. Any
// other part is looked into.
#include "claims/parts.h"

#include "claims/atoms.h"
#include "claims/translate.h"
#include "contract/contract.h"
#include "graph/walk.h"

typedef struct {
    QuantitySpace *space;
    PartProver *prover;
    void *data;
} PartsWalk;

static bool note_claim(void *data, const Graph *labelled) {
    *(bool *)data |= labelled->label->claim != NULL;
    return true;
}

bool parts_have_claims(const Graph *graph) {
    bool found = false;
    contract_walk_labels(graph->parts[0], note_claim, &found);
    return found;
}

static bool lie_within(QuantitySpace *space, const QuantityForm *x, const Box *domain) {
    for (size_t i = 0; domain && i < domain->count; i++) {
        Interval range = quantity_bounds(space, x[i]);
        if (!interval_is_bounded(range) ||
            !box_within(&(Box){1, &range}, &(Box){1, domain->sides + i}))
            return false;
    }
    return true;
}

static bool use_claim(PartsWalk *walk, const Graph *part, const QuantityForm *x, QuantityForm *y) {
    QuantitySpace *space = walk->space;
    const Claim *claim = part->label->claim;
    const Interval *error =
        claim && lie_within(space, x, part->label->domain) ? walk->prover(walk->data, part) : NULL;
    if (!error || !translate_statement(space, claim->state(claim->data), part, x, y))
        return false;
    for (size_t i = 0; i < part->outputs; i++)
        y[i] = quantity_add(space, quantity_tidy(space, y[i]), EXACT_ONE,
                            quantity_unknown(space, *error));
    return true;
}

static bool run_part(void *data, const Graph *part, const void *in, void *out);

// The sum of the parts' outputs, times `factor`.
static bool run_sum(PartsWalk *walk, const Graph *sum, const fmpq *factor, const QuantityForm *x,
                    QuantityForm *y) {
    g_autofree QuantityForm *addend = g_new0(QuantityForm, sum->outputs);
    for (size_t k = 0; k < sum->part_count; k++) {
        if (!run_part(walk, sum->parts[k], x, addend))
            return false;
        for (size_t i = 0; i < sum->outputs; i++)
            y[i] = quantity_add(walk->space, k ? y[i] : quantity_constant(EXACT_ZERO), factor,
                                addend[i]);
    }
    return true;
}

static bool run_part(void *data, const Graph *part, const void *in, void *out) {
    enum { MOST_DAMPED_DEPTH = 1 << 20 };
    PartsWalk *walk = data;
    QuantitySpace *space = walk->space;
    const QuantityForm *x = in;
    QuantityForm *y = out;
    space->work->spent += 1 + part->outputs;
    if (quantity_exhausted(space))
        return false;
    switch (part->kind) {
    case GRAPH_AFFINE:
        for (size_t i = 0; i < part->outputs && !quantity_exhausted(space); i++)
            y[i] = quantity_combine(space, affine_row(part->affine, i), x);
        return !quantity_exhausted(space);
    case GRAPH_ACTIVATION:
        for (size_t i = 0; i < part->outputs; i++)
            y[i] = atoms_ramp(space, x[i]);
        return part->activation == ACTIVATION_RELU;
    case GRAPH_SUM:
    case GRAPH_SCALE:
        return run_sum(walk, part, part->kind == GRAPH_SUM ? EXACT_ONE : part->factor, x, y);
    case GRAPH_DAMP:
        return part->depth <= MOST_DAMPED_DEPTH &&
               run_sum(walk, part, exact_shift(space->arena, EXACT_ONE, -(slong)part->depth), x, y);
    default:
        return (part->kind == GRAPH_LABEL && use_claim(walk, part, x, y)) ||
               graph_walk_parts(part, sizeof *x, run_part, walk, in, out);
    }
}

bool parts_translate(QuantitySpace *space, const Graph *root, PartProver *prover, void *data,
                     const QuantityForm *inputs, QuantityForm *outputs) {
    return run_part(&(PartsWalk){space, prover, data}, root->parts[0], inputs, outputs);
}
