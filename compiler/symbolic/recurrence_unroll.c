// With one call, q(x) = a(x) * q(s(x)) + b(x) down to a base case g. If each argument's path under
// s has a closed form, then q(x) is the sum over j < N of a(x) * … * a(s^(j-1)(x)) * b(s^j(x)),
// plus that product times g(s^N(x)), where N counts the calls. The same holds with max in place of
// +.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"
#include "symbolic/recurrence.h"
#include "symbolic/rewrite.h"

enum { THRESHOLD_MAX = 8 };

typedef struct {
    Algebra *algebra;
    const Recurrence *recurrence;
    const Formula *level;
    const Formula *threshold; // the least level that makes the call
    const Formula *calling;   // what is known at such a level
    const Formula *call, *unknown;
    bool several; // different calls were met
} Chain;

static const Formula *name_call(void *data, const Formula *part) {
    Chain *chain = data;
    if (part->kind != FORMULA_CALL || part->args[0] != chain->recurrence->head)
        return part->opaque ? NULL : part;
    chain->several |= chain->call && chain->call != part;
    chain->call = part;
    return chain->unknown;
}

// The base case, and the threshold: the greatest below which the step makes no call.
static const Formula *find_base(Chain *chain) {
    Algebra *algebra = chain->algebra;
    const Recurrence *recurrence = chain->recurrence;
    const Formula *base = NULL;
    for (slong level = 0; level <= THRESHOLD_MAX; level++) {
        const Formula *threshold = formula_integer(algebra, level);
        const Formula *below = formula_less(algebra, chain->level, threshold);
        const Formula *known = formula_and(algebra, recurrence->assumptions, below);
        if (formula_simplify(algebra, below, recurrence->assumptions) == algebra->falsehood)
            continue;
        const Formula *there = formula_simplify(algebra, recurrence->step, known);
        if (recurrence_occurs(algebra, recurrence, there))
            return base;
        base = there;
        chain->threshold = threshold;
        chain->calling = formula_and(algebra, recurrence->assumptions, formula_not(algebra, below));
    }
    return NULL;
}

static bool is_steady(const Chain *chain, const Formula *x) {
    const Recurrence *recurrence = chain->recurrence;
    size_t steady = 0;
    for (size_t i = 0; i < recurrence->count; i++)
        steady += chain->call->args[i + 1] == recurrence->formals[i] &&
                  formula_depends_on(x, recurrence->formals[i]);
    return steady == x->variables->count;
}

// The whole c >= 2 for which `next` is a rounding of x / c, or NULL.
static const Formula *divisor_of(Algebra *algebra, const Formula *x, const Formula *next) {
    if ((next->kind != FORMULA_CEIL && next->kind != FORMULA_FLOOR) || !formula_has_integer_sort(x))
        return NULL;
    const Formula *divisor = formula_divide(algebra, x, next->args[0]);
    return formula_is_whole_number(divisor) && fmpq_cmp_ui(divisor->number, 2) >= 0 ? divisor
                                                                                    : NULL;
}

// What x is after `times` calls that each make it `next`; NULL if that has no closed form.
static const Formula *path_of(const Chain *chain, const Formula *x, const Formula *next,
                              const Formula *times) {
    Algebra *algebra = chain->algebra;
    const Formula *divisor = divisor_of(algebra, x, next), *slope = NULL, *rest = NULL;
    if (next == x)
        return x;
    if (divisor)
        return formula_unary(algebra, next->kind,
                             formula_divide(algebra, x, formula_power(algebra, divisor, times)));
    if (x->sort > SORT_REAL || next->sort > SORT_REAL ||
        !split_linear(algebra, next, x, &slope, &rest) || !is_steady(chain, slope) ||
        !is_steady(chain, rest) || !surely_positive(algebra, slope, chain->calling))
        return NULL;
    IndexRange range = {formula_variable(algebra, "i", SORT_INT), algebra->zero,
                        formula_offset(algebra, times, -1)};
    const Formula *added = slope == algebra->one
                               ? times
                               : formula_over(algebra, FORMULA_SUM_OVER, range,
                                              formula_power(algebra, slope, range.index));
    return formula_add(algebra, formula_multiply(algebra, formula_power(algebra, slope, times), x),
                       formula_multiply(algebra, rest, added));
}

// The formula at the arguments of the call that is `times` down the chain, or NULL.
static const Formula *later(const Chain *chain, const Formula *x, const Formula *times) {
    const Recurrence *recurrence = chain->recurrence;
    g_autofree const Formula **values = g_new(const Formula *, recurrence->count);
    size_t covered = 0;
    for (size_t i = 0; i < recurrence->count; i++) {
        const Formula *formal = recurrence->formals[i];
        bool needed = formula_depends_on(x, formal);
        values[i] = needed ? path_of(chain, formal, chain->call->args[i + 1], times) : formal;
        covered += needed && values[i];
    }
    return covered == x->variables->count
               ? formula_substitute(chain->algebra, x, recurrence->formals, values,
                                    recurrence->count)
               : NULL;
}

