// Turns formulas into conditions on polynomials. Every other part becomes a variable with true
// statements about it: what defines floor, ceil, min, max and if; its interval; and for powers and
// logarithms of one base that they are in step. Each statement is guarded by the conditions under
// which its part has a value, so that a part in a branch not taken constrains nothing.
#include "symbolic/solver.h"

#include "symbolic/algebra.h"
#include "symbolic/cases.h"
#include "symbolic/interval.h"

enum { EXPANDED_MAX_EXPONENT = 12, CURVE_MAX_POINTS = 16, NUMERAL_MAX_BITS = 8192 };
enum { MAX_FLOORS = 4, FLOOR_MAX_RATIO = 4 };

// value == base^exponent
typedef struct {
    const Formula *base, *exponent, *value;
} CurvePoint;

typedef struct {
    Algebra *algebra;
    const Formula *assumptions;
    GHashTable *translated;
    GPtrArray *axioms;     // conditions yet to be translated
    GPtrArray *conditions; // on polynomials
    GArray *points;
    const Formula *rounded_logarithm;     // the first one met
    const Formula *floors[MAX_FLOORS][2]; // real numbers, each with its floor
    size_t floor_count;
} Translation;

static const Formula *translate(Translation *translation, const Formula *x);

static void state(Translation *translation, const Formula *guard, const Formula *fact) {
    formulas_add(translation->axioms, formula_implies(translation->algebra, guard, fact));
}

static void state_interval(Translation *translation, const Formula *x) {
    Algebra *algebra = translation->algebra;
    Interval values = formula_interval(algebra, x, translation->assumptions);
    if (interval_is_bounded(values) &&
        fmpq_cmp(values.low, values.high) + (values.low_open || values.high_open) > 0)
        return; // it never has a value
    const Formula *unknown = translate(translation, x);
    if (values.low)
        formulas_add(
            translation->conditions,
            (values.low_open ? formula_less : formula_at_most)(
                algebra, translate(translation, formula_number(algebra, values.low)), unknown));
    if (values.high)
        formulas_add(
            translation->conditions,
            (values.high_open ? formula_less : formula_at_most)(
                algebra, unknown, translate(translation, formula_number(algebra, values.high))));
}

// A variable that stands for the part, so that normal forms can't see through what is stated.
static const Formula *alias_of(Translation *translation, const Formula *x) {
    const Formula *translated = translate(translation, x);
    const Formula *alias = formula_variable(translation->algebra, "alias", SORT_REAL);
    g_hash_table_insert(translation->translated, (gpointer)alias, (gpointer)translated);
    return alias;
}

// With a base above 1, one power exceeds a multiple of another as its exponent does.
static void relate_points(Translation *translation, CurvePoint a, CurvePoint b) {
    Algebra *algebra = translation->algebra;
    const Formula *guards[] = {formula_less(algebra, algebra->one, a.base),
                               formula_less(algebra, algebra->zero, a.value),
                               formula_less(algebra, algebra->zero, b.value)};
    const Formula *guard = formula_apply(algebra, FORMULA_AND, guards, G_N_ELEMENTS(guards));
    for (slong shift = -1; shift <= 1; shift++) {
        const Formula *exponents =
            formula_offset(algebra, formula_subtract(algebra, a.exponent, b.exponent), shift);
        const Formula *values = formula_subtract(
            algebra, formula_multiply(algebra, shift > 0 ? a.base : algebra->one, a.value),
            formula_multiply(algebra, shift < 0 ? a.base : algebra->one, b.value));
        for (FormulaKind kind = FORMULA_IS_POSITIVE; kind <= FORMULA_IS_NONNEGATIVE; kind++)
            state(translation, guard,
                  formula_equal(algebra, formula_unary(algebra, kind, exponents),
                                formula_unary(algebra, kind, values)));
    }
}

