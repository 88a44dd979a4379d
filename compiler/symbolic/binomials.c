#include "symbolic/binomials.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/rewrite.h"
#include "symbolic/stepwise.h"

typedef struct {
    Algebra *algebra;
    const Formula *assumptions;
    int which;
} BinomialBounding;

// (factor * (n + k) / k)^k, which is 1 at k = 0.
static const Formula *share_power(Algebra *algebra, const Formula *factor, const Formula *n,
                                  const Formula *k) {
    const Formula *some = formula_binary(algebra, FORMULA_MAX, algebra->one, k);
    const Formula *share = formula_divide(algebra, formula_add(algebra, n, some), some);
    return formula_power(algebra, formula_multiply(algebra, factor, share), k);
}

static const Formula *bounded_binomial(Algebra *algebra, const Formula *n, const Formula *k,
                                       const Formula *factorial, int which) {
    const Formula *e = formula_unary(algebra, FORMULA_EXP, algebra->one);
    const Formula *total = formula_add(algebra, n, k), *next = formula_offset(algebra, n, 1);
    const Formula *bounds[BINOMIAL_BOUNDS] = {
        formula_power(algebra, next, k),
        formula_power(algebra, formula_offset(algebra, k, 1), n),
        formula_power(algebra, algebra->two, total),
        share_power(algebra, e, n, k),
        formula_divide(algebra, formula_power(algebra, total, k), factorial),
        formula_offset(algebra, formula_multiply(algebra, n, k), 1),
        share_power(algebra, algebra->one, k, n),
        formula_power(algebra, algebra->two, formula_binary(algebra, FORMULA_MIN, n, k)),
        share_power(algebra, algebra->one, n, k),
        formula_divide(algebra, formula_power(algebra, next, k), factorial)};
    const Formula *itself = formula_call(algebra, SORT_NAT, formula_symbol(algebra, "binomial"),
                                         (const Formula *[]){total, k}, 2);
    bool upper = which < BINOMIAL_BOUNDS / 2;
    const Formula *bounded[] = {itself, upper ? algebra->zero : bounds[which],
                                upper ? bounds[which] : itself};
    return formula_apply(algebra, FORMULA_BOUNDED, bounded, G_N_ELEMENTS(bounded));
}

// (n + k) * … * (n + 1) is k! times the binomial.
static const Formula *read_falling_product(void *data, const Formula *part) {
    const BinomialBounding *bounding = data;
    Algebra *algebra = bounding->algebra;
    if (part->kind != FORMULA_PRODUCT_OVER || part->args[1] != algebra->one)
        return part->binders && !formula_binds(part) ? NULL : part;
    IndexRange range;
    const Formula *body = formula_open(algebra, part, &range), *k = range.high;
    const Formula *n = formula_subtract(algebra, formula_add(algebra, body, range.index),
                                        formula_offset(algebra, k, 1));
    if (formula_depends_on(n, range.index) || !surely_whole(algebra, n, bounding->assumptions) ||
        !surely_nonnegative(algebra, n, bounding->assumptions) ||
        !surely_nonnegative(algebra, k, bounding->assumptions))
        return part;
    const Formula *factorial = formula_over(algebra, part->kind, range, range.index);
    return formula_multiply(algebra, factorial,
                            bounded_binomial(algebra, n, k, factorial, bounding->which));
}

const Formula *binomials_bound(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                               int which) {
    BinomialBounding bounding = {algebra, assumptions, which};
    const Formula *named = formula_rewrite(algebra, goal, read_falling_product, &bounding);
    if (named == goal)
        return NULL;
    named = formula_minorant(algebra, named, assumptions);
    return named->opaque && !goal->opaque ? algebra->falsehood : named;
}
