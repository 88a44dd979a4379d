// A goal is proved by simplification, by its rates or by the solver, and refuted only by a point at
// which it was evaluated exactly. Points that pass prove nothing.
#include "symbolic/prove.h"

#include "symbolic/algebra.h"
#include "symbolic/arrange.h"
#include "symbolic/interval.h"
#include "symbolic/points.h"
#include "symbolic/rates.h"
#include "symbolic/rays.h"
#include "symbolic/solver.h"

enum { FIRST_SEARCH_POINTS = 24, REDUCTION_MAX_STEPS = 120 };

typedef enum { EFFORT_QUICK, EFFORT_BRIEF, EFFORT_FULL } ProofEffort;

typedef struct {
    Verdict verdict;
    Counterexample counterexample;
    const char *reason;
} Outcome;

// A positive factor that clears a denominator of the sum, or NULL.
static const Formula *find_denominator(Algebra *algebra, const Formula *sum,
                                       const Formula *assumptions) {
    Operands terms = operands_of(FORMULA_ADD, &sum);
    for (size_t i = 0; i < terms.count; i++) {
        Operands factors = operands_of(FORMULA_MULTIPLY, terms.items + i);
        for (size_t j = 0; j < factors.count; j++) {
            const Formula *factor = factors.items[j];
            if (factor->kind == FORMULA_POWER && looks_negative(algebra, factor->args[1]) &&
                surely_positive(algebra, factor->args[0], assumptions))
                return formula_divide(algebra, algebra->one, factor);
        }
    }
    return NULL;
}

// An inequality with its term, a negative multiple of a maximum over a range, taken at any index.
static const Formula *at_any_index(Algebra *algebra, const Formula *goal, const Formula *term) {
    IndexRange range;
    const Formula *body = formula_open(algebra, monomial_part(algebra, term), &range);
    const Formula *sum =
        formula_add(algebra, formula_subtract(algebra, goal->args[0], term),
                    formula_multiply(algebra, coefficient_part(algebra, term), body));
    return formula_implies(algebra, formula_in_range(algebra, range),
                           formula_unary(algebra, goal->kind, sum));
}

// Conditions that together imply an inequality, each without one of its maxima, cases or unknowns.
// The inequality itself if it has none.
static const Formula *take_apart(Algebra *algebra, const Formula *goal) {
    Operands terms = operands_of(FORMULA_ADD, goal->args);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *atom = monomial_part(algebra, terms.items[i]);
        const Formula *factor = coefficient_part(algebra, terms.items[i]);
        bool subtracted = fmpq_sgn(factor->number) < 0;
        if (atom->kind == FORMULA_MAX_OVER && subtracted && !atom->opaque)
            return at_any_index(algebra, goal, terms.items[i]);
        bool unknown = atom->kind == FORMULA_BOUNDED && atom->count == 3 && subtracted &&
                       atom->args[0]->kind == FORMULA_CALL;
        if (atom->kind != FORMULA_IF && atom->kind != (subtracted ? FORMULA_MAX : FORMULA_MIN) &&
            !unknown)
            continue;
        const Formula *rest = formula_subtract(algebra, goal->args[0], terms.items[i]);
        g_autoptr(GPtrArray) cases = g_ptr_array_new();
        if (atom->kind == FORMULA_IF)
            formulas_add(cases, atom->args[0]);
        for (size_t j = unknown ? 2 : cases->len; j < atom->count; j++)
            formulas_add(cases, formula_unary(
                                    algebra, goal->kind,
                                    formula_add(algebra, rest,
                                                formula_multiply(algebra, factor, atom->args[j]))));
        return formula_apply_list(algebra, atom->kind == FORMULA_IF ? FORMULA_IF : FORMULA_AND,
                                  cases);
    }
    return goal;
}

static const Formula *clear_denominator(Algebra *algebra, const Formula *goal,
                                        const Formula *assumptions) {
    const Formula *denominator = find_denominator(algebra, goal->args[0], assumptions);
    if (!denominator)
        return goal;
    Operands terms = operands_of(FORMULA_ADD, goal->args);
    g_autoptr(GPtrArray) cleared = g_ptr_array_new();
    for (size_t i = 0; i < terms.count; i++)
        formulas_add(cleared, formula_multiply(algebra, terms.items[i], denominator));
    return formula_unary(algebra, goal->kind, formula_apply_list(algebra, FORMULA_ADD, cleared));
}

