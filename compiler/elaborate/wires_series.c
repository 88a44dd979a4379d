// A composition of any number of steps on two values, u and a, that sums a series. Step t, from 0,
// takes u to g(u), with g mapping [0, 1] into itself, and adds r^t d(u) to a. Suppose that a
// quadratic q has d(u) = q(u) - r q(g(u)) on [0, 1]. Then the sum telescopes: by induction, after n
// steps a is a_0 + q(u_0) - r^n q(u_n), with u_n somewhere in [0, 1].
//
// r and q are guessed from a few values, and then each of these statements is proved. A step may
// pass a through a ReLU, in which case that formula must also show that a is never negative.
#include "elaborate/wires.h"

#include "symbolic/prove.h"

typedef struct {
    WireRun *run;
    Algebra *algebra;
    const Formula *t, *u, *a;   // variables
    const Formula *next, *gain; // g(u), and what step t adds to a
    const Formula *ratio, *q;
    bool rectifies;
} SeriesStep;

static const Formula *fraction(Algebra *algebra, slong above, slong below) {
    return formula_divide(algebra, formula_integer(algebra, above),
                          formula_integer(algebra, below));
}

static const Formula *in_unit(Algebra *algebra, const Formula *u) {
    return formula_between(algebra, formula_integer(algebra, 0), u, formula_integer(algebra, 1));
}

static const Formula *at(const SeriesStep *step, const Formula *f, slong t, const Formula *u) {
    Algebra *algebra = step->algebra;
    return formula_replace(
        algebra, formula_replace(algebra, f, step->t, formula_integer(algebra, t)), step->u, u);
}

static bool holds_on_unit(const SeriesStep *step, const Formula *goal) {
    return formula_prove(step->algebra, goal, in_unit(step->algebra, step->u), NULL) ==
           VERDICT_PROVED;
}

// Runs the generator's body on (u, a), with u at `place`.
static bool read_step(SeriesStep *step, const Term *generator, const WireBinding *bindings,
                      size_t place) {
    WireRun *run = step->run;
    Algebra *algebra = step->algebra;
    const Formula *state[2];
    state[place] = step->u;
    state[1 - place] = step->a;
    WireBinding *inner = ARENA_NEW(run->ev->arena, WireBinding, 1);
    *inner = (WireBinding){
        generator->formulas[0],
        formula_subtract(algebra, wires_bind(run, bindings, generator->formulas[2]), step->t),
        bindings};
    run->binders++;
    Wires *after = wires_apply(run, generator->parts[0], inner, wires_of_list(run, state, 2));
    step->next = wires_at(run, after, formula_integer(algebra, (slong)place + 1));
    const Formula *sum = wires_at(run, after, formula_integer(algebra, 2 - (slong)place));
    run->binders--;
    if (!step->next || !sum)
        return false;
    step->gain = formula_subtract(algebra, sum, step->a);
    step->rectifies = formula_depends_on(step->gain, step->a);
    if (step->rectifies)
        step->gain = formula_simplify(
            algebra, step->gain, formula_at_most(algebra, formula_integer(algebra, 0), step->a));
    const Variables *others = variables_without(algebra, step->next->variables, step->u);
    others = variables_union(algebra, others,
                             variables_without(algebra, step->gain->variables, step->t));
    return variables_without(algebra, others, step->u)->count == 0;
}

// Elimination, for the coefficients of 1, u and u^2 in d(u) = q(u) - r q(g(u)) at three points.
static bool guess_quadratic(SeriesStep *step) {
    static const slong points[][2] = {{0, 1}, {1, 7}, {7, 11}};
    Algebra *algebra = step->algebra;
    const Formula *rows[3][4];
    for (int i = 0; i < 3; i++) {
        const Formula *u = fraction(algebra, points[i][0], points[i][1]);
        const Formula *power = formula_integer(algebra, 1), *image = step->ratio;
        for (int k = 0; k < 3; k++) {
            rows[i][k] = formula_subtract(algebra, power, image);
            power = formula_multiply(algebra, power, u);
            image = formula_multiply(algebra, image, at(step, step->next, 0, u));
        }
        rows[i][3] = at(step, step->gain, 0, u);
    }
    for (int pivot = 0; pivot < 3; pivot++)
        for (int i = 0; i < 3; i++) {
            const Formula *share = formula_divide(algebra, rows[i][pivot], rows[pivot][pivot]);
            for (int k = 0; i != pivot && k < 4; k++)
                rows[i][k] = formula_subtract(algebra, rows[i][k],
                                              formula_multiply(algebra, share, rows[pivot][k]));
        }
    step->q = formula_integer(algebra, 0);
    for (int k = 3; k-- > 0;)
        step->q = formula_add(algebra, formula_multiply(algebra, step->q, step->u),
                              formula_divide(algebra, rows[k][3], rows[k][k]));
    return step->q->kind != FORMULA_UNDEFINED;
}