static void add_point(Translation *translation, const Formula *base, const Formula *exponent,
                      const Formula *value) {
    Algebra *algebra = translation->algebra;
    if (translation->points->len == CURVE_MAX_POINTS)
        return;
    CurvePoint point = {base, exponent, value};
    relate_points(translation, point, (CurvePoint){base, algebra->zero, algebra->one});
    for (guint i = 0; i < translation->points->len; i++)
        if (g_array_index(translation->points, CurvePoint, i).base == base)
            relate_points(translation, point, g_array_index(translation->points, CurvePoint, i));
    g_array_append_val(translation->points, point);
}

// base^(c1*m1 + c2*m2 + ...) from the powers base^m, for small whole coefficients.
static void state_factors(Translation *translation, const Formula *x, const Formula *value) {
    Algebra *algebra = translation->algebra;
    const Formula *sides[] = {value, algebra->one};
    Operands terms = operands_of(FORMULA_ADD, x->args + 1);
    for (size_t i = 0; i < terms.count; i++) {
        slong times = 0;
        const Formula *monomial = monomial_part(algebra, terms.items[i]);
        if (!formula_get_integer(coefficient_part(algebra, terms.items[i]), &times) ||
            labs(times) > EXPANDED_MAX_EXPONENT || monomial == x->args[1])
            return;
        const Formula *factor = alias_of(translation, formula_power(algebra, x->args[0], monomial));
        sides[times > 0] =
            formula_multiply(algebra, sides[times > 0],
                             formula_power(algebra, factor, formula_integer(algebra, labs(times))));
    }
    state(translation, formula_less(algebra, algebra->zero, x->args[0]),
          formula_equal(algebra, sides[0], sides[1]));
}

static void describe_power(Translation *translation, const Formula *x) {
    Algebra *algebra = translation->algebra;
    const Formula *base = x->args[0], *exponent = x->args[1], *value = alias_of(translation, x);
    const Formula *positive = formula_less(algebra, algebra->zero, base);
    state(translation, positive, formula_less(algebra, algebra->zero, value));
    if (formula_is_number(exponent)) {
        const fmpz *p = fmpq_numref(exponent->number), *q = fmpq_denref(exponent->number);
        if (fmpz_bits(p) > 3 || fmpz_bits(q) > 3)
            return;
        const Formula *inner = alias_of(translation, base);
        const Formula *raised = formula_power(algebra, value, formula_integer(algebra, *q));
        const Formula *lifted = formula_power(algebra, inner, formula_integer(algebra, labs(*p)));
        state(
            translation,
            *q == 1 ? formula_not(algebra, formula_equal(algebra, base, algebra->zero)) : positive,
            *p > 0
                ? formula_equal(algebra, raised, lifted)
                : formula_equal(algebra, formula_multiply(algebra, raised, lifted), algebra->one));
        return;
    }
    state(translation, formula_equal(algebra, base, algebra->one),
          formula_equal(algebra, value, algebra->one));
    if (surely_whole(algebra, exponent, translation->assumptions)) { // Bernoulli's inequality
        const Formula *line =
            formula_multiply(algebra, exponent, formula_offset(algebra, base, -1));
        state(translation, positive,
              formula_at_most(algebra, formula_offset(algebra, line, 1), value));
    }
    add_point(translation, base, exponent, value);
    state_factors(translation, x, value);
}

static void describe(Translation *translation, const Formula *x) {
    Algebra *algebra = translation->algebra;
    const Formula *const *args = x->args;
    if (x->sort > SORT_REAL || formula_is_number(x))
        return;
    if (x->kind != FORMULA_VARIABLE)
        state_interval(translation, x);
    if (x->sort == SORT_NAT)
        state(translation, algebra->truth,
              formula_at_most(algebra, algebra->zero, alias_of(translation, x)));
    if (x->kind == FORMULA_POWER)
        describe_power(translation, x);
    if (x->kind == FORMULA_LOG2)
        add_point(translation, algebra->two, alias_of(translation, x), args[0]);
    if (x->kind == FORMULA_LN)
        state(translation, formula_less(algebra, algebra->zero, args[0]),
              formula_equal(algebra, alias_of(translation, x),
                            formula_multiply(algebra,
                                             formula_unary(algebra, FORMULA_LN, algebra->two),
                                             formula_unary(algebra, FORMULA_LOG2, args[0]))));
    if (x->kind == FORMULA_LN)
        state(translation, formula_less(algebra, algebra->zero, args[0]),
              formula_at_most(algebra, alias_of(translation, x),
                              formula_offset(algebra, args[0], -1)));
    if (x->kind == FORMULA_EXP)
        state(translation, algebra->truth,
              formula_at_most(algebra, formula_offset(algebra, args[0], 1),
                              alias_of(translation, x)));
    if (x->kind == FORMULA_BOUNDED)
        state(translation, algebra->truth,
              formula_at_most(algebra, args[1], alias_of(translation, x)));
    if (x->kind == FORMULA_BOUNDED && x->count == 3)
        state(translation, algebra->truth,
              formula_at_most(algebra, alias_of(translation, x),
                              formula_binary(algebra, FORMULA_MAX, args[1], args[2])));
}

