// Shape measures come from the profile. Size and nonzeros need the weights, and so fall back on
// bounds when those are not numbers or are too many.
#include "graph/limits.h"
#include "symbolic/prove.h"
#include "term/instantiate.h"
#include "term/profile.h"
#include "term/table.h"

const char *measure_name(Measure measure) {
    static const char *const NAMES[MEASURE_COUNT] = {"inputs", "outputs", "depth",    "width",
                                                     "params", "neurons", "nonzeros", "size"};
    return NAMES[measure];
}

static const Formula *at_least(Algebra *algebra, const Formula *value, slong least) {
    return formula_binary(algebra, FORMULA_BOUNDED, value, formula_integer(algebra, least));
}

const Formula *object_measure(Terms *terms, const Formula *object, Measure measure) {
    Algebra *algebra = terms->algebra;
    const Formula *call = formula_call(algebra, measure == MEASURE_SIZE ? SORT_REAL : SORT_NAT,
                                       formula_symbol(algebra, measure_name(measure)), &object, 1);
    // A parameter may have any dimensions and depth, so they are variables in their own right.
    if (measure <= MEASURE_DEPTH && object->kind == FORMULA_VARIABLE) {
        if (!g_hash_table_contains(terms->unknowns, call)) {
            g_autofree char *name = g_strdup_printf("%s(%s)", measure_name(measure), object->name);
            g_hash_table_insert(terms->unknowns, (gpointer)call,
                                (gpointer)formula_variable(algebra, name, SORT_NAT));
        }
        call = g_hash_table_lookup(terms->unknowns, call);
    }
    return at_least(algebra, call, measure <= MEASURE_PARAMS);
}

const Formula *opaque_measure(Terms *terms, const Term *network, Measure measure) {
    Algebra *algebra = terms->algebra;
    const Formula *unknown = object_measure(terms, network->formulas[0], measure), *least = NULL;
    if (measure == MEASURE_WIDTH)
        least = formula_binary(algebra, FORMULA_MAX, network->inputs, network->outputs);
    if (measure == MEASURE_NEURONS)
        least = formula_offset(algebra, network->depth, -1);
    if (measure == MEASURE_PARAMS) {
        const Formula *last =
            formula_offset(algebra, opaque_layer(terms, network, network->depth), 1);
        least = formula_add(algebra, formula_multiply(algebra, network->outputs, last),
                            opaque_measure(terms, network, MEASURE_NEURONS));
    }
    return least && unknown->kind == FORMULA_BOUNDED
               ? formula_binary(algebra, FORMULA_BOUNDED, unknown->args[0], least)
               : unknown;
}

const Formula *opaque_layer(Terms *terms, const Term *network, const Formula *position) {
    Algebra *algebra = terms->algebra;
    const Formula *list =
        formula_call(algebra, SORT_NAT, formula_symbol(algebra, "layers"), network->formulas, 1);
    const Formula *bounded[] = {formula_binary(algebra, FORMULA_INDEX, list, position),
                                formula_integer(algebra, 1),
                                opaque_measure(terms, network, MEASURE_WIDTH)};
    return formula_apply(algebra, FORMULA_BOUNDED, bounded, G_N_ELEMENTS(bounded));
}

const Layers *term_graph_layers(Terms *terms, const Term *term) {
    const Layers *layers = g_hash_table_lookup(terms->layers, term->graph);
    if (!layers) {
        layers = graph_layers(algebra_arena(terms->algebra), term->graph, LAYERS_MAX_ENTRIES, NULL);
        g_hash_table_insert(terms->layers, (gpointer)term->graph, (gpointer)layers);
    }
    return layers;
}

const Formula *term_check_height(Terms *terms, const Term *term) {
    if (term->height <= TERM_HEIGHT_LIMIT)
        return NULL;
    return formula_undefined(terms->algebra, "the network nests more than %d operators deep",
                             TERM_HEIGHT_LIMIT);
}

static const Term *without_labels(const Term *term) {
    while (term->kind == TERM_LABEL)
        term = term->parts[0];
    return term;
}

