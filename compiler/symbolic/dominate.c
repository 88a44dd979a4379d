// Whether the positive terms of a sum outweigh the negative ones. Each monomial is an unknown of a
// linear problem, with its sign, its ratios to the others, and the assumptions that mention it.
// The sum is not negative if the simplex shows that it can't be.
#include <float.h>

#include "symbolic/region.h"
#include "symbolic/simplex.h"

enum { DOMINATE_MAX_PAIRS = 4000, DOMINATE_STEPS = 400000, MEANS_MAX_TERMS = 8 };

static const double RUNAWAY_LOAD = 1e9;

typedef struct {
    Region region;
    GPtrArray *positive, *negative; // terms; one of unknown sign counts as negative
    GPtrArray *rows;                // sums that aren't negative
} Balance;

static Balance balance_new(Region region, const Formula *sum) {
    Balance balance = {region, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++)
        formulas_add(region_sign(region, terms.items[i]) > 0 ? balance.positive : balance.negative,
                     terms.items[i]);
    return balance;
}

static void balance_clear(Balance *balance) {
    g_ptr_array_unref(balance->positive);
    g_ptr_array_unref(balance->negative);
    g_ptr_array_unref(balance->rows);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Balance, balance_clear)

// States that abs(term) <= ratio * cover, and gives the ratio.
static double add_cover(Balance *balance, const Formula *term, const Formula *ratio,
                        const Formula *cover) {
    Algebra *algebra = balance->region.algebra;
    if (!ratio)
        return DBL_MAX;
    formulas_add(balance->rows,
                 formula_add(algebra, term, formula_multiply(algebra, ratio, cover)));
    return MIN(fmpq_get_d(ratio->number), RUNAWAY_LOAD / 2);
}

static const Formula *degree_of(Algebra *algebra, const Formula *term, const Formula *base) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++)
        if (base_part(factors.items[i]) == base)
            return exponent_part(algebra, factors.items[i]);
    return algebra->zero;
}

// p^w * q^(1 - w) <= w * p + (1 - w) * q, for each w that matches a power in the term.
static double cover_by_means(Balance *balance, const Formula *term, const Formula *p,
                             const Formula *q) {
    Algebra *algebra = balance->region.algebra;
    double best = DBL_MAX;
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++) {
        const Formula *base = base_part(factors.items[i]), *in_q = degree_of(algebra, q, base);
        const Formula *w =
            formula_divide(algebra, formula_subtract(algebra, degree_of(algebra, term, base), in_q),
                           formula_subtract(algebra, degree_of(algebra, p, base), in_q));
        if (!formula_is_positive_number(w) || fmpq_cmp_ui(w->number, 1) >= 0)
            continue;
        const Formula *v = formula_subtract(algebra, algebra->one, w);
        const Formula *geometric =
            region_simplify(balance->region, formula_multiply(algebra, formula_power(algebra, p, w),
                                                              formula_power(algebra, q, v)));
        const Formula *mean =
            formula_add(algebra, formula_multiply(algebra, w, p), formula_multiply(algebra, v, q));
        double share = add_cover(balance, term, ratio_most(balance->region, term, geometric), mean);
        best = MIN(best, share);
    }
    return best;
}

// The least share of a positive term that covers this one; DBL_MAX if none does.
static double cover_term(Balance *balance, const Formula *term) {
    const GPtrArray *positive = balance->positive;
    double best = DBL_MAX;
    for (guint i = 0; i < positive->len; i++) {
        const Formula *ratio = ratio_most(balance->region, term, positive->pdata[i]);
        double share = add_cover(balance, term, ratio, positive->pdata[i]);
        best = MIN(best, share);
    }
    bool plain = best == DBL_MAX && positive->len <= MEANS_MAX_TERMS && term->height <= 3;
    for (guint i = 0; plain && i < positive->len; i++) {
        for (guint j = 0; j < i; j++) {
            const Formula *p = positive->pdata[i], *q = positive->pdata[j];
            if (formula_is_closed(p) || formula_is_closed(q))
                continue;
            double share = cover_by_means(balance, term, p, q);
            best = MIN(best, share);
        }
    }
    return best;
}