// How many calls follow one another from a level that makes one, or NULL.
static const Formula *count_calls(const Chain *chain) {
    Algebra *algebra = chain->algebra;
    const Recurrence *recurrence = chain->recurrence;
    const Formula *next = formula_substitute(algebra, chain->level, recurrence->formals,
                                             chain->call->args + 1, recurrence->count);
    const Formula *fall = formula_subtract(algebra, chain->level, next);
    const Formula *top = formula_offset(algebra, chain->threshold, -1); // of the base case
    if (formula_is_positive_number(fall))
        return formula_unary(
            algebra, FORMULA_CEIL,
            formula_divide(algebra, formula_subtract(algebra, chain->level, top), fall));
    // floor(t / c^j) <= top just if t / (top + 1) < c^j; for ceil, just if t / top <= c^j.
    const Formula *divisor = divisor_of(algebra, chain->level, next);
    const Formula *limit = next->kind == FORMULA_CEIL ? top : chain->threshold;
    if (!divisor || !formula_is_positive_number(limit))
        return NULL;
    const Formula *exponent = formula_divide(
        algebra, formula_unary(algebra, FORMULA_LOG2, formula_divide(algebra, chain->level, limit)),
        formula_unary(algebra, FORMULA_LOG2, divisor));
    return formula_offset(algebra, formula_unary(algebra, next->kind, exponent),
                          next->kind == FORMULA_FLOOR);
}

// Reads the step as `*factor` times the unknown, joined with `*rest` by the kind that it gives.
static FormulaKind read_step(const Chain *chain, const Formula *step, const Formula **factor,
                             const Formula **rest) {
    Algebra *algebra = chain->algebra;
    if (step->kind != FORMULA_MAX)
        return split_linear(algebra, step, chain->unknown, factor, rest) ? FORMULA_ADD
                                                                         : FORMULA_UNDEFINED;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    for (size_t i = 0; i < step->count; i++) {
        if (formula_depends_on(step->args[i], chain->unknown))
            *factor = formula_divide(algebra, step->args[i], chain->unknown);
        else
            formulas_add(others, step->args[i]);
    }
    *rest = formula_apply_list(algebra, FORMULA_MAX, others);
    return others->len + 1 == step->count && !formula_depends_on(*factor, chain->unknown)
               ? FORMULA_MAX
               : FORMULA_UNDEFINED;
}

// `x` at the call that is `times` down the chain, times the factors of those before it.
static const Formula *weighted(const Chain *chain, const Formula *factor, const Formula *x,
                               const Formula *times) {
    Algebra *algebra = chain->algebra;
    IndexRange range = {formula_variable(algebra, "i", SORT_NAT), algebra->zero,
                        formula_offset(algebra, times, -1)};
    const Formula *each = later(chain, factor, range.index), *there = later(chain, x, times);
    return each && there
               ? formula_multiply(algebra, formula_over(algebra, FORMULA_PRODUCT_OVER, range, each),
                                  there)
               : NULL;
}

const Formula *recurrence_unroll(Algebra *algebra, const Recurrence *recurrence, bool bounding) {
    Chain chain = {algebra, recurrence,
                   formula_subtract(algebra, recurrence->counter, recurrence->origin),
                   .unknown = formula_variable(algebra, "q", SORT_REAL)};
    const Formula *base = find_base(&chain), *factor = NULL, *rest = NULL;
    if (!base)
        return NULL;
    const Formula *step = formula_rewrite(
        algebra, formula_simplify(algebra, recurrence->step, chain.calling), name_call, &chain);
    FormulaKind kind = read_step(&chain, step, &factor, &rest);
    // A factor that may vanish would let the chain end early, past which nothing is known.
    if (!chain.call || chain.several || kind == FORMULA_UNDEFINED ||
        !(surely_positive(algebra, factor, chain.calling) ||
          (!bounding && kind == FORMULA_ADD && formula_is_number(factor))))
        return NULL;
    const Formula *calls = count_calls(&chain);
    if (!calls)
        return NULL;
    IndexRange range = {formula_variable(algebra, "j", SORT_NAT), algebra->zero,
                        formula_offset(algebra, calls, -1)};
    const Formula *each = weighted(&chain, factor, rest, range.index);
    const Formula *end = weighted(&chain, factor, base, calls);
    if (!each || !end)
        return NULL;
    each = formula_simplify(algebra, each,
                            formula_and(algebra, chain.calling, formula_in_range(algebra, range)));
    const Formula *all = formula_over(
        algebra, kind == FORMULA_ADD ? FORMULA_SUM_OVER : FORMULA_MAX_OVER, range, each);
    return formula_if(algebra, formula_less(algebra, chain.level, chain.threshold), base,
                      formula_binary(algebra, kind, all, end));
}