// Whether the widest hidden layer or end of each opaque network is a layer of the whole. It is so
// when they aren't stretched, and what they read and write is no wider than the whole's ends.
static bool opaque_ends_are_hidden(Terms *terms, const Profile *profile, const Formula *ends) {
    Algebra *algebra = terms->algebra;
    if (!profile->holds_opaque)
        return true;
    if (profile->kind == PROFILE_SEQUENCE && profile->run_count < PROFILE_MAX_UNROLLED) {
        for (size_t i = 0; i < profile->part_count; i++)
            if (!opaque_ends_are_hidden(terms, profile->parts[i], ends))
                return false;
        return true;
    }
    if (profile->kind != PROFILE_OPAQUE)
        return false;
    const Formula *own =
        formula_binary(algebra, FORMULA_MAX, profile->network->inputs, profile->network->outputs);
    own = formula_add(algebra, formula_multiply(algebra, profile->times, own), profile->width);
    return formula_prove(algebra, formula_at_most(algebra, own, ends), profile->assumptions,
                         NULL) == VERDICT_PROVED;
}

static Estimate estimate_shape(Terms *terms, const Term *term, Measure measure,
                               const Formula *assumptions) {
    Algebra *algebra = terms->algebra;
    const Formula *inputs = formula_simplify(algebra, term->inputs, assumptions);
    const Formula *outputs = formula_simplify(algebra, term->outputs, assumptions);
    if (measure <= MEASURE_DEPTH)
        return (Estimate){measure == MEASURE_INPUTS    ? inputs
                          : measure == MEASURE_OUTPUTS ? outputs
                                                       : term->depth,
                          true};
    const Profile *profile = term_profile(terms, term, assumptions);
    const Tally *tally = profile_tally(terms, profile, inputs);
    if (measure == MEASURE_NEURONS)
        return (Estimate){tally->neurons, true};
    if (measure == MEASURE_WIDTH) {
        const Formula *ends = formula_binary(algebra, FORMULA_MAX, inputs, outputs);
        return (Estimate){formula_binary(algebra, FORMULA_MAX, ends, tally->widest),
                          opaque_ends_are_hidden(terms, profile, ends)};
    }
    const Formula *parts[] = {
        tally->weights, tally->neurons,
        formula_multiply(algebra, outputs, formula_offset(algebra, tally->last, 1))};
    return (Estimate){formula_apply(algebra, FORMULA_ADD, parts, G_N_ELEMENTS(parts)),
                      measure == MEASURE_PARAMS};
}

// The size or the nonzeros of a closed term, or undefined.
static const Formula *weigh(Terms *terms, const Term *term, Measure measure, uint64_t max_bytes) {
    enum { BYTES_AN_ENTRY = 32 };
    g_autoptr(GError) error = NULL;
    g_auto(Rational) size = RATIONAL_ZERO;
    g_auto(Rational) nonzeros = RATIONAL_ZERO;
    const Graph *graph = term_instantiate_within(terms, term, max_bytes, &error);
    size_t max_entries = without_labels(term)->kind == TERM_GRAPH
                             ? LAYERS_MAX_ENTRIES
                             : MIN(max_bytes / BYTES_AN_ENTRY, LAYERS_MAX_ENTRIES);
    if (!graph || !graph_weight_measures(graph, max_entries, size, fmpq_numref(nonzeros), &error))
        return formula_undefined(terms->algebra, "%s", error->message);
    return formula_number(terms->algebra, measure == MEASURE_SIZE ? size : nonzeros);
}

static bool can_weigh(const Term *term, Measure measure) {
    return measure >= MEASURE_NONZEROS && term->variables->count == 0 && !term->opaque;
}

// Forces no weights.
static Estimate estimate_lazily(Terms *terms, const Term *term, Measure measure,
                                const Formula *assumptions) {
    const Term *bare = without_labels(term);
    Estimate estimate = {NULL, false};
    if (bare->kind == TERM_OPAQUE && measure > MEASURE_DEPTH)
        estimate = (Estimate){opaque_measure(terms, bare, measure), true};
    else if (measure == MEASURE_SIZE)
        estimate.value = term_size_bound(terms, term, assumptions);
    else
        estimate = estimate_shape(terms, term, measure, assumptions);
    estimate.value = formula_simplify(terms->algebra, estimate.value, assumptions);
    return estimate;
}

