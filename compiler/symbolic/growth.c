// Orders of growth. What rounding adds, and which case of an if or max applies, become unknown but
// bounded quantities. Sums then close, 2^ceil(log2(d)) becomes a bounded multiple of d, and what is
// left after dropping bounded factors is a list of monomials, of which the dominant ones are kept.
#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/polish.h"
#include "symbolic/prove.h"

enum { GROWTH_MAX_TERMS = 400, GROWTH_MAX_SHOWN = 8 };

typedef struct {
    Algebra *algebra;
    const Formula *assumptions;
    const Variables *bounded;
    GHashTable *smoothed;
} Growth;

static const Formula *smooth(Growth *growth, const Formula *x);

static const Formula *new_bounded(Growth *growth) {
    const Formula *unknown = formula_variable(growth->algebra, "bounded", SORT_REAL);
    growth->bounded = variables_union(growth->algebra, growth->bounded, unknown->variables);
    return unknown;
}

// A sum of the arguments, each with an unknown weight.
static const Formula *mixture(Growth *growth, const Formula *const *args, size_t count) {
    const Formula *sum = growth->algebra->zero;
    for (size_t i = 0; i < count; i++)
        sum = formula_add(
            growth->algebra, sum,
            formula_multiply(growth->algebra, new_bounded(growth), smooth(growth, args[i])));
    return sum;
}

static const Formula *smooth_over(Growth *growth, const Formula *x) {
    Algebra *algebra = growth->algebra;
    IndexRange range;
    const Formula *body = formula_open(algebra, x, &range);
    if (x->kind == FORMULA_MAX_OVER &&
        surely_nonnegative(
            algebra, body,
            formula_and(algebra, growth->assumptions, formula_in_range(algebra, range)))) {
        body = bound_over_range(algebra, range, body, growth->assumptions);
        return body->binders < x->binders ? mixture(growth, &body, 1) : x;
    }
    if (x->kind != FORMULA_SUM_OVER)
        return x;
    const Formula *sum = formula_simplify(
        algebra, formula_over(algebra, x->kind, range, smooth(growth, body)),
        formula_and(algebra, growth->assumptions, formula_at_most(algebra, range.low, range.high)));
    return sum->binders < x->binders ? mixture(growth, &sum, 1) : x;
}

// Whether it is `n == 3` or the like, which has no bearing on growth.
static bool is_one_point(const Formula *condition) {
    if (condition->kind != FORMULA_IS_ZERO)
        return false;
    Operands terms = operands_of(FORMULA_ADD, condition->args);
    return terms.items[terms.count - 1]->kind == FORMULA_VARIABLE &&
           (terms.count == 1 || (terms.count == 2 && formula_is_number(terms.items[0])));
}

static const Formula *smooth_anew(Growth *growth, const Formula *x) {
    Algebra *algebra = growth->algebra;
    if (formula_is_closed(x) || x->kind == FORMULA_BOUNDED)
        return x;
    if (x->kind == FORMULA_FLOOR || x->kind == FORMULA_CEIL)
        return formula_add(algebra, smooth(growth, x->args[0]), new_bounded(growth));
    if (x->kind == FORMULA_IF && is_one_point(x->args[0]))
        return smooth(growth, x->args[2]);
    if (x->kind == FORMULA_IF || x->kind == FORMULA_MOD)
        return mixture(growth, x->args + 1, x->count - 1);
    if (x->kind == FORMULA_MAX || x->kind == FORMULA_MIN || x->kind == FORMULA_ABS)
        return mixture(growth, x->args, x->count);
    if (formula_binds(x))
        return smooth_over(growth, x);
    if (x->kind != FORMULA_ADD && x->kind != FORMULA_MULTIPLY && x->kind != FORMULA_POWER)
        return x;
    g_autofree const Formula **args = g_new0(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = smooth(growth, x->args[i]);
    return formula_rebuild(algebra, x, args);
}

static const Formula *smooth(Growth *growth, const Formula *x) {
    const Formula *result = g_hash_table_lookup(growth->smoothed, x);
    if (!result) {
        result = smooth_anew(growth, x);
        g_hash_table_insert(growth->smoothed, (gpointer)x, (gpointer)result);
    }
    return result;
}

static size_t count_bounded(const Growth *growth, const Formula *x) {
    size_t count = 0;
    for (size_t i = 0; i < x->variables->count; i++)
        count += variables_contain(growth->bounded, x->variables->items[i]);
    return count;
}

static bool is_bounded(const Growth *growth, const Formula *x) {
    return interval_is_bounded(formula_interval(growth->algebra, x, growth->assumptions));
}

// What a factor adds to the order: 1 if it is bounded, NULL if it can't be told.
static const Formula *order_of_factor(const Growth *growth, const Formula *factor) {
    Algebra *algebra = growth->algebra;
    if (factor->kind == FORMULA_POWER && formula_is_positive_number(factor->args[0])) {
        const Formula *exponent = algebra->zero;
        Operands terms = operands_of(FORMULA_ADD, factor->args + 1);
        for (size_t i = 0; i < terms.count; i++)
            if (count_bounded(growth, terms.items[i]) < terms.items[i]->variables->count)
                exponent = formula_add(algebra, exponent, terms.items[i]);
        factor = formula_power(algebra, factor->args[0], exponent);
    }
    size_t bounded = count_bounded(growth, factor);
    if (bounded == factor->variables->count && !factor->opaque)
        return algebra->one;
    return bounded ? NULL : factor;
}

static const Formula *order_of_term(const Growth *growth, const Formula *term) {
    const Formula *order = growth->algebra->one;
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = order_of_factor(growth, factors.items[i]);
        if (!factor)
            return NULL;
        order = formula_multiply(growth->algebra, order, factor);
    }
    return order;
}

