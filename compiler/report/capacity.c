// Gathers a network's widths, activations and bounds, and hands them to the formulas of
// library/limits.nn.
#include "report/capacity.h"

#include "driver/domain_option.h"
#include "driver/limits.h"
#include "graph/domain.h"
#include "graph/layers.h"
#include "graph/limits.h"
#include "numeric/decimal.h"
#include "term/instantiate.h"

static const fmpq *positive_option(Job *job, const char *option, const char *expression) {
    const Constant *value = elaborate_constant(job->elaborator, expression, NULL);
    if (value && value->kind == CONSTANT_NUMBER && fmpq_sgn(value->number) > 0)
        return value->number;
    if (value)
        diagnostics_error(job->diagnostics, NO_SPAN, "%s takes a positive number, not '%s'", option,
                          expression);
    return NULL;
}

// The figures are raised to powers as high as the depth, so a bound is kept short.
static const fmpq *short_bound(Arena *arena, const fmpq *value) {
    g_autoptr(GString) text = g_string_new("");
    decimal_append_rational(text, value, 4, MPFR_RNDU);
    fmpq *bound = arena_rationals(arena, 1);
    if (fmpq_is_zero(value))
        fmpq_one(bound);
    else if (!decimal_parse_exact(bound, text->str, text->len))
        fmpq_set(bound, value);
    return bound;
}

static const fmpq *largest_input(Arena *arena, const Graph *graph) {
    const char *source;
    const Box *domain = graph ? domain_settle(arena, graph, &source) : &(Box){0};
    g_auto(Rational) largest = RATIONAL_ZERO, end = RATIONAL_ZERO;
    for (size_t i = 0; i < 2 * domain->count; i++) {
        fmpq_abs(end, i % 2 ? domain->sides[i / 2].high : domain->sides[i / 2].low);
        if (fmpq_cmp(end, largest) > 0)
            fmpq_set(largest, end);
    }
    return short_bound(arena, largest);
}

static void append_number(GString *out, const char *before, const fmpq *value, const char *after) {
    char *digits = fmpq_get_str(NULL, 10, value);
    g_string_append_printf(out, "%s%s%s", before, digits, after);
    flint_free(digits);
}

static void append_widths(GString *out, const Architecture *architecture) {
    g_string_append(out, "let ls = [");
    for (size_t i = 0; i < architecture->run_count; i++)
        for (slong k = fmpz_get_si(fmpq_numref(architecture->runs[i].count)); k > 0; k--)
            append_number(out, "", architecture->runs[i].width, ", ");
    g_string_truncate(out, out->len - 2);
    g_string_append(out, "] in ");
}

// A layer's Lipschitz constant in the maximum norm is its steepest activation's.
static void append_kind(GString *out, const Layer *layer) {
    int slope = 0;
    bool relu = false, bounded = false;
    for (size_t i = 0; i < layer->run_count; i++) {
        const Activation *activation = layer->runs[i].activation;
        slope = MAX(slope, activation->steepest_quarters);
        bounded |= activation->within_one;
        relu |= !activation->within_one;
    }
    g_string_append_printf(out, "[%d/4, %s, %s]", slope, relu ? "true" : "false",
                           bounded ? "true" : "false");
}

// Defines D(R), the sensitivity for inputs up to R.
static bool append_sensitivity(Job *job, GString *out, const Graph *graph) {
    if (!graph || !graph->smooth) {
        g_string_append(out, "let D = R => sensitivity(ls, w, R) in ");
        return true;
    }
    g_autoptr(GError) error = NULL;
    const Layers *layers = graph_layers(job->arena, graph, LAYERS_MAX_ENTRIES, &error);
    if (!layers)
        return job_fail(job, error);
    g_string_append(out, "let D = R => mixed_sensitivity(ls, w, R, [");
    for (size_t i = 0; i + 1 < layers->count; i++) {
        g_string_append(out, i ? ", " : "");
        append_kind(out, &layers->layers[i]);
    }
    g_string_append(out, "]) in ");
    return true;
}