static bool telescopes(SeriesStep *step) {
    Algebra *algebra = step->algebra;
    const Formula *sample = fraction(algebra, 1, 7), *first = at(step, step->gain, 0, step->u);
    step->ratio =
        formula_divide(algebra, at(step, step->gain, 1, sample), at(step, step->gain, 0, sample));
    if (step->ratio->kind != FORMULA_NUMBER || fmpq_sgn(step->ratio->number) <= 0 ||
        step->gain !=
            formula_multiply(algebra, formula_power(algebra, step->ratio, step->t), first) ||
        !guess_quadratic(step))
        return false;
    const Formula *later = formula_multiply(algebra, step->ratio, at(step, step->q, 0, step->next));
    return holds_on_unit(step, in_unit(algebra, step->next)) &&
           holds_on_unit(step,
                         formula_equal(algebra, first, formula_subtract(algebra, step->q, later)));
}

// The extreme of q on [0, 1] is at an end, or at its top.
static const Formula *extreme_of(const SeriesStep *step, FormulaKind kind) {
    Algebra *algebra = step->algebra;
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    const Formula *right = at(step, step->q, 0, one), *start = at(step, step->q, 0, zero);
    const Formula *left = at(step, step->q, 0, formula_integer(algebra, -1));
    const Formula *bend = formula_subtract(algebra, formula_add(algebra, left, right),
                                           formula_add(algebra, start, start));
    const Formula *top = formula_divide(algebra, formula_subtract(algebra, left, right),
                                        formula_add(algebra, bend, bend));
    bool inside = !formula_is_zero(bend) && in_unit(algebra, top)->kind == FORMULA_TRUE;
    const Formula *values[] = {start, right, inside ? at(step, step->q, 0, top) : start};
    return formula_apply(algebra, kind, values, G_N_ELEMENTS(values));
}

static Wires *sum_series(SeriesStep *step, const Formula *count, Wires *input, size_t place) {
    WireRun *run = step->run;
    Algebra *algebra = step->algebra;
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    const Formula *u = wires_at(run, input, formula_integer(algebra, (slong)place + 1));
    const Formula *a = wires_at(run, input, formula_integer(algebra, 2 - (slong)place));
    if (!u || !a || !wires_prove_between(run, zero, u, one))
        return NULL;
    const Formula *limit = formula_add(algebra, a, at(step, step->q, 0, u));
    const Formula *least = extreme_of(step, FORMULA_MIN), *most = extreme_of(step, FORMULA_MAX);
    // With r <= 1, no r^n q is above max(0, q).
    if (step->rectifies &&
        !(fmpq_cmp_ui(step->ratio->number, 1) <= 0 &&
          wires_prove(run, formula_at_most(
                               algebra, formula_binary(algebra, FORMULA_MAX, zero, most), limit))))
        return NULL;
    const Formula *state[2], *tail = wires_error(run, least, most);
    state[place] = wires_error(run, zero, one);
    if (!tail || !state[place])
        return NULL;
    state[1 - place] = formula_subtract(
        algebra, limit,
        formula_multiply(algebra, formula_power(algebra, step->ratio, count), tail));
    return wires_of_list(run, state, 2);
}

Wires *wires_by_series(WireRun *run, const Term *generator, const WireBinding *bindings,
                       Wires *input) {
    Algebra *algebra = run->ev->algebra;
    const Term *body = generator->parts[0];
    if (body->inputs != formula_integer(algebra, 2) || body->outputs != body->inputs)
        return NULL;
    IndexRange range = {generator->formulas[0], wires_bind(run, bindings, generator->formulas[1]),
                        wires_bind(run, bindings, generator->formulas[2])};
    const Formula *count = formula_simplify(algebra, range_count(algebra, range), run->assumptions);
    for (size_t place = 0; place < 2; place++) {
        SeriesStep step = {run, algebra, formula_variable(algebra, "t", SORT_NAT),
                           formula_variable(algebra, "u", SORT_REAL),
                           .a = formula_variable(algebra, "a", SORT_REAL)};
        if (read_step(&step, generator, bindings, place) && telescopes(&step))
            return sum_series(&step, count, input, place);
    }
    return NULL;
}
