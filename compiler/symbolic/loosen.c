// One step from a formula toward a sum of products of powers, logarithms and exponentials that
// bounds it. The outermost part that is none of these is replaced, on the side that the signs of
// the factors and the monotone functions around it call for.
#include "symbolic/region.h"

enum { LOOSEN_MAX_STEPS = 24, LOOSEN_MAX_NESTING = 3 };

static const Formula *mean_of(Algebra *algebra, const GPtrArray *list) {
    return formula_divide(algebra, formula_apply_list(algebra, FORMULA_ADD, list),
                          formula_integer(algebra, list->len));
}

// ceil(x) is at most x + 1, and at most x + 1 - 1/q if q * x is whole.
static const Formula *loosen_rounding(Region region, const Formula *x, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *inner = x->args[0];
    if ((x->kind == FORMULA_CEIL) != (side == SIDE_UPPER))
        return inner;
    g_auto(Rational) grid = RATIONAL_ZERO;
    fmpq_one(grid);
    fmpq_gcd(grid, grid, content_of(algebra, inner)->number);
    fmpq_gcd(grid, grid, constant_term(algebra, inner)->number);
    const Formula *step = formula_number(algebra, grid), *gap = algebra->one;
    if (surely_whole(algebra, formula_divide(algebra, inner, step), region.known))
        gap = formula_subtract(algebra, gap, step);
    return formula_add(algebra, inner,
                       formula_multiply(algebra, formula_integer(algebra, side), gap));
}

const Formula *loosen_join(Region region, const Formula *const *sums, size_t count,
                           EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        formulas_add_flat(terms, FORMULA_ADD, sums[i]);
    for (guint i = 0; i < terms->len; i++)
        terms->pdata[i] = (gpointer)monomial_part(algebra, terms->pdata[i]);
    formulas_sort_unique(terms);
    for (guint i = 0; i < terms->len; i++) {
        const Formula *monomial = terms->pdata[i];
        const Formula *least = coefficient_of(algebra, sums[0], monomial), *most = least;
        for (size_t j = 1; j < count; j++) {
            const Formula *next = coefficient_of(algebra, sums[j], monomial);
            least = formula_binary(algebra, FORMULA_MIN, least, next);
            most = formula_binary(algebra, FORMULA_MAX, most, next);
        }
        int sign = least == most ? 1 : region_sign(region, monomial);
        if (!sign)
            return NULL;
        terms->pdata[i] =
            (gpointer)formula_multiply(algebra, sign == side ? most : least, monomial);
    }
    return formula_apply_list(algebra, FORMULA_ADD, terms);
}

// A minimum is at most each argument, and a maximum is at least the mean of some.
static const Formula *loosen_extremum(Region region, const Formula *x, EnvelopeSide side) {
    if ((x->kind == FORMULA_MAX) == (side == SIDE_UPPER))
        return loosen_join(region, x->args, x->count, side);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    const Formula *least = x->args[0];
    for (size_t i = 0; i < x->count; i++) {
        if (!formula_is_closed(x->args[i]) && region_sign(region, x->args[i]) > 0)
            formulas_add(chosen, x->args[i]);
        if (ratio_most(region, x->args[i], least))
            least = x->args[i];
    }
    return side == SIDE_LOWER && chosen->len ? mean_of(region.algebra, chosen) : least;
}

// `x` is a logarithm, or a power with an exponent that isn't negative, of a sum of n terms. The sum
// lies between its largest term and n times that.
static const Formula *spread_over_terms(Region region, const Formula *x, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *sum = x->args[0], *exponent = x->args[x->count - 1];
    g_autoptr(GPtrArray) images = g_ptr_array_new();
    for (size_t i = 0; i < sum->count; i++) {
        const Formula *term = sum->args[i];
        int sign = region_sign(region, term);
        if (sign < 0 && side == SIDE_UPPER)
            continue;
        if (sign <= 0)
            return NULL;
        if (!formula_is_number(exponent) && !region_is_positive(region, term)) {
            if (x->kind != FORMULA_LOG2 || side == SIDE_LOWER)
                continue;
            term = formula_binary(algebra, FORMULA_MAX, algebra->one, term);
        }
        formulas_add(images, formula_rebuild(algebra, x, (const Formula *[]){term, exponent}));
    }
    if (images->len == 0 || side == SIDE_LOWER)
        return images->len ? mean_of(algebra, images) : NULL;
    if (x->kind == FORMULA_POWER && !formula_is_number(exponent) && images->len < sum->count)
        return NULL;
    // A fixed power is convex or subadditive, which saves a factor n.
    bool fixed = x->kind == FORMULA_POWER && formula_is_number(exponent);
    if (fixed)
        exponent = formula_binary(algebra, FORMULA_MAX, algebra->zero,
                                  formula_offset(algebra, exponent, -1));
    const Formula *count = formula_integer(algebra, images->len);
    return formula_binary(algebra, x->kind == FORMULA_LOG2 ? FORMULA_ADD : FORMULA_MULTIPLY,
                          formula_rebuild(algebra, x, (const Formula *[]){count, exponent}),
                          formula_apply_list(algebra, fixed ? FORMULA_ADD : FORMULA_MAX, images));
}