static bool evaluate(Job *job, Capacity *capacity, const Graph *graph) {
    g_autoptr(GString) text = g_string_new("");
    append_widths(text, capacity->architecture);
    append_number(text, "let w = ", capacity->weight_bound, " in ");
    append_number(text, "let eps = ", capacity->eps, " in ");
    if (!append_sensitivity(job, text, graph))
        return false;
    append_number(text, "let here = D(", capacity->input_bound, ") in ");
    g_string_append(text, "[linear_pieces(ls), here, weight_bits(w, here, eps), "
                          "covering_bits(ls, w, here, eps), lipschitz_gap(ls, w, D(1))]");
    const Constant *figures = elaborate_constant(job->elaborator, text->str, NULL);
    if (!figures)
        return false;
    capacity->pieces = graph && graph->smooth ? NULL : figures->items[0].number;
    capacity->sensitivity = figures->items[1].number;
    capacity->weight_bits = figures->items[2].number;
    capacity->covering_bits = figures->items[3].number;
    capacity->lipschitz_gap = figures->items[4].number;
    return true;
}

static bool settle_bounds(Job *job, Capacity *capacity, const CapacityOptions *options,
                          const Graph *graph) {
    capacity->eps = positive_option(job, "--eps", options->eps ? options->eps : "0.01");
    capacity->input_bound = options->input_bound
                                ? positive_option(job, "--input-bound", options->input_bound)
                                : largest_input(job->arena, graph);
    if (options->weight_bound) {
        capacity->weight_bound = positive_option(job, "--weight-bound", options->weight_bound);
    } else {
        const fmpq *size = architecture_measure(job, capacity->architecture->term, MEASURE_SIZE);
        capacity->weight_bound = size ? short_bound(job->arena, size) : NULL;
    }
    return capacity->eps && capacity->input_bound && capacity->weight_bound;
}

static bool find_capacity(Job *job, Capacity *capacity, const CapacityOptions *options) {
    const Term *term = capacity->architecture->term;
    const fmpq *depth = architecture_measure(job, term, MEASURE_DEPTH);
    const fmpq *neurons = architecture_measure(job, term, MEASURE_NEURONS);
    capacity->params = architecture_measure(job, term, MEASURE_PARAMS);
    if (!depth || !neurons || !capacity->params)
        return false;
    if (fmpq_cmp_si(depth, LIMIT_ARCHITECTURE_LAYERS) > 0) {
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "%s has depth %s, and `nnc limits` takes at most %d",
                          capacity->architecture->name, figure_text(job->arena, depth, MPFR_RNDN),
                          LIMIT_ARCHITECTURE_LAYERS);
        return false;
    }
    // The domain and the activations are known only once the network is built.
    const Graph *graph = NULL;
    if (term->smooth || job->domain || fmpq_cmp_si(neurons, LIMIT_CAPACITY_BUILT_NEURONS) <= 0) {
        g_autoptr(GError) error = NULL;
        graph = term_instantiate(elaborator_terms(job->elaborator), term, &error);
        if (!graph)
            return job_fail(job, error);
        graph = domain_option_apply(job, graph);
        if (!graph)
            return false;
    }
    return settle_bounds(job, capacity, options, graph) && evaluate(job, capacity, graph);
}

const GArray *capacities_of(Job *job, const Target *target, const CapacityOptions *options) {
    const GArray *architectures = architectures_of(job, target);
    if (!architectures)
        return NULL;
    GArray *capacities = arena_array(job->arena, sizeof(Capacity));
    for (size_t i = 0; i < architectures->len; i++) {
        Capacity capacity = {.architecture = &g_array_index(architectures, Architecture, i)};
        if (!find_capacity(job, &capacity, options))
            return NULL;
        g_array_append_val(capacities, capacity);
    }
    return capacities;
}
