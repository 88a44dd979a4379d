// Simplification under assumptions: from the leaves up, each branch and body with what is known
// there. Intervals settle comparisons, and drop the arguments of max and min that never count.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"

enum { PRUNING_MAX_ARGS = 24 };

static const Formula *simplify_comparison(Algebra *algebra, const Formula *comparison,
                                          const Formula *assumptions) {
    const Formula *x = comparison->args[0], *negated = formula_negate(algebra, x);
    bool strict = comparison->kind == FORMULA_IS_POSITIVE;
    if (comparison->kind == FORMULA_IS_ZERO) {
        if (surely_positive(algebra, x, assumptions) ||
            surely_positive(algebra, negated, assumptions))
            return algebra->falsehood;
        if (!surely_nonnegative(algebra, negated, assumptions))
            return comparison;
    }
    if ((strict ? surely_positive : surely_nonnegative)(algebra, x, assumptions))
        return algebra->truth;
    if ((strict ? surely_nonnegative : surely_positive)(algebra, negated, assumptions))
        return algebra->falsehood;
    return comparison;
}

static const Formula *prune_extremum(Algebra *algebra, const Formula *x,
                                     const Formula *assumptions) {
    if (x->count > PRUNING_MAX_ARGS)
        return x;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    formulas_add_flat(kept, x->kind, x);
    for (guint i = kept->len; i-- > 0;) {
        for (guint j = 0; j < kept->len; j++) {
            const Formula *loser = kept->pdata[i], *winner = kept->pdata[j];
            const Formula *lead = x->kind == FORMULA_MAX ? formula_subtract(algebra, winner, loser)
                                                         : formula_subtract(algebra, loser, winner);
            if (i != j && surely_nonnegative(algebra, lead, assumptions)) {
                g_ptr_array_remove_index(kept, i);
                break;
            }
        }
    }
    return formula_apply_list(algebra, x->kind, kept);
}

static const Formula *simplify_rounding(Algebra *algebra, const Formula *x,
                                        const Formula *assumptions) {
    const Formula *whole = algebra->zero;
    Operands terms = operands_of(FORMULA_ADD, x->args);
    for (size_t i = 0; i < terms.count; i++)
        if (surely_whole(algebra, terms.items[i], assumptions))
            whole = formula_add(algebra, whole, terms.items[i]);
    const Formula *rest = formula_subtract(algebra, x->args[0], whole);
    return formula_add(algebra, whole, formula_unary(algebra, x->kind, rest));
}

// A logarithm or a power, taken to the positive factors of its argument one by one.
static const Formula *split_positive(Algebra *algebra, const Formula *x,
                                     const Formula *assumptions) {
    const Formula *inner = x->args[0];
    bool is_power = x->kind == FORMULA_POWER;
    if (inner->kind == FORMULA_POWER && surely_positive(algebra, inner->args[0], assumptions))
        return is_power ? formula_power(algebra, inner->args[0],
                                        formula_multiply(algebra, inner->args[1], x->args[1]))
                        : formula_multiply(algebra, inner->args[1],
                                           formula_unary(algebra, x->kind, inner->args[0]));
    for (size_t i = 0; inner->kind == FORMULA_MULTIPLY && i < inner->count; i++) {
        if (!surely_positive(algebra, inner->args[i], assumptions))
            continue;
        const Formula *halves[] = {inner->args[i], formula_divide(algebra, inner, inner->args[i])};
        for (size_t j = 0; j < 2; j++) {
            const Formula *args[] = {halves[j], x->args[x->count - 1]};
            halves[j] = formula_simplify(algebra, formula_rebuild(algebra, x, args), assumptions);
        }
        return formula_apply(algebra, is_power ? FORMULA_MULTIPLY : FORMULA_ADD, halves, 2);
    }
    return x;
}

// One step at the root of a formula whose arguments are simplified.
static const Formula *simplify_root(Algebra *algebra, const Formula *x,
                                    const Formula *assumptions) {
    switch (x->kind) {
    case FORMULA_IS_ZERO:
    case FORMULA_IS_POSITIVE:
    case FORMULA_IS_NONNEGATIVE:
        return simplify_comparison(algebra, x, assumptions);
    case FORMULA_MIN:
    case FORMULA_MAX:
        return prune_extremum(algebra, x, assumptions);
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
        return simplify_rounding(algebra, x, assumptions);
    case FORMULA_POWER:
    case FORMULA_LN:
    case FORMULA_LOG2:
        return split_positive(algebra, x, assumptions);
    case FORMULA_ABS: {
        const Formula *negated = formula_negate(algebra, x->args[0]);
        return surely_nonnegative(algebra, x->args[0], assumptions) ? x->args[0]
               : surely_nonnegative(algebra, negated, assumptions)  ? negated
                                                                    : x;
    }
    case FORMULA_MOD:
        return surely_nonnegative(algebra, x->args[0], assumptions) &&
                       surely_positive(algebra, formula_subtract(algebra, x->args[1], x->args[0]),
                                       assumptions)
                   ? x->args[0]
                   : x;
    default:
        return x;
    }
}

// Whether `general` also gives the value `special` where the assumptions hold.
static bool covers(Algebra *algebra, const Formula *general, const Formula *special,
                   const Formula *assumptions) {
    if (general->forked || special->forked || general->binders || general->sort > SORT_REAL ||
        !surely_defined(algebra, general, assumptions))
        return false;
    const Formula *there = formula_simplify(algebra, general, assumptions);
    return formula_simplify(algebra, formula_equal(algebra, there, special), assumptions) ==
           algebra->truth;
}

