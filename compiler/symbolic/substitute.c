// Substitution. A binder is opened with a new variable and closed again, so nothing is captured.
#include "symbolic/algebra.h"

typedef struct {
    Algebra *algebra;
    const Formula *const *variables, *const *values;
    size_t count;
    GHashTable *done;
} Substitution;

static bool is_affected(const Substitution *substitution, const Formula *formula) {
    for (size_t i = 0; i < substitution->count; i++)
        if (formula_depends_on(formula, substitution->variables[i]))
            return true;
    return false;
}

static const Formula *substitute(Substitution *substitution, const Formula *formula);

static const Formula *substitute_inside(Substitution *substitution, const Formula *formula) {
    Algebra *algebra = substitution->algebra;
    if (formula_binds(formula)) {
        IndexRange range;
        const Formula *body = formula_open(algebra, formula, &range);
        range.low = substitute(substitution, range.low);
        range.high = substitute(substitution, range.high);
        return formula_over(algebra, formula->kind, range, substitute(substitution, body));
    }
    if (formula->kind == FORMULA_IF) {
        const Formula *condition = substitute(substitution, formula->args[0]);
        if (condition == algebra->truth || condition == algebra->falsehood)
            return substitute(substitution, formula->args[condition == algebra->truth ? 1 : 2]);
    }
    g_autofree const Formula **args = g_new(const Formula *, formula->count);
    for (size_t i = 0; i < formula->count; i++)
        args[i] = substitute(substitution, formula->args[i]);
    return formula_rebuild(algebra, formula, args);
}

static const Formula *substitute(Substitution *substitution, const Formula *formula) {
    if (!is_affected(substitution, formula))
        return formula;
    for (size_t i = 0; i < substitution->count; i++)
        if (formula == substitution->variables[i])
            return substitution->values[i];
    const Formula *result = g_hash_table_lookup(substitution->done, formula);
    if (!result) {
        result = substitute_inside(substitution, formula);
        g_hash_table_insert(substitution->done, (gpointer)formula, (gpointer)result);
    }
    return result;
}

const Formula *formula_substitute(Algebra *algebra, const Formula *formula,
                                  const Formula *const *variables, const Formula *const *values,
                                  size_t count) {
    Substitution substitution = {algebra, variables, values, count, NULL};
    if (!is_affected(&substitution, formula))
        return formula;
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    substitution.done = done;
    return substitute(&substitution, formula);
}

const Formula *formula_replace(Algebra *algebra, const Formula *formula, const Formula *variable,
                               const Formula *value) {
    return formula_substitute(algebra, formula, &variable, &value, 1);
}

const Formula *formula_open(Algebra *algebra, const Formula *over, IndexRange *range) {
    *range = (IndexRange){formula_variable(algebra, "i", SORT_INT), over->args[1], over->args[2]};
    return formula_replace(algebra, over->args[3], over->args[0], range->index);
}
