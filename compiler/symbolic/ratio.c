// How large the ratio of two terms can get. Factors with no variable in common are bounded apart.
// Within a group, the best of these is taken: its interval; the peak of t^b * g^t, which also sets
// log2(x)^b against a power of x; and the ratio with something smaller below or larger above.
#include "symbolic/region.h"

enum { RATIO_DEPTH = 7, MULTIPLE_BITS = 16, SMALLEST_SIZE_BITS = 64, LEADERS_MAX_TERMS = 12 };

// A number that is at least abs(x), or NULL. It holds with the denominators multiplied out.
static const Formula *size_of(Region region, const Formula *x, int depth);

static const Formula *lesser(const Formula *a, const Formula *b) {
    return !a || (b && fmpq_cmp(b->number, a->number) < 0) ? b : a;
}

static const Formula *combined(Region region, FormulaKind kind, const Formula *a,
                               const Formula *b) {
    const Formula *result = a && b ? formula_binary(region.algebra, kind, a, b) : NULL;
    return result && formula_is_number(result) ? result : NULL;
}

static bool may_divide_by_zero(Region region, const Formula *term) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *factor = factors.items[i], *base = base_part(factor);
        if (factor != base && region_sign(region, factor->args[1]) <= 0 &&
            !region_is_positive(region, base) &&
            !region_is_positive(region, formula_negate(region.algebra, base)))
            return true;
    }
    return false;
}

static const Formula *size_by_interval(Region region, const Formula *x) {
    Algebra *algebra = region.algebra;
    Interval values = formula_interval(algebra, x, region.known);
    if (!interval_is_bounded(values) || x->kind == FORMULA_ADD || may_divide_by_zero(region, x))
        return NULL;
    return combined(region, FORMULA_MAX, formula_number(algebra, values.high),
                    formula_negate(algebra, formula_number(algebra, values.low)));
}

static const Formula *size_by_peak(Region region, const Formula *x, const Formula *scale,
                                   int depth) {
    ScaledTerm term = peak_split(region, x, scale);
    const Formula *growth = term.growth ? size_of(region, term.growth, depth - 1) : NULL;
    const Formula *most = growth ? peak_height(region, &term, growth) : NULL;
    return most ? combined(region, FORMULA_MULTIPLY, most, size_of(region, term.rest, depth - 1))
                : NULL;
}

// A number c with sum <= c * leader, or with sum >= c * leader; NULL unless it is positive.
static const Formula *multiple_of_leader(Region region, const Formula *sum, const Formula *leader,
                                         EnvelopeSide side, int depth) {
    Algebra *algebra = region.algebra;
    const Formula *total = region_sign(region, leader) > 0 ? algebra->one : NULL;
    for (size_t i = 0; total && i < sum->count; i++) {
        const Formula *term = sum->args[i];
        if (term == leader)
            continue;
        bool harmless = region_sign(region, term) == -side;
        const Formula *size = size_of(
            region, formula_divide(algebra, harmless ? leader : term, harmless ? term : leader),
            depth);
        if (harmless && (!size || size == algebra->zero))
            continue;
        const Formula *share = harmless ? formula_divide(algebra, algebra->minus_one, size) : size;
        total = combined(region, FORMULA_ADD, total,
                         combined(region, FORMULA_MULTIPLY, formula_integer(algebra, side), share));
    }
    if (!total || !formula_is_positive_number(total))
        return NULL;
    g_auto(Rational) shorter = RATIONAL_ZERO;
    dyadic_shorten(shorter, total->number, MULTIPLE_BITS, side == SIDE_UPPER);
    if (rational_bits(total->number) > 2 * MULTIPLE_BITS)
        total = formula_number(algebra, shorter);
    return formula_multiply(algebra, total, leader);
}

// Adds formulas that are at most `x`.
static void add_smaller(Region region, const Formula *x, int depth, GPtrArray *found);

