#include "symbolic/arrange.h"

#include <string.h>

#include "symbolic/algebra.h"

enum { GROUPING_MIN_TERMS = 4, GROUPING_MAX_TERMS = 200, BASE_MAX_BITS = 10 };

bool looks_negative(Algebra *algebra, const Formula *x) {
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; i < terms.count; i++)
        if (fmpq_sgn(coefficient_part(algebra, terms.items[i])->number) >= 0)
            return false;
    return true;
}

static Factor as_factor(Algebra *algebra, const Formula *x) {
    return x->kind == FORMULA_POWER ? (Factor){x->args[0], x->args[1]} : (Factor){x, algebra->one};
}

// A rough rate of growth, which only orders terms.
static double rank_of(const Formula *x, int depth) {
    if (x->variables->count == 0 || depth == 0 || x->count == 0)
        return x->variables->count > 0;
    if (x->kind == FORMULA_POWER && formula_is_number(x->args[1]))
        return rank_of(x->args[0], depth - 1) * fmpq_get_d(x->args[1]->number);
    if (x->kind == FORMULA_POWER) {
        const Formula *last = x->args[1];
        last = last->kind == FORMULA_ADD ? last->args[last->count - 1] : last;
        bool scaled = last->kind == FORMULA_MULTIPLY && formula_is_number(last->args[0]);
        return 20 * (scaled ? fmpq_get_d(last->args[0]->number) : 1);
    }
    double rank = 0;
    for (size_t i = 0; i < x->count; i++) {
        double part = rank_of(x->args[i], depth - 1);
        rank = x->kind == FORMULA_MULTIPLY ? rank + part : MAX(rank, part);
    }
    return x->kind == FORMULA_LN || x->kind == FORMULA_LOG2 ? 0.1 : rank;
}

// Parameters keep the order in which they were declared.
static int compare_ages(const Formula *a, const Formula *b) {
    uint32_t left = a->variables->count ? a->variables->items[0]->id : UINT32_MAX;
    uint32_t right = b->variables->count ? b->variables->items[0]->id : UINT32_MAX;
    if (left == right)
        return formula_is_number(a) != formula_is_number(b) ? (formula_is_number(a) ? 1 : -1)
                                                            : (a->id > b->id) - (a->id < b->id);
    return left > right ? 1 : -1;
}

typedef struct {
    Group group;
    double rank;
} RankedGroup;

static gint compare_groups(gconstpointer left, gconstpointer right) {
    const RankedGroup *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? 1 : -1;
    return compare_ages(a->group.terms, b->group.terms);
}

// The factor of a term that is a power of `base`, or 1.
static const Formula *power_in(Algebra *algebra, const Formula *term, const Formula *base) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++)
        if (!formula_is_number(factors.items[i]) &&
            as_factor(algebra, factors.items[i]).base == base)
            return factors.items[i];
    return algebra->one;
}

// Gathers the terms that differ only in their power of `base`, which may be NULL.
static GArray *group_by(Algebra *algebra, const Formula *sum, const Formula *base) {
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
    for (size_t i = 0; i < sum->count; i++) {
        const Formula *term = sum->args[i], *common = algebra->one;
        if (base)
            common = formula_divide(algebra, monomial_part(algebra, term),
                                    power_in(algebra, term, base));
        guint place = common == algebra->one ? groups->len : 0;
        while (place < groups->len && g_array_index(groups, Group, place).common != common)
            place++;
        if (place == groups->len)
            g_array_append_val(groups, ((Group){common, algebra->zero}));
        Group *group = &g_array_index(groups, Group, place);
        group->terms = formula_add(algebra, group->terms, formula_divide(algebra, term, common));
    }
    return groups;
}

// Joins groups whose terms are the same or opposite: a*(x + y) - b*(x + y).
static void join_alike(Algebra *algebra, GArray *groups) {
    for (guint i = groups->len; i-- > 1;) {
        Group later = g_array_index(groups, Group, i);
        for (guint j = 0; later.terms->kind == FORMULA_ADD && j < i; j++) {
            Group *earlier = &g_array_index(groups, Group, j);
            bool same = earlier->terms == later.terms;
            if (!same && earlier->terms != formula_negate(algebra, later.terms))
                continue;
            if (!same && looks_negative(algebra, earlier->terms))
                *earlier =
                    (Group){formula_subtract(algebra, later.common, earlier->common), later.terms};
            else
                earlier->common =
                    (same ? formula_add : formula_subtract)(algebra, earlier->common, later.common);
            g_array_remove_index(groups, i);
            break;
        }
    }
}