Estimate term_estimate(Terms *terms, const Term *term, Measure measure,
                       const Formula *assumptions) {
    if (can_weigh(term, measure) && !term->random) {
        const Formula *value = weigh(terms, term, measure, INSTANCE_CHEAP_BYTES);
        if (value->kind == FORMULA_NUMBER)
            return (Estimate){value, true};
    }
    return estimate_lazily(terms, term, measure, assumptions);
}

const Formula *term_measure_bound(Terms *terms, const Term *term, Measure measure,
                                  const Formula *assumptions) {
    return estimate_lazily(terms, term, measure, assumptions).value;
}

const Formula *term_measure(Terms *terms, const Term *term, Measure measure,
                            const Formula *assumptions) {
    if (can_weigh(term, measure))
        return weigh(terms, term, measure, INSTANCE_MAX_BYTES);
    Estimate estimate = estimate_lazily(terms, term, measure, assumptions);
    if (estimate.exact)
        return estimate.value;
    Algebra *algebra = terms->algebra;
    // The bound may fail where the assumptions do, so another bound must get another unknown.
    term = without_labels(term);
    g_autofree char *name = g_strdup_printf("<network %u.%u>", term->id, estimate.value->id);
    const Variables *free = variables_union(algebra, term->variables, estimate.value->variables);
    const Formula *object =
        formula_call(algebra, SORT_OBJECT, formula_symbol(algebra, name), free->items, free->count);
    const Formula *unknown = object_measure(terms, object, measure);
    if (estimate.value->kind == FORMULA_UNDEFINED)
        return unknown;
    return formula_apply(algebra, FORMULA_BOUNDED,
                         (const Formula *[]){unknown->args[0], unknown->args[1], estimate.value},
                         3);
}

const Formula *term_layer(Terms *terms, const Term *term, const Formula *position,
                          const Formula *assumptions) {
    Algebra *algebra = terms->algebra;
    const Formula *hidden = profile_width_at(terms, term_profile(terms, term, assumptions),
                                             formula_offset(algebra, position, -2));
    const Formula *width = formula_if(
        algebra, formula_equal(algebra, position, formula_integer(algebra, 1)), term->inputs,
        formula_if(algebra, formula_less(algebra, term->depth, position), term->outputs, hidden));
    return formula_simplify(algebra, width, assumptions);
}

typedef struct {
    Algebra *algebra;
    GArray *runs;
    size_t max_runs;
} RunList;

static bool add_run(RunList *list, const Formula *width, const Formula *count) {
    GArray *runs = list->runs;
    LayerRun *last = runs->len ? &g_array_index(runs, LayerRun, runs->len - 1) : NULL;
    if (last && last->width == width)
        last->count = formula_add(list->algebra, last->count, count);
    else if (!formula_is_zero(count))
        g_array_append_val(runs, ((LayerRun){width, count}));
    return runs->len <= list->max_runs && width->kind != FORMULA_UNDEFINED &&
           count->kind != FORMULA_UNDEFINED;
}

static bool add_runs(RunList *list, const Profile *profile) {
    slong times = 1;
    if (profile->kind == PROFILE_RUN)
        return add_run(list, profile->width, profile->length);
    if (profile->kind == PROFILE_REPEAT
            ? !formula_get_integer(profile->times, &times) || (size_t)times > list->max_runs
            : profile->kind != PROFILE_SEQUENCE)
        return false;
    for (slong round = 0; round < times; round++)
        for (size_t i = 0; i < profile->part_count; i++)
            if (!add_runs(list, profile->parts[i]))
                return false;
    return true;
}

const GArray *term_layer_runs(Terms *terms, const Term *term, const Formula *assumptions,
                              size_t max_runs) {
    Algebra *algebra = terms->algebra;
    RunList list = {algebra, arena_array(algebra_arena(algebra), sizeof(LayerRun)), max_runs};
    const Formula *one = formula_integer(algebra, 1);
    bool listed = add_run(&list, formula_simplify(algebra, term->inputs, assumptions), one) &&
                  add_runs(&list, term_profile(terms, term, assumptions)) &&
                  add_run(&list, formula_simplify(algebra, term->outputs, assumptions), one);
    return listed ? list.runs : NULL;
}
