// Decisions about closed numbers. Balls of growing precision settle every strict inequality. They
// never show an equality, so a ball that keeps straddling its target is followed by an exact test,
// with logarithms and roots split over small primes: log2(6) - log2(3) is then 1.
#include "symbolic/algebra.h"
#include "symbolic/ball.h"
#include "symbolic/print.h"

enum { FIRST_BITS = 64, EXACT_TEST_BITS = 256, SPLIT_MAX_PRIME = 1000, SPLIT_MAX_HEIGHT = 12 };

static const Formula *split_over_primes(Algebra *algebra, const Formula *x);

// `x` is a logarithm or power of a rational; gives the same of another rational.
static const Formula *same_function_of(Algebra *algebra, const Formula *x, const fmpz *integer,
                                       slong multiplicity) {
    g_auto(Rational) value = RATIONAL_ZERO;
    fmpz_set(fmpq_numref(value), integer);
    const Formula *number = formula_number(algebra, value);
    const Formula *times = formula_integer(algebra, multiplicity);
    if (x->kind == FORMULA_POWER)
        return formula_power(algebra, number, formula_multiply(algebra, times, x->args[1]));
    const Formula *logarithm = formula_unary(algebra, FORMULA_LOG2, number);
    if (x->kind == FORMULA_LN)
        logarithm =
            formula_multiply(algebra, logarithm, formula_unary(algebra, FORMULA_LN, algebra->two));
    return formula_multiply(algebra, times, logarithm);
}

static const Formula *split_argument(Algebra *algebra, const Formula *x) {
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_auto(Integer) rest = INTEGER_ZERO;
    g_auto(Integer) prime = INTEGER_ZERO;
    const fmpq *argument = x->args[0]->number;
    for (int sign = 1; sign >= -1; sign -= 2) {
        fmpz_set(rest, sign > 0 ? fmpq_numref(argument) : fmpq_denref(argument));
        for (ulong p = 2; p < SPLIT_MAX_PRIME && !fmpz_is_one(rest); p = n_nextprime(p, 1)) {
            fmpz_set_ui(prime, p);
            slong multiplicity = fmpz_remove(rest, rest, prime);
            if (multiplicity)
                formulas_add(pieces, same_function_of(algebra, x, prime, sign * multiplicity));
        }
        formulas_add(pieces, same_function_of(algebra, x, rest, sign));
    }
    return formula_apply_list(algebra, x->kind == FORMULA_POWER ? FORMULA_MULTIPLY : FORMULA_ADD,
                              pieces);
}

static const Formula *split_over_primes(Algebra *algebra, const Formula *x) {
    if (x->count == 0 || x->height > SPLIT_MAX_HEIGHT)
        return x;
    if ((x->kind == FORMULA_LOG2 || x->kind == FORMULA_LN || x->kind == FORMULA_POWER) &&
        formula_is_positive_number(x->args[0]))
        return split_argument(algebra, x);
    g_autofree const Formula **args = g_new(const Formula *, x->count);
    for (size_t i = 0; i < x->count; i++)
        args[i] = split_over_primes(algebra, x->args[i]);
    return formula_rebuild(algebra, x, args);
}

// Whether `x` is provably the rational `value`.
static bool is_exactly(Algebra *algebra, const Formula *x, const Formula *value) {
    const Formula *difference = formula_subtract(algebra, x, value);
    // Clearing a denominator lets ln(6) / (ln(2) + ln(3)) - 1 cancel.
    Operands terms = operands_of(FORMULA_ADD, &difference);
    const Formula *divisor = algebra->one;
    for (size_t i = 0; i < terms.count; i++) {
        Operands factors = operands_of(FORMULA_MULTIPLY, terms.items + i);
        for (size_t j = 0; j < factors.count; j++)
            if (factors.items[j]->kind == FORMULA_POWER &&
                factors.items[j]->args[1] == algebra->minus_one)
                divisor = factors.items[j]->args[0];
    }
    g_autoptr(GPtrArray) cleared = g_ptr_array_new();
    for (size_t i = 0; i < terms.count; i++)
        formulas_add(cleared, formula_multiply(algebra, terms.items[i], divisor));
    return split_over_primes(algebra, formula_apply_list(algebra, FORMULA_ADD, cleared)) ==
           algebra->zero;
}

// Long numbers may agree in as many places as they have.
static slong precision_limit(const Formula *x, int depth) {
    if (formula_is_number(x))
        return DECISION_MAX_BITS + (slong)MIN(rational_bits(x->number), 1U << 20);
    slong limit = DECISION_MAX_BITS;
    for (size_t i = 0; depth > 0 && i < x->count; i++) {
        slong inner = precision_limit(x->args[i], depth - 1);
        limit = MAX(limit, inner);
    }
    return limit;
}

// Reads the answer off a finite ball, or gives NULL and maybe a rational that `x` may equal.
typedef const Formula *Reading(Algebra *algebra, const arb_t ball, slong goal,
                               const Formula **suspect);

