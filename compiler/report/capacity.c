// Gathers a network's widths, activations and bounds, and hands them to the formulas of
// library/limits.nn.
#include "report/capacity.h"

#include "driver/domain_option.h"
#include "driver/limits.h"
#include "elaborate/constant.h"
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
    const char *text = decimal_text(arena, value, 4, MPFR_RNDU);
    fmpq *bound = arena_rationals(arena, 1);
    if (fmpq_is_zero(value))
        fmpq_one(bound);
    else if (!decimal_parse_exact(bound, text, strlen(text)))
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

static Constant widths_of(Arena *arena, const Architecture *architecture) {
    GArray *widths = arena_array(arena, sizeof(Constant));
    for (size_t i = 0; i < architecture->run_count; i++) {
        Constant width = constant_from_number(architecture->runs[i].width);
        for (slong k = fmpz_get_si(fmpq_numref(architecture->runs[i].count)); k > 0; k--)
            g_array_append_val(widths, width);
    }
    return constant_from_list((const Constant *)widths->data, widths->len);
}

// A layer's Lipschitz constant in the maximum norm is its steepest activation's.
static Constant kind_of(Arena *arena, const Layer *layer) {
    int quarters = 0;
    bool relu = false, bounded = false;
    for (size_t i = 0; i < layer->run_count; i++) {
        const Activation *activation = layer->runs[i].activation;
        quarters = MAX(quarters, activation->steepest_quarters);
        bounded |= activation->within_one;
        relu |= !activation->within_one;
    }
    fmpq *slope = arena_rationals(arena, 1);
    fmpq_set_si(slope, quarters, 4);
    Constant kind[] = {constant_from_number(slope), constant_from_bool(relu),
                       constant_from_bool(bounded)};
    return constant_from_list(arena_copy(arena, kind, 1, sizeof kind), G_N_ELEMENTS(kind));
}

// For inputs up to `reach`. `layers` is NULL for a network of ReLUs.
static const Constant *sensitivity(Job *job, Constant widths, Constant w, const fmpq *reach,
                                   const Layers *layers) {
    if (!layers)
        return ELABORATE_CALL(job->elaborator, "sensitivity", widths, w,
                              constant_from_number(reach));
    Constant *kinds = ARENA_NEW(job->arena, Constant, layers->count - 1);
    for (size_t i = 0; i + 1 < layers->count; i++)
        kinds[i] = kind_of(job->arena, &layers->layers[i]);
    return ELABORATE_CALL(job->elaborator, "mixed_sensitivity", widths, w,
                          constant_from_number(reach),
                          constant_from_list(kinds, layers->count - 1));
}

static bool keep_figure(const fmpq **figure, const Constant *value) {
    *figure = value ? value->number : NULL;
    return value != NULL;
}

static bool check_activations(const Layers *layers, GError **error) {
    for (size_t k = 0; k < layers->count; k++)
        for (size_t i = 0; i < layers->layers[k].run_count; i++)
            if (!layers->layers[k].runs[i].activation->steepest_quarters)
                return FAIL(error, ERROR_INPUT,
                            "the bounds of `nnc limits` are theorems about ReLU, sigmoid, tanh and "
                            "softmax, but layer %zu has another activation",
                            k + 1);
    return true;
}

static bool evaluate(Job *job, Capacity *capacity, const Graph *graph) {
    g_autoptr(GError) error = NULL;
    const Layers *layers =
        graph && graph->smooth ? graph_layers(job->arena, graph, LAYERS_MAX_ENTRIES, &error) : NULL;
    if (error || (layers && !check_activations(layers, &error)))
        return job_fail(job, error);
    Elaborator *ev = job->elaborator;
    Constant widths = widths_of(job->arena, capacity->architecture);
    Constant w = constant_from_number(capacity->weight_bound),
             eps = constant_from_number(capacity->eps);
    const Constant *here = sensitivity(job, widths, w, capacity->input_bound, layers);
    const Constant *unit = here ? sensitivity(job, widths, w, &(fmpq){1, 1}, layers) : NULL;
    return unit && keep_figure(&capacity->sensitivity, here) &&
           (layers ||
            keep_figure(&capacity->pieces, ELABORATE_CALL(ev, "linear_pieces", widths))) &&
           keep_figure(&capacity->weight_bits, ELABORATE_CALL(ev, "weight_bits", w, *here, eps)) &&
           keep_figure(&capacity->covering_bits,
                       ELABORATE_CALL(ev, "covering_bits", widths, w, *here, eps)) &&
           keep_figure(&capacity->lipschitz_gap,
                       ELABORATE_CALL(ev, "lipschitz_gap", widths, w, *unit));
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
