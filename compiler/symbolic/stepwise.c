// Three things come before the prover. The goal is split at its `if`s. An unknown is put at its
// bound wherever the goal is monotone in it, which closes the sums over lower levels. And a sum
// that is one term longer than another is written as that other and the term.
#include "symbolic/stepwise.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/octaves.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/rewrite.h"

enum {
    MAX_SPLITS = 24,
    MAX_MOVES = 4000,      // parts looked at for one majorant
    MAX_COMPARISONS = 40,  // of the operands of maxima, by the prover
    CASE_MAX_BYTES = 4000, // of a case that goes to the prover, as it is printed
};

typedef struct {
    Algebra *algebra;
    int moves, comparisons;
} Moving;

static const Formula *moved(Moving *moving, const Formula *x, bool up, const Formula *known);

static const Formula *move_product(Moving *moving, const Formula *x, bool up,
                                   const Formula *known) {
    Algebra *algebra = moving->algebra;
    const Formula *fixed = algebra->one, *loose = algebra->one;
    for (size_t i = 0; i < x->count; i++) {
        const Formula **side = x->args[i]->opaque ? &loose : &fixed;
        *side = formula_multiply(algebra, *side, x->args[i]);
    }
    if (!surely_nonnegative(algebra, fixed, known)) {
        if (!surely_nonnegative(algebra, formula_negate(algebra, fixed), known))
            return x;
        up = !up;
    }
    if (loose->kind != FORMULA_MULTIPLY)
        return formula_multiply(algebra, fixed, moved(moving, loose, up, known));
    for (size_t i = 0; i < loose->count; i++) {
        const Formula *factor = moved(moving, loose->args[i], up, known);
        if (!surely_nonnegative(algebra, up ? loose->args[i] : factor, known))
            return x;
        fixed = formula_multiply(algebra, fixed, factor);
    }
    return fixed;
}

// Drops the operands of a maximum that another is proved to reach.
static const Formula *prune(Moving *moving, const Formula *x, const Formula *known) {
    Algebra *algebra = moving->algebra;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    formulas_add_flat(kept, FORMULA_MAX, formula_simplify(algebra, x, known));
    for (guint i = kept->len; i-- > 0;) {
        const Formula *loser = g_ptr_array_steal_index(kept, i);
        bool beaten = false;
        for (guint j = 0; !beaten && j < kept->len && moving->comparisons-- > 0; j++)
            beaten = formula_prove(algebra, formula_at_most(algebra, loser, kept->pdata[j]), known,
                                   NULL) == VERDICT_PROVED;
        if (!beaten)
            g_ptr_array_insert(kept, (gint)i, (gpointer)loser);
    }
    return formula_apply_list(algebra, FORMULA_MAX, kept);
}

typedef struct {
    Moving *moving;
    const Formula *index, *known;
} Pruning;

static const Formula *prune_moving_maximum(void *data, const Formula *part) {
    const Pruning *pruning = data;
    if (!formula_depends_on(part, pruning->index) || formula_binds(part) ||
        part->kind == FORMULA_POWER || part->kind == FORMULA_BOUNDED)
        return part;
    return part->kind == FORMULA_MAX ? prune(pruning->moving, part, pruning->known) : NULL;
}

static const Formula *tidy_term(Moving *moving, const Formula *term, IndexRange range,
                                const Formula *known) {
    known = formula_and(moving->algebra, known, formula_in_range(moving->algebra, range));
    return formula_rewrite(moving->algebra, formula_simplify(moving->algebra, term, known),
                           prune_moving_maximum, &(Pruning){moving, range.index, known});
}

// The lowest level is often a case of its own, which is then best kept out of the sum.
static const Formula *move_over(Moving *moving, const Formula *x, bool up, const Formula *known) {
    Algebra *algebra = moving->algebra;
    IndexRange range;
    const Formula *body = formula_open(algebra, x, &range);
    const Formula *bound =
        moved(moving, body, up, formula_and(algebra, known, formula_in_range(algebra, range)));
    if (bound == body)
        return x;
    IndexRange rest = {range.index, formula_offset(algebra, range.low, 1), range.high};
    bound = tidy_term(moving, bound, range, known);
    const Formula *later = tidy_term(moving, bound, rest, known);
    if (later == bound || x->kind != FORMULA_SUM_OVER)
        return formula_over(algebra, x->kind, range, bound);
    return formula_if(algebra, formula_at_most(algebra, range.low, range.high),
                      formula_add(algebra, formula_replace(algebra, bound, range.index, range.low),
                                  formula_over(algebra, x->kind, rest, later)),
                      algebra->zero);
}

static const Formula *move_operands(Moving *moving, const Formula *x, bool up,
                                    const Formula *known) {
    Algebra *algebra = moving->algebra;
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++) {
        bool choice = x->kind == FORMULA_IF;
        const Formula *taken = !choice  ? algebra->truth
                               : i == 2 ? formula_not(algebra, x->args[0])
                                        : x->args[0];
        args[i] = choice && i == 0
                      ? x->args[0]
                      : moved(moving, x->args[i], up, formula_and(algebra, known, taken));
    }
    return formula_rebuild(algebra, x, args);
}