const Formula *join_sums(Algebra *algebra, const Formula *sum) {
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    formulas_add_flat(terms, FORMULA_ADD, sum);
    for (guint i = 0; sum->binders > 0 && i < terms->len; i++) {
        const Formula *first = monomial_part(algebra, terms->pdata[i]), *body = algebra->zero;
        guint joined = 0;
        for (guint j = terms->len; first->kind == FORMULA_SUM_OVER && j-- > i;) {
            const Formula *term = terms->pdata[j], *other = monomial_part(algebra, term);
            if (other->kind != FORMULA_SUM_OVER ||
                memcmp(other->args, first->args, 3 * sizeof first) != 0)
                continue;
            body = formula_add(
                algebra, body,
                formula_multiply(algebra, coefficient_part(algebra, term), other->args[3]));
            joined++;
            if (j > i)
                g_ptr_array_remove_index(terms, j);
        }
        if (joined > 1)
            terms->pdata[i] = (gpointer)algebra_intern(
                algebra, FORMULA_SUM_OVER,
                (const Formula *[]){first->args[0], first->args[1], first->args[2], body}, 4);
    }
    return terms->len < sum->count ? formula_apply_list(algebra, FORMULA_ADD, terms) : sum;
}

// The sum as (v + c) * slope + a number, for a variable v and an integer c; or NULL.
static GArray *group_by_shifted_variable(Algebra *algebra, const Formula *sum) {
    for (size_t i = 0; sum->count <= GROUPING_MAX_TERMS && i < sum->variables->count; i++) {
        const Formula *variable = sum->variables->items[i], *slope = NULL, *rest = NULL;
        if (!formula_has_integer_sort(variable) ||
            !split_linear(algebra, sum, variable, &slope, &rest) || formula_is_number(slope) ||
            formula_is_number(rest))
            continue;
        const Formula *last = slope->kind == FORMULA_ADD ? slope->args[slope->count - 1] : slope;
        const Formula *shift =
            formula_divide(algebra, coefficient_of(algebra, rest, monomial_part(algebra, last)),
                           coefficient_part(algebra, last));
        rest = formula_subtract(algebra, rest, formula_multiply(algebra, shift, slope));
        if (!formula_is_number(rest) || !formula_is_whole_number(shift) ||
            looks_negative(algebra, slope))
            continue;
        const Formula *shifted = formula_add(algebra, variable, shift);
        GArray *groups = g_array_new(FALSE, FALSE, sizeof(Group));
        Group product =
            slope->kind == FORMULA_ADD ? (Group){shifted, slope} : (Group){slope, shifted};
        g_array_append_val(groups, product);
        if (rest != algebra->zero)
            g_array_append_val(groups, ((Group){algebra->one, rest}));
        return groups;
    }
    return NULL;
}

// The grouping with the fewest groups.
static GArray *best_grouping(Algebra *algebra, const Formula *sum) {
    GArray *best = group_by_shifted_variable(algebra, sum);
    if (best)
        return best;
    best = group_by(algebra, sum, NULL);
    if (sum->count < GROUPING_MIN_TERMS || sum->count > GROUPING_MAX_TERMS)
        return best;
    g_autoptr(GPtrArray) bases = g_ptr_array_new();
    for (size_t i = 0; i < sum->count; i++) {
        Operands factors = operands_of(FORMULA_MULTIPLY, sum->args + i);
        for (size_t j = 0; j < factors.count; j++)
            if (factors.items[j]->kind == FORMULA_POWER)
                formulas_add(bases, factors.items[j]->args[0]);
    }
    formulas_sort_unique(bases);
    for (guint i = 0; i < MIN(bases->len, GROUPING_MIN_TERMS); i++) {
        GArray *groups = group_by(algebra, sum, bases->pdata[i]);
        bool better = groups->len < best->len;
        g_array_unref(better ? best : groups);
        best = better ? groups : best;
    }
    join_alike(algebra, best);
    return best;
}

