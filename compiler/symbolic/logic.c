// Conditions in normal form. A comparison is of one formula with zero, scaled to coprime integer
// coefficients; between integers it is never strict. Negation is pushed inward.
#include "symbolic/algebra.h"

bool sign_satisfies(FormulaKind comparison, int sign) {
    return comparison == FORMULA_IS_ZERO       ? sign == 0
           : comparison == FORMULA_IS_POSITIVE ? sign > 0
                                               : sign >= 0;
}

// whole + constant compared with zero, for a `whole` that takes integer values.
static const Formula *integer_comparison(Algebra *algebra, FormulaKind kind, const Formula *whole,
                                         const Formula *constant) {
    if (kind == FORMULA_IS_ZERO && !formula_is_whole_number(constant))
        return algebra->falsehood;
    if (kind == FORMULA_IS_POSITIVE) {
        kind = FORMULA_IS_NONNEGATIVE;
        constant = formula_offset(algebra, formula_unary(algebra, FORMULA_CEIL, constant), -1);
    }
    const Formula *x = formula_add(algebra, whole, formula_unary(algebra, FORMULA_FLOOR, constant));
    if (kind == FORMULA_IS_NONNEGATIVE && x->sort == SORT_NAT)
        return algebra->truth;
    const Formula *towards_failure = kind == FORMULA_IS_ZERO ? x : formula_negate(algebra, x);
    if (formula_offset(algebra, towards_failure, -1)->sort == SORT_NAT)
        return algebra->falsehood;
    return algebra_intern(algebra, kind, &x, 1);
}

const Formula *normal_comparison(Algebra *algebra, FormulaKind kind, const Formula *x) {
    if (formula_is_closed(x)) {
        const Formula *sign = decide_sign(algebra, x);
        return formula_is_number(sign)
                   ? formula_bool(algebra, sign_satisfies(kind, fmpq_sgn(sign->number)))
                   : sign;
    }
    const Formula *scale = content_of(algebra, x);
    const Formula *last = x->kind == FORMULA_ADD ? x->args[x->count - 1] : x;
    if (kind == FORMULA_IS_ZERO && fmpq_sgn(coefficient_part(algebra, last)->number) < 0)
        scale = formula_negate(algebra, scale);
    x = formula_divide(algebra, x, scale);
    if (x->kind == FORMULA_UNDEFINED)
        return x;
    const Formula *constant = constant_term(algebra, x);
    const Formula *rest = formula_subtract(algebra, x, constant);
    return formula_has_integer_sort(rest) ? integer_comparison(algebra, kind, rest, constant)
                                          : algebra_intern(algebra, kind, &x, 1);
}

const Formula *normal_not(Algebra *algebra, const Formula *x) {
    switch (x->kind) {
    case FORMULA_TRUE:
    case FORMULA_FALSE:
        return formula_bool(algebra, x->kind == FORMULA_FALSE);
    case FORMULA_NOT:
        return x->args[0];
    case FORMULA_IS_POSITIVE:
        return formula_at_most(algebra, x->args[0], algebra->zero);
    case FORMULA_IS_NONNEGATIVE:
        return formula_less(algebra, x->args[0], algebra->zero);
    case FORMULA_AND:
    case FORMULA_OR: {
        g_autoptr(GPtrArray) negated = g_ptr_array_new();
        for (size_t i = 0; i < x->count; i++)
            formulas_add(negated, formula_not(algebra, x->args[i]));
        return formula_apply_list(algebra, x->kind == FORMULA_AND ? FORMULA_OR : FORMULA_AND,
                                  negated);
    }
    default:
        return algebra_intern(algebra, FORMULA_NOT, &x, 1);
    }
}

