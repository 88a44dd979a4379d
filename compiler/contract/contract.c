#include "contract/contract.h"

#include <float.h>
#include <math.h>

#include "contract/demand.h"
#include "graph/domain.h"
#include "graph/sample.h"
#include "ir/interpret.h"
#include "numeric/floats.h"
#include "optimize/optimize.h"

enum { SAMPLED_POINTS = 64, SAMPLING_WORK = 1 << 20 };

void contract_walk_labels(const Graph *graph, LabelFilter *filter, void *data) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    g_ptr_array_add(queue, (void *)graph);
    for (guint next = 0; next < queue->len; next++) {
        const Graph *node = queue->pdata[next];
        if (node->kind == GRAPH_LABEL && !filter(data, node))
            continue;
        for (size_t i = 0; i < node->part_count; i++)
            if (node->parts[i]->labelled && g_hash_table_add(seen, (void *)node->parts[i]))
                g_ptr_array_add(queue, (void *)node->parts[i]);
    }
}

typedef struct {
    bool any, typed[2]; // by FloatType
} Loads;

static bool note_load(void *data, const Graph *labelled) {
    Loads *loads = data;
    const Label *label = labelled->label;
    loads->any |= label->loaded;
    if (label->loaded && label->typed)
        loads->typed[label->stored_type] = true;
    return true;
}

static bool note_tightest(void *data, const Graph *labelled) {
    const Label **tightest = data, *label = labelled->label;
    if (!label->claim || fmpq_sgn(label->claim->within) <= 0)
        return true;
    if (!*tightest || fmpq_cmp(label->claim->within, (*tightest)->claim->within) < 0)
        *tightest = label;
    return false;
}

static void settle_claim(const Graph *graph, Contract *contract) {
    for (; graph->kind == GRAPH_LABEL && !contract->claim; graph = graph->parts[0]) {
        const Label *label = graph->label;
        if (label->claim && (!label->domain || box_within(contract->domain, label->domain))) {
            contract->claim = label->claim;
            contract->claim_is_global = !label->domain;
        }
    }
}

double contract_sample_outputs(const IrProgram *program, const Contract *contract, double enough) {
    if (contract->sampled_output > 0 && contract->sampled_output >= enough)
        return contract->sampled_output;
    g_autoptr(Arena) arena = arena_new();
    Sampler *sampler = sampler_new(arena, contract->domain, contract->io, 0);
    size_t outputs = ir_entry(program)->output_count;
    double largest = 0;
    fmpq *exact = arena_rationals(arena, sampler->count), *y = arena_rationals(arena, outputs);
    IrRun trace = {.most_work = SAMPLING_WORK};
    for (int i = 0; i < SAMPLED_POINTS && largest < enough; i++) {
        sampler_draw_exact(sampler, i < 8 && i % 2 ? SAMPLE_CORNER : SAMPLE_RANDOM, exact);
        if (!ir_interpret(program, &trace, y, exact) && !trace.undefined)
            return i > 0 ? largest : plan_output_magnitude(program, sampler->point);
        for (size_t j = 0; j < outputs; j++)
            largest = fmax(largest, fabs(rational_nearest(&y[j])));
    }
    return largest;
}

// No rule asks for less than the I/O type can hold.
static void tighten(Contract *contract, double tolerance, const char *source) {
    tolerance = fmax(tolerance, 8 * (contract->io == FLOAT_F32 ? FLT_MIN : DBL_MIN));
    if (tolerance < contract->tolerance) {
        contract->tolerance = tolerance;
        contract->tolerance_source = source;
    }
}

static void tighten_to_claim(Arena *arena, const Label *label, Contract *contract) {
    g_auto(Rational) share = RATIONAL_ZERO;
    fmpq_set_si(share, 1, DEMAND_CLAIM_PARTS);
    fmpq_mul(share, share, label->claim->within);
    tighten(contract, rational_to_float(share, FLOAT_F64, MPFR_RNDD),
            label->claim == contract->claim
                ? "a hundredth of its claim"
                : arena_printf(arena, "a hundredth of the claim of %s", label->name));
}

// Half of the digits of an output of this size.
static void tighten_to_type(Arena *arena, double size, const char *whose, Contract *contract) {
    double root = sqrt(contract->io == FLOAT_F32 ? FLT_EPSILON : DBL_EPSILON);
    const char *source =
        arena_printf(arena, "the square root of %s's epsilon", float_name(contract->io));
    if (size > 0 && size < 1)
        tighten(contract, root * size, arena_printf(arena, "%s, times %s", source, whose));
    else
        tighten(contract, root, source);
}

// A demand that is about what is already asked changes nothing, since it is only an estimate.
static void tighten_to_parts(Arena *arena, const Graph *graph, Contract *contract) {
    Demand demand = demand_estimate(graph, contract->domain, contract->io);
    if (demand.by_claims < contract->tolerance / 2)
        tighten(contract, demand.by_claims,
                "a hundredth of a part's claim, scaled by what follows that part");
    if (isfinite(demand.fragile_size))
        tighten_to_type(arena, demand.fragile_size, "the size of an output that loses digits",
                        contract);
}

static bool is_bare_model(const Graph *graph) {
    while (graph->kind == GRAPH_LABEL && !graph->label->loaded)
        graph = graph->parts[0];
    return graph->kind == GRAPH_LABEL;
}

bool contract_settle_optimized(Arena *arena, const Graph *graph, const IrProgram *program,
                               const PrepareOptions *options, Contract *contract, GError **error) {
    Loads loads = {0};
    contract_walk_labels(graph, note_load, &loads);
    FloatType stored = loads.typed[FLOAT_F32] && !loads.typed[FLOAT_F64] ? FLOAT_F32 : FLOAT_F64;
    *contract = (Contract){.io = options->io_given ? options->io : stored, .has_model = loads.any};
    contract->domain = domain_settle(arena, graph, &contract->domain_source);
    settle_claim(graph, contract);

    if (options->tolerance > 0) {
        contract->tolerance = options->tolerance;
        contract->tolerance_source = "from --tolerance";
        return true;
    }
    contract->tolerance = INFINITY;
    contract->tolerance_source = "a loaded model runs in its I/O type";
    const Label *tightest = NULL;
    contract_walk_labels(graph, note_tightest, (void *)&tightest);
    if (tightest) {
        tighten_to_claim(arena, tightest, contract);
    } else if (!loads.any) {
        program = program ? program : optimize_graph(arena, graph, NULL, error);
        if (!program)
            return false;
        contract->sampled_output = contract_sample_outputs(program, contract, 1);
        tighten_to_type(arena, contract->sampled_output, "the largest sampled output", contract);
    }
    if (!is_bare_model(graph) && !(tightest && tightest->claim == contract->claim))
        tighten_to_parts(arena, graph, contract);
    return true;
}

bool contract_settle(Arena *arena, const Graph *graph, const PrepareOptions *options,
                     Contract *contract, GError **error) {
    return contract_settle_optimized(arena, graph, NULL, options, contract, error);
}