// 1 - 1/u <= ln(u) <= u - 1, for a sum that is near 1.
static const Formula *tangent_of_logarithm(Region region, const Formula *u, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *low = region_end(region, u, SIDE_LOWER),
                  *high = region_end(region, u, SIDE_UPPER);
    if (!low || !high || constant_term(algebra, u) != algebra->one ||
        !formula_is_positive_number(low) || fmpq_cmp_ui(high->number, 2) > 0)
        return NULL;
    const Formula *excess = formula_offset(algebra, u, -1);
    int sign = region_sign(region, excess);
    if (side == SIDE_LOWER && !sign)
        return NULL;
    if (side == SIDE_LOWER)
        excess = formula_divide(algebra, excess, sign > 0 ? high : low);
    return formula_divide(algebra, excess, formula_unary(algebra, FORMULA_LN, algebra->two));
}

// A logarithm or power, which moves with its first argument as `trend` says.
static const Formula *loosen_argument(Region region, const Formula *x, int trend,
                                      EnvelopeSide side) {
    const Formula *inner = x->args[0], *exponent = x->args[x->count - 1];
    EnvelopeSide inward = trend * side;
    bool may_be_zero = x->kind == FORMULA_POWER && formula_is_positive_number(exponent);
    const Formula *bound = loosen_once(region, inner, inward);
    if (bound == inner && inner->kind == FORMULA_ADD) {
        bound = x->kind == FORMULA_LOG2 ? tangent_of_logarithm(region, inner, side) : NULL;
        if (bound)
            return bound;
        bound = ratio_leading_bound(region, inner, inward);
        const Formula *spread = trend > 0 && (!bound || formula_is_closed(bound))
                                    ? spread_over_terms(region, x, side)
                                    : NULL;
        if (spread && (side == SIDE_LOWER || !bound))
            return spread;
    }
    if (!bound || (inward == SIDE_LOWER && bound != inner && !region_is_positive(region, bound) &&
                   !(may_be_zero && region_sign(region, bound) > 0)))
        return NULL;
    return formula_rebuild(region.algebra, x, (const Formula *[]){bound, exponent});
}

// (1 + y)^n <= exp(n * y), where n cancels against y, as in Gronwall's lemma; else NULL.
static const Formula *compound_interest(Region region, const Formula *base,
                                        const Formula *exponent) {
    Algebra *algebra = region.algebra;
    if (base->kind != FORMULA_ADD || constant_term(algebra, base) != algebra->one)
        return NULL;
    const Formula *total = formula_multiply(algebra, exponent, formula_offset(algebra, base, -1));
    for (size_t i = 0; i < exponent->variables->count; i++)
        if (!formula_depends_on(total, exponent->variables->items[i]))
            return formula_unary(algebra, FORMULA_EXP, total);
    return NULL;
}

static const Formula *loosen_power(Region region, const Formula *x, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *base = x->args[0], *exponent = x->args[1];
    if (in_base_two(algebra, x))
        return in_base_two(algebra, x);
    if (exponent == algebra->minus_one && region_sign(region, base) < 0) {
        const Formula *other = loosen_once(region, base, -side);
        return region_is_positive(region, formula_negate(algebra, other))
                   ? formula_power(algebra, other, exponent)
                   : x;
    }
    if (region_sign(region, base) <= 0)
        return x;
    int trend = region_sign(region, exponent);
    const Formula *bound =
        trend > 0 && side == SIDE_UPPER ? compound_interest(region, base, exponent) : NULL;
    if (!bound && trend)
        bound = loosen_argument(region, x, trend, side);
    if (bound && bound != x)
        return bound;
    trend = region_sign(region, formula_offset(algebra, base, -1));
    if (!trend || !region_is_positive(region, base))
        return x;
    return formula_power(algebra, base, loosen_once(region, exponent, trend * side));
}

// Something of which only its stated bounds are known. Without any, it stays.
static const Formula *loosen_unknown(Region region, const Formula *x, EnvelopeSide side) {
    if (x->kind == FORMULA_BOUNDED && x->count == 3 && side == SIDE_UPPER)
        return x->args[2];
    const Formula *inner = x->kind == FORMULA_BOUNDED ? x->args[0] : x;
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    if (inner->opaque || formula_binds(x))
        region_known_bounds(region, x, side, bounds);
    return bounds->len ? bounds->pdata[0] : x;
}