// At least `x` if `up`, and else at most. For a condition, at most means that it implies `x`.
static const Formula *moved(Moving *moving, const Formula *x, bool up, const Formula *known) {
    Algebra *algebra = moving->algebra;
    if (!x->opaque || moving->moves-- <= 0)
        return x;
    switch (x->kind) {
    case FORMULA_BOUNDED:
        if (x->count < 3)
            return x;
        return moved(
            moving,
            up ? formula_simplify(
                     algebra, formula_binary(algebra, FORMULA_MAX, x->args[1], x->args[2]), known)
               : x->args[1],
            up, known);
    case FORMULA_MULTIPLY:
        return move_product(moving, x, up, known);
    case FORMULA_POWER: {
        const Formula *base = moved(moving, x->args[0], up, known);
        bool rises = surely_nonnegative(algebra, x->args[1], known) &&
                     surely_nonnegative(algebra, up ? x->args[0] : base, known);
        return rises ? formula_power(algebra, base, x->args[1]) : x;
    }
    case FORMULA_SUM_OVER:
    case FORMULA_MAX_OVER:
        return move_over(moving, x, up, known);
    case FORMULA_ADD:
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
    case FORMULA_MIN:
    case FORMULA_MAX:
    case FORMULA_IF:
    case FORMULA_IS_POSITIVE:
    case FORMULA_IS_NONNEGATIVE:
    case FORMULA_AND:
    case FORMULA_OR:
        return move_operands(moving, x, up, known);
    default:
        return x;
    }
}

const Formula *formula_majorant(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions) {
    Moving moving = {algebra, MAX_MOVES, MAX_COMPARISONS};
    return formula_simplify(algebra, moved(&moving, formula, true, assumptions), assumptions);
}

const Formula *formula_minorant(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions) {
    Moving moving = {algebra, MAX_MOVES, MAX_COMPARISONS};
    return formula_simplify(algebra, moved(&moving, formula, false, assumptions), assumptions);
}

typedef struct {
    Algebra *algebra;
    GPtrArray *binders;
} Peeling;

static const Formula *collect_binder(void *data, const Formula *part) {
    const Peeling *peeling = data;
    if (formula_binds(part))
        formulas_add(peeling->binders, part);
    return part->binders == 0 || formula_binds(part) ? part : NULL;
}

// A sum or a product that is one term longer than another becomes that other and its last term.
static const Formula *peel_binder(void *data, const Formula *part) {
    const Peeling *peeling = data;
    Algebra *algebra = peeling->algebra;
    if (part->kind != FORMULA_SUM_OVER && part->kind != FORMULA_PRODUCT_OVER)
        return part->binders == 0 || formula_binds(part) ? part : NULL;
    FormulaKind operation = part->kind == FORMULA_SUM_OVER ? FORMULA_ADD : FORMULA_MULTIPLY;
    const Formula *low = part->args[1], *high = part->args[2];
    for (guint i = 0; i < peeling->binders->len; i++) {
        const Formula *other = peeling->binders->pdata[i];
        if (other->kind != part->kind || other->args[1] != low || other->args[3] != part->args[3] ||
            formula_offset(algebra, other->args[2], 1) != high)
            continue;
        IndexRange range;
        const Formula *body = formula_open(algebra, part, &range);
        return formula_binary(algebra, operation, other,
                              formula_if(algebra, formula_at_most(algebra, low, high),
                                         formula_replace(algebra, body, range.index, high),
                                         formula_apply(algebra, operation, NULL, 0)));
    }
    return part;
}

static const Formula *peeled(Algebra *algebra, const Formula *goal) {
    g_autoptr(GPtrArray) binders = g_ptr_array_new();
    Peeling peeling = {algebra, binders};
    formula_rewrite(algebra, goal, collect_binder, &peeling);
    return formula_rewrite(algebra, goal, peel_binder, &peeling);
}

// Intervals make no use of x != 0, so it is stated as a sign where only one is possible.
static const Formula *other_case(Algebra *algebra, const Formula *split, const Formula *known) {
    for (int negate = 0; split->kind == FORMULA_IS_ZERO && negate < 2; negate++) {
        const Formula *x = negate ? formula_negate(algebra, split->args[0]) : split->args[0];
        if (surely_nonnegative(algebra, x, known))
            return formula_less(algebra, algebra->zero, x);
    }
    return formula_not(algebra, split);
}

static bool holds_in_cases(Algebra *algebra, const Formula *goal, const Formula *known, bool far,
                           int *splits) {
    goal = formula_simplify(algebra, goal, known);
    if (goal == algebra->truth || goal->kind == FORMULA_UNDEFINED)
        return goal == algebra->truth;
    const Formula *split = find_case(algebra, goal, false);
    split = split && split->kind == FORMULA_NOT ? split->args[0] : split;
    if (split && --*splits >= 0)
        return holds_in_cases(algebra, goal, formula_and(algebra, known, split), far, splits) &&
               holds_in_cases(algebra, goal,
                              formula_and(algebra, known, other_case(algebra, split, known)), far,
                              splits);
    Moving moving = {algebra, MAX_MOVES, MAX_COMPARISONS};
    const Formula *stronger = peeled(algebra, moved(&moving, goal, false, known));
    if (stronger != goal && --*splits >= 0)
        return holds_in_cases(algebra, stronger, known, far, splits);
    if (formula_text_length(algebra, goal, CASE_MAX_BYTES) == CASE_MAX_BYTES)
        return false;
    return octaves_prove(algebra, goal, known) ||
           (far ? formula_decide_briefly(algebra, goal, known, NULL, NULL)
                : formula_prove(algebra, goal, known, NULL)) == VERDICT_PROVED;
}

bool formula_prove_stepwise(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                            bool far) {
    int splits = MAX_SPLITS;
    return holds_in_cases(algebra, goal, assumptions, far, &splits);
}
