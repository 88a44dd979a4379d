// Networks side by side are together no wider than their widest layers added up, wherever those
// lie. That is the papers' triangle inequality. It is looser than the profile, but it stays short
// where the parts are known only by name, as in a recursion.
#include "term/layerwise.h"

#include "symbolic/prove.h"
#include "term/limits.h"

typedef struct {
    Terms *terms;
    bool widest; // the widest hidden layer is wanted, and not all the hidden neurons
    GHashTable *done;
} HiddenCount;

static const Formula *hidden(const HiddenCount *count, const Term *term);

static const Formula *hidden_of_generator(const HiddenCount *count, const Term *term) {
    Algebra *algebra = terms_algebra(count->terms);
    IndexRange range = {term->formulas[0], term->formulas[1], term->formulas[2]};
    const Formula *each = hidden(count, term->parts[0]);
    if (!count->widest || term->operation != GRAPH_COMPOSE)
        return formula_over(algebra, FORMULA_SUM_OVER, range, each);
    return formula_if(algebra, formula_at_most(algebra, range.low, range.high),
                      formula_over(algebra, FORMULA_MAX_OVER, range, each),
                      formula_integer(algebra, 0));
}

static const Formula *hidden_anew(const HiddenCount *count, const Term *term) {
    Algebra *algebra = terms_algebra(count->terms);
    if (term->kind == TERM_OPAQUE || term->kind == TERM_GRAPH)
        return term_measure(count->terms, term, count->widest ? MEASURE_WIDTH : MEASURE_NEURONS,
                            formula_bool(algebra, true));
    if (term->kind == TERM_GENERATE)
        return hidden_of_generator(count, term);
    if (term->part_count == 0)
        return term->kind == TERM_ACTIVATION ? term->inputs : formula_integer(algebra, 0);
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    for (size_t i = 0; i < term->part_count; i++)
        formulas_add(parts, hidden(count, term->parts[i]));
    if (term->kind == TERM_IF)
        return formula_if(algebra, term->formulas[0], parts->pdata[0], parts->pdata[1]);
    if (term->kind == TERM_COPIES || (term->kind == TERM_REPEAT && !count->widest))
        return formula_multiply(algebra, term->formulas[0], parts->pdata[0]);
    bool chained = term->kind == TERM_COMBINE && term->operation == GRAPH_COMPOSE;
    return formula_apply_list(algebra, chained && count->widest ? FORMULA_MAX : FORMULA_ADD, parts);
}

static const Formula *hidden(const HiddenCount *count, const Term *term) {
    const Formula *result = g_hash_table_lookup(count->done, term);
    if (!result) {
        result = hidden_anew(count, term);
        g_hash_table_insert(count->done, (gpointer)term, (gpointer)result);
    }
    return result;
}

Estimate term_estimate_layerwise(Terms *terms, const Term *term, Measure measure,
                                 const Formula *assumptions) {
    Algebra *algebra = terms_algebra(terms);
    bool widest = measure == MEASURE_WIDTH || measure == MEASURE_PARAMS;
    if ((!widest && measure != MEASURE_NEURONS) || term->height > TERM_HEIGHT_LIMIT)
        return (Estimate){NULL, false};
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    const Formula *value = hidden(&(HiddenCount){terms, widest, done}, term);
    if (widest)
        value = formula_apply(algebra, FORMULA_MAX,
                              (const Formula *[]){term->inputs, term->outputs, value}, 3);
    value = formula_simplify(algebra, value, assumptions);
    if (measure == MEASURE_PARAMS)
        value = formula_apply(
            algebra, FORMULA_MULTIPLY,
            (const Formula *[]){term->depth, value, formula_offset(algebra, value, 1)}, 3);
    return (Estimate){value, !widest};
}