// Branches that are loosened first have more terms in common.
static const Formula *loosen_branches(Region region, const Formula *x, EnvelopeSide side) {
    if (!surely_defined(region.algebra, x, region.known))
        return NULL;
    const Formula *branches[] = {loosen_fully(region, x->args[1], NULL, side),
                                 loosen_fully(region, x->args[2], NULL, side)};
    return loosen_join(region, branches, 2, side);
}

// NULL if only its interval can be had.
static const Formula *loosen_atom(Region region, const Formula *x, EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    const Formula *const *args = x->args;
    switch (x->kind) {
    case FORMULA_VARIABLE:
        return x;
    case FORMULA_CALL:
    case FORMULA_INDEX:
    case FORMULA_BOUNDED:
        return loosen_unknown(region, x, side);
    case FORMULA_CEIL:
    case FORMULA_FLOOR:
        return loosen_rounding(region, x, side);
    case FORMULA_MAX:
    case FORMULA_MIN:
        return loosen_extremum(region, x, side);
    case FORMULA_ABS: {
        const Formula *stated = loosen_unknown(region, x, side);
        if (stated != x)
            return stated;
        return formula_binary(algebra, FORMULA_MAX, args[0], formula_negate(algebra, args[0]));
    }
    case FORMULA_MOD:
        return side == SIDE_UPPER && region_is_positive(region, args[1])
                   ? formula_offset(algebra, args[1], -formula_has_integer_sort(x))
                   : NULL;
    case FORMULA_IF:
        return loosen_branches(region, x, side);
    case FORMULA_POWER:
        return loosen_power(region, x, side);
    case FORMULA_LOG2:
        return loosen_argument(region, x, 1, side);
    default:
        if (!formula_binds(x))
            return in_base_two(algebra, x);
        const Formula *stated = loosen_unknown(region, x, side);
        return stated != x ? stated : loosen_over(region, x, side);
    }
}

const Formula *loosen_factor(Region region, const Formula *term, const Formula *factor,
                             EnvelopeSide side) {
    Algebra *algebra = region.algebra;
    if (formula_is_closed(factor) || factor->kind == FORMULA_VARIABLE || region_is_spent(region))
        return term;
    const Formula *others = cofactor_of(algebra, term, factor);
    side *= region_sign(region, others);
    if (!side)
        return term;
    const Formula *bound = factor->kind == FORMULA_ADD ? loosen_once(region, factor, side)
                                                       : loosen_atom(region, factor, side);
    if (!bound)
        bound = region_end(region, factor, side);
    if (!bound || bound == factor)
        return term;
    bound = formula_multiply(algebra, others, region_simplify(region, bound));
    return bound->kind == FORMULA_UNDEFINED ? term : bound;
}

// A sum closes over it as it is.
static bool is_geometric(Algebra *algebra, const Formula *factor, const Formula *variable) {
    const Formula *slope = NULL, *rest = NULL;
    return factor->kind == FORMULA_POWER && formula_is_number(factor->args[0]) &&
           split_linear(algebra, factor->args[1], variable, &slope, &rest) &&
           formula_is_number(slope);
}

static const Formula *loosen_terms(Region region, const Formula *x, const Formula *variable,
                                   EnvelopeSide side) {
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    formulas_add_flat(terms, FORMULA_ADD, x);
    for (guint i = 0; i < terms->len; i++) {
        const Formula *term = terms->pdata[i];
        Operands factors = operands_of(FORMULA_MULTIPLY, &term);
        for (size_t j = factors.count; terms->pdata[i] == term && j-- > 0;)
            if (!variable || (formula_depends_on(factors.items[j], variable) &&
                              !is_geometric(region.algebra, factors.items[j], variable)))
                terms->pdata[i] = (gpointer)loosen_factor(region, term, factors.items[j], side);
    }
    const Formula *bound = formula_apply_list(region.algebra, FORMULA_ADD, terms);
    return bound->kind == FORMULA_UNDEFINED ? x : bound;
}

const Formula *loosen_once(Region region, const Formula *x, EnvelopeSide side) {
    return loosen_terms(region, x, NULL, side);
}

const Formula *loosen_fully(Region region, const Formula *x, const Formula *variable,
                            EnvelopeSide side) {
    if (region.nesting++ == LOOSEN_MAX_NESTING)
        return x;
    const Formula *before = NULL;
    for (int step = 0; step < LOOSEN_MAX_STEPS && x != before; step++) {
        before = x;
        x = loosen_terms(region, x, variable, side);
    }
    return x;
}
