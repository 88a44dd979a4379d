// A goal is proved by simplification or by Z3, and refuted only by a point at which it was
// evaluated exactly. Points that pass prove nothing.
#include "symbolic/prove.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/solver.h"

enum { FIRST_SEARCH_POINTS = 24, CANDIDATE_COUNT = 8, SEARCH_MAX_STEPS = 200000 };

typedef struct {
    Verdict verdict;
    Counterexample counterexample;
} Outcome;

typedef struct {
    Algebra *algebra;
    const Formula *goal, *assumptions;
    const Variables *variables;
    const Formula **values;
} Search;

static const Formula *value_at(const Search *search, const Formula *formula) {
    return formula_substitute(search->algebra, formula, search->variables->items, search->values,
                              search->variables->count);
}

static bool is_counterexample(const Search *search) {
    Algebra *algebra = search->algebra;
    // One small budget for all the long sums of a point.
    size_t steps_before = algebra->enumeration_steps;
    algebra->enumerations++;
    algebra->enumeration_steps = ENUMERATION_MAX_STEPS - SEARCH_MAX_STEPS;
    bool found = value_at(search, search->assumptions) == algebra->truth &&
                 value_at(search, search->goal) == algebra->falsehood;
    algebra->enumerations--;
    algebra->enumeration_steps = steps_before;
    return found;
}

// Simple values of a variable, the simplest first, near the ends that the assumptions give it.
static const Formula *candidate(const Search *search, const Formula *variable, size_t choice) {
    static const slong WHOLE_STEPS[CANDIDATE_COUNT] = {0, 1, 2, 3, 4, 5, 7, 9};
    static const slong FREE_STEPS[CANDIDATE_COUNT] = {0, 1, -1, 2, -2, 3, -5, 7};
    static const slong SIXTEENTHS[CANDIDATE_COUNT] = {0, 16, 8, 32, 4, 48, 1, 112};
    static const slong SHARES[CANDIDATE_COUNT] = {8, 0, 16, 4, 12, 2, 1, 15};
    Algebra *algebra = search->algebra;
    if (variable->sort == SORT_BOOL)
        return formula_bool(algebra, choice % 2);
    Interval values = formula_interval(algebra, variable, search->assumptions);
    End end = values.low.value ? values.low : values.high;
    const Formula *direction = values.low.value ? algebra->one : algebra->minus_one;
    if (!end.value)
        return formula_integer(algebra, FREE_STEPS[choice]);
    const Formula *step = formula_integer(algebra, WHOLE_STEPS[choice]);
    if (variable->sort == SORT_REAL) {
        bool bounded = values.low.value && values.high.value;
        slong sixteenths =
            bounded ? SHARES[choice] : SIXTEENTHS[(choice + end.open) % CANDIDATE_COUNT];
        step = formula_divide(algebra, formula_integer(algebra, sixteenths),
                              formula_integer(algebra, 16));
        if (bounded)
            direction = formula_subtract(algebra, values.high.value, end.value);
    }
    return formula_add(algebra, end.value, formula_multiply(algebra, direction, step));
}

// The first points take each variable's first few candidates; later ones range further.
static bool search_points(const Search *search, size_t first, size_t last) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (size_t point = first; point < last; point++) {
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

// Z3's point, with simple values where it gave none.
static bool try_solver_point(const Search *search) {
    bool any = false;
    for (size_t i = 0; i < search->variables->count; i++) {
        any |= search->values[i] != NULL;
        if (!search->values[i])
            search->values[i] = candidate(search, search->variables->items[i], 0);
    }
    return any && is_counterexample(search);
}

static Outcome decide(Algebra *algebra, const Formula *goal, const Formula *simple,
                      const Formula *assumptions) {
    const Variables *variables = variables_union(algebra, goal->variables, assumptions->variables);
    Search search = {algebra, goal, assumptions, variables,
                     ARENA_NEW(algebra->arena, const Formula *, variables->count)};
    Outcome refuted = {VERDICT_REFUTED, {variables->count, variables->items, search.values}};
    bool testable = !goal->opaque && !assumptions->opaque;
    if (testable && search_points(&search, 0, FIRST_SEARCH_POINTS))
        return refuted;
    if (solver_excludes(algebra, formula_not(algebra, simple), assumptions, variables,
                        search.values))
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