static void add_smaller_inside(Region region, const Formula *x, size_t place, int depth,
                               GPtrArray *found) {
    g_autoptr(GPtrArray) inner = g_ptr_array_new();
    g_autofree const Formula **args = g_memdup2(x->args, x->count * sizeof *args);
    bool needs_positive = place == 0 && x->kind != FORMULA_MULTIPLY;
    add_smaller(region, x->args[place], depth - 1, inner);
    for (guint i = 0; i < inner->len; i++) {
        args[place] = inner->pdata[i];
        if (!needs_positive || region_is_positive(region, args[place]) ||
            (x->kind == FORMULA_POWER && formula_is_number(x->args[1]) &&
             region_sign(region, args[place]) > 0))
            formulas_add(found, region_simplify(region, formula_rebuild(region.algebra, x, args)));
    }
}

static void add_smaller(Region region, const Formula *x, int depth, GPtrArray *found) {
    Algebra *algebra = region.algebra;
    if (depth <= 0 || formula_is_closed(x))
        return;
    region_known_bounds(region, x, SIDE_LOWER, found);
    if (x->kind == FORMULA_MAX || x->kind == FORMULA_CEIL || x->kind == FORMULA_ABS)
        for (size_t i = 0; i < x->count; i++)
            formulas_add(found, x->args[i]);
    if (x->kind == FORMULA_ABS)
        formulas_add(found, formula_negate(algebra, x->args[0]));
    if (x->kind == FORMULA_BOUNDED)
        formulas_add(found, x->args[1]);
    if (in_base_two(algebra, x))
        formulas_add(found, in_base_two(algebra, x));
    if (x->kind == FORMULA_LOG2 ||
        (x->kind == FORMULA_POWER && region_sign(region, x->args[1]) > 0))
        add_smaller_inside(region, x, 0, depth, found);
    if (x->kind == FORMULA_POWER &&
        region_sign(region, formula_offset(algebra, x->args[0], -1)) > 0)
        add_smaller_inside(region, x, 1, depth, found);
    for (size_t i = 0; x->kind == FORMULA_MULTIPLY && i < x->count; i++)
        if (region_sign(region, cofactor_of(algebra, x, x->args[i])) > 0)
            add_smaller_inside(region, x, i, depth, found);
    for (size_t i = 0; x->kind == FORMULA_ADD && x->count <= LEADERS_MAX_TERMS && i < x->count;
         i++) {
        const Formula *multiple = multiple_of_leader(region, x, x->args[i], SIDE_LOWER, depth - 1);
        if (multiple)
            formulas_add(found, multiple);
    }
}

static const Formula *size_by_smaller_below(Region region, const Formula *x, const Formula *factor,
                                            int depth) {
    Algebra *algebra = region.algebra;
    const Formula *base = base_part(factor), *exponent = exponent_part(algebra, factor);
    if (region_sign(region, exponent) >= 0 || region_sign(region, base) <= 0)
        return NULL;
    bool whole = formula_is_number(exponent);
    g_autoptr(GPtrArray) smaller = g_ptr_array_new();
    add_smaller(region, whole ? base : formula_divide(algebra, algebra->one, factor), depth,
                smaller);
    const Formula *best = NULL, *rest = cofactor_of(algebra, x, factor);
    for (guint i = 0; i < smaller->len; i++) {
        if (region_sign(region, smaller->pdata[i]) <= 0)
            continue;
        const Formula *larger =
            formula_power(algebra, smaller->pdata[i], whole ? exponent : algebra->minus_one);
        best = lesser(best, size_of(region, formula_multiply(algebra, rest, larger), depth - 1));
    }
    return best;
}