// Never a natural number, of which normal forms would drop the statement that it is one.
static const Formula *fresh_number(Algebra *algebra, bool whole) {
    return formula_variable(algebra, "x", whole ? SORT_INT : SORT_REAL);
}

static const Formula *fresh_condition(Algebra *algebra) {
    return formula_less(algebra, algebra->zero, fresh_number(algebra, false));
}

static const Formula *translate_unknown(Translation *translation, const Formula *x) {
    Algebra *algebra = translation->algebra;
    const Formula *unknown =
        x->kind == FORMULA_BOUNDED ? translate(translation, x->args[0])
        : x->sort == SORT_BOOL
            ? fresh_condition(algebra)
            : fresh_number(algebra, surely_whole(algebra, x, translation->assumptions));
    g_hash_table_insert(translation->translated, (gpointer)x, (gpointer)unknown);
    if (g_hash_table_size(translation->translated) < SOLVER_MAX_NODES)
        describe(translation, x);
    return unknown;
}

static void define(Translation *translation, const Formula *guard, const Formula *fact) {
    formulas_add(translation->conditions, formula_implies(translation->algebra, guard, fact));
}

static const Formula *define_extremum(Translation *translation, FormulaKind kind,
                                      const Formula *const *args, size_t count) {
    Algebra *algebra = translation->algebra;
    bool whole = true;
    for (size_t i = 0; i < count; i++)
        whole &= formula_has_integer_sort(args[i]);
    const Formula *value = fresh_number(algebra, whole);
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        const Formula *low = kind == FORMULA_MAX ? args[i] : value;
        const Formula *high = kind == FORMULA_MAX ? value : args[i];
        define(translation, algebra->truth, formula_at_most(algebra, low, high));
        formulas_add(reached, formula_at_most(algebra, high, low));
    }
    define(translation, algebra->truth, formula_apply_list(algebra, FORMULA_OR, reached));
    return value;
}

// If u = m v + c, then floor(u) - m floor(v) is floor(m f + c) for some f in [0, 1): one of a few
// numbers. A search that splits on the floors themselves never ends, where they have no bounds.
static void relate_floors(Translation *translation, const Formula *const u[2],
                          const Formula *const v[2]) {
    Algebra *algebra = translation->algebra;
    for (slong m = 2; m <= FLOOR_MAX_RATIO; m++) {
        const Formula *ratio = formula_integer(algebra, m);
        const Formula *c = formula_subtract(algebra, u[0], formula_multiply(algebra, ratio, v[0]));
        if (!formula_is_number(c))
            continue;
        const Formula *past = formula_subtract(
            algebra, formula_subtract(algebra, u[1], formula_multiply(algebra, ratio, v[1])),
            formula_unary(algebra, FORMULA_FLOOR, c));
        const Formula *cases = algebra->falsehood;
        for (slong i = 0; i <= m; i++)
            cases = formula_or(algebra, cases,
                               formula_equal(algebra, past, formula_integer(algebra, i)));
        define(translation, algebra->truth, cases);
    }
}