static Domination weigh(Balance *balance) {
    Algebra *algebra = balance->region.algebra;
    Domination result = {.runaway = algebra->zero};
    bool few = balance->negative->len * balance->positive->len <= DOMINATE_MAX_PAIRS;
    for (guint i = 0; i < balance->negative->len; i++) {
        const Formula *term = balance->negative->pdata[i];
        double share = few ? cover_term(balance, term) : DBL_MAX;
        result.load += MIN(share, RUNAWAY_LOAD);
        if (share == DBL_MAX)
            result.runaway = formula_add(algebra, result.runaway, term);
    }
    return result;
}

// An assumption that bounds a negative term stands in for it, with its own terms to be covered.
static bool add_assumptions(Balance *balance) {
    Algebra *algebra = balance->region.algebra;
    guint rows = balance->rows->len;
    for (guint i = 0; i < balance->negative->len; i++) {
        const Formula *term = balance->negative->pdata[i], *atom = monomial_part(algebra, term);
        const Formula *factor = coefficient_part(algebra, term);
        g_autoptr(GPtrArray) bounds = g_ptr_array_new();
        if (!formula_is_closed(atom))
            region_known_bounds(balance->region, atom, -fmpq_sgn(factor->number), bounds);
        for (guint j = 0; j < bounds->len; j++) {
            const Formula *least = formula_multiply(algebra, factor, bounds->pdata[j]);
            formulas_add(balance->rows, formula_subtract(algebra, term, least));
            Operands parts = operands_of(FORMULA_ADD, &least);
            for (size_t k = 0; k < parts.count; k++) {
                if (region_sign(balance->region, parts.items[k]) > 0)
                    formulas_add(balance->rows, parts.items[k]);
                else
                    cover_term(balance, parts.items[k]);
            }
        }
    }
    return balance->rows->len > rows;
}

static void push_sum(Algebra *algebra, Simplex *simplex, GHashTable *unknowns, const Formula *sum,
                     bool strict) {
    if (sum->kind == FORMULA_UNDEFINED)
        return;
    Operands terms = operands_of(FORMULA_ADD, &sum);
    g_autofree SimplexTerm *linear = g_new(SimplexTerm, terms.count);
    for (size_t i = 0; i < terms.count; i++) {
        gpointer monomial = (gpointer)monomial_part(algebra, terms.items[i]);
        if (monomial != algebra->one && !g_hash_table_contains(unknowns, monomial))
            g_hash_table_insert(unknowns, monomial,
                                GUINT_TO_POINTER(simplex_add_unknown(simplex) + 1));
        linear[i] = (SimplexTerm){GPOINTER_TO_INT(g_hash_table_lookup(unknowns, monomial)) - 1,
                                  coefficient_part(algebra, terms.items[i])->number};
    }
    simplex_push(simplex, linear, terms.count, strict);
}

static bool rows_exclude_failure(const Balance *balance, const Formula *sum, bool strict) {
    Algebra *algebra = balance->region.algebra;
    int64_t steps = DOMINATE_STEPS;
    g_autoptr(Simplex) simplex = simplex_new(&steps);
    g_autoptr(GHashTable) unknowns = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) culprits = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < balance->positive->len; i++)
        push_sum(algebra, simplex, unknowns, balance->positive->pdata[i],
                 strict && region_is_positive(balance->region, balance->positive->pdata[i]));
    for (guint i = 0; i < balance->rows->len; i++)
        push_sum(algebra, simplex, unknowns, balance->rows->pdata[i], false);
    push_sum(algebra, simplex, unknowns, formula_negate(algebra, sum), !strict);
    return simplex_check(simplex, culprits) == SIMPLEX_INFEASIBLE;
}

Domination dominate_sum(Region region, const Formula *sum, bool strict) {
    g_auto(Balance) balance = balance_new(region, sum);
    Domination result = weigh(&balance);
    // The shares of all the positive terms come to their number.
    bool hopeful = add_assumptions(&balance) || result.load <= balance.positive->len + 1;
    result.holds = hopeful && rows_exclude_failure(&balance, sum, strict);
    return result;
}

double dominate_load(Region region, const Formula *sum) {
    g_auto(Balance) balance = balance_new(region, sum);
    return weigh(&balance).load;
}