// The logarithm of a term with exponentials is a sum, in which one negative term may outweigh the
// others.
static const Formula *size_by_logarithm(Region region, const Formula *x, int depth) {
    Algebra *algebra = region.algebra;
    const Formula *decay = algebra->zero;
    Operands factors = operands_of(FORMULA_MULTIPLY, &x);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *base = base_part(factors.items[i]);
        if (!region_is_positive(region, base))
            return NULL;
        decay = formula_subtract(algebra, decay,
                                 formula_multiply(algebra, exponent_part(algebra, factors.items[i]),
                                                  formula_unary(algebra, FORMULA_LOG2, base)));
    }
    decay = region_simplify(region, decay);
    const Formula *bound = NULL;
    for (size_t i = 0; !bound && decay->kind == FORMULA_ADD && i < decay->count; i++)
        if (decay->count <= LEADERS_MAX_TERMS)
            bound = multiple_of_leader(region, decay, decay->args[i], SIDE_LOWER, depth - 2);
    const Formula *least = bound ? region_end(region, bound, SIDE_LOWER) : NULL;
    if (!least)
        return NULL;
    least =
        formula_binary(algebra, FORMULA_MIN, least, formula_integer(algebra, SMALLEST_SIZE_BITS));
    return region_end(region, formula_power(algebra, algebra->two, formula_negate(algebra, least)),
                      SIDE_UPPER);
}

static bool is_exponential(const Formula *term) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++)
        if (factors.items[i]->kind == FORMULA_POWER &&
            !formula_is_closed(factors.items[i]->args[1]))
            return true;
    return false;
}

// log2(u) <= u^a / a, for each u^-a in the product whose a is positive but no number.
static void add_powers_above(Region region, const Formula *x, const Formula *u, GPtrArray *found) {
    Algebra *algebra = region.algebra;
    for (size_t i = 0; i < x->count; i++) {
        const Formula *a = formula_negate(algebra, exponent_part(algebra, x->args[i]));
        if (base_part(x->args[i]) == u && !formula_is_closed(a) && region_is_positive(region, a))
            formulas_add(found, formula_divide(algebra, formula_power(algebra, u, a), a));
    }
}

static const Formula *size_by_larger_above(Region region, const Formula *x, const Formula *factor,
                                           int depth) {
    Algebra *algebra = region.algebra;
    const Formula *base = base_part(factor), *exponent = exponent_part(algebra, factor);
    if (region_sign(region, exponent) <= 0 || region_sign(region, base) <= 0)
        return NULL;
    g_autoptr(GPtrArray) larger = g_ptr_array_new();
    region_known_bounds(region, base, SIDE_UPPER, larger);
    if (base->kind == FORMULA_LOG2 && (base->args[0]->kind == FORMULA_LOG2 || is_exponential(x)))
        formulas_add(larger, base->args[0]); // log2(u) < u
    if (base->kind == FORMULA_LOG2)
        add_powers_above(region, x, base->args[0], larger);
    const Formula *best = NULL, *rest = cofactor_of(algebra, x, factor);
    for (guint i = 0; i < larger->len; i++) {
        const Formula *power = formula_power(algebra, larger->pdata[i], exponent);
        best = lesser(best, size_of(region, formula_multiply(algebra, rest, power), depth - 2));
    }
    return best;
}

static const Formula *size_by_peaks(Region region, const Formula *x, const Formula *factor,
                                    int depth) {
    const Formula *exponent = exponent_part(region.algebra, factor);
    const Formula *best = size_by_peak(region, x, base_part(factor), depth);
    Operands terms = operands_of(FORMULA_ADD, &exponent);
    for (size_t i = 0; i < terms.count; i++) {
        Operands scales = operands_of(FORMULA_MULTIPLY, terms.items + i);
        for (size_t j = 0; j < scales.count; j++)
            best = lesser(best, size_by_peak(region, x, scales.items[j], depth));
    }
    return best;
}

// The factors that are tied to the first by the variables that they share.
static const Formula *first_group(Algebra *algebra, const Formula *x, const Formula **others) {
    const Variables *reached = x->args[0]->variables;
    g_autoptr(GPtrArray) group = g_ptr_array_new();
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    formulas_add_flat(rest, FORMULA_MULTIPLY, x);
    g_ptr_array_add(group, g_ptr_array_steal_index(rest, 0));
    for (guint i = 0; i < rest->len;) {
        const Variables *own = ((const Formula *)rest->pdata[i])->variables;
        const Variables *both = variables_union(algebra, reached, own);
        if (both->count == reached->count + own->count) {
            i++;
            continue;
        }
        g_ptr_array_add(group, g_ptr_array_steal_index(rest, i));
        reached = both;
        i = 0;
    }
    *others = formula_apply_list(algebra, FORMULA_MULTIPLY, rest);
    return formula_apply_list(algebra, FORMULA_MULTIPLY, group);
}

