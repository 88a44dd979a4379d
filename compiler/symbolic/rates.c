// Proves that a sum is not negative by loosening it, one factor at a time, until its positive terms
// outweigh its negative ones. Where that fails the region is split: at a maximum, at a change of
// sign, and then along the parameter that helps most. Small values so become exact cases, and the
// ratios of the lower terms to the leading ones shrink in what is left.
#include "symbolic/rates.h"

#include <float.h>

#include "symbolic/binomials.h"
#include "symbolic/print.h"
#include "symbolic/region.h"

enum { CHAIN_MAX_STEPS = 60, MAX_CASES = 16, MAX_RUNAWAY_SPLITS = 5, SINGLE_VALUES = 8 };

// The nearest that a chain of steps came.
typedef struct {
    Region region;
    const Formula *sum;
    Domination domination;
} Shortfall;

typedef struct {
    bool strict;
    Shortfall last, shown;
} RateProof;

typedef struct {
    int cases, splits, runaway_splits;
} RateDepth;

static bool has_factor(const Formula *term, const Formula *factor) {
    Operands factors = operands_of(FORMULA_MULTIPLY, &term);
    for (size_t i = 0; i < factors.count; i++)
        if (factors.items[i] == factor)
            return true;
    return false;
}

// The terms of the sum that aren't negative, or all the others.
static const Formula *terms_by_sign(Region region, const Formula *sum, bool positive) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++)
        if ((region_sign(region, terms.items[i]) > 0) == positive)
            formulas_add(kept, terms.items[i]);
    return formula_apply_list(region.algebra, FORMULA_ADD, kept);
}

static bool shares_base(const Formula *sum, const Formula *factor) {
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++) {
        Operands factors = operands_of(FORMULA_MULTIPLY, terms.items + i);
        for (size_t j = 0; j < factors.count; j++)
            if (factors.items[j] == factor || (!formula_is_number(base_part(factor)) &&
                                               base_part(factors.items[j]) == base_part(factor)))
                return true;
    }
    return false;
}

static gint compare_heights(gconstpointer left, gconstpointer right) {
    const Formula *a = *(const Formula *const *)left, *b = *(const Formula *const *)right;
    return b->height - a->height;
}

// The sum with one factor loosened in the terms of `part`.
static const Formula *loosen_in(Region region, const Formula *sum, const Formula *part,
                                const Formula *factor) {
    g_autoptr(GPtrArray) looser = g_ptr_array_new();
    formulas_add(looser, formula_subtract(region.algebra, sum, part));
    Operands terms = operands_of(FORMULA_ADD, &part);
    for (size_t i = 0; i < terms.count; i++)
        formulas_add(looser, has_factor(terms.items[i], factor)
                                 ? loosen_factor(region, terms.items[i], factor, SIDE_LOWER)
                                 : terms.items[i]);
    return formula_apply_list(region.algebra, FORMULA_ADD, looser);
}

// Loosens the tallest factor of `part` that `others` lacks. One that they share might have
// cancelled, so of those it takes the one that leaves the sum nearest to holding.
static const Formula *loosen_best(Region region, const Formula *sum, const Formula *part,
                                  const Formula *others) {
    g_autoptr(GPtrArray) factors = g_ptr_array_new();
    Operands terms = operands_of(FORMULA_ADD, &part);
    for (size_t i = 0; i < terms.count; i++)
        formulas_add_flat(factors, FORMULA_MULTIPLY, terms.items[i]);
    formulas_sort_unique(factors);
    g_ptr_array_sort(factors, compare_heights);
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (guint i = 0; i < 2 * factors->len; i++) {
        const Formula *factor = factors->pdata[i % factors->len];
        bool shared = i >= factors->len;
        const Formula *bound =
            shares_base(others, factor) == shared ? loosen_in(region, sum, part, factor) : sum;
        if (bound != sum && !shared)
            return bound;
        if (bound != sum)
            formulas_add(choices, bound);
    }
    const Formula *best = choices->len ? choices->pdata[0] : sum;
    for (guint i = 1; i < choices->len; i++)
        if (dominate_load(region, choices->pdata[i]) < dominate_load(region, best))
            best = choices->pdata[i];
    return best;
}

// A lower bound on the sum, from the terms that are most in the way.
static const Formula *next_in_chain(Region region, const Formula *sum, const Formula *runaway) {
    const Formula *positive = terms_by_sign(region, sum, true);
    const Formula *negative =
        runaway == region.algebra->zero ? terms_by_sign(region, sum, false) : runaway;
    // An open sum covers nothing as it stands, unless it is of unknowns.
    bool opens = positive->binders && !positive->opaque && runaway != region.algebra->zero;
    const Formula *bound = opens ? loosen_best(region, sum, positive, negative) : sum;
    bound = bound != sum ? bound : loosen_best(region, sum, negative, positive);
    return bound != sum ? bound : loosen_best(region, sum, positive, negative);
}

// A condition that the region doesn't settle yet, or NULL.
static const Formula *undecided(Region region, const Formula *condition) {
    return condition && !formula_is_closed(region_simplify(region, condition)) ? condition : NULL;
}