static void note_floor(Translation *translation, const Formula *argument, const Formula *floor) {
    const Formula **floors = translation->floors[translation->floor_count];
    floors[0] = argument;
    floors[1] = floor;
    for (size_t i = 0; i < translation->floor_count; i++) {
        relate_floors(translation, floors, translation->floors[i]);
        relate_floors(translation, translation->floors[i], floors);
    }
    translation->floor_count++;
}

// The whole number of times that `b` goes into `a`. It is free if b is 0.
static const Formula *define_quotient(Translation *translation, const Formula *a,
                                      const Formula *b) {
    Algebra *algebra = translation->algebra;
    const Formula *times = fresh_number(algebra, true), *zero = algebra->zero;
    const Formula *rest = formula_subtract(algebra, a, formula_multiply(algebra, b, times));
    define(
        translation, formula_less(algebra, zero, b),
        formula_and(algebra, formula_at_most(algebra, zero, rest), formula_less(algebra, rest, b)));
    define(
        translation, formula_less(algebra, b, zero),
        formula_and(algebra, formula_at_most(algebra, rest, zero), formula_less(algebra, b, rest)));
    if (formula_is_number(b) && !formula_is_zero(b) && !formula_has_integer_sort(a) &&
        translation->floor_count < MAX_FLOORS)
        note_floor(translation, formula_divide(algebra, a, b), times);
    return times;
}

static const Formula *define_choice(Translation *translation, const Formula *const *args) {
    Algebra *algebra = translation->algebra;
    const Formula *value = fresh_number(algebra, formula_has_integer_sort(args[1]) &&
                                                     formula_has_integer_sort(args[2]));
    define(translation, args[0], formula_equal(algebra, value, args[1]));
    define(translation, formula_not(algebra, args[0]), formula_equal(algebra, value, args[2]));
    return value;
}

static const Formula *translate_operation(Translation *translation, const Formula *x,
                                          const Formula *const *args) {
    Algebra *algebra = translation->algebra;
    switch (x->kind) {
    case FORMULA_ABS:
        return define_extremum(translation, FORMULA_MAX,
                               (const Formula *[]){args[0], formula_negate(algebra, args[0])}, 2);
    case FORMULA_FLOOR:
        return define_quotient(translation, args[0], algebra->one);
    case FORMULA_CEIL:
        return formula_negate(algebra, define_quotient(translation, args[0], algebra->minus_one));
    case FORMULA_MIN:
    case FORMULA_MAX:
        return define_extremum(translation, x->kind, args, x->count);
    case FORMULA_MOD:
        return formula_subtract(
            algebra, args[0],
            formula_multiply(algebra, args[1], define_quotient(translation, args[0], args[1])));
    case FORMULA_IF:
        return define_choice(translation, args);
    default:
        return formula_apply(algebra, x->kind, args, x->count);
    }
}

static bool is_native(const Formula *x) {
    if (x->kind == FORMULA_POWER)
        return formula_is_number(x->args[1]) && x->args[1]->sort == SORT_NAT &&
               fmpq_cmp_ui(x->args[1]->number, EXPANDED_MAX_EXPONENT) <= 0;
    return (x->kind >= FORMULA_ADD && x->kind <= FORMULA_MOD) ||
           (x->kind >= FORMULA_IF && x->kind <= FORMULA_OR && x->sort != SORT_OBJECT);
}

// A sum that normal forms left inside a product is too long to multiply out, so it gets a name.
static const Formula *translate_argument(Translation *translation, const Formula *x, size_t i) {
    Algebra *algebra = translation->algebra;
    const Formula *argument = x->args[i];
    if (argument->kind == FORMULA_UNDEFINED)
        return x->kind == FORMULA_AND || x->kind == FORMULA_OR ? fresh_condition(algebra)
                                                               : fresh_number(algebra, false);
    const Formula *result = translate(translation, argument);
    if (argument->kind != FORMULA_ADD || (x->kind != FORMULA_MULTIPLY && x->kind != FORMULA_POWER))
        return result;
    const Formula *name = fresh_number(algebra, formula_has_integer_sort(result));
    define(translation, algebra->truth, formula_equal(algebra, name, result));
    return name;
}

