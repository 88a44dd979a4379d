// The interval of a formula under assumptions. Plain interval arithmetic forgets how terms are
// related, so a sum is also written in other ways: as a multiple of an assumption plus a rest, with
// ceil(x) as x plus a fraction, and with a maximum as each of its arguments. `effort` bounds how
// many such steps are chained.
#include "symbolic/algebra.h"
#include "symbolic/ball.h"
#include "symbolic/interval.h"
#include "symbolic/random.h"

enum { FULL_EFFORT = 3, REWRITE_MAX_TERMS = 12, REWRITE_MAX_FACTS = 48 };

static const Interval EVERYTHING = {0}, FRACTION = {EXACT_ZERO, EXACT_ONE, false, true};

static Interval enclose(Algebra *algebra, Query query);

static Interval enclose_part(Algebra *algebra, Query query, const Formula *part) {
    return enclose(algebra, (Query){part, query.assumptions, query.effort});
}

static Interval enclose_where(Algebra *algebra, Query query, const Formula *part,
                              const Formula *condition) {
    const Formula *assumptions = formula_and(algebra, query.assumptions, condition);
    return enclose(algebra, (Query){part, assumptions, MIN(query.effort, 1)});
}

static Interval apply(Algebra *algebra, ScalarOp op, Interval a, Interval b) {
    return interval_apply(algebra->ends, op, a, b, INTERVAL_END_BITS);
}

static Interval enclose_fold(Algebra *algebra, Query query) {
    const Formula *x = query.formula;
    ScalarOp op = formula_operation(x->kind);
    Interval result = x->count ? enclose_part(algebra, query, x->args[0]) : EVERYTHING;
    for (size_t i = 1; i < x->count; i++) {
        Interval next = enclose_part(algebra, query, x->args[i]);
        result = x->kind == FORMULA_LIST ? interval_join(result, next)
                                         : apply(algebra, op, result, next);
    }
    return scalar_arity(op) == 1 ? apply(algebra, op, result, result) : result;
}

static Interval enclose_over(Algebra *algebra, Query query) {
    const Formula *x = query.formula;
    IndexRange range;
    const Formula *body = formula_open(algebra, x, &range);
    const Formula *inside =
        formula_and(algebra, query.assumptions, formula_in_range(algebra, range));
    Interval each = enclose(algebra, (Query){body, inside, query.effort});
    if (x->kind == FORMULA_MAX_OVER)
        return each;
    Interval count = enclose_part(algebra, query, range_count(algebra, range));
    if (x->kind == FORMULA_SUM_OVER)
        return interval_multiply(algebra->ends, count, each);
    return interval_is_nonnegative(each) ? apply(algebra, SCALAR_POWER, each, count) : EVERYTHING;
}

// Within the given distance of `center`.
static Interval enclose_near(Algebra *algebra, Query query, Interval center,
                             const Formula *radius) {
    Interval unit = interval_closed(EXACT_MINUS_ONE, EXACT_ONE);
    return interval_add(
        algebra->ends, center,
        interval_multiply(algebra->ends, unit, enclose_part(algebra, query, radius)));
}