// Whether an assumption compares the factor's base or exponent with another formula.
static bool is_related(Region region, const Formula *factor) {
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    region_known_bounds(region, base_part(factor), SIDE_LOWER, bounds);
    region_known_bounds(region, base_part(factor), SIDE_UPPER, bounds);
    if (factor->kind == FORMULA_POWER && !formula_is_number(factor->args[1]))
        region_known_bounds(region, monomial_part(region.algebra, factor->args[1]), SIDE_LOWER,
                            bounds);
    return bounds->len > 0;
}

static const Formula *size_of_product(Region region, const Formula *x, int depth) {
    const Formula *others = NULL, *group = first_group(region.algebra, x, &others);
    const Formula *best = group == x ? size_by_interval(region, x) : size_of(region, group, depth);
    if (best && group != x)
        best = combined(region, FORMULA_MULTIPLY, best, size_of(region, others, depth));
    if ((best && group != x) || formula_is_closed(group))
        return best;
    for (size_t i = 0; depth > 0 && i < x->count; i++) {
        if (group != x && !is_related(region, x->args[i]))
            continue;
        best = lesser(best, size_by_peaks(region, x, x->args[i], depth));
        best = lesser(best, size_by_smaller_below(region, x, x->args[i], depth - (group != x)));
        best = lesser(best, size_by_larger_above(region, x, x->args[i], depth));
    }
    return best;
}

static const Formula *size_anew(Region region, const Formula *x, int depth) {
    if (x->kind != FORMULA_ADD) {
        const Formula *size = x->kind == FORMULA_MULTIPLY ? size_of_product(region, x, depth)
                                                          : size_by_interval(region, x);
        return size || depth < RATIO_DEPTH || !is_exponential(x)
                   ? size
                   : size_by_logarithm(region, x, depth);
    }
    const Formula *total = region.algebra->zero;
    for (size_t i = 0; total && i < x->count; i++)
        total = combined(region, FORMULA_ADD, total, size_of(region, x->args[i], depth));
    return total;
}

static const Formula *size_of(Region region, const Formula *x, int depth) {
    Algebra *algebra = region.algebra;
    if (x->kind == FORMULA_UNDEFINED || region_is_spent(region))
        return NULL;
    if (formula_is_number(x))
        return fmpq_sgn(x->number) < 0 ? formula_negate(algebra, x) : x;
    Query query = {x, region.known, depth};
    const Formula *size = memo_find(algebra->sizes, query);
    if (size)
        return size == algebra->falsehood ? NULL : size;
    size = size_anew(region, x, depth);
    if (!region_is_spent(region))
        memo_store(algebra, algebra->sizes, query, size ? size : algebra->falsehood);
    return size;
}

const Formula *ratio_most(Region region, const Formula *part, const Formula *whole) {
    return size_of(region, formula_divide(region.algebra, part, whole), RATIO_DEPTH);
}

const Formula *ratio_leading_bound(Region region, const Formula *sum, EnvelopeSide side) {
    const Formula *best = NULL;
    for (size_t i = 0; sum->count <= LEADERS_MAX_TERMS && i < sum->count; i++) {
        const Formula *next = multiple_of_leader(region, sum, sum->args[i], side, RATIO_DEPTH);
        // From above the slower term is the better, and from below the faster.
        if (next && (!best || formula_is_closed(best) ||
                     (side == SIDE_UPPER ? ratio_most(region, next, best)
                                         : ratio_most(region, best, next))))
            best = next;
    }
    return best;
}