GArray *arrange_sum(Algebra *algebra, const Formula *sum) {
    enum { RANK_DEPTH = 5 };
    GArray *groups = best_grouping(algebra, sum);
    Group *all = (Group *)groups->data;
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(RankedGroup));
    for (guint i = 0; i < groups->len; i++) {
        Group group = all[i];
        if (group.terms->kind != FORMULA_ADD)
            group = (Group){algebra->one, formula_multiply(algebra, group.common, group.terms)};
        double rank = rank_of(group.common, RANK_DEPTH) + rank_of(group.terms, RANK_DEPTH);
        g_array_append_val(ranked,
                           ((RankedGroup){group, formula_is_number(group.terms) ? -1e9 : rank}));
    }
    g_array_sort(ranked, compare_groups);
    // A sum starts with a plus sign if it has one.
    guint leader = 0;
    while (leader < ranked->len &&
           looks_negative(algebra, g_array_index(ranked, RankedGroup, leader).group.terms))
        leader++;
    leader = leader < ranked->len ? leader : 0;
    for (guint i = 0; i < ranked->len; i++)
        all[i] = g_array_index(ranked, RankedGroup, i == 0 ? leader : i - (i <= leader)).group;
    return groups;
}

// Moves powers of a whole base from the coefficient into the exponent, where that leaves a simpler
// coefficient, and then writes 2^(2*n) as 4^n.
static Factor absorb(Algebra *algebra, Factor factor, fmpq *coefficient) {
    if (!formula_is_whole_number(factor.base) || fmpq_cmp_ui(factor.base->number, 2) < 0 ||
        formula_is_number(factor.exponent))
        return factor;
    const fmpz *base = fmpq_numref(factor.base->number);
    slong moved = -fmpz_remove(fmpq_denref(coefficient), fmpq_denref(coefficient), base);
    g_auto(Integer) rest = INTEGER_ZERO;
    slong in_numerator = fmpz_remove(rest, fmpq_numref(coefficient), base);
    if (fmpz_is_one(rest)) {
        fmpz_one(fmpq_numref(coefficient));
        moved += in_numerator;
    }
    factor.exponent = formula_offset(algebra, factor.exponent, moved);
    g_auto(Rational) order = RATIONAL_ZERO;
    fmpq_gcd(order, content_of(algebra, factor.exponent)->number,
             constant_term(algebra, factor.exponent)->number);
    if (!fmpz_is_one(fmpq_denref(order)) || fmpq_cmp_ui(order, BASE_MAX_BITS / fmpz_bits(base)) > 0)
        return factor;
    const Formula *times = formula_number(algebra, order);
    return (Factor){formula_power(algebra, factor.base, times),
                    formula_divide(algebra, factor.exponent, times)};
}

// Constants, then variables, then powers with a variable exponent, then the rest.
static int class_of(const Factor *factor) {
    return !formula_is_number(factor->exponent)     ? 2
           : factor->base->variables->count == 0    ? 0
           : factor->base->kind == FORMULA_VARIABLE ? 1
                                                    : 3 + formula_binds(factor->base);
}

static gint compare_factors(gconstpointer left, gconstpointer right) {
    const Factor *a = left, *b = right;
    return class_of(a) != class_of(b) ? class_of(a) - class_of(b) : compare_ages(a->base, b->base);
}

static void prepend_integer(Algebra *algebra, GArray *factors, const fmpz *value) {
    g_array_sort(factors, compare_factors);
    if (fmpz_is_one(value))
        return;
    g_auto(Rational) number = RATIONAL_ZERO;
    fmpz_set(fmpq_numref(number), value);
    g_array_prepend_val(factors, ((Factor){formula_number(algebra, number), algebra->one}));
}

Fraction arrange_product(Algebra *algebra, const Formula *term) {
    g_auto(Rational) coefficient = RATIONAL_ZERO;
    fmpq_abs(coefficient, coefficient_part(algebra, term)->number);
    Fraction fraction = {looks_negative(algebra, term), g_array_new(FALSE, FALSE, sizeof(Factor)),
                         g_array_new(FALSE, FALSE, sizeof(Factor))};
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        if (formula_is_number(factors.items[i]))
            continue;
        Factor factor = absorb(algebra, as_factor(algebra, factors.items[i]), coefficient);
        bool below = looks_negative(algebra, factor.exponent);
        if (below)
            factor.exponent = formula_negate(algebra, factor.exponent);
        g_array_append_val(below ? fraction.below : fraction.above, factor);
    }
    prepend_integer(algebra, fraction.above, fmpq_numref(coefficient));
    prepend_integer(algebra, fraction.below, fmpq_denref(coefficient));
    return fraction;
}

void fraction_clear(Fraction *fraction) {
    g_array_unref(fraction->above);
    g_array_unref(fraction->below);
}
