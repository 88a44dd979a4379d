// Normal forms of the other numeric built-ins, and of lists.
#include "symbolic/algebra.h"

#define OPERATION(NAME, ...) [FORMULA_##NAME] = SCALAR_##NAME,
static const ScalarOp OPERATIONS[FORMULA_ALL_OVER + 1] = {
    [FORMULA_ADD] = SCALAR_ADD,     [FORMULA_MULTIPLY] = SCALAR_MULTIPLY,
    [FORMULA_POWER] = SCALAR_POWER, [FORMULA_ABS] = SCALAR_ABS,
    [FORMULA_FLOOR] = SCALAR_FLOOR, [FORMULA_CEIL] = SCALAR_CEIL,
    [FORMULA_MIN] = SCALAR_MIN,     [FORMULA_MAX] = SCALAR_MAX,
    [FORMULA_MOD] = SCALAR_MOD,     SCALAR_FUNCTIONS(OPERATION)};
#undef OPERATION

ScalarOp formula_operation(FormulaKind kind) {
    return OPERATIONS[kind];
}

FormulaKind formula_kind_of(ScalarOp op) {
    FormulaKind kind = FORMULA_ADD;
    while (kind < FORMULA_RATIONAL && OPERATIONS[kind] != op)
        kind++;
    g_assert(OPERATIONS[kind] == op);
    return kind;
}

void rational_round(fmpq *result, FormulaKind kind, const fmpq *value) {
    (kind == FORMULA_FLOOR ? fmpz_fdiv_q : fmpz_cdiv_q)(fmpq_numref(result), fmpq_numref(value),
                                                        fmpq_denref(value));
    fmpz_one(fmpq_denref(result));
}

bool rational_mod(fmpq *result, const fmpq *a, const fmpq *b) {
    if (fmpq_is_zero(b))
        return false;
    if (fmpz_is_one(fmpq_denref(a)) && fmpz_is_one(fmpq_denref(b))) {
        fmpz_fdiv_r(fmpq_numref(result), fmpq_numref(a), fmpq_numref(b));
        fmpz_one(fmpq_denref(result));
        return true;
    }
    g_auto(Rational) multiple = RATIONAL_ZERO;
    fmpq_div(multiple, a, b);
    rational_round(multiple, FORMULA_FLOOR, multiple);
    fmpq_mul(multiple, multiple, b);
    fmpq_sub(result, a, multiple);
    return true;
}

static const Formula *normal_rounding(Algebra *algebra, FormulaKind kind, const Formula *x) {
    if (formula_is_number(x)) {
        if (!work_afford(algebra, work_of_operation(kind, x->number, x->number)))
            return work_refusal(algebra);
        g_auto(Rational) rounded = RATIONAL_ZERO;
        rational_round(rounded, kind, x->number);
        return formula_number(algebra, rounded);
    }
    if (formula_is_closed(x))
        return kind == FORMULA_FLOOR
                   ? decide_floor(algebra, x)
                   : formula_negate(algebra, decide_floor(algebra, formula_negate(algebra, x)));
    const Formula *whole = formula_unary(algebra, FORMULA_FLOOR, constant_term(algebra, x));
    if (whole->kind == FORMULA_UNDEFINED)
        return whole;
    Operands terms = operands_of(FORMULA_ADD, &x);
    for (size_t i = 0; i < terms.count; i++)
        if (!formula_is_number(terms.items[i]) && formula_has_integer_sort(terms.items[i]))
            whole = formula_add(algebra, whole, terms.items[i]);
    if (whole == algebra->zero)
        return algebra_intern(algebra, kind, &x, 1);
    return formula_add(algebra, whole,
                       formula_unary(algebra, kind, formula_subtract(algebra, x, whole)));
}

static const Formula *normal_abs(Algebra *algebra, const Formula *x) {
    if (formula_is_closed(x))
        return formula_multiply(algebra, decide_sign(algebra, x), x);
    if (x->sort == SORT_NAT || x->kind == FORMULA_ABS)
        return x;
    const Formula *last = x->kind == FORMULA_ADD ? x->args[x->count - 1] : x;
    if (fmpq_sgn(coefficient_part(algebra, last)->number) < 0)
        return normal_abs(algebra, formula_negate(algebra, x));
    const Formula *content = content_of(algebra, x), *power = factor_of_kind(x, FORMULA_POWER);
    if (power && formula_is_positive_number(power->args[0]))
        return formula_multiply(
            algebra, power, formula_unary(algebra, FORMULA_ABS, formula_divide(algebra, x, power)));
    const Formula *rest = formula_divide(algebra, x, content);
    return formula_multiply(algebra, content, algebra_intern(algebra, FORMULA_ABS, &rest, 1));
}