// A condition that implies the goal, and is what simplification leaves of its pieces.
static const Formula *reduce(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                             int *steps) {
    goal = formula_simplify(algebra, goal, assumptions);
    if (formula_is_closed(goal) || --*steps < 0)
        return goal;
    if (formula_is_inequality(goal)) {
        const Formula *pieces = take_apart(algebra, goal);
        if (pieces != goal && pieces->kind != FORMULA_UNDEFINED)
            return reduce(algebra, pieces, assumptions, steps);
        const Formula *split = find_case(algebra, goal, true);
        bool in_both =
            split &&
            reduce(algebra, goal, formula_and(algebra, assumptions, split), steps) ==
                algebra->truth &&
            reduce(algebra, goal, formula_and(algebra, assumptions, formula_not(algebra, split)),
                   steps) == algebra->truth;
        pieces = in_both ? algebra->truth : clear_denominator(algebra, goal, assumptions);
        return pieces == goal || pieces->kind == FORMULA_UNDEFINED
                   ? goal
                   : reduce(algebra, pieces, assumptions, steps);
    }
    if (goal->kind != FORMULA_AND && goal->kind != FORMULA_OR)
        return goal;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    formulas_add_flat(parts, goal->kind, goal);
    for (guint i = parts->len; i-- > 0;) {
        const Formula *part = g_ptr_array_steal_index(parts, i), *there = assumptions;
        if (goal->kind == FORMULA_OR)
            there =
                formula_and(algebra, there,
                            formula_not(algebra, formula_apply_list(algebra, FORMULA_OR, parts)));
        g_ptr_array_insert(parts, (gint)i, (gpointer)reduce(algebra, part, there, steps));
    }
    return formula_apply_list(algebra, goal->kind, parts);
}

// The assumptions that bear on the goal, directly or through other assumptions.
static const Formula *relevant_part(Algebra *algebra, const Formula *assumptions,
                                    const Formula *goal) {
    Operands facts = operands_of(FORMULA_AND, &assumptions);
    const Formula *kept = algebra->truth, *before = NULL;
    while (kept != before) {
        before = kept;
        const Variables *reached = variables_union(algebra, goal->variables, kept->variables);
        for (size_t i = 0; i < facts.count; i++) {
            const Variables *own = facts.items[i]->variables;
            if (variables_union(algebra, reached, own)->count < reached->count + own->count ||
                own->count == 0)
                kept = formula_and(algebra, kept, facts.items[i]);
        }
    }
    return kept;
}

// Small problems suit the solver best, so it gets each conjunct alone.
static bool solver_proves(const PointSearch *search, const Formula *goal) {
    Algebra *algebra = search->algebra;
    Operands parts = operands_of(FORMULA_AND, &goal);
    for (size_t i = 0; goal != algebra->truth && i < parts.count; i++) {
        const Formula *part = parts.items[i];
        const Formula *known = formula_is_closed(part)
                                   ? search->assumptions
                                   : relevant_part(algebra, search->assumptions, part);
        if (!solver_excludes(algebra, formula_not(algebra, part), known, search->variables,
                             search->values))
            return false;
    }
    return true;
}

static Verdict settle_by_rates(PointSearch *search, const Formula *goal, bool full,
                               const char **reason) {
    Algebra *algebra = search->algebra;
    WorkLoan loan = work_lend(algebra, RATES_MAX_WORK);
    Verdict verdict = VERDICT_UNKNOWN;
    if (!formula_is_closed(goal) &&
        rates_prove(algebra, goal, relevant_part(algebra, search->assumptions, goal),
                    full ? RATES_MAX_STEPS : RATES_BRIEF_STEPS, reason))
        verdict = VERDICT_PROVED;
    else if (full && points_are_testable(search) && rays_find_counterexample(search))
        verdict = VERDICT_REFUTED;
    work_repay(algebra, loan);
    return verdict;
}

