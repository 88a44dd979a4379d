// What a difference rests on; and the same difference as a formula, for the solver.
#include "claims/gap.h"

#include "symbolic/solver.h"

enum { MOST_KINKS = 48, MOST_MONOMIALS = 256 };

bool gap_admits(const ClaimGap *gap, Interval range) {
    g_auto(Rational) least = RATIONAL_ZERO;
    fmpq_neg(least, gap->within);
    if (!interval_is_bounded(range) || fmpq_cmp(range.low, least) < 0 ||
        fmpq_cmp(range.high, gap->within) > 0)
        return false;
    if (fmpq_cmp(range.low, gap->seen->low) < 0 || fmpq_cmp(range.high, gap->seen->high) > 0)
        *gap->seen = interval_copy(gap->space->arena, interval_join(*gap->seen, range));
    return true;
}

static void add_monomials(const ClaimGap *gap, const uint32_t *ids, size_t count, bool coarse,
                          GHashTable *seen, GPtrArray *found) {
    gap->space->work->spent += count / 4;
    for (size_t i = 0; i < count; i++) {
        gpointer monomial = gap->space->monomials->pdata[ids[i]];
        if (!(coarse && ((const QuantityMonomial *)monomial)->plain) &&
            g_hash_table_add(seen, monomial))
            g_ptr_array_add(found, monomial);
    }
}

static int compare_ids(const void *left, const void *right) {
    uint32_t a = (*(const QuantityMonomial *const *)left)->id;
    uint32_t b = (*(const QuantityMonomial *const *)right)->id;
    return (a > b) - (a < b);
}

GPtrArray *gap_monomials(const ClaimGap *gap, bool coarse) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *found = g_ptr_array_new();
    LinearForm terms = gap->difference.terms;
    add_monomials(gap, terms.indices, terms.count, coarse, seen, found);
    for (guint next = 0; next < found->len; next++) {
        const QuantityMonomial *monomial = found->pdata[next];
        if (coarse && monomial->slack)
            continue;
        terms = monomial->argument.terms;
        add_monomials(gap, monomial->factors, monomial->degree, coarse, seen, found);
        add_monomials(gap, terms.indices, terms.count, coarse, seen, found);
    }
    g_ptr_array_sort(found, compare_ids);
    return found;
}

typedef struct {
    const ClaimGap *gap;
    Algebra *algebra;
    GHashTable *formulas; // of monomials
    const Formula *facts;
    size_t kinks;
} GapCases;

static const Formula *formula_of(const GapCases *cases, uint32_t id) {
    return g_hash_table_lookup(cases->formulas, quantity_monomial(cases->gap->space, id));
}

static const Formula *formula_of_terms(const GapCases *cases, LinearForm terms) {
    Algebra *algebra = cases->algebra;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    formulas_add(parts, formula_number(algebra, terms.bias));
    for (uint32_t i = 0; i < terms.count; i++)
        formulas_add(parts, formula_multiply(algebra, formula_number(algebra, terms.weights + i),
                                             formula_of(cases, terms.indices[i])));
    return formula_apply_list(algebra, FORMULA_ADD, parts);
}

static const Formula *formula_of_ramp(GapCases *cases, const Formula *u, const fmpq *knot) {
    Algebra *algebra = cases->algebra;
    cases->kinks++;
    return formula_binary(algebra, FORMULA_MAX,
                          formula_subtract(algebra, u, formula_number(algebra, knot)),
                          formula_integer(algebra, 0));
}

static const Formula *formula_of_curve(GapCases *cases, const Polyline *line, const Formula *u) {
    Algebra *algebra = cases->algebra;
    const Formula *sum =
        formula_add(algebra, formula_number(algebra, line->intercept),
                    formula_multiply(algebra, formula_number(algebra, line->slopes), u));
    g_auto(Rational) bend = RATIONAL_ZERO;
    for (size_t i = 0; i < line->count; i++) {
        polyline_bend(bend, line, i);
        sum = formula_add(algebra, sum,
                          formula_multiply(algebra, formula_number(algebra, bend),
                                           formula_of_ramp(cases, u, line->knots + i)));
    }
    return sum;
}

static const Formula *variable_in(GapCases *cases, Interval range) {
    Algebra *algebra = cases->algebra;
    const Formula *x = formula_variable(algebra, "x", SORT_REAL);
    if (range.low)
        cases->facts = formula_and(algebra, cases->facts,
                                   formula_at_most(algebra, formula_number(algebra, range.low), x));
    if (range.high)
        cases->facts =
            formula_and(algebra, cases->facts,
                        formula_at_most(algebra, x, formula_number(algebra, range.high)));
    return x;
}