static const Formula *case_of(Region region, const Formula *sum, bool of_extrema) {
    Operands terms = operands_of(FORMULA_ADD, &sum);
    const Formula *found = NULL;
    for (size_t i = 0; i < terms.count && !found; i++)
        found = undecided(region, find_case(region.algebra, terms.items[i], of_extrema));
    return found;
}

static Region region_unless(Region region, const Formula *condition) {
    return region_where(region, formula_not(region.algebra, condition));
}

static bool chain(RateProof *proof, Region region, const Formula *sum, int steps) {
    Shortfall nearest = {region, sum, {.runaway = region.algebra->zero, .load = DBL_MAX}};
    for (const Formula *before = NULL; steps-- > 0 && !region_is_spent(region);) {
        sum = region_simplify(region, sum);
        if (sum == before || sum->kind == FORMULA_UNDEFINED)
            break;
        const Formula *condition = sum->forked ? case_of(region, sum, false) : NULL;
        if (condition)
            return chain(proof, region_where(region, condition), sum, steps) &&
                   chain(proof, region_unless(region, condition), sum, steps);
        Domination domination = dominate_sum(region, sum, proof->strict);
        if (domination.holds)
            return true;
        if (domination.load <= nearest.domination.load ||
            nearest.domination.runaway != region.algebra->zero)
            nearest = (Shortfall){region, sum, domination};
        before = sum;
        sum = next_in_chain(region, sum, domination.runaway);
    }
    proof->last = nearest;
    return false;
}

// Where a part of unknown sign changes it, innermost first.
static const Formula *change_of_sign(Region region, const Formula *x) {
    Algebra *algebra = region.algebra;
    if (formula_is_closed(x) || formula_binds(x) || x->kind == FORMULA_IF || x->opaque)
        return NULL;
    const Formula *found = NULL;
    for (size_t i = 0; i < x->count && !found; i++)
        found = change_of_sign(region, x->args[i]);
    const Formula *inner = x->kind == FORMULA_ABS ? x->args[0] : x;
    if (found || (x->kind != FORMULA_ABS && x->kind != FORMULA_LOG2 && x->count > 0) ||
        region_sign(region, inner))
        return found;
    return undecided(region, formula_at_most(algebra, algebra->zero, inner));
}

// A point inside an interval: near an end of a short one, and halfway in scale along a long one.
// A `reach` above 1 goes far out on an endless one.
static const fmpq *cut_point(Arena *arena, Interval values, bool whole, int reach) {
    const fmpq *low = values.low, *high = values.high;
    if (low && !high && reach > 1)
        return exact_add(arena, low, exact_shift(arena, EXACT_ONE, (slong)1 << reach));
    if (low && whole && fmpq_cmp_ui(low, SINGLE_VALUES) < 0 && fmpq_sgn(low) >= 0)
        return low;
    const fmpq *further = !low                      ? NULL
                          : fmpq_cmp_ui(low, 1) < 0 ? exact_add(arena, low, EXACT_ONE)
                          : fmpq_cmp_ui(low, SINGLE_VALUES * SINGLE_VALUES) < 0
                              ? exact_shift(arena, low, 1)
                              : exact_shift(arena, low, (slong)fmpz_bits(fmpq_numref(low)) / 3);
    if (low && high) {
        const fmpq *middle = exact_shift(arena, exact_add(arena, low, high), -1);
        if (fmpq_is_zero(low) && fmpq_cmp_ui(exact_shift(arena, high, 4), 1) < 0)
            return exact_mul(arena, high, high);
        return exact_min(middle, further);
    }
    return low    ? further
           : high ? exact_sub(arena, exact_sub(arena, high, exact_abs(arena, high)), EXACT_ONE)
                  : EXACT_ZERO;
}

// A condition that halves the range of one parameter, with the harder half where it holds.
static const Formula *best_split(const Shortfall *shortfall, const Formula *sum, RateDepth depth) {
    Region region = shortfall->region;
    Algebra *algebra = region.algebra;
    g_autoptr(Arena) scratch = arena_new();
    const Formula *best = NULL;
    double best_load = DBL_MAX;
    int reach = shortfall->domination.runaway == algebra->zero ? 0 : depth.runaway_splits;
    for (size_t i = 0; i < sum->variables->count; i++) {
        const Formula *variable = sum->variables->items[(i + depth.splits) % sum->variables->count];
        Interval values = formula_interval(algebra, variable, region.known);
        if (variable->sort > SORT_REAL || interval_is_point(values))
            continue;
        const fmpq *cut = cut_point(scratch, values, formula_has_integer_sort(variable), reach);
        const Formula *below = formula_at_most(algebra, variable, formula_number(algebra, cut));
        if (!undecided(region, below))
            continue;
        double low = dominate_load(region_where(region, below), shortfall->sum);
        double high = dominate_load(region_unless(region, below), shortfall->sum);
        if (low + high < 0.99 * best_load) {
            best = low > high ? below : formula_not(algebra, below);
            best_load = low + high;
        }
    }
    return best;
}