// An operand that settles the result wins over one that is undefined, as in `x != 0 and 1/x > 2`.
const Formula *normal_connective(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                                 size_t count) {
    const Formula *neutral = formula_bool(algebra, kind == FORMULA_AND);
    const Formula *decisive = formula_bool(algebra, kind != FORMULA_AND);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    bool all_undefined = true;
    for (size_t i = 0; i < count; i++) {
        if (args[i] == decisive)
            return decisive;
        if (args[i] != neutral) {
            formulas_add_flat(kept, kind, args[i]);
            all_undefined &= args[i]->kind == FORMULA_UNDEFINED;
        }
    }
    formulas_sort_unique(kept);
    if (kept->len <= 1 || all_undefined)
        return kept->len ? kept->pdata[0] : neutral;
    return algebra_intern(algebra, kind, (const Formula *const *)kept->pdata, kept->len);
}

const Formula *formula_if(Algebra *algebra, const Formula *condition, const Formula *then,
                          const Formula *otherwise) {
    if (condition->kind == FORMULA_UNDEFINED)
        return condition;
    if (condition == algebra->truth || then == otherwise)
        return then;
    if (condition == algebra->falsehood)
        return otherwise;
    if (then->kind == FORMULA_UNDEFINED && otherwise->kind == FORMULA_UNDEFINED)
        return then;
    if (condition->kind == FORMULA_NOT)
        return formula_if(algebra, condition->args[0], otherwise, then);
    if (then->sort == SORT_BOOL || otherwise->sort == SORT_BOOL)
        return formula_and(algebra, formula_implies(algebra, condition, then),
                           formula_or(algebra, condition, otherwise));
    return algebra_intern(algebra, FORMULA_IF, (const Formula *[]){condition, then, otherwise}, 3);
}

// x - y compared with zero.
static const Formula *compare(Algebra *algebra, FormulaKind kind, const Formula *x,
                              const Formula *y) {
    if (formula_is_number(x) && formula_is_number(y))
        return work_afford(algebra, work_of_operation(kind, x->number, y->number))
                   ? formula_bool(algebra, sign_satisfies(kind, fmpq_cmp(x->number, y->number)))
                   : work_refusal(algebra);
    return formula_unary(algebra, kind, formula_subtract(algebra, x, y));
}

const Formula *formula_equal(Algebra *algebra, const Formula *x, const Formula *y) {
    if (x->sort == SORT_BOOL || y->sort == SORT_BOOL)
        return formula_if(algebra, x, y, formula_not(algebra, y));
    return compare(algebra, FORMULA_IS_ZERO, x, y);
}

const Formula *formula_less(Algebra *algebra, const Formula *x, const Formula *y) {
    return compare(algebra, FORMULA_IS_POSITIVE, y, x);
}

const Formula *formula_at_most(Algebra *algebra, const Formula *x, const Formula *y) {
    return compare(algebra, FORMULA_IS_NONNEGATIVE, y, x);
}

const Formula *formula_is_whole(Algebra *algebra, const Formula *x) {
    return formula_equal(algebra, formula_unary(algebra, FORMULA_FLOOR, x), x);
}

const Formula *formula_between(Algebra *algebra, const Formula *low, const Formula *x,
                               const Formula *high) {
    return formula_and(algebra, formula_at_most(algebra, low, x),
                       formula_at_most(algebra, x, high));
}

const Formula *formula_in_range(Algebra *algebra, IndexRange range) {
    return formula_between(algebra, range.low, range.index, range.high);
}

const Formula *formula_not(Algebra *algebra, const Formula *x) {
    return formula_unary(algebra, FORMULA_NOT, x);
}

const Formula *formula_and(Algebra *algebra, const Formula *x, const Formula *y) {
    if (x == algebra->truth || y == algebra->truth)
        return x == algebra->truth ? y : x;
    return formula_binary(algebra, FORMULA_AND, x, y);
}

const Formula *formula_or(Algebra *algebra, const Formula *x, const Formula *y) {
    return formula_binary(algebra, FORMULA_OR, x, y);
}

const Formula *formula_implies(Algebra *algebra, const Formula *premise, const Formula *x) {
    return formula_or(algebra, formula_not(algebra, premise), x);
}

const Formula *find_case(Algebra *algebra, const Formula *x, bool of_extrema) {
    enum { CASE_MAX_HEIGHT = 16 };
    if (formula_binds(x) || x->kind == FORMULA_BOUNDED || formula_is_closed(x) ||
        x->height > CASE_MAX_HEIGHT)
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
