#include "driver/contract.h"

#include <float.h>
#include <math.h>

#include "driver/domain.h"
#include "driver/sample.h"
#include "driver/trace.h"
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
            if (g_hash_table_add(seen, (void *)node->parts[i]))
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
        if (label->claim && (!label->domain || domain_within(contract->domain, label->domain))) {
            contract->claim = label->claim;
            contract->claim_is_global = !label->domain;
        }
    }
}

double contract_sample_outputs(const IrProgram *program, const Contract *contract, double enough) {
    g_autoptr(Arena) arena = arena_new();
    Sampler *sampler = sampler_new(arena, contract->domain, contract->io, 0);
    size_t outputs = ir_entry(program)->output_count;
    double *x = ARENA_NEW(arena, double, sampler->count), largest = 0;
    fmpq *exact = arena_rationals(arena, sampler->count), *y = arena_rationals(arena, outputs);
    Trace trace = {.most_work = SAMPLING_WORK};
    for (int i = 0; i < SAMPLED_POINTS && largest < enough; i++) {
        sampler_draw(sampler, i < 8 && i % 2 ? SAMPLE_CORNER : SAMPLE_RANDOM, x);
        sampler_to_rationals(sampler, x, exact);
        if (!trace_program(&trace, program, y, exact))
            return i > 0 ? largest : plan_output_magnitude(program, x);
        for (size_t j = 0; j < outputs; j++)
            largest = fmax(largest, fabs(rational_to_float(&y[j], FLOAT_F64, MPFR_RNDN)));
    }
    return largest;
}

// No rule asks for less than the I/O type can hold.
static void set_tolerance(Contract *contract, double tolerance, const char *source) {
    contract->tolerance = fmax(tolerance, 8 * (contract->io == FLOAT_F32 ? FLT_MIN : DBL_MIN));
    contract->tolerance_source = source;
}

static void tolerance_from_claim(Arena *arena, const Label *label, Contract *contract) {
    g_auto(Rational) share = RATIONAL_ZERO;
    fmpq_set_si(share, 1, 100);
    fmpq_mul(share, share, label->claim->within);
    set_tolerance(contract, rational_to_float(share, FLOAT_F64, MPFR_RNDD),
                  label->claim == contract->claim
                      ? "a hundredth of its claim"
                      : arena_printf(arena, "a hundredth of the claim of %s", label->name));
}

static void tolerance_from_type(Arena *arena, const IrProgram *program, Contract *contract) {
    double root = sqrt(contract->io == FLOAT_F32 ? FLT_EPSILON : DBL_EPSILON);
    double largest = contract_sample_outputs(program, contract, 1);
    const char *source = contract->io == FLOAT_F32 ? "the square root of f32's epsilon"
                                                   : "the square root of f64's epsilon";
    if (largest > 0 && largest < 1)
        set_tolerance(contract, root * largest,
                      arena_printf(arena, "%s, times the largest sampled output", source));
    else
        set_tolerance(contract, root, source);
}

bool contract_settle_optimized(Arena *arena, const Graph *graph, const IrProgram *program,
                               const PrepareOptions *options, Contract *contract, GError **error) {
    Loads loads = {0};
    contract_walk_labels(graph, note_load, &loads);
    FloatType stored = loads.typed[FLOAT_F32] && !loads.typed[FLOAT_F64] ? FLOAT_F32 : FLOAT_F64;
    *contract = (Contract){.io = options->io_given ? options->io : stored};
    contract->domain = domain_settle(arena, graph, &contract->domain_source);
    settle_claim(graph, contract);

    const Label *tightest = NULL;
    contract_walk_labels(graph, note_tightest, (void *)&tightest);
    if (options->tolerance > 0) {
        contract->tolerance = options->tolerance;
        contract->tolerance_source = "from --tolerance";
    } else if (tightest) {
        tolerance_from_claim(arena, tightest, contract);
    } else if (loads.any) {
        set_tolerance(contract, INFINITY, "a loaded model runs in its I/O type");
    } else {
        program = program ? program : optimize_graph(arena, graph, error);
        if (!program)
            return false;
        tolerance_from_type(arena, program, contract);
    }
    return true;
}

bool contract_settle(Arena *arena, const Graph *graph, const PrepareOptions *options,
                     Contract *contract, GError **error) {
    return contract_settle_optimized(arena, graph, NULL, options, contract, error);
}