static Interval enclose_structure(Algebra *algebra, Query query) {
    const Formula *x = query.formula, *const *args = x->args;
    switch (x->kind) {
    case FORMULA_LIST:
        return enclose_fold(algebra, query);
    case FORMULA_INDEX:
        return enclose_part(algebra, query, args[0]);
    case FORMULA_MOD:
        return interval_multiply(algebra->ends, enclose_part(algebra, query, args[1]), FRACTION);
    case FORMULA_RATIONAL:
        return enclose_near(algebra, query, enclose_part(algebra, query, args[0]),
                            formula_power(algebra, algebra->two, formula_negate(algebra, args[1])));
    case FORMULA_UNIFORM:
        return (Interval){EXACT_ZERO, EXACT_ONE, true, true};
    case FORMULA_BROWNIAN:
        return enclose_near(algebra, query, interval_point(EXACT_ZERO),
                            formula_multiply(algebra, formula_integer(algebra, BROWNIAN_ENVELOPE),
                                             formula_sqrt(algebra, args[0])));
    case FORMULA_IF:
        return interval_join(enclose_where(algebra, query, args[1], args[0]),
                             enclose_where(algebra, query, args[2], formula_not(algebra, args[0])));
    case FORMULA_BOUNDED: {
        Interval low = enclose_part(algebra, query, args[1]),
                 high = enclose_part(algebra, query, args[x->count == 3 ? 2 : 0]);
        return interval_meet(enclose_part(algebra, query, args[0]),
                             (Interval){low.low, high.high, low.low_open, high.high_open});
    }
    default:
        if (formula_operation(x->kind) != SCALAR_INPUT)
            return enclose_fold(algebra, query);
        return formula_binds(x) ? enclose_over(algebra, query) : EVERYTHING;
    }
}

// The formula as factor * known + rest, where `known` lies in `values`.
static Interval enclose_through(Algebra *algebra, Query query, const Formula *factor,
                                const Formula *known, Interval values) {
    const Formula *rest =
        formula_subtract(algebra, query.formula, formula_multiply(algebra, factor, known));
    if (query.effort == 0 && !formula_is_closed(rest))
        return EVERYTHING;
    return interval_add(
        algebra->ends,
        interval_multiply(algebra->ends, enclose_part(algebra, query, factor), values),
        enclose(algebra, (Query){rest, query.assumptions, query.effort - 1}));
}

static size_t count_varying(Algebra *algebra, const Formula *sum) {
    return operands_of(FORMULA_ADD, &sum).count - (constant_term(algebra, sum) != algebra->zero);
}

static bool is_end(const fmpq *end, const Formula *value) {
    return end && formula_is_number(value) && fmpq_equal(end, value->number);
}

// For y - x with 0 < x <= y, of which `logarithm` takes one: log2(y) - log2(x), which has the same
// sign. Else the difference as it is.
static const Formula *in_logarithms(Algebra *algebra, Query query, const Formula *difference,
                                    const Formula *logarithm) {
    if (logarithm->kind != FORMULA_LOG2 || difference->kind != FORMULA_ADD ||
        difference->count != 2 || difference->height > 2 ||
        formula_is_number(difference->args[0]) ||
        coefficient_of(algebra, difference, logarithm->args[0]) == algebra->zero)
        return difference;
    bool rising = fmpq_sgn(coefficient_part(algebra, difference->args[1])->number) > 0;
    const Formula *x = formula_negate(algebra, difference->args[!rising]);
    if (monomial_part(algebra, x)->kind != FORMULA_VARIABLE ||
        !interval_is_positive(enclose(algebra, (Query){x, query.assumptions, 0})))
        return difference;
    return formula_subtract(algebra, formula_unary(algebra, FORMULA_LOG2, difference->args[rising]),
                            formula_unary(algebra, FORMULA_LOG2, x));
}

static Interval use_assumptions(Algebra *algebra, Query query, const Formula *term,
                                Interval result) {
    const Formula *monomial = monomial_part(algebra, term);
    Operands facts = operands_of(FORMULA_AND, &query.assumptions);
    size_t first = facts.count > REWRITE_MAX_FACTS ? facts.count - REWRITE_MAX_FACTS : 0;
    for (size_t i = first; i < facts.count; i++) {
        bool negated = facts.items[i]->kind == FORMULA_NOT;
        const Formula *fact = negated ? facts.items[i]->args[0] : facts.items[i];
        if (fact->kind < FORMULA_IS_ZERO || fact->kind > FORMULA_IS_NONNEGATIVE)
            continue;
        const Formula *known =
            negated ? fact->args[0] : in_logarithms(algebra, query, fact->args[0], monomial);
        const Formula *share = coefficient_of(algebra, known, monomial);
        if (share == algebra->zero ||
            (query.effort == 0 &&
             count_varying(algebra, known) != count_varying(algebra, query.formula)))
            continue;
        const Formula *factor = formula_divide(algebra, coefficient_part(algebra, term), share);
        if (negated) {
            const Formula *value =
                formula_subtract(algebra, query.formula, formula_multiply(algebra, factor, known));
            result.low_open |= is_end(result.low, value);
            result.high_open |= is_end(result.high, value);
            continue;
        }
        Interval values =
            fact->kind == FORMULA_IS_ZERO
                ? interval_point(EXACT_ZERO)
                : (Interval){.low = EXACT_ZERO, .low_open = fact->kind == FORMULA_IS_POSITIVE};
        result = interval_meet(result, enclose_through(algebra, query, factor, known, values));
    }
    return result;
}

