// Shape measures come from the profile, or from the outline where that is much shorter. Size and
// nonzeros are read off the weights, or bounded when those are not numbers or are too many.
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
    return (Estimate){formula_apply(algebra, FORMULA_ADD, parts, G_N_ELEMENTS(parts)), true};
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

static bool is_undefined(const Formula *x) {
    return x->kind == FORMULA_UNDEFINED;
}

static Bracket bracket_nonzeros(Terms *terms, const Term *term, const Formula *assumptions) {
    Bracket count = without_portions(terms, term_nonzeros(terms, term, assumptions), assumptions);
    if (!count.low || is_undefined(count.low))
        count.low = formula_integer(terms->algebra, 0);
    if (!count.high || is_undefined(count.high))
        count.high = term_bracket(terms, term, MEASURE_PARAMS, assumptions).high;
    return count;
}

// Forces no weights.
static Estimate estimate_lazily(Terms *terms, const Term *term, Measure measure,
                                const Formula *assumptions) {
    const Term *bare = without_labels(term);
    Estimate estimate = {NULL, false};
    if (measure == MEASURE_NONZEROS) {
        Bracket count = bracket_nonzeros(terms, term, assumptions);
        return (Estimate){count.high, count.low == count.high && !is_undefined(count.high)};
    }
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

// Whether the formula of a shape measure goes through the layers one by one.
static bool is_laborious(Terms *terms, const Term *term, Measure measure, const Formula *value,
                         const Formula *assumptions) {
    return measure >= MEASURE_WIDTH && measure <= MEASURE_NEURONS && term->variables->count > 0 &&
           (value->binders || is_undefined(value)) &&
           term_profile(terms, term, assumptions)->tabulated;
}

Bracket term_bracket(Terms *terms, const Term *term, Measure measure, const Formula *assumptions) {
    if (measure == MEASURE_NONZEROS)
        return bracket_nonzeros(terms, term, assumptions);
    Algebra *algebra = terms->algebra;
    Estimate estimate = estimate_lazily(terms, term, measure, assumptions);
    if (is_laborious(terms, term, measure, estimate.value, assumptions)) {
        Bracket outline = term_outline(terms, term, measure, assumptions);
        if (!is_undefined(outline.low) && !is_undefined(outline.high))
            return outline;
    }
    const Formula *least = measure == MEASURE_WIDTH
                               ? formula_binary(algebra, FORMULA_MAX, term->inputs, term->outputs)
                               : formula_integer(algebra, 0);
    return (Bracket){estimate.exact ? estimate.value : least, estimate.value};
}

// Bounds and readings may fail where the assumptions do, so others must get another unknown.
static const Formula *unknown_within(Terms *terms, const Term *term, Measure measure,
                                     Bracket bounds, const Formula *assumptions) {
    Algebra *algebra = terms->algebra;
    if (bounds.low == bounds.high && !is_undefined(bounds.high))
        return bounds.high;
    term = without_labels(term);
    g_autofree char *name =
        g_strdup_printf("<network %u.%u.%u.%u>", term->id, bounds.low->id, bounds.high->id,
                        measure == MEASURE_SIZE ? 0 : assumptions->id);
    const Variables *free = variables_union(algebra, bounds.low->variables, bounds.high->variables);
    free = variables_union(algebra, term->variables, free);
    const Formula *object =
        formula_call(algebra, SORT_OBJECT, formula_symbol(algebra, name), free->items, free->count);
    const Formula *unknown = object_measure(terms, object, measure);
    if (is_undefined(bounds.high))
        return unknown;
    const Formula *low = is_undefined(bounds.low) ? unknown->args[1] : bounds.low;
    return formula_apply(algebra, FORMULA_BOUNDED,
                         (const Formula *[]){unknown->args[0], low, bounds.high}, 3);
}

// What else a measure may be read as, should its first bounds be too weak for a proof.
static void add_readings(Terms *terms, const Term *term, Measure measure,
                         const Formula *assumptions, GPtrArray *readings) {
    Algebra *algebra = terms->algebra;
    Bracket other = {formula_integer(algebra, 0), NULL};
    if (measure == MEASURE_NONZEROS) {
        other.high = term_bracket(terms, term, MEASURE_PARAMS, assumptions).high;
        formulas_add(readings, unknown_within(terms, term, measure, other, assumptions));
        if (term->opaque)
            formulas_add(readings,
                         unknown_within(terms, term, measure,
                                        bracket_nonzeros(terms, term, assumptions), assumptions));
        return;
    }
    if (measure == MEASURE_PARAMS) {
        const Formula *rows = formula_add(
            algebra, term_bracket(terms, term, MEASURE_NEURONS, assumptions).high, term->outputs);
        const Formula *width = term_bracket(terms, term, MEASURE_WIDTH, assumptions).high;
        other.high = formula_multiply(algebra, rows, formula_offset(algebra, width, 1));
        formulas_add(readings, unknown_within(terms, term, measure, other, assumptions));
    }
    if (term->opaque) // nothing is known of sums over unknown layers
        return;
    Estimate estimate = estimate_lazily(terms, term, measure, assumptions);
    other = (Bracket){estimate.exact ? estimate.value : other.low, estimate.value};
    formulas_add(readings, unknown_within(terms, term, measure, other, assumptions));
}

const Formula *term_measure(Terms *terms, const Term *term, Measure measure,
                            const Formula *assumptions) {
    if (can_weigh(term, measure))
        return weigh(terms, term, measure, INSTANCE_MAX_BYTES);
    Bracket bounds = measure == MEASURE_NONZEROS ? term_nonzeros(terms, term, assumptions)
                                                 : term_bracket(terms, term, measure, assumptions);
    if (is_undefined(bounds.high)) {
        Estimate estimate = estimate_lazily(terms, term, measure, assumptions);
        if (estimate.exact)
            return estimate.value;
        bounds = term_bracket(terms, term, measure, assumptions);
    }
    if (measure == MEASURE_SIZE && bounds.low != bounds.high)
        bounds.low = term_size_reached(terms, term, assumptions);
    const Formula *value = unknown_within(terms, term, measure, bounds, assumptions);
    if (bounds.low != bounds.high && measure != MEASURE_SIZE) {
        GPtrArray *readings = arena_pointer_array(algebra_arena(terms->algebra));
        add_readings(terms, term, measure, assumptions, readings);
        g_hash_table_insert(terms->readings, (gpointer)value, readings);
    }
    return value;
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
