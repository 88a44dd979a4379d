// Tries equal forms of a formula and keeps the shortest: with its case distinctions outermost, with
// a sum's index reversed, and without the arguments of max and min that the prover rules out.
#include "symbolic/polish.h"

#include "symbolic/algebra.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"

enum { POLISH_MAX_BYTES = 40000, MAX_CASE_DEPTH = 4, MAX_PROOFS = 24, PROVING_MAX_ARGS = 8 };

typedef struct {
    Algebra *algebra;
    int proofs_left;
} Polish;

static const Formula *shorter(Algebra *algebra, const Formula *usual, const Formula *other) {
    return other->kind != FORMULA_UNDEFINED &&
                   formula_text_length(algebra, other, POLISH_MAX_BYTES) <
                       formula_text_length(algebra, usual, POLISH_MAX_BYTES)
               ? other
               : usual;
}

static bool is_proved(Polish *polish, const Formula *goal, const Formula *assumptions) {
    return polish->proofs_left-- > 0 &&
           formula_prove(polish->algebra, goal, assumptions, NULL) == VERDICT_PROVED;
}

static const Formula *prune(Polish *polish, const Formula *x, const Formula *assumptions) {
    Algebra *algebra = polish->algebra;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    formulas_add_flat(kept, x->kind, x);
    for (guint i = kept->len; i-- > 0 && kept->len > 1;) {
        const Formula *doubted = g_ptr_array_steal_index(kept, i);
        const Formula *rest = formula_apply_list(algebra, x->kind, kept);
        if (!is_proved(polish,
                       x->kind == FORMULA_MAX ? formula_at_most(algebra, doubted, rest)
                                              : formula_at_most(algebra, rest, doubted),
                       assumptions))
            g_ptr_array_insert(kept, (gint)i, (gpointer)doubted);
    }
    return formula_apply_list(algebra, x->kind, kept);
}

static const Formula *reversed(Algebra *algebra, const Formula *over, const Formula *assumptions) {
    IndexRange range;
    const Formula *body = formula_open(algebra, over, &range);
    const Formula *mirror =
        formula_subtract(algebra, formula_add(algebra, range.low, range.high), range.index);
    body = formula_replace(algebra, body, range.index, mirror);
    return formula_simplify(algebra, formula_over(algebra, over->kind, range, body), assumptions);
}

static const Formula *polish_parts(Polish *polish, const Formula *x, const Formula *assumptions) {
    Algebra *algebra = polish->algebra;
    if (formula_is_closed(x) || x->kind == FORMULA_BOUNDED)
        return x;
    if (formula_binds(x))
        return shorter(algebra, x, reversed(algebra, x, assumptions));
    if (x->kind == FORMULA_IF) {
        const Formula *cases[] = {x->args[0], formula_not(algebra, x->args[0])};
        for (size_t i = 0; i < 2; i++)
            if (is_proved(polish, cases[i], assumptions))
                return polish_parts(polish, x->args[1 + i], assumptions);
        for (size_t i = 0; i < 2; i++)
            cases[i] =
                polish_parts(polish, x->args[1 + i], formula_and(algebra, assumptions, cases[i]));
        return formula_if(algebra, x->args[0], cases[0], cases[1]);
    }
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = polish_parts(polish, x->args[i], assumptions);
    x = formula_rebuild(algebra, x, args);
    bool extremum = x->kind == FORMULA_MAX || x->kind == FORMULA_MIN;
    return extremum && x->count <= PROVING_MAX_ARGS ? prune(polish, x, assumptions) : x;
}

// A comparison on which some part of `x` turns, outside any binder; or NULL.
static const Formula *find_case(Algebra *algebra, const Formula *x, bool of_extrema) {
    if (formula_binds(x) || x->kind == FORMULA_BOUNDED || formula_is_closed(x))
        return NULL;
    const Formula *found = NULL;
    for (size_t i = 0; i < x->count && !found; i++)
        found = find_case(algebra, x->args[i], of_extrema);
    if (x->kind == FORMULA_IF && !x->args[0]->forked && !(of_extrema && found))
        return x->args[0];
    if (!found && of_extrema && (x->kind == FORMULA_MAX || x->kind == FORMULA_MIN))
        return formula_at_most(algebra, x->args[0], x->args[1]);
    return found;
}

static const Formula *lift_cases(Algebra *algebra, const Formula *x, const Formula *assumptions,
                                 int depth) {
    x = formula_simplify(algebra, x, assumptions);
    const Formula *best = x, *tried = NULL;
    for (int of_extrema = 0; depth > 0 && of_extrema < 2; of_extrema++) {
        const Formula *condition = find_case(algebra, x, of_extrema);
        if (!condition || condition == tried)
            continue;
        const Formula *cases[] = {condition, formula_not(algebra, condition)};
        for (size_t i = 0; i < 2; i++)
            cases[i] = lift_cases(algebra, x, formula_and(algebra, assumptions, cases[i]),
                                  depth - 1 - (tried != NULL && depth > 1));
        const Formula *lifted = formula_if(algebra, condition, cases[0], cases[1]);
        best = shorter(algebra, best, formula_simplify(algebra, lifted, assumptions));
        tried = condition;
    }
    return best;
}

const Formula *formula_polish(Algebra *algebra, const Formula *formula,
                              const Formula *assumptions) {
    if (formula_is_closed(formula) ||
        formula_text_length(algebra, formula, POLISH_MAX_BYTES) == POLISH_MAX_BYTES)
        return formula;
    Polish polish = {algebra, MAX_PROOFS};
    formula = lift_cases(algebra, formula, assumptions, MAX_CASE_DEPTH);
    return formula_simplify(algebra, polish_parts(&polish, formula, assumptions), assumptions);
}