// NULL for an atom that the solver is not good at.
static const Formula *formula_of_monomial(GapCases *cases, const QuantityMonomial *monomial) {
    Algebra *algebra = cases->algebra;
    const Formula *one = formula_integer(algebra, 1), *zero = formula_integer(algebra, 0);
    if (monomial->degree > 1) {
        const Formula *product = one;
        for (uint32_t i = 0; i < monomial->degree; i++)
            product = formula_multiply(algebra, product, formula_of(cases, monomial->factors[i]));
        return product;
    }
    const Formula *u = formula_of_terms(cases, monomial->argument.terms);
    switch (monomial->rule.kind) {
    case ATOM_LEAF:
        return variable_in(cases, monomial->range);
    case ATOM_SUM:
        return u;
    case ATOM_RAMP:
        return formula_of_ramp(cases, u, EXACT_ZERO);
    case ATOM_STEP:
        cases->kinks++;
        return formula_if(algebra, formula_less(algebra, zero, u), one, zero);
    case ATOM_CURVE:
        return monomial->rule.line->count <= MOST_KINKS
                   ? formula_of_curve(cases, monomial->rule.line, u)
                   : NULL;
    default:
        return NULL;
    }
}

static bool judge_counterexample(const GapCases *cases, Counterexample found) {
    const ClaimGap *gap = cases->gap;
    size_t inputs = gap->space->variable_count;
    fmpq *point = arena_copy_rationals(gap->space->arena, gap->anchor, inputs);
    for (uint32_t id = 0; id < inputs; id++)
        for (size_t i = 0; i < found.count; i++)
            if (found.variables[i] == formula_of(cases, id) &&
                found.values[i]->kind == FORMULA_NUMBER)
                fmpq_set(point + id, found.values[i]->number);
    return gap->judge(gap->data, point);
}

static Verdict decide_by_cases(const ClaimGap *gap) {
    g_autoptr(GPtrArray) monomials = gap_monomials(gap, false);
    if (monomials->len > MOST_MONOMIALS)
        return VERDICT_UNKNOWN;
    g_autoptr(Arena) arena = arena_new();
    Algebra *algebra = algebra_new(arena);
    GapCases cases = {gap, algebra, arena_hash_table(arena, NULL, NULL),
                      formula_bool(algebra, true), 0};
    for (guint i = 0; i < monomials->len; i++) {
        const Formula *formula = formula_of_monomial(&cases, monomials->pdata[i]);
        if (!formula || cases.kinks > MOST_KINKS)
            return VERDICT_UNKNOWN;
        g_hash_table_insert(cases.formulas, monomials->pdata[i], (gpointer)formula);
    }
    const Formula *within = formula_number(algebra, gap->within);
    const Formula *goal = formula_between(algebra, formula_negate(algebra, within),
                                          formula_of_terms(&cases, gap->difference.terms), within);
    gap_admits(gap, interval_closed(exact_neg(arena, gap->within), gap->within));
    // The prover would first split the cases by intervals, which takes far longer here.
    if (solver_excludes(algebra, formula_not(algebra, goal), cases.facts, &(Variables){0}, NULL))
        return VERDICT_PROVED;
    Counterexample found = {0};
    Verdict verdict = formula_prove(algebra, goal, cases.facts, &found);
    return verdict != VERDICT_REFUTED || judge_counterexample(&cases, found) ? verdict
                                                                             : VERDICT_UNKNOWN;
}

bool gap_is_plainly_small(const ClaimGap *gap) {
    return !gap->space->doubted && gap_admits(gap, quantity_bounds(gap->space, gap->difference));
}

Verdict gap_decide(const ClaimGap *gap, bool on_lines, bool *ask_solver) {
    if (gap_is_plainly_small(gap))
        return VERDICT_PROVED;
    if (quantity_exhausted(gap->space))
        return VERDICT_UNKNOWN;
    Verdict verdict = gap_decide_by_cells(gap, on_lines);
    if (verdict == VERDICT_UNKNOWN && *ask_solver) {
        verdict = decide_by_cases(gap);
        *ask_solver = verdict != VERDICT_UNKNOWN;
    }
    return verdict;
}
