// Tries equal forms of a formula and keeps the shortest: with its case distinctions outermost, with
// a sum's index reversed, and without the arguments of max and min that the prover rules out.
#include "symbolic/polish.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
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

// `x > level` or `x >= level` with ceil, log2 and max taken off `x`.
static const Formula *exceeds(Algebra *algebra, const Formula *x, const Formula *level,
                              bool strict) {
    if (x->kind == FORMULA_CEIL && formula_is_whole_number(level))
        return exceeds(algebra, x->args[0], formula_offset(algebra, level, strict - 1), true);
    if (x->kind == FORMULA_LOG2 && formula_is_whole_number(level) &&
        rational_bits(level->number) < 6)
        return exceeds(algebra, x->args[0], formula_power(algebra, algebra->two, level), strict);
    if (x->kind == FORMULA_MAX && x->count == 2)
        return formula_or(algebra, exceeds(algebra, x->args[0], level, strict),
                          exceeds(algebra, x->args[1], level, strict));
    return (strict ? formula_less : formula_at_most)(algebra, level, x);
}

// `d >= 2` for `ceil(log2(d)) >= 1`.
static const Formula *plain_condition(Algebra *algebra, const Formula *condition) {
    if (condition->kind != FORMULA_IS_NONNEGATIVE)
        return condition;
    const Formula *constant = constant_term(algebra, condition->args[0]);
    return shorter(algebra, condition,
                   exceeds(algebra, formula_subtract(algebra, condition->args[0], constant),
                           formula_negate(algebra, constant), false));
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
        return formula_if(algebra, plain_condition(algebra, x->args[0]), cases[0], cases[1]);
    }
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = polish_parts(polish, x->args[i], assumptions);
    x = formula_rebuild(algebra, x, args);
    bool extremum = x->kind == FORMULA_MAX || x->kind == FORMULA_MIN;
    return extremum && x->count <= PROVING_MAX_ARGS ? prune(polish, x, assumptions) : x;
}

// Where the assumptions leave a comparison only its boundary, uses that to drop a variable.
static const Formula *on_boundary(Algebra *algebra, const Formula *x, const Formula *condition,
                                  const Formula *assumptions) {
    if (condition->kind != FORMULA_IS_ZERO &&
        (condition->kind != FORMULA_IS_NONNEGATIVE ||
         !surely_nonnegative(algebra, formula_negate(algebra, condition->args[0]), assumptions)))
        return x;
    const Formula *best = x, *slope = NULL, *rest = NULL;
    for (size_t i = 0; i < condition->variables->count; i++) {
        const Formula *variable = condition->variables->items[i];
        if (split_linear(algebra, condition->args[0], variable, &slope, &rest) &&
            formula_is_number(slope)) {
            const Formula *value = formula_negate(algebra, formula_divide(algebra, rest, slope));
            best = shorter(algebra, best, formula_replace(algebra, x, variable, value));
        }
    }
    return best;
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
        for (size_t i = 0; i < 2; i++) {
            const Formula *there = formula_and(algebra, assumptions, cases[i]);
            cases[i] = lift_cases(algebra, on_boundary(algebra, x, cases[i], there), there,
                                  depth - 1 - (tried != NULL && depth > 1));
        }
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
    return polish_parts(&polish, formula, assumptions);
}

// Gathers the values that a formula of ifs and maxima chooses among.
static void gather_choices(GPtrArray *choices, const Formula *x) {
    if (x->kind != FORMULA_IF && x->kind != FORMULA_MAX) {
        formulas_add(choices, x);
        return;
    }
    for (size_t i = x->kind == FORMULA_IF; i < x->count; i++)
        gather_choices(choices, x->args[i]);
}

const Formula *formula_polish_bound(Algebra *algebra, const Formula *bound,
                                    const Formula *assumptions) {
    if (formula_is_closed(bound))
        return bound;
    const Formula *most = formula_most(algebra, bound, assumptions);
    if (formula_text_length(algebra, bound, POLISH_MAX_BYTES) == POLISH_MAX_BYTES)
        return most ? most : bound;
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    gather_choices(choices, bound);
    const Formula *relaxed = formula_apply_list(algebra, FORMULA_MAX, choices), *constant = NULL;
    for (size_t i = 0; relaxed->kind == FORMULA_MAX && i < relaxed->count; i++)
        constant = formula_is_number(relaxed->args[i]) ? relaxed->args[i] : constant;
    if (constant && formula_prove(algebra, formula_at_most(algebra, bound, constant), assumptions,
                                  NULL) == VERDICT_PROVED)
        return constant;
    bound = formula_polish(algebra, bound, assumptions);
    if (surely_defined(algebra, relaxed, assumptions))
        bound = shorter(algebra, bound, formula_polish(algebra, relaxed, assumptions));
    return most && formula_text_length(algebra, bound, FORMULA_LONG_BYTES) == FORMULA_LONG_BYTES
               ? most
               : bound;
}