// What the definition of a term of a sum says about the sum.
static Interval use_definition(Algebra *algebra, Query query, const Formula *term) {
    const Formula *atom = monomial_part(algebra, term), *factor = coefficient_part(algebra, term);
    Interval above = interval_closed(EXACT_ZERO, NULL), below = interval_closed(NULL, EXACT_ZERO);
    Interval result = EVERYTHING;
    for (size_t i = 0; i < MIN(atom->count, REWRITE_MAX_TERMS); i++) {
        Interval gap; // of atom - args[i]
        if (atom->kind == FORMULA_CEIL)
            gap = FRACTION;
        else if (atom->kind == FORMULA_FLOOR)
            gap = interval_negate(algebra->ends, FRACTION);
        else if (atom->kind == FORMULA_MAX || atom->kind == FORMULA_ABS ||
                 (atom->kind == FORMULA_BOUNDED && i == 1))
            gap = above;
        else if (atom->kind == FORMULA_MIN || (atom->kind == FORMULA_BOUNDED && i == 2))
            gap = below;
        else
            continue;
        const Formula *known = formula_subtract(algebra, atom, atom->args[i]);
        result = interval_meet(result, enclose_through(algebra, query, factor, known, gap));
    }
    return result;
}

static bool has_factor(const Formula *term, const Formula *variable) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        if (factor == variable ||
            (factor->kind == FORMULA_POWER && factor->args[0] == variable &&
             formula_is_number(factor->args[1]) && factor->args[1]->sort == SORT_NAT))
            return true;
    }
    return false;
}

// A sum with a variable that several terms share taken out, as in d*n - d*k.
static Interval use_common_factor(Algebra *algebra, Query query, const Formula *variable) {
    g_autoptr(GPtrArray) sharing = g_ptr_array_new();
    for (size_t i = 0; i < query.formula->count; i++)
        if (has_factor(query.formula->args[i], variable))
            formulas_add(sharing, query.formula->args[i]);
    if (sharing->len < 2)
        return EVERYTHING;
    const Formula *shared = formula_apply_list(algebra, FORMULA_ADD, sharing);
    const Formula *slope = formula_divide(algebra, shared, variable),
                  *rest = formula_subtract(algebra, query.formula, shared);
    query.effort--;
    return interval_add(algebra->ends, enclose_part(algebra, query, rest),
                        interval_multiply(algebra->ends, enclose_part(algebra, query, slope),
                                          enclose_part(algebra, query, variable)));
}

// A product with a factor b^(m * ceil(y)), as one with b^(m * y): R / 2^ceil(log2(R)) is near 1.
static Interval use_rounded_exponent(Algebra *algebra, Query query, const Formula *power) {
    Operands terms = operands_of(FORMULA_ADD, power->args + 1);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *rounded = factor_of_kind(terms.items[i], FORMULA_CEIL);
        if (!rounded)
            continue;
        const Formula *times = formula_divide(algebra, terms.items[i], rounded);
        const Formula *excess =
            formula_multiply(algebra, times, formula_subtract(algebra, rounded, rounded->args[0]));
        const Formula *rest = formula_multiply(
            algebra, query.formula,
            formula_power(algebra, power->args[0], formula_negate(algebra, excess)));
        Interval gap =
            interval_multiply(algebra->ends, enclose_part(algebra, query, times), FRACTION);
        return interval_multiply(
            algebra->ends,
            apply(algebra, SCALAR_POWER, interval_point(power->args[0]->number), gap),
            enclose(algebra, (Query){rest, query.assumptions, query.effort - 1}));
    }
    return EVERYTHING;
}