static const Formula *simplify_if(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    const Formula *condition = formula_simplify(algebra, x->args[0], assumptions);
    if (condition == algebra->truth || condition == algebra->falsehood)
        return formula_simplify(algebra, x->args[condition == algebra->truth ? 1 : 2], assumptions);
    const Formula *yes = formula_and(algebra, assumptions, condition);
    const Formula *no = formula_and(algebra, assumptions, formula_not(algebra, condition));
    const Formula *then = formula_simplify(algebra, x->args[1], yes);
    const Formula *otherwise = formula_simplify(algebra, x->args[2], no);
    if (covers(algebra, then, otherwise, no))
        return then;
    if (covers(algebra, otherwise, then, yes))
        return otherwise;
    return formula_if(algebra, condition, then, otherwise);
}

// Each operand matters only where the ones before it haven't settled the result.
static const Formula *simplify_connective(Algebra *algebra, const Formula *x,
                                          const Formula *assumptions) {
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    const Formula *decisive = formula_bool(algebra, x->kind == FORMULA_OR);
    for (size_t i = 0; i < x->count; i++) {
        const Formula *operand = formula_simplify(algebra, x->args[i], assumptions);
        if (operand == decisive)
            return decisive;
        formulas_add(operands, operand);
        if (x->count <= PRUNING_MAX_ARGS && operand->kind != FORMULA_UNDEFINED)
            assumptions =
                formula_and(algebra, assumptions,
                            x->kind == FORMULA_OR ? formula_not(algebra, operand) : operand);
    }
    return formula_apply_list(algebra, x->kind, operands);
}

static const Formula *simplify_over(Algebra *algebra, const Formula *x,
                                    const Formula *assumptions) {
    IndexRange range;
    const Formula *body = formula_open(algebra, x, &range);
    range.low = formula_simplify(algebra, range.low, assumptions);
    range.high = formula_simplify(algebra, range.high, assumptions);
    if (surely_positive(algebra, formula_subtract(algebra, range.low, range.high), assumptions))
        return formula_over(algebra, x->kind,
                            (IndexRange){range.index, algebra->one, algebra->zero}, body);
    body = formula_simplify(algebra, body,
                            formula_and(algebra, assumptions, formula_in_range(algebra, range)));
    const Formula *result =
        x->kind == FORMULA_MAX_OVER ? maximum_at_an_end(algebra, range, body, assumptions) : NULL;
    return result ? result : formula_over(algebra, x->kind, range, body);
}

static const Formula *simplify_once(Algebra *algebra, const Formula *x,
                                    const Formula *assumptions) {
    if (x->sort == SORT_BOOL) {
        Operands facts = operands_of(FORMULA_AND, &assumptions);
        const Formula *negation = formula_not(algebra, x);
        for (size_t i = 0; i < facts.count; i++)
            if (facts.items[i] == x || facts.items[i] == negation)
                return formula_bool(algebra, facts.items[i] == x);
    }
    if (x->kind == FORMULA_IF)
        return simplify_if(algebra, x, assumptions);
    if (x->kind == FORMULA_AND || x->kind == FORMULA_OR)
        return simplify_connective(algebra, x, assumptions);
    if (formula_binds(x))
        return simplify_over(algebra, x, assumptions);
    // Bounds stay as they are, so that one unknown stays one formula.
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = i > 0 && x->kind == FORMULA_BOUNDED
                      ? x->args[i]
                      : formula_simplify(algebra, x->args[i], assumptions);
    const Formula *result = simplify_root(algebra, formula_rebuild(algebra, x, args), assumptions);
    bool may_be_pinned = result->kind == FORMULA_VARIABLE || result->kind == FORMULA_FLOOR ||
                         result->kind == FORMULA_CEIL || result->kind == FORMULA_BOUNDED;
    if (!may_be_pinned || result->sort > SORT_REAL)
        return result;
    Interval values = formula_interval(algebra, result, assumptions);
    return interval_is_point(values) ? formula_number(algebra, values.low) : result;
}

const Formula *formula_simplify(Algebra *algebra, const Formula *formula,
                                const Formula *assumptions) {
    enum { MAX_ROUNDS = 3 };
    if (formula_is_closed(formula))
        return formula;
    Query query = {formula, assumptions, 0};
    const Formula *result = memo_find(algebra->simplified, query);
    if (result)
        return result;
    if (algebra->simplifications > 0 && algebra->simplification_steps++ > 8 * SIMPLIFY_MAX_STEPS)
        return formula;
    if (algebra->simplifications++ == 0)
        algebra->simplification_steps = 0;
    // Rebuilding a formula may bring new parts to light, as when a sum closes.
    result = formula;
    const Formula *before = NULL;
    for (int round = 0; round < MAX_ROUNDS && result != before && !formula_is_closed(result);
         round++) {
        before = result;
        result = simplify_once(algebra, before, assumptions);
    }
    algebra->simplifications--;
    memo_store(algebra, algebra->simplified, query, result);
    if (result != formula)
        memo_store(algebra, algebra->simplified, (Query){result, assumptions, 0}, result);
    return result;
}
