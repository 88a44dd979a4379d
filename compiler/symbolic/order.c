// A constant is found by proving the goal with a generous one, and then with smaller ones. That
// none exists is proved too: along a ray in t, the goal fails with the constant ceil(log2(t)).
#include "symbolic/order.h"

#include "symbolic/algebra.h"
#include "symbolic/rates.h"
#include "symbolic/rays.h"

enum {
    GENEROUS_BITS = 200,
    SOLVER_CONSTANT_BITS = 10,
    TRIED_POINTS = 24,
    TRIED_RAYS = 4, // for each number of moving variables
    SHARPEN_STEPS = RATES_MAX_STEPS / 16,
    SHARPEN_ROUNDS = 4,
};

static const double LEAST_GROWTH = 0.01;

// The constants that are tried, in turn. A refutation is sought before the long attempt.
static const struct {
    slong bits;
    size_t steps;
} LADDER[] = {{3, RATES_MAX_STEPS / 16},
              {40, RATES_MAX_STEPS / 8},
              {40, RATES_MAX_STEPS},
              {GENEROUS_BITS, RATES_MAX_STEPS / 8},
              {SOLVER_CONSTANT_BITS, 0}};

typedef struct {
    Algebra *algebra;
    const Formula *goal, *assumptions, *constant;
} OrderClaim;

static const Formula *power_of_two(Algebra *algebra, slong bits) {
    return formula_power(algebra, algebra->two, formula_integer(algebra, bits));
}

static PointSearch with_constant(const OrderClaim *claim, const Formula *value) {
    Algebra *algebra = claim->algebra;
    return points_new(algebra, formula_replace(algebra, claim->goal, claim->constant, value),
                      formula_replace(algebra, claim->assumptions, claim->constant, value));
}

static const Formula *terms_with_constant(const OrderClaim *claim, const Formula *sum) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++)
        if (formula_depends_on(terms.items[i], claim->constant))
            formulas_add(kept, terms.items[i]);
    return formula_apply_list(claim->algebra, FORMULA_ADD, kept);
}

// Whether a condition that holds for one constant holds for all larger ones.
static bool eases_with_constant(const OrderClaim *claim, const Formula *condition) {
    Algebra *algebra = claim->algebra;
    if (!formula_depends_on(condition, claim->constant))
        return true;
    if (formula_is_inequality(condition)) {
        const Formula *sum = terms_with_constant(claim, condition->args[0]);
        const Formula *top = formula_variable(algebra, "top", SORT_NAT);
        const Formula *most = maximum_at_an_end(
            algebra, (IndexRange){claim->constant, algebra->zero, top}, sum, claim->assumptions);
        return most && formula_depends_on(most, top);
    }
    bool all = condition->kind == FORMULA_AND || condition->kind == FORMULA_OR;
    for (size_t i = 0; all && i < condition->count; i++)
        all = eases_with_constant(claim, condition->args[i]);
    return all;
}

// With no steps for the rates, the solver tries.
static bool serves(const OrderClaim *claim, const Formula *value, size_t steps,
                   const char **reason) {
    PointSearch search = with_constant(claim, value);
    if (steps == 0)
        return formula_prove(claim->algebra, search.goal, search.assumptions, NULL) ==
               VERDICT_PROVED;
    return search.goal->kind != FORMULA_UNDEFINED &&
           !(points_are_testable(&search) && points_try_small(&search, 0, TRIED_POINTS)) &&
           rates_prove(claim->algebra, search.goal, search.assumptions, steps, reason);
}

// Bisects the number of bits, and then the leading digits.
static const Formula *sharpened(const OrderClaim *claim, slong bits, size_t steps) {
    Algebra *algebra = claim->algebra;
    const char *reason = NULL;
    for (slong failed = -1; bits - failed > 1;) {
        slong middle = (bits + failed) / 2;
        *(serves(claim, power_of_two(algebra, middle), steps, &reason) ? &bits : &failed) = middle;
    }
    const Formula *best = power_of_two(algebra, bits);
    for (slong step = bits - 2; step >= MAX(0, bits - 1 - SHARPEN_ROUNDS); step--) {
        const Formula *next = formula_subtract(algebra, best, power_of_two(algebra, step));
        best = serves(claim, next, steps, &reason) ? next : best;
    }
    return best;
}

static const Formula *far_on(Algebra *algebra, const Formula *t) {
    return formula_at_most(algebra, power_of_two(algebra, GENEROUS_BITS), t);
}

