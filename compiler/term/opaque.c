// The measures of a network that is known only by name. Each is an unknown with its plainest
// bounds; facts.c has the rest of what holds between them.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "term/ends.h"
#include "term/map_count.h"
#include "term/table.h"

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

static const char *const PORTION_NAMES[PORTION_COUNT] = {
    "nonzeros in the first map", "nonzeros in the last map", "nonzeros in the first biases",
    "nonzeros in the last biases"};

const Formula *opaque_portion(Terms *terms, const Term *network, Portion portion) {
    Algebra *algebra = terms->algebra;
    const Formula *most = portion == PORTION_LAST_BIASES ? network->outputs
                          : portion == PORTION_FIRST_BIASES
                              ? opaque_layer(terms, network, algebra->two)
                              : opaque_measure(terms, network, MEASURE_NONZEROS);
    int trait =
        end_trait(portion == PORTION_LAST || portion == PORTION_LAST_BIASES,
                  END_COUNTS + (portion >= PORTION_FIRST_BIASES ? COUNT_BIASES : COUNT_WEIGHTS));
    Bracket given = end_given(network, trait, (Bracket){algebra->zero, most});
    const Formula *bounded[] = {formula_call(algebra, SORT_NAT,
                                             formula_symbol(algebra, PORTION_NAMES[portion]),
                                             network->formulas, 1),
                                given.low, given.high};
    return given.low == given.high
               ? given.high
               : formula_apply(algebra, FORMULA_BOUNDED, bounded, G_N_ELEMENTS(bounded));
}

const Formula *end_symbol(Algebra *algebra, int trait) {
    g_autofree char *name = g_strdup_printf("<trait %d>", trait);
    return formula_symbol(algebra, name);
}

Estimate end_estimate(Terms *terms, const Term *term, int trait, const Formula *assumptions) {
    if (term_check_height(terms, term))
        return (Estimate){0};
    if (trait % END_FIELDS < END_COUNTS)
        return (Estimate){term_end_bound(terms, term, trait, assumptions), false};
    Bracket count =
        without_portions(terms, term_end_count(terms, term, trait, assumptions), assumptions);
    return (Estimate){count.high, count.low == count.high};
}

static bool is_portion(const Formula *x) {
    if (x->kind != FORMULA_BOUNDED || x->args[0]->kind != FORMULA_CALL)
        return false;
    const Formula *head = x->args[0]->args[0];
    for (size_t i = 0; head->kind == FORMULA_SYMBOL && i < PORTION_COUNT; i++)
        if (g_str_equal(head->name, PORTION_NAMES[i]))
            return true;
    return false;
}

typedef struct {
    Algebra *algebra;
    const Formula *assumptions;
    GHashTable *done[2];
    bool *failed;
} Loosening;

static const Formula *loosen(const Loosening *loosening, const Formula *x, bool up);

static const Formula *give_up(const Loosening *loosening, const Formula *x) {
    *loosening->failed = true;
    return x;
}

// A product rises with a factor if the others are not negative.
static const Formula *loosen_product(const Loosening *loosening, const Formula *x, bool up) {
    Algebra *algebra = loosening->algebra;
    up ^= x->args[0]->kind == FORMULA_NUMBER && fmpq_sgn(x->args[0]->number) < 0;
    g_autofree const Formula **factors =
        g_memdup2((const void *)x->args, x->count * sizeof *x->args);
    for (size_t i = 0; i < x->count; i++) {
        factors[i] = loosen(loosening, x->args[i], up);
        for (size_t j = 0; factors[i] != x->args[i] && j < x->count; j++)
            if (j != i && x->args[j]->kind != FORMULA_NUMBER &&
                !surely_nonnegative(algebra, factors[j], loosening->assumptions))
                return give_up(loosening, x);
    }
    return formula_rebuild(algebra, x, factors);
}

static const Formula *loosen_anew(const Loosening *loosening, const Formula *x, bool up) {
    Algebra *algebra = loosening->algebra;
    if (x->kind == FORMULA_BOUNDED)
        return is_portion(x) ? x->args[1 + up] : x;
    if (x->kind == FORMULA_MULTIPLY)
        return loosen_product(loosening, x, up);
    if (x->kind == FORMULA_SUM_OVER || x->kind == FORMULA_MAX_OVER) {
        IndexRange range;
        const Formula *body = formula_open(algebra, x, &range);
        Loosening inside = *loosening;
        inside.assumptions =
            formula_and(algebra, inside.assumptions, formula_in_range(algebra, range));
        const Formula *loose = loosen(&inside, body, up);
        return loose == body ? x : formula_over(algebra, x->kind, range, loose);
    }
    if (formula_binds(x))
        return x;
    bool rises = x->kind == FORMULA_ADD || x->kind == FORMULA_MIN || x->kind == FORMULA_MAX ||
                 (x->kind == FORMULA_POWER && x->args[1]->kind == FORMULA_NUMBER &&
                  x->args[1]->sort == SORT_NAT && x->args[0]->kind == FORMULA_BOUNDED);
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++) {
        args[i] = loosen(loosening, x->args[i], up);
        if (args[i] != x->args[i] && !rises && !(x->kind == FORMULA_IF && i > 0))
            return give_up(loosening, x);
    }
    return formula_rebuild(algebra, x, args);
}

static const Formula *loosen(const Loosening *loosening, const Formula *x, bool up) {
    if (!x->opaque || x->count == 0)
        return x;
    const Formula *result = g_hash_table_lookup(loosening->done[up], x);
    if (!result) {
        result = loosen_anew(loosening, x, up);
        g_hash_table_insert(loosening->done[up], (gpointer)x, (gpointer)result);
    }
    return result;
}

// Portions that cancel in each case of an `if` must do so before they are bounded.
static const Formula *loosen_by_cases(Algebra *algebra, const Formula *x, bool up,
                                      const Formula *assumptions, int splits) {
    g_autoptr(GHashTable) lowered = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) raised = g_hash_table_new(NULL, NULL);
    bool failed = false;
    const Formula *loose =
        loosen(&(Loosening){algebra, assumptions, {lowered, raised}, &failed}, x, up);
    const Formula *split =
        splits > 0 && (failed || loose != x) ? find_case(algebra, x, false) : NULL;
    if (!split)
        return failed ? NULL : formula_simplify(algebra, loose, assumptions);
    const Formula *cases[2];
    for (size_t i = 0; i < 2; i++) {
        const Formula *there =
            formula_and(algebra, assumptions, i ? formula_not(algebra, split) : split);
        cases[i] =
            loosen_by_cases(algebra, formula_simplify(algebra, x, there), up, there, splits - 1);
        if (!cases[i])
            return NULL;
    }
    return formula_simplify(algebra, formula_if(algebra, split, cases[0], cases[1]), assumptions);
}

Bracket without_portions(Terms *terms, Bracket count, const Formula *assumptions) {
    enum { MAX_SPLITS = 2 };
    return (Bracket){loosen_by_cases(terms->algebra, count.low, false, assumptions, MAX_SPLITS),
                     loosen_by_cases(terms->algebra, count.high, true, assumptions, MAX_SPLITS)};
}
