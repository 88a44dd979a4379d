// A goal is proved by simplification or by the solver, and refuted only by a point at which it was
// evaluated exactly. Points that pass prove nothing.
#include "symbolic/prove.h"

#include "symbolic/algebra.h"
#include "symbolic/arrange.h"
#include "symbolic/interval.h"
#include "symbolic/solver.h"

enum {
    FIRST_SEARCH_POINTS = 24,
    CANDIDATE_COUNT = 8,
    SEARCH_MAX_STEPS = 200000, // for one point
    SEARCH_MAX_TOTAL_STEPS = 10 * SEARCH_MAX_STEPS,
    REDUCTION_MAX_STEPS = 120
};

typedef struct {
    Verdict verdict;
    Counterexample counterexample;
} Outcome;

typedef struct {
    Algebra *algebra;
    const Formula *goal, *assumptions;
    const Variables *variables;
    const Formula **values;
    size_t *steps; // of all its points
} WitnessSearch;

static const Formula *value_at(const WitnessSearch *search, const Formula *formula) {
    return formula_substitute(search->algebra, formula, search->variables->items, search->values,
                              search->variables->count);
}

static bool is_counterexample(const WitnessSearch *search) {
    Algebra *algebra = search->algebra;
    for (size_t i = 0; i < search->variables->count; i++)
        if (search->values[i]->sort > search->variables->items[i]->sort)
            return false;
    // One small budget for all the long sums of a point.
    size_t steps_before = algebra->enumeration_steps, work_before = algebra->work;
    algebra->enumerations++;
    algebra->enumeration_steps = ENUMERATION_MAX_STEPS - SEARCH_MAX_STEPS;
    bool found = value_at(search, search->assumptions) == algebra->truth &&
                 value_at(search, search->goal) == algebra->falsehood;
    algebra->enumerations--;
    *search->steps += algebra->enumeration_steps - (ENUMERATION_MAX_STEPS - SEARCH_MAX_STEPS);
    algebra->work = work_before;
    algebra->enumeration_steps = steps_before;
    return found;
}

// Simple values of a variable, the simplest first, near the ends that the assumptions give it.
static const Formula *candidate(const WitnessSearch *search, const Formula *variable,
                                size_t choice) {
    static const slong WHOLE_STEPS[CANDIDATE_COUNT] = {0, 1, 2, 3, 4, 5, 7, 9};
    static const slong FREE_STEPS[CANDIDATE_COUNT] = {0, 1, -1, 2, -2, 3, -5, 7};
    static const slong SIXTEENTHS[CANDIDATE_COUNT] = {0, 16, 8, 32, 4, 48, 1, 112};
    static const slong SHARES[CANDIDATE_COUNT] = {8, 0, 16, 4, 12, 2, 1, 15};
    Algebra *algebra = search->algebra;
    if (variable->sort == SORT_BOOL)
        return formula_bool(algebra, choice % 2);
    Interval values = formula_interval(algebra, variable, search->assumptions);
    const fmpq *end = values.low ? values.low : values.high;
    bool open = values.low ? values.low_open : values.high_open;
    const Formula *direction = values.low ? algebra->one : algebra->minus_one;
    if (!end)
        return formula_integer(algebra, FREE_STEPS[choice]);
    const Formula *step = formula_integer(algebra, WHOLE_STEPS[choice]);
    if (variable->sort == SORT_REAL) {
        bool bounded = interval_is_bounded(values);
        slong sixteenths = bounded ? SHARES[choice] : SIXTEENTHS[(choice + open) % CANDIDATE_COUNT];
        step = formula_divide(algebra, formula_integer(algebra, sixteenths),
                              formula_integer(algebra, 16));
        if (bounded)
            direction = formula_number(algebra, exact_sub(algebra->arena, values.high, end));
    }
    return formula_add(algebra, formula_number(algebra, end),
                       formula_multiply(algebra, direction, step));
}

// The first points take each variable's first few candidates; later ones range further.
static bool search_points(const WitnessSearch *search, size_t first, size_t last) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (size_t point = first; point < last && *search->steps < SEARCH_MAX_TOTAL_STEPS; point++) {
        size_t choices = MIN(1 + (point + 7) / 8, CANDIDATE_COUNT);
        guint state = hash_combine(point, 1);
        for (size_t i = 0; i < search->variables->count; i++) {
            state = hash_combine(state, i + 2);
            search->values[i] =
                candidate(search, search->variables->items[i], (state >> 12) % choices);
        }
        const Formula *key =
            formula_apply(search->algebra, FORMULA_LIST, search->values, search->variables->count);
        if (g_hash_table_add(tried, (gpointer)key) && is_counterexample(search))
            return true;
    }
    return false;
}

