// Exact evaluation of a goal at points, under a small budget for each, and the simplest points.
#include "symbolic/points.h"

#include "symbolic/algebra.h"

enum {
    CANDIDATE_COUNT = 8,
    SEARCH_MAX_STEPS = 200000, // for one point
    SEARCH_MAX_TOTAL_STEPS = 10 * SEARCH_MAX_STEPS,
};

PointSearch points_new(Algebra *algebra, const Formula *goal, const Formula *assumptions) {
    const Variables *variables = variables_union(algebra, goal->variables, assumptions->variables);
    return (PointSearch){algebra,
                         goal,
                         assumptions,
                         variables,
                         ARENA_NEW(algebra->arena, const Formula *, variables->count),
                         0};
}

const Formula *points_value(PointSearch *search, const Formula *formula) {
    Algebra *algebra = search->algebra;
    size_t steps_before = algebra->enumeration_steps, work_before = algebra->work;
    algebra->enumerations++;
    algebra->enumeration_steps = ENUMERATION_MAX_STEPS - SEARCH_MAX_STEPS;
    const Formula *value = formula_substitute(algebra, formula, search->variables->items,
                                              search->values, search->variables->count);
    algebra->enumerations--;
    search->steps += algebra->enumeration_steps - (ENUMERATION_MAX_STEPS - SEARCH_MAX_STEPS);
    algebra->work = work_before;
    algebra->enumeration_steps = steps_before;
    return value;
}

bool points_meet_assumptions(PointSearch *search) {
    for (size_t i = 0; i < search->variables->count; i++)
        if (search->values[i]->sort > search->variables->items[i]->sort ||
            search->values[i]->kind == FORMULA_UNDEFINED)
            return false;
    return points_value(search, search->assumptions) == search->algebra->truth;
}

bool points_break_goal(PointSearch *search) {
    return points_meet_assumptions(search) &&
           points_value(search, search->goal) == search->algebra->falsehood;
}

const Formula *points_simple_value(Algebra *algebra, const Formula *variable, Interval values,
                                   size_t choice) {
    static const slong WHOLE_STEPS[CANDIDATE_COUNT] = {0, 1, 2, 3, 4, 5, 7, 9};
    static const slong FREE_STEPS[CANDIDATE_COUNT] = {0, 1, -1, 2, -2, 3, -5, 7};
    static const slong SIXTEENTHS[CANDIDATE_COUNT] = {0, 16, 8, 32, 4, 48, 1, 112};
    static const slong SHARES[CANDIDATE_COUNT] = {8, 0, 16, 4, 12, 2, 1, 15};
    if (variable->sort == SORT_BOOL)
        return formula_bool(algebra, choice % 2);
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

static const Formula *candidate(const PointSearch *search, const Formula *variable, size_t choice) {
    Interval values = formula_interval(search->algebra, variable, search->assumptions);
    return points_simple_value(search->algebra, variable, values, choice);
}

// The first points take each variable's first few candidates; later ones range further.
bool points_try_small(PointSearch *search, size_t first, size_t last) {
    g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
    for (size_t point = first; point < last && search->steps < SEARCH_MAX_TOTAL_STEPS; point++) {
        size_t choices = MIN(1 + (point + 7) / 8, CANDIDATE_COUNT);
        guint state = hash_combine(point, 1);
        for (size_t i = 0; i < search->variables->count; i++) {
            state = hash_combine(state, i + 2);
            search->values[i] =
                candidate(search, search->variables->items[i], (state >> 12) % choices);
        }
        const Formula *key =
            formula_apply(search->algebra, FORMULA_LIST, search->values, search->variables->count);
        if (g_hash_table_add(tried, (gpointer)key) && points_break_goal(search))
            return true;
    }
    return false;
}

bool points_try_given(PointSearch *search) {
    bool any = false;
    for (size_t i = 0; i < search->variables->count; i++) {
        any |= search->values[i] != NULL;
        if (!search->values[i])
            search->values[i] = candidate(search, search->variables->items[i], 0);
    }
    return any && points_break_goal(search);
}