// Equal ends share one number of the algebra, so a memo of them is small.
static const fmpq *lasting_end(Algebra *algebra, const fmpq *end) {
    return end && rational_bits(end) <= INTERVAL_END_MAX_BITS ? formula_number(algebra, end)->number
                                                              : NULL;
}

static Interval enclose(Algebra *algebra, Query query) {
    const Formula *x = query.formula;
    if (formula_is_number(x) || x->kind == FORMULA_UNDEFINED)
        return formula_is_number(x) ? interval_point(x->number) : EVERYTHING;
    if (algebra->simplifications > 0 && algebra->simplification_steps > SIMPLIFY_MAX_STEPS)
        query.effort = 0;
    const Interval *known = memo_find(algebra->intervals, query);
    if (known)
        return *known;
    algebra->simplification_steps++;
    g_autoptr(Arena) scratch = arena_new();
    Arena *outer = algebra->ends;
    algebra->ends = scratch;
    bool closed = formula_is_closed(x) && x->kind != FORMULA_LIST;
    Interval result =
        closed ? formula_closed_interval(scratch, x) : enclose_structure(algebra, query);
    if (x->sort == SORT_NAT)
        result = interval_meet(result, interval_closed(EXACT_ZERO, NULL));
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; !closed && terms.count <= REWRITE_MAX_TERMS && i < terms.count; i++) {
        if (formula_is_closed(terms.items[i]))
            continue;
        result = use_assumptions(algebra, query, terms.items[i], result);
        if (terms.count > 1 && query.effort > 0)
            result = interval_meet(result, use_definition(algebra, query, terms.items[i]));
    }
    bool may_factor = terms.count > 1 && terms.count <= REWRITE_MAX_TERMS && query.effort > 0;
    for (size_t i = 0; may_factor && i < x->variables->count; i++)
        result = interval_meet(result, use_common_factor(algebra, query, x->variables->items[i]));
    for (size_t i = 0; x->kind == FORMULA_MULTIPLY && query.effort > 0 && i < x->count; i++)
        if (x->args[i]->kind == FORMULA_POWER && formula_is_positive_number(x->args[i]->args[0]))
            result = interval_meet(result, use_rounded_exponent(algebra, query, x->args[i]));
    if (formula_has_integer_sort(x))
        result = interval_of_integers(scratch, result);
    result.low = lasting_end(algebra, result.low);
    result.high = lasting_end(algebra, result.high);
    algebra->ends = outer;
    memo_store(algebra, algebra->intervals, query,
               arena_copy(algebra->arena, &result, 1, sizeof result));
    return result;
}

Interval formula_interval(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    return enclose(algebra, (Query){x, assumptions, FULL_EFFORT});
}

const Formula *formula_most(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    const fmpq *high = formula_interval(algebra, x, assumptions).high;
    return high ? formula_number(algebra, high) : NULL;
}

// Most questions are settled with little effort.
static bool surely(Algebra *algebra, const Formula *x, const Formula *assumptions,
                   bool (*holds)(Interval)) {
    for (int effort = 0; effort <= FULL_EFFORT; effort++) {
        Interval values = enclose(algebra, (Query){x, assumptions, effort});
        if (holds(values))
            return true;
        if (values.high && fmpq_sgn(values.high) < 0)
            break;
    }
    return false;
}

bool surely_positive(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    return surely(algebra, x, assumptions, interval_is_positive);
}