static const Formula *choose_split(RateProof *proof, Region region, const Formula *sum,
                                   RateDepth *depth) {
    const Shortfall *last = &proof->last;
    const Formula *condition = change_of_sign(region, last->domination.runaway);
    condition = condition ? condition : case_of(region, sum, true);
    condition = condition ? condition : change_of_sign(region, sum);
    if (condition && depth->cases++ < MAX_CASES)
        return condition;
    if (depth->splits == 0)
        proof->shown = *last;
    depth->runaway_splits += last->domination.runaway != region.algebra->zero;
    if (depth->splits++ == RATES_MAX_SPLITS || depth->runaway_splits > MAX_RUNAWAY_SPLITS)
        return NULL;
    return best_split(last, sum, *depth);
}

static bool settle(RateProof *proof, Region region, const Formula *sum, RateDepth depth) {
    Algebra *algebra = region.algebra;
    sum = region_simplify(region, sum);
    if (formula_is_closed(sum) || region_is_spent(region))
        return formula_unary(algebra, proof->strict ? FORMULA_IS_POSITIVE : FORMULA_IS_NONNEGATIVE,
                             sum) == algebra->truth;
    const Formula *condition = sum->forked ? case_of(region, sum, false) : NULL;
    if (!condition || depth.cases++ >= MAX_CASES) {
        if (chain(proof, region, sum, CHAIN_MAX_STEPS))
            return true;
        condition = choose_split(proof, region, sum, &depth);
    }
    return condition && settle(proof, region_where(region, condition), sum, depth) &&
           settle(proof, region_unless(region, condition), sum, depth);
}

static const char *shown(Region region, const Formula *x) {
    return formula_brief(region.algebra, coordinates_restore(region, x));
}

static const char *shortfall_text(Region region, const Shortfall *shortfall) {
    Algebra *algebra = region.algebra;
    if (!shortfall->sum)
        return region_is_spent(region) ? "the comparison of rates ran out of steps"
                                       : "the comparison of rates has a case that fails";
    const Formula *cover = terms_by_sign(shortfall->region, shortfall->sum, true);
    const Formula *runaway = shortfall->domination.runaway;
    if (runaway != algebra->zero)
        return arena_printf(algebra->arena,
                            "with both sides bounded and cancelled, %s is left over, and nothing "
                            "was shown to cover it",
                            shown(region, formula_negate(algebra, runaway)));
    return arena_printf(algebra->arena,
                        "the rates agree, but the constants are too close to show %s <= %s; a "
                        "larger constant may help",
                        shown(region, formula_subtract(algebra, cover, shortfall->sum)),
                        shown(region, cover));
}

static bool prove_condition(Region region, const Formula *goal, const char **reason);

// One alternative is proved where the others fail.
static bool prove_alternatives(Region region, const Formula *goal, const char **reason) {
    for (size_t i = 0; i < goal->count; i++) {
        Region there = region;
        for (size_t j = 0; j < goal->count; j++)
            if (j != i && surely_defined(region.algebra, goal->args[j], region.known))
                there = region_unless(there, goal->args[j]);
        if (surely_defined(region.algebra, goal->args[i], there.known) &&
            prove_condition(there, goal->args[i], reason))
            return true;
    }
    return false;
}

static bool prove_condition(Region region, const Formula *goal, const char **reason) {
    Algebra *algebra = region.algebra;
    goal = region_simplify(region, goal);
    if (goal->kind == FORMULA_IS_ZERO)
        goal = formula_between(algebra, algebra->zero, goal->args[0], algebra->zero);
    if (goal->kind == FORMULA_OR)
        return prove_alternatives(region, goal, reason);
    if (goal->kind == FORMULA_AND) {
        bool all = true;
        for (size_t i = 0; i < goal->count && all; i++)
            all = prove_condition(region, goal->args[i], reason);
        return all;
    }
    if (!formula_is_inequality(goal))
        return goal == algebra->truth;
    RateProof proof = {.strict = goal->kind == FORMULA_IS_POSITIVE};
    if (settle(&proof, region, goal->args[0], (RateDepth){0}))
        return true;
    *reason = shortfall_text(region, &proof.shown);
    return false;
}

static bool prove_within(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                         size_t steps, const char **reason) {
    Region region = region_new(algebra, assumptions, steps);
    goal = coordinates_change(&region, goal);
    region = region_with_instances(region, NULL);
    return prove_condition(region, goal, reason);
}

bool rates_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions, size_t steps,
                 const char **reason) {
    const Formula *stronger = goal;
    for (int i = 0; stronger && i < BINOMIAL_BOUNDS; i++) {
        const char *ignored = NULL;
        stronger = binomials_bound(algebra, goal, assumptions, i);
        if (stronger &&
            prove_within(algebra, stronger, assumptions, MIN(steps, RATES_BRIEF_STEPS), &ignored))
            return true;
    }
    return prove_within(algebra, goal, assumptions, steps, reason);
}