static Outcome decide(Algebra *algebra, Query query, const Formula *simple) {
    PointSearch search = points_new(algebra, query.formula, query.assumptions);
    Outcome refuted = {
        VERDICT_REFUTED, {search.variables->count, search.variables->items, search.values}, NULL};
    Outcome proved = {.verdict = VERDICT_PROVED}, open = {.verdict = VERDICT_UNKNOWN};
    bool testable = points_are_testable(&search);
    if (testable && points_try_small(&search, 0, FIRST_SEARCH_POINTS))
        return refuted;
    int steps = REDUCTION_MAX_STEPS;
    const Formula *reduced = reduce(algebra, simple, query.assumptions, &steps);
    Verdict verdict =
        reduced == algebra->truth || query.effort == EFFORT_QUICK
            ? VERDICT_UNKNOWN
            : settle_by_rates(&search, simple, query.effort == EFFORT_FULL, &open.reason);
    if (verdict != VERDICT_UNKNOWN)
        return verdict == VERDICT_PROVED ? proved : refuted;
    if (solver_proves(&search, reduced))
        return proved;
    if (testable && (points_try_given(&search) ||
                     points_try_small(&search, FIRST_SEARCH_POINTS, SEARCH_MAX_POINTS)))
        return refuted;
    return open;
}

static Outcome prove(Algebra *algebra, Query query);

static Outcome prove_anew(Algebra *algebra, Query query) {
    const Formula *goal = query.formula, *assumptions = query.assumptions;
    const Formula *simple = formula_simplify(algebra, goal, assumptions);
    if (simple == algebra->truth || simple->kind == FORMULA_UNDEFINED)
        return (Outcome){.verdict = simple == algebra->truth ? VERDICT_PROVED : VERDICT_UNKNOWN};
    if (goal->kind == FORMULA_ALL_OVER) {
        IndexRange range;
        query.formula = formula_open(algebra, goal, &range);
        query.assumptions = formula_and(algebra, assumptions, formula_in_range(algebra, range));
        return prove(algebra, query);
    }
    if (goal->kind != FORMULA_AND)
        return decide(algebra, query, simple);
    Outcome all = {.verdict = VERDICT_PROVED};
    for (size_t i = 0; i < goal->count && all.verdict != VERDICT_REFUTED; i++) {
        Outcome part = prove(algebra, (Query){goal->args[i], assumptions, query.effort});
        all = part.verdict == VERDICT_PROVED ? all : part;
    }
    return all;
}

static Outcome prove(Algebra *algebra, Query query) {
    const Outcome *known = memo_find(algebra->verdicts, query);
    if (known)
        return *known;
    Outcome outcome = prove_anew(algebra, query);
    memo_store(algebra, algebra->verdicts, query,
               arena_copy(algebra->arena, &outcome, 1, sizeof outcome));
    return outcome;
}

static Verdict verdict_on(Algebra *algebra, Query query, Counterexample *counterexample,
                          const char **reason) {
    Outcome outcome = prove(algebra, query);
    if (counterexample)
        *counterexample = outcome.counterexample;
    if (reason && outcome.reason)
        *reason = outcome.reason;
    return outcome.verdict;
}

Verdict formula_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                      Counterexample *counterexample) {
    return verdict_on(algebra, (Query){goal, assumptions, EFFORT_QUICK}, counterexample, NULL);
}

Verdict formula_decide(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                       Counterexample *counterexample, const char **reason) {
    return verdict_on(algebra, (Query){goal, assumptions, EFFORT_FULL}, counterexample, reason);
}

bool formula_refute(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                    Counterexample *counterexample) {
    PointSearch search = points_new(algebra, goal, assumptions);
    *counterexample =
        (Counterexample){search.variables->count, search.variables->items, search.values};
    WorkLoan loan = work_lend(algebra, RATES_MAX_WORK);
    bool found =
        points_are_testable(&search) &&
        (points_try_small(&search, 0, FIRST_SEARCH_POINTS) || rays_find_counterexample(&search));
    work_repay(algebra, loan);
    return found;
}

Verdict formula_decide_briefly(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                               Counterexample *counterexample, const char **reason) {
    return verdict_on(algebra, (Query){goal, assumptions, EFFORT_BRIEF}, counterexample, reason);
}