// How fast a factor grows with its one variable: exponentially, as a power, or as a logarithm.
enum { SCALE_LOGARITHM = 1, SCALE_POWER, SCALE_EXPONENTIAL };

// The scale, negative if the factor shrinks; 0 if it isn't one of those.
static int scale_of(const Growth *growth, const Formula *factor) {
    Algebra *algebra = growth->algebra;
    const Formula *base = factor->kind == FORMULA_POWER ? factor->args[0] : factor;
    const Formula *exponent = factor->kind == FORMULA_POWER ? factor->args[1] : algebra->one;
    int scale = SCALE_POWER, sign = fmpq_sgn(coefficient_part(algebra, exponent)->number);
    if (formula_is_positive_number(base)) {
        scale = SCALE_EXPONENTIAL;
        base = monomial_part(algebra, exponent);
    } else if (!formula_is_number(exponent)) {
        return 0;
    } else if (base->kind == FORMULA_LOG2 || base->kind == FORMULA_LN) {
        scale = SCALE_LOGARITHM;
        base = base->args[0];
    }
    if ((base->kind == FORMULA_BOUNDED ? base->args[0] : base)->kind != FORMULA_VARIABLE)
        return 0;
    Interval values = formula_interval(algebra, base, growth->assumptions);
    if (!interval_is_nonnegative(values))
        return 0;
    if (values.high) // it leaves for zero
        return scale == SCALE_EXPONENTIAL ? 0 : scale == SCALE_POWER ? -sign * scale : sign * scale;
    return formula_has_integer_sort(base) || !fmpq_is_zero(values.low) ? sign * scale : 0;
}

// Whether a ratio of monomials stays bounded: each factor that grows is outrun by another.
static bool stays_bounded(const Growth *growth, const Formula *ratio) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &ratio);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        int scale = scale_of(growth, factor);
        bool outrun = scale < 0 || is_bounded(growth, factor);
        for (size_t j = 0; j < factors.count && scale > 0; j++)
            outrun |= factors.items[j]->variables->count == 1 &&
                      factors.items[j]->variables->items[0] == factor->variables->items[0] &&
                      scale_of(growth, factors.items[j]) < -scale;
        if (!outrun)
            return false;
    }
    return true;
}

// The monomial with log2(1/eps) in place of a negative log2(eps).
static const Formula *made_positive(const Growth *growth, const Formula *monomial) {
    Algebra *algebra = growth->algebra;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Operands factors = operands_of(FORMULA_MULTIPLY, &monomial);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i];
        const Formula *base = factor->kind == FORMULA_POWER ? factor->args[0] : factor;
        const Formula *exponent = factor->kind == FORMULA_POWER ? factor->args[1] : algebra->one;
        if ((base->kind == FORMULA_LOG2 || base->kind == FORMULA_LN) &&
            surely_nonnegative(algebra, formula_negate(algebra, base), growth->assumptions)) {
            const Formula *inverse = formula_divide(algebra, algebra->one, base->args[0]);
            factor =
                formula_power(algebra, algebra_intern(algebra, base->kind, &inverse, 1), exponent);
        } else if (!surely_nonnegative(algebra, factor, growth->assumptions)) {
            factor = formula_unary(algebra, FORMULA_ABS, factor);
        }
        formulas_add(kept, factor);
    }
    return formula_apply_list(algebra, FORMULA_MULTIPLY, kept);
}

const Formula *formula_growth(Algebra *algebra, const Formula *formula,
                              const Formula *assumptions) {
    g_autoptr(GHashTable) smoothed = g_hash_table_new(NULL, NULL);
    Growth growth = {algebra, assumptions, algebra->no_variables, smoothed};
    const Formula *sum = smooth(&growth, formula);
    Operands terms = operands_of(FORMULA_ADD, &sum);
    g_autoptr(GPtrArray) orders = g_ptr_array_new();
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *order = order_of_term(&growth, terms.items[i]);
        if (!order || order->binders || terms.items[i]->kind == FORMULA_UNDEFINED)
            return NULL;
        formulas_add(orders, order);
    }
    formulas_sort_unique(orders);
    if (orders->len > GROWTH_MAX_TERMS)
        return NULL;
    for (guint i = orders->len; i-- > 0;) {
        bool dominated = false;
        for (guint j = 0; j < orders->len && !dominated; j++)
            dominated = i != j && stays_bounded(&growth, formula_divide(algebra, orders->pdata[i],
                                                                        orders->pdata[j]));
        if (dominated)
            g_ptr_array_remove_index(orders, i);
    }
    for (guint i = 0; i < orders->len; i++)
        orders->pdata[i] = (gpointer)made_positive(&growth, orders->pdata[i]);
    return orders->len <= GROWTH_MAX_SHOWN ? formula_apply_list(algebra, FORMULA_ADD, orders)
                                           : NULL;
}
