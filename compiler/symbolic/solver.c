// Translates formulas for Z3. Polynomials, floor, ceil, min, max and if go over as they are. Every
// other part becomes an unknown with true statements about it: its interval, and for powers and
// logarithms of one base that they are in step. Each statement is guarded by the conditions under
// which its part has a value, so that a part in a branch not taken constrains nothing.
#include "symbolic/solver.h"

#include <z3.h>

#include "symbolic/algebra.h"
#include "symbolic/interval.h"

enum {
    EXPANDED_MAX_EXPONENT = 12,
    CURVE_MAX_POINTS = 16,
    NUMERAL_MAX_BITS = 8192,
    COMPLETE_MAX_VARIABLES = 3,
    COMPLETE_MAX_DEGREE = 4
};

struct Solver {
    Z3_context z3;
};

// value == base^exponent
typedef struct {
    const Formula *base, *exponent, *value;
} CurvePoint;

typedef struct {
    Algebra *algebra;
    Z3_context z3;
    Z3_solver solver;
    const Formula *assumptions;
    GHashTable *translated;
    GPtrArray *axioms; // conditions yet to be translated
    GArray *points;
    bool over_reals; // forgets which unknowns are whole
} Translation;

static Z3_ast translate(Translation *translation, const Formula *x);

static void free_solver(gpointer solver) {
    Z3_del_context(((Solver *)solver)->z3);
}

static Z3_context context_of(Algebra *algebra) {
    if (!algebra->solver) {
        Z3_config config = Z3_mk_config();
        algebra->solver = ARENA_NEW(algebra->arena, Solver, 1);
        algebra->solver->z3 = Z3_mk_context(config);
        Z3_del_config(config);
        Z3_set_error_handler(algebra->solver->z3, NULL);
        arena_defer(algebra->arena, free_solver, algebra->solver);
    }
    return algebra->solver->z3;
}

static void state(Translation *translation, const Formula *guard, const Formula *fact) {
    formulas_add(translation->axioms, formula_implies(translation->algebra, guard, fact));
}

static void state_interval(Translation *translation, const Formula *x) {
    Algebra *algebra = translation->algebra;
    Interval values = formula_interval(algebra, x, translation->assumptions);
    End low = values.low, high = values.high;
    if (low.value && high.value &&
        fmpq_cmp(low.value->number, high.value->number) + (low.open || high.open) > 0)
        return; // it never has a value
    Z3_context z3 = translation->z3;
    Z3_ast unknown = translate(translation, x);
    if (low.value)
        Z3_solver_assert(
            z3, translation->solver,
            (low.open ? Z3_mk_gt : Z3_mk_ge)(z3, unknown, translate(translation, low.value)));
    if (high.value)
        Z3_solver_assert(
            z3, translation->solver,
            (high.open ? Z3_mk_lt : Z3_mk_le)(z3, unknown, translate(translation, high.value)));
}

// A variable that stands for the part, so that normal forms can't see through what is stated.
static const Formula *alias_of(Translation *translation, const Formula *x) {
    Z3_ast translated = translate(translation, x);
    const Formula *alias = formula_variable(translation->algebra, "alias", SORT_REAL);
    g_hash_table_insert(translation->translated, (gpointer)alias, translated);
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
    if (x->kind == FORMULA_BOUNDED)
        state(translation, algebra->truth,
              formula_at_most(algebra, args[1], alias_of(translation, x)));
    if (x->kind == FORMULA_BOUNDED && x->count == 3)
        state(translation, algebra->truth,
              formula_at_most(algebra, alias_of(translation, x),
                              formula_binary(algebra, FORMULA_MAX, args[1], args[2])));
}

static Z3_ast fresh_number(Z3_context z3, bool whole) {
    Z3_ast unknown = Z3_mk_fresh_const(z3, "x", whole ? Z3_mk_int_sort(z3) : Z3_mk_real_sort(z3));
    return whole ? Z3_mk_int2real(z3, unknown) : unknown;
}

static Z3_ast translate_unknown(Translation *translation, const Formula *x) {
    Z3_context z3 = translation->z3;
    Z3_ast unknown =
        x->kind == FORMULA_BOUNDED ? translate(translation, x->args[0])
        : x->sort == SORT_BOOL
            ? Z3_mk_fresh_const(z3, "p", Z3_mk_bool_sort(z3))
            : fresh_number(z3, !translation->over_reals &&
                                   surely_whole(translation->algebra, x, translation->assumptions));
    g_hash_table_insert(translation->translated, (gpointer)x, unknown);
    if (g_hash_table_size(translation->translated) < SOLVER_MAX_NODES)
        describe(translation, x);
    return unknown;
}