static bool holds_from_far_on(Algebra *algebra, const Formula *condition, const Formula *t) {
    const char *reason = NULL;
    return rates_prove(algebra, condition, far_on(algebra, t), RATES_MAX_STEPS / 16, &reason);
}

static bool escapes_along(const OrderClaim *claim, PointSearch *search, const RayHeading *ray) {
    Algebra *algebra = claim->algebra;
    const Formula *t = formula_variable(algebra, "t", SORT_NAT);
    rays_place(search, ray, t);
    for (size_t i = 0; i < search->variables->count; i++)
        if (search->values[i]->sort > search->variables->items[i]->sort)
            return false;
    const Formula *constant =
        formula_unary(algebra, FORMULA_CEIL, formula_unary(algebra, FORMULA_LOG2, t));
    const Formula *goal =
        formula_replace(algebra, points_value(search, claim->goal), claim->constant, constant);
    const Formula *required = points_value(search, claim->assumptions);
    return surely_defined(algebra, required, far_on(algebra, t)) &&
           holds_from_far_on(algebra, required, t) &&
           holds_from_far_on(algebra, formula_not(algebra, goal), t);
}

static size_t count_moving(const RayHeading *ray) {
    size_t count = 0;
    for (size_t i = 0; i < RAY_MAX_VARIABLES; i++)
        count += ray->moves[i] > MOVE_ASIDE;
    return count;
}

// The simplest of the rays that grow are tried first: their proofs are the easiest, and say most.
static bool escapes_along_any(const OrderClaim *claim, PointSearch *search, const GArray *rays) {
    for (size_t moving = 1; moving <= search->variables->count; moving++) {
        for (guint i = 0, tried = 0; i < rays->len && tried < TRIED_RAYS; i++) {
            const RayHeading *ray = &g_array_index(rays, RayHeading, i);
            if (ray->growth < LEAST_GROWTH || count_moving(ray) != moving)
                continue;
            if (escapes_along(claim, search, ray))
                return true;
            tried++;
        }
    }
    return false;
}

static OrderVerdict refute(const OrderClaim *claim) {
    Algebra *algebra = claim->algebra;
    PointSearch search = with_constant(claim, power_of_two(algebra, SOLVER_CONSTANT_BITS));
    OrderVerdict refuted = {
        .verdict = VERDICT_REFUTED,
        .counterexample = {search.variables->count, search.variables->items, search.values}};
    if (!points_are_testable(&search) || formula_depends_on(claim->assumptions, claim->constant))
        return (OrderVerdict){0};
    if (points_try_small(&search, 0, TRIED_POINTS) &&
        points_value(&search, claim->goal) == algebra->falsehood)
        return refuted;
    search.goal = formula_replace(algebra, claim->goal, claim->constant, algebra->one);
    g_autoptr(GArray) rays = rays_ranked(&search);
    refuted.ray = escapes_along_any(claim, &search, rays);
    if (!refuted.ray)
        rays_tune(&search, rays);
    refuted.ray = refuted.ray || escapes_along_any(claim, &search, rays);
    return refuted.ray ? refuted : (OrderVerdict){0};
}

static OrderVerdict decide(OrderClaim claim, OrderClaim weaker) {
    Algebra *algebra = claim.algebra;
    if (!eases_with_constant(&claim, claim.goal))
        return (OrderVerdict){.reason = "O(...) must be on the larger side of '<=' or '<'"};
    const char *reason = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(LADDER); i++) {
        OrderVerdict refuted =
            LADDER[i].steps == RATES_MAX_STEPS ? refute(&weaker) : (OrderVerdict){0};
        if (refuted.verdict == VERDICT_REFUTED)
            return refuted;
        const char *own = NULL;
        if (serves(&claim, power_of_two(algebra, LADDER[i].bits), LADDER[i].steps, &own))
            return (OrderVerdict){
                .verdict = VERDICT_PROVED,
                .constant = sharpened(&claim, LADDER[i].bits, MIN(LADDER[i].steps, SHARPEN_STEPS))};
        reason = reason ? reason : own;
    }
    return (OrderVerdict){.reason = reason};
}

OrderVerdict order_decide(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                          const Formula *constant, ProofQuestion weaker) {
    OrderClaim claim = {algebra, goal, assumptions, constant};
    WorkLoan loan = work_lend(algebra, RATES_MAX_WORK);
    OrderVerdict result = decide(claim, (OrderClaim){algebra, weaker.goal, weaker.known, constant});
    work_repay(algebra, loan);
    return result;
}

bool order_eases(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                 const Formula *constant) {
    return eases_with_constant(&(OrderClaim){algebra, goal, assumptions, constant}, goal);
}