static const Formula *settle(Algebra *algebra, const Formula *x, Reading *read, slong goal) {
    arb_t ball;
    arb_init(ball);
    const Formula *answer = NULL, *cleared = NULL;
    slong limit = 2 * (precision_limit(x, 4) + MAX(goal, 0));
    // A cheap round tells how much a long one will take.
    double products = goal > WEIGHT_BITS ? formula_ball(ball, x, FIRST_BITS, NULL, NULL) : 0;
    for (slong bits = FIRST_BITS + MAX(goal, 0); !answer && bits <= limit; bits *= 2) {
        if (!work_afford(algebra, products * (0.1 + work_of_product((double)bits)))) {
            answer = work_refusal(algebra);
            break;
        }
        products = formula_ball(ball, x, bits, NULL, NULL);
        const Formula *suspect = NULL;
        answer = arb_is_finite(ball) ? read(algebra, ball, goal, &suspect) : NULL;
        if (!answer && suspect && suspect != cleared && bits >= EXACT_TEST_BITS) {
            answer = is_exactly(algebra, x, suspect) ? suspect : NULL;
            cleared = suspect;
        }
    }
    arb_clear(ball);
    return answer;
}

static const Formula *read_sign(Algebra *algebra, const arb_t ball, G_GNUC_UNUSED slong goal,
                                const Formula **suspect) {
    *suspect = algebra->zero;
    return arb_is_zero(ball)       ? algebra->zero
           : arb_is_positive(ball) ? algebra->one
           : arb_is_negative(ball) ? algebra->minus_one
                                   : NULL;
}

static bool is_moderate(const arb_t ball) {
    return arf_cmpabs_2exp_si(arb_midref(ball), NUMBER_MAX_BITS) < 0;
}

static const Formula *read_floor(Algebra *algebra, const arb_t ball, G_GNUC_UNUSED slong goal,
                                 const Formula **suspect) {
    if (!is_moderate(ball) || mag_cmp_2exp_si(arb_radref(ball), -2) > 0)
        return NULL;
    g_auto(Rational) whole = RATIONAL_ZERO;
    arf_get_fmpz(fmpq_numref(whole), arb_midref(ball), ARF_RND_NEAR);
    if (!arb_is_exact(ball) && arb_contains_fmpz(ball, fmpq_numref(whole))) {
        *suspect = formula_number(algebra, whole);
        return NULL;
    }
    arf_get_fmpz(fmpq_numref(whole), arb_midref(ball), ARF_RND_FLOOR);
    return formula_number(algebra, whole);
}

// The ball's midpoint, rounded to a multiple of 2^-places.
static const Formula *read_fixed(Algebra *algebra, const arb_t ball, slong places,
                                 G_GNUC_UNUSED const Formula **suspect) {
    if (!is_moderate(ball) || mag_cmp_2exp_si(arb_radref(ball), -places - 32) > 0)
        return NULL;
    g_auto(Rational) rounded = RATIONAL_ZERO;
    arf_t scaled;
    arf_init(scaled);
    arf_mul_2exp_si(scaled, arb_midref(ball), places);
    arf_get_fmpz(fmpq_numref(rounded), scaled, ARF_RND_NEAR);
    arf_clear(scaled);
    rational_shift(rounded, rounded, -places);
    return formula_number(algebra, rounded);
}

static const Formula *read_significant(Algebra *algebra, const arb_t ball, slong bits,
                                       const Formula **suspect) {
    if (arb_contains_zero(ball))
        return mag_cmp_2exp_si(arb_radref(ball), -DECISION_MAX_BITS / 2) < 0 ? algebra->zero : NULL;
    if (!is_moderate(ball) || arf_cmpabs_2exp_si(arb_midref(ball), -NUMBER_MAX_BITS) < 0)
        return NULL;
    return read_fixed(algebra, ball, bits - arf_abs_bound_lt_2exp_si(arb_midref(ball)), suspect);
}

const Formula *decide_sign(Algebra *algebra, const Formula *x) {
    if (x->kind == FORMULA_UNDEFINED)
        return x;
    if (formula_is_number(x))
        return formula_integer(algebra, fmpq_sgn(x->number));
    const Formula *sign = settle(algebra, x, read_sign, 0);
    return sign ? sign
                : formula_undefined(algebra, "can't settle whether %s is zero",
                                    formula_brief(algebra, x));
}

const Formula *decide_floor(Algebra *algebra, const Formula *x) {
    // The logarithm of a long number may be closer to an integer than any ball can tell.
    const Formula *monomial = monomial_part(algebra, x), *factor = coefficient_part(algebra, x);
    if (monomial->kind == FORMULA_LOG2 && formula_is_number(monomial->args[0]) &&
        fmpq_is_pm1(factor->number)) {
        slong below = rational_floor_log2(monomial->args[0]->number);
        return formula_integer(algebra, factor == algebra->one ? below : -below - 1);
    }
    const Formula *floor = settle(algebra, x, read_floor, 0);
    return floor ? floor
                 : formula_undefined(algebra, "can't settle the integer part of %s",
                                     formula_brief(algebra, x));
}

const Formula *decide_rational(Algebra *algebra, const Formula *x, slong bits, bool relative) {
    const Formula *near = settle(algebra, x, relative ? read_significant : read_fixed, bits);
    return near ? near
                : formula_undefined(algebra, "%s is too large or too small to work out",
                                    formula_brief(algebra, x));
}