// 2^k is even for a whole k >= 1. That lets ceil(log2(d)) meet ceil(log2(ceil(d / 2))).
static void state_even_power(Translation *translation, const Formula *k) {
    Algebra *algebra = translation->algebra;
    const Formula *twice = formula_multiply(algebra, algebra->two, fresh_number(algebra, true));
    state(translation, formula_less(algebra, algebra->zero, k),
          formula_equal(algebra, formula_power(algebra, algebra->two, k), twice));
}

// One rounded logarithm alone gains nothing by it.
static void relate_rounded_logarithm(Translation *translation, const Formula *k) {
    const Formula *first = translation->rounded_logarithm;
    if (!first) {
        translation->rounded_logarithm = k;
    } else if (variables_union(translation->algebra, first->variables, k->variables)->count <
               first->variables->count + k->variables->count) {
        state_even_power(translation, first);
        state_even_power(translation, k);
    }
}

static const Formula *translate(Translation *translation, const Formula *x) {
    const Formula *result = g_hash_table_lookup(translation->translated, x);
    if (result)
        return result;
    if (x->kind == FORMULA_TRUE || x->kind == FORMULA_FALSE ||
        (formula_is_number(x) && rational_bits(x->number) <= NUMERAL_MAX_BITS))
        return x;
    if (!is_native(x))
        return translate_unknown(translation, x);
    g_autofree const Formula **args = g_new0(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = translate_argument(translation, x, i);
    result = translate_operation(translation, x, args);
    g_hash_table_insert(translation->translated, (gpointer)x, (gpointer)result);
    if ((x->kind == FORMULA_CEIL || x->kind == FORMULA_FLOOR) && x->args[0]->kind == FORMULA_LOG2)
        relate_rounded_logarithm(translation, x);
    // Bounds are what the lemmas on products start from.
    if (x->kind >= FORMULA_ABS && x->kind <= FORMULA_IF && !x->partial && !x->opaque)
        state_interval(translation, x);
    return result;
}

static const Formula *read_value(Translation *translation, Relaxation *relaxation,
                                 const Formula *variable) {
    const Formula *unknown = g_hash_table_lookup(translation->translated, variable);
    if (!unknown)
        return NULL;
    if (variable->sort == SORT_BOOL)
        return formula_bool(translation->algebra, relaxation_satisfies(relaxation, unknown));
    g_auto(Rational) number = RATIONAL_ZERO;
    relaxation_value(relaxation, number, unknown);
    if (formula_has_integer_sort(variable))
        rational_round(number, FORMULA_CEIL, number);
    return formula_number(translation->algebra, number);
}

bool solver_excludes(Algebra *algebra, const Formula *claim, const Formula *assumptions,
                     const Variables *variables, const Formula **values) {
    g_autoptr(GHashTable) translated = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) axioms = g_ptr_array_new();
    g_autoptr(GPtrArray) conditions = g_ptr_array_new();
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(CurvePoint));
    Translation translation = {algebra, assumptions, translated,
                               axioms,  conditions,  .points = points};
    formulas_add(axioms, claim);
    formulas_add_flat(axioms, FORMULA_AND, assumptions);
    for (guint i = 0; i < axioms->len && g_hash_table_size(translated) < 2 * SOLVER_MAX_NODES; i++)
        if (((const Formula *)axioms->pdata[i])->kind != FORMULA_UNDEFINED)
            formulas_add(conditions, translate(&translation, axioms->pdata[i]));

    // Each failure that takes all its steps leaves fewer for the next.
    int64_t steps = SOLVER_MAX_STEPS / (1 + algebra->solver_failures / SOLVER_FAILURES_A_CUT);
    g_auto(Relaxation) relaxation;
    relaxation_init(&relaxation, algebra, steps);
    bool excluded = cases_exclude(&relaxation, conditions);
    algebra->solver_failures += relaxation.steps <= 0;
    for (size_t i = 0; i < variables->count; i++)
        values[i] = excluded ? NULL : read_value(&translation, &relaxation, variables->items[i]);
    return excluded;
}