// Whether `x` is at least as extreme as `y`: a condition, which is decided if both are closed.
static const Formula *beats(Algebra *algebra, FormulaKind kind, const Formula *x,
                            const Formula *y) {
    if (formula_is_number(x) && formula_is_number(y))
        return formula_bool(algebra,
                            (fmpq_cmp(x->number, y->number) >= 0) == (kind == FORMULA_MAX));
    return kind == FORMULA_MAX ? formula_at_most(algebra, y, x) : formula_at_most(algebra, x, y);
}

static const Formula *normal_extremum(Algebra *algebra, FormulaKind kind,
                                      const Formula *const *args, size_t count) {
    if (count == 0)
        return formula_undefined(algebra, "there is no %s of nothing",
                                 kind == FORMULA_MAX ? "maximum" : "minimum");
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        formulas_add_flat(all, kind, args[i]);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    const Formula *best = NULL; // of the closed ones
    for (guint i = 0; i < all->len; i++) {
        const Formula *next = all->pdata[i];
        if (!formula_is_closed(next))
            formulas_add(kept, next);
        else
            best = best ? formula_if(algebra, beats(algebra, kind, best, next), best, next) : next;
    }
    if (best && best->kind == FORMULA_UNDEFINED)
        return best;
    for (guint i = 0; best && kind == FORMULA_MAX && i < MIN(kept->len, UNROLLING_MAX_TERMS); i++)
        if (beats(algebra, kind, kept->pdata[i], best) == algebra->truth)
            best = NULL;
    if (best)
        formulas_add(kept, best);
    formulas_sort_unique(kept);
    return kept->len == 1
               ? kept->pdata[0]
               : algebra_intern(algebra, kind, (const Formula *const *)kept->pdata, kept->len);
}

static const Formula *normal_mod(Algebra *algebra, const Formula *const *args) {
    const Formula *a = args[0], *b = args[1];
    if (b == algebra->zero)
        return formula_undefined(algebra, "division by zero");
    const Formula *quotient = formula_divide(algebra, a, b);
    if (!formula_is_closed(quotient) && !formula_has_integer_sort(quotient))
        return algebra_intern(algebra, FORMULA_MOD, args, 2);
    const Formula *times = formula_unary(algebra, FORMULA_FLOOR, quotient);
    return formula_subtract(algebra, a, formula_multiply(algebra, b, times));
}

static const Formula *number_if_exact(Algebra *algebra, const arb_t value) {
    if (!arb_is_exact(value))
        return NULL;
    g_auto(Rational) number = RATIONAL_ZERO;
    arf_get_fmpq(number, arb_midref(value));
    return formula_number(algebra, number);
}

// The sine or cosine at a rational multiple of pi, where that is rational; else NULL.
static const Formula *exact_wave(Algebra *algebra, FormulaKind kind, const Formula *x) {
    const Formula *turns = formula_divide(algebra, x, formula_pi(algebra));
    if (!formula_is_number(turns))
        return NULL;
    g_auto(Ball) value = BALL_ZERO;
    (kind == FORMULA_SIN ? arb_sin_pi_fmpq : arb_cos_pi_fmpq)(value, turns->number, 64);
    return number_if_exact(algebra, value);
}

static const Formula *exact_at_zero(Algebra *algebra, FormulaKind kind) {
    g_auto(Ball) value = BALL_ZERO;
    scalar_enclose(formula_operation(kind), value, value, NULL, 64);
    return number_if_exact(algebra, value);
}

// An inverse sine, cosine or tangent of a rational, where that is a multiple of pi / 12; else NULL.
static const Formula *exact_angle(Algebra *algebra, FormulaKind kind, const Formula *x) {
    if (!formula_is_number(x) || fmpq_height_bits(x->number) > 2)
        return NULL;
    slong above = fmpz_get_si(fmpq_numref(x->number)), below = fmpz_get_si(fmpq_denref(x->number));
    if (labs(above) > 1 || below > (kind == FORMULA_ATAN ? 1 : 2))
        return NULL;
    slong twelfths = above * (kind == FORMULA_ATAN ? 3 : below == 1 ? 6 : 2);
    g_auto(Rational) share = RATIONAL_ZERO;
    fmpq_set_si(share, kind == FORMULA_ACOS ? 6 - twelfths : twelfths, 12);
    return formula_multiply(algebra, formula_number(algebra, share), formula_pi(algebra));
}