bool surely_nonnegative(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    return surely(algebra, x, assumptions, interval_is_nonnegative);
}

// Whether coefficient * powers * integers is whole: the powers must cancel the denominator.
static bool is_whole_term(Algebra *algebra, const Formula *term, const Formula *assumptions) {
    const Formula *least = coefficient_part(algebra, term);
    const Formula *monomial = monomial_part(algebra, term);
    Operands factors = operands_of(FORMULA_MULTIPLY, &monomial);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i], *const *args = factor->args;
        if (factor->kind != FORMULA_POWER) {
            if (factor == term ? !formula_has_integer_sort(factor)
                               : !surely_whole(algebra, factor, assumptions))
                return false;
            continue;
        }
        if (!surely_whole(algebra, args[0], assumptions) ||
            !surely_whole(algebra, args[1], assumptions))
            return false;
        const fmpq *low = formula_interval(algebra, args[1], assumptions).low;
        if (low && formula_is_positive_number(args[0]) && rational_bits(low) < 12)
            least = formula_multiply(
                algebra, least,
                formula_power(algebra, args[0],
                              formula_unary(algebra, FORMULA_CEIL, formula_number(algebra, low))));
        else if (!low || fmpq_sgn(low) < 0)
            return false;
    }
    return formula_is_whole_number(least);
}

bool surely_whole(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    if (formula_has_integer_sort(x) || formula_is_closed(x))
        return formula_has_integer_sort(x);
    if (x->kind == FORMULA_IF)
        return surely_whole(algebra, x->args[1], formula_and(algebra, assumptions, x->args[0])) &&
               surely_whole(algebra, x->args[2],
                            formula_and(algebra, assumptions, formula_not(algebra, x->args[0])));
    if (formula_binds(x)) {
        IndexRange range;
        const Formula *body = formula_open(algebra, x, &range);
        return surely_whole(algebra, body,
                            formula_and(algebra, assumptions, formula_in_range(algebra, range)));
    }
    if (x->kind != FORMULA_ADD && x->kind != FORMULA_MIN && x->kind != FORMULA_MAX &&
        x->kind != FORMULA_ABS && x->kind != FORMULA_MOD)
        return is_whole_term(algebra, x, assumptions);
    for (size_t i = 0; i < x->count; i++)
        if (!surely_whole(algebra, x->args[i], assumptions))
            return false;
    return true;
}

bool surely_defined(Algebra *algebra, const Formula *x, const Formula *assumptions) {
    enum { MAX_HEIGHT = 18 };
    if (!x->partial)
        return x->kind != FORMULA_UNDEFINED;
    if (x->height > MAX_HEIGHT || x->kind == FORMULA_INDEX)
        return false;
    if (formula_binds(x)) {
        IndexRange range;
        const Formula *body = formula_open(algebra, x, &range);
        return x->kind != FORMULA_MAX_OVER && surely_defined(algebra, range.low, assumptions) &&
               surely_defined(algebra, range.high, assumptions) &&
               surely_defined(algebra, body,
                              formula_and(algebra, assumptions, formula_in_range(algebra, range)));
    }
    for (size_t i = 0; i < x->count; i++)
        if (!surely_defined(algebra, x->args[i], assumptions))
            return false;
    if (x->kind == FORMULA_MOD)
        return surely_positive(algebra, x->args[1], assumptions);
    if (x->kind == FORMULA_ASIN || x->kind == FORMULA_ACOS)
        return surely_nonnegative(algebra,
                                  formula_subtract(algebra, algebra->one,
                                                   formula_unary(algebra, FORMULA_ABS, x->args[0])),
                                  assumptions);
    bool needs_positive = x->kind == FORMULA_LN || x->kind == FORMULA_LOG2 ||
                          (x->kind == FORMULA_POWER && x->args[1]->sort != SORT_NAT);
    return !needs_positive || surely_positive(algebra, x->args[0], assumptions);
}