static Z3_ast translate_number(Z3_context z3, const fmpq *number) {
    char *digits = fmpq_get_str(NULL, 10, number);
    Z3_ast numeral = Z3_mk_numeral(z3, digits, Z3_mk_real_sort(z3));
    flint_free(digits);
    return numeral;
}

static Z3_ast floor_of(Z3_context z3, Z3_ast x) {
    return Z3_mk_int2real(z3, Z3_mk_real2int(z3, x));
}

static Z3_ast translate_operation(Translation *translation, const Formula *x, Z3_ast *args) {
    Z3_context z3 = translation->z3;
    Z3_ast zero = Z3_mk_real(z3, 0, 1), result = args[0];
    switch (x->kind) {
    case FORMULA_ADD:
        return Z3_mk_add(z3, x->count, args);
    case FORMULA_MULTIPLY:
        return Z3_mk_mul(z3, x->count, args);
    case FORMULA_POWER:
        for (slong i = 1; fmpq_cmp_si(x->args[1]->number, i) > 0; i++)
            result = Z3_mk_mul(z3, 2, (Z3_ast[]){result, args[0]});
        return result;
    case FORMULA_ABS:
        return Z3_mk_ite(z3, Z3_mk_ge(z3, result, zero), result, Z3_mk_unary_minus(z3, result));
    case FORMULA_FLOOR:
        return floor_of(z3, result);
    case FORMULA_CEIL:
        return Z3_mk_unary_minus(z3, floor_of(z3, Z3_mk_unary_minus(z3, result)));
    case FORMULA_MIN:
    case FORMULA_MAX:
        for (size_t i = 1; i < x->count; i++)
            result =
                Z3_mk_ite(z3, (x->kind == FORMULA_MAX ? Z3_mk_ge : Z3_mk_le)(z3, result, args[i]),
                          result, args[i]);
        return result;
    case FORMULA_MOD: {
        Z3_ast times = floor_of(z3, Z3_mk_div(z3, result, args[1]));
        return Z3_mk_sub(z3, 2, (Z3_ast[]){result, Z3_mk_mul(z3, 2, (Z3_ast[]){args[1], times})});
    }
    case FORMULA_IF:
        return Z3_mk_ite(z3, args[0], args[1], args[2]);
    case FORMULA_IS_ZERO:
        return Z3_mk_eq(z3, result, zero);
    case FORMULA_IS_POSITIVE:
        return Z3_mk_gt(z3, result, zero);
    case FORMULA_IS_NONNEGATIVE:
        return Z3_mk_ge(z3, result, zero);
    case FORMULA_NOT:
        return Z3_mk_not(z3, result);
    default:
        return (x->kind == FORMULA_AND ? Z3_mk_and : Z3_mk_or)(z3, x->count, args);
    }
}

static bool is_native(const Formula *x) {
    if (x->kind == FORMULA_POWER)
        return formula_is_number(x->args[1]) && x->args[1]->sort == SORT_NAT &&
               fmpq_cmp_ui(x->args[1]->number, EXPANDED_MAX_EXPONENT) <= 0;
    return (x->kind >= FORMULA_ADD && x->kind <= FORMULA_MOD) ||
           (x->kind >= FORMULA_IF && x->kind <= FORMULA_OR && x->sort != SORT_OBJECT);
}

static Z3_ast translate(Translation *translation, const Formula *x) {
    Z3_context z3 = translation->z3;
    Z3_ast result = g_hash_table_lookup(translation->translated, x);
    if (result)
        return result;
    if (x->kind == FORMULA_TRUE || x->kind == FORMULA_FALSE)
        return x->kind == FORMULA_TRUE ? Z3_mk_true(z3) : Z3_mk_false(z3);
    if (formula_is_number(x) && rational_bits(x->number) <= NUMERAL_MAX_BITS)
        return translate_number(z3, x->number);
    if (!is_native(x))
        return translate_unknown(translation, x);
    g_autofree Z3_ast *args = g_new0(Z3_ast, x->count);
    bool of_conditions = x->kind == FORMULA_AND || x->kind == FORMULA_OR;
    for (size_t i = 0; i < x->count; i++)
        args[i] = x->args[i]->kind != FORMULA_UNDEFINED ? translate(translation, x->args[i])
                  : of_conditions ? Z3_mk_fresh_const(z3, "p", Z3_mk_bool_sort(z3))
                                  : fresh_number(z3, false);
    result = translate_operation(translation, x, args);
    g_hash_table_insert(translation->translated, (gpointer)x, result);
    return result;
}