static const Formula *normal_angle(Algebra *algebra, FormulaKind kind, const Formula *x) {
    const Formula *exact = exact_angle(algebra, kind, x);
    if (exact)
        return exact;
    const Formula *angle = algebra_intern(algebra, kind, &x, 1);
    if (kind == FORMULA_ATAN || !formula_is_closed(x))
        return angle;
    return formula_if(algebra, formula_between(algebra, algebra->minus_one, x, algebra->one), angle,
                      formula_undefined(algebra, "%s takes a number from -1 to 1",
                                        scalar_name(formula_operation(kind))));
}

static const Formula *normal_transcendental(Algebra *algebra, FormulaKind kind, const Formula *x) {
    const Formula *exact = x == algebra->zero ? exact_at_zero(algebra, kind) : NULL;
    const Formula *monomial = monomial_part(algebra, x);
    if (kind == FORMULA_EXP && monomial->kind == FORMULA_LN)
        exact = formula_power(algebra, monomial->args[0], coefficient_part(algebra, x));
    if ((kind == FORMULA_SIN || kind == FORMULA_COS) && monomial->kind == FORMULA_PI)
        exact = exact_wave(algebra, kind, x);
    return exact ? exact : algebra_intern(algebra, kind, &x, 1);
}

static const Formula *normal_rational(Algebra *algebra, const Formula *const *args) {
    if (!formula_is_closed(args[0]) || !formula_is_closed(args[1]))
        return algebra_intern(algebra, FORMULA_RATIONAL, args, 2);
    slong bits = 0;
    if (!formula_get_integer(args[1], &bits) || labs(bits) > NUMBER_MAX_BITS / 16)
        return formula_undefined(algebra, "the number of bits must be whole, and at most %d",
                                 NUMBER_MAX_BITS / 16);
    if (formula_is_number(args[0]) && (slong)fmpz_bits(fmpq_denref(args[0]->number)) <= bits + 1)
        return args[0];
    return decide_rational(algebra, args[0], bits, false);
}

static const Formula *normal_index(Algebra *algebra, const Formula *const *args) {
    const Formula *list = args[0];
    if (list->kind != FORMULA_LIST || !formula_is_closed(args[1]))
        return algebra_intern(algebra, FORMULA_INDEX, args, 2);
    slong position = 0;
    if (!formula_get_integer(args[1], &position))
        return formula_undefined(algebra, "an index must be a whole number from 1 to %u",
                                 list->count);
    if (position < 1 || position > list->count)
        return formula_undefined(algebra, "index %ld is outside a list of length %u", position,
                                 list->count);
    return list->args[position - 1];
}

static const Formula *normal_bounded(Algebra *algebra, const Formula *const *args, size_t count) {
    if (count == 3 && args[1] == args[2])
        return args[1];
    if (!formula_is_closed(args[0]))
        return algebra_intern(algebra, FORMULA_BOUNDED, args, count);
    return formula_if(algebra, formula_between(algebra, args[1], args[0], args[count == 3 ? 2 : 0]),
                      args[0], formula_undefined(algebra, "no network has this measure"));
}

const Formula *normal_function(Algebra *algebra, FormulaKind kind, const Formula *const *args,
                               size_t count) {
    switch (kind) {
    case FORMULA_ABS:
        return normal_abs(algebra, args[0]);
    case FORMULA_FLOOR:
    case FORMULA_CEIL:
        return normal_rounding(algebra, kind, args[0]);
    case FORMULA_MIN:
    case FORMULA_MAX:
        return normal_extremum(algebra, kind, args, count);
    case FORMULA_MOD:
        return normal_mod(algebra, args);
    case FORMULA_ASIN:
    case FORMULA_ACOS:
    case FORMULA_ATAN:
        return normal_angle(algebra, kind, args[0]);
    case FORMULA_RATIONAL:
        return normal_rational(algebra, args);
    case FORMULA_INDEX:
        return normal_index(algebra, args);
    case FORMULA_BOUNDED:
        return normal_bounded(algebra, args, count);
    default:
        if (scalar_row(formula_operation(kind))->series)
            return normal_transcendental(algebra, kind, args[0]);
        return algebra_intern(algebra, kind, args, count);
    }
}