// The solver's point, with simple values where it gave none.
static bool try_solver_point(const WitnessSearch *search) {
    bool any = false;
    for (size_t i = 0; i < search->variables->count; i++) {
        any |= search->values[i] != NULL;
        if (!search->values[i])
            search->values[i] = candidate(search, search->variables->items[i], 0);
    }
    return any && is_counterexample(search);
}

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

// Conditions that together imply an inequality, each without one of its maxima, cases or unknowns.
// The inequality itself if it has none.
static const Formula *take_apart(Algebra *algebra, const Formula *goal) {
    Operands terms = operands_of(FORMULA_ADD, goal->args);
    for (size_t i = 0; i < terms.count; i++) {
        const Formula *atom = monomial_part(algebra, terms.items[i]);
        const Formula *factor = coefficient_part(algebra, terms.items[i]);
        bool subtracted = fmpq_sgn(factor->number) < 0;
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
    if (goal->kind == FORMULA_IS_POSITIVE || goal->kind == FORMULA_IS_NONNEGATIVE) {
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
static bool solver_proves(const WitnessSearch *search, const Formula *goal) {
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

static Outcome decide(Algebra *algebra, const Formula *goal, const Formula *simple,
                      const Formula *assumptions) {
    const Variables *variables = variables_union(algebra, goal->variables, assumptions->variables);
    size_t search_steps = 0;
    WitnessSearch search = {algebra,
                            goal,
                            assumptions,
                            variables,
                            ARENA_NEW(algebra->arena, const Formula *, variables->count),
                            &search_steps};
    Outcome refuted = {VERDICT_REFUTED, {variables->count, variables->items, search.values}};
    bool testable = !goal->opaque && !assumptions->opaque;
    if (testable && search_points(&search, 0, FIRST_SEARCH_POINTS))
        return refuted;
    int steps = REDUCTION_MAX_STEPS;
    if (solver_proves(&search, reduce(algebra, simple, assumptions, &steps)))
        return (Outcome){.verdict = VERDICT_PROVED};
    if (testable && (try_solver_point(&search) ||
                     search_points(&search, FIRST_SEARCH_POINTS, SEARCH_MAX_POINTS)))
        return refuted;
    return (Outcome){.verdict = VERDICT_UNKNOWN};
}

static Outcome prove(Algebra *algebra, const Formula *goal, const Formula *assumptions);

static Outcome prove_anew(Algebra *algebra, const Formula *goal, const Formula *assumptions) {
    const Formula *simple = formula_simplify(algebra, goal, assumptions);
    if (simple == algebra->truth || simple->kind == FORMULA_UNDEFINED)
        return (Outcome){.verdict = simple == algebra->truth ? VERDICT_PROVED : VERDICT_UNKNOWN};
    if (goal->kind == FORMULA_ALL_OVER) {
        IndexRange range;
        const Formula *body = formula_open(algebra, goal, &range);
        return prove(algebra, body,
                     formula_and(algebra, assumptions, formula_in_range(algebra, range)));
    }
    if (goal->kind != FORMULA_AND)
        return decide(algebra, goal, simple, assumptions);
    Outcome all = {.verdict = VERDICT_PROVED};
    for (size_t i = 0; i < goal->count && all.verdict != VERDICT_REFUTED; i++) {
        Outcome part = prove(algebra, goal->args[i], assumptions);
        all = part.verdict == VERDICT_PROVED ? all : part;
    }
    return all;
}

static Outcome prove(Algebra *algebra, const Formula *goal, const Formula *assumptions) {
    Query query = {goal, assumptions, 0};
    const Outcome *known = memo_find(algebra->verdicts, query);
    if (known)
        return *known;
    Outcome outcome = prove_anew(algebra, goal, assumptions);
    memo_store(algebra, algebra->verdicts, query,
               arena_copy(algebra->arena, &outcome, 1, sizeof outcome));
    return outcome;
}

Verdict formula_prove(Algebra *algebra, const Formula *goal, const Formula *assumptions,
                      Counterexample *counterexample) {
    Outcome outcome = prove(algebra, goal, assumptions);
    if (counterexample)
        *counterexample = outcome.counterexample;
    return outcome.verdict;
}