static const Formula *read_value(Translation *translation, Z3_model model,
                                 const Formula *variable) {
    Z3_context z3 = translation->z3;
    Z3_ast unknown = g_hash_table_lookup(translation->translated, variable), value = NULL;
    if (!unknown || !Z3_model_eval(z3, model, unknown, true, &value))
        return NULL;
    if (variable->sort == SORT_BOOL)
        return formula_bool(translation->algebra, Z3_get_bool_value(z3, value) == Z3_L_TRUE);
    g_auto(Rational) number = RATIONAL_ZERO;
    if (!Z3_is_numeral_ast(z3, value) || fmpq_set_str(number, Z3_get_numeral_string(z3, value), 10))
        return NULL;
    return formula_number(translation->algebra, number);
}

// Of a polynomial, or of a condition on polynomials; more than COMPLETE_MAX_DEGREE otherwise.
static slong degree_of(const Formula *x) {
    slong degree = x->kind == FORMULA_VARIABLE, times = 1;
    if (x->count == 0)
        return formula_is_number(x) && rational_bits(x->number) > 32 ? COMPLETE_MAX_DEGREE + 1
                                                                     : degree;
    if (!is_native(x) || (x->kind > FORMULA_POWER && x->sort != SORT_BOOL) || x->height > 6 ||
        x->count > 16)
        return COMPLETE_MAX_DEGREE + 1;
    if (x->kind == FORMULA_POWER)
        formula_get_integer(x->args[1], &times);
    for (size_t i = 0; i < x->count; i++) {
        slong part = degree_of(x->args[i]);
        degree = x->kind == FORMULA_MULTIPLY ? degree + part : MAX(degree, part);
    }
    return degree * times;
}

// The complete procedure for nonlinear arithmetic can run for minutes between two counted steps,
// so it only gets small polynomial problems.
static bool suits_complete_procedure(Algebra *algebra, const Formula *claim,
                                     const Formula *assumptions) {
    const Formula *problem = formula_and(algebra, claim, assumptions);
    slong degree = degree_of(problem);
    return problem->variables->count <= COMPLETE_MAX_VARIABLES && degree > 1 &&
           degree <= COMPLETE_MAX_DEGREE;
}

static Z3_solver new_solver(Z3_context z3, bool complete) {
    Z3_solver solver = complete ? Z3_mk_solver_for_logic(z3, Z3_mk_string_symbol(z3, "QF_NRA"))
                                : Z3_mk_simple_solver(z3);
    Z3_solver_inc_ref(z3, solver);
    Z3_params params = Z3_mk_params(z3);
    Z3_params_inc_ref(z3, params);
    Z3_params_set_uint(z3, params, Z3_mk_string_symbol(z3, "rlimit"), SOLVER_RESOURCE_LIMIT);
    Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "ctrl_c"), false);

    if (!complete)
        Z3_params_set_bool(z3, params, Z3_mk_string_symbol(z3, "arith.nl.nra"), false);
    Z3_solver_set_params(z3, solver, params);
    Z3_params_dec_ref(z3, params);
    return solver;
}

static bool excludes(Algebra *algebra, const Formula *claim, const Formula *assumptions,
                     const Variables *variables, const Formula **values, bool complete) {
    Z3_context z3 = context_of(algebra);
    g_autoptr(GHashTable) translated = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) axioms = g_ptr_array_new();
    g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(CurvePoint));
    Translation translation = {
        algebra, z3, new_solver(z3, complete), assumptions, translated, axioms, points, complete};
    formulas_add(axioms, claim);
    formulas_add_flat(axioms, FORMULA_AND, assumptions);
    for (guint i = 0; i < axioms->len; i++)
        if (((const Formula *)axioms->pdata[i])->kind != FORMULA_UNDEFINED)
            Z3_solver_assert(z3, translation.solver, translate(&translation, axioms->pdata[i]));

    Z3_lbool answer = g_hash_table_size(translated) < 2 * SOLVER_MAX_NODES
                          ? Z3_solver_check(z3, translation.solver)
                          : Z3_L_UNDEF;
    Z3_model model = answer == Z3_L_TRUE ? Z3_solver_get_model(z3, translation.solver) : NULL;
    if (model)
        Z3_model_inc_ref(z3, model);
    for (size_t i = 0; i < variables->count; i++)
        values[i] = model ? read_value(&translation, model, variables->items[i]) : NULL;
    if (model)
        Z3_model_dec_ref(z3, model);
    Z3_solver_dec_ref(z3, translation.solver);
    return answer == Z3_L_FALSE;
}

bool solver_excludes(Algebra *algebra, const Formula *claim, const Formula *assumptions,
                     const Variables *variables, const Formula **values) {
    return (suits_complete_procedure(algebra, claim, assumptions) &&
            excludes(algebra, claim, assumptions, variables, values, true)) ||
           excludes(algebra, claim, assumptions, variables, values, false);
}
