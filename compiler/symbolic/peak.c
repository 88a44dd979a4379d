// The one rule on rates: a falling exponential in t outruns any power of t. With t = log2(x), a
// falling power of x outruns any power of its logarithm.
#include "symbolic/region.h"

enum { PEAK_BITS = 64, PEAK_MAX_START = 4096 };

// The largest t^degree * growth^t for t from `low` on. It rises until degree / -ln(growth).
static const Formula *peak(Algebra *algebra, const fmpq *degree, const fmpq *growth,
                           const fmpq *low) {
    int trend = fmpq_cmp_ui(growth, 1), sign = fmpq_sgn(degree);
    if (trend > 0 || (trend == 0 && sign > 0) || fmpq_is_zero(growth) ||
        (sign < 0 && fmpq_is_zero(low)))
        return NULL;
    g_auto(Ball) rate = BALL_ZERO;
    g_auto(Ball) t = BALL_ZERO;
    g_auto(Ball) value = BALL_ZERO;
    arb_set_fmpq(rate, growth, PEAK_BITS);
    arb_log(rate, rate, PEAK_BITS);
    if (fmpq_cmp_ui(low, PEAK_MAX_START) < 0)
        arb_set_fmpq(t, low, PEAK_BITS);
    else
        arb_set_ui(t, PEAK_MAX_START);
    if (sign > 0) {
        arb_set_fmpq(value, degree, PEAK_BITS);
        arb_div(value, value, rate, PEAK_BITS);
        arb_neg(value, value);
        arb_max(t, t, value, PEAK_BITS);
    }
    arb_mul(value, rate, t, PEAK_BITS);
    arb_exp(value, value, PEAK_BITS);
    arb_pow_fmpq(t, t, degree, PEAK_BITS);
    arb_mul(value, value, t, PEAK_BITS);
    g_autoptr(Arena) scratch = arena_new();
    const fmpq *most = interval_of_ball(scratch, value, PEAK_BITS / 2).high;
    return most ? formula_number(algebra, most) : NULL;
}

static void take_power(Algebra *algebra, ScaledTerm *term, const Formula *base,
                       const Formula *exponent) {
    const Formula *others = cofactor_of(algebra, exponent, term->scale), *each = NULL;
    if (others != exponent)
        each = formula_power(algebra, base, formula_multiply(algebra, others, term->sign));
    else if (term->scale->kind == FORMULA_LOG2 && term->scale->args[0] == base)
        each =
            formula_power(algebra, algebra->two, formula_multiply(algebra, exponent, term->sign));
    if (each)
        term->growth = formula_multiply(algebra, term->growth, each);
    else if (base == term->scale && formula_is_number(exponent))
        term->degree = formula_add(algebra, term->degree, exponent);
    else
        term->rest = formula_multiply(algebra, term->rest, formula_power(algebra, base, exponent));
}

ScaledTerm peak_split(Region region, const Formula *x, const Formula *scale) {
    Algebra *algebra = region.algebra;
    int sign = formula_is_closed(scale) ? 0 : region_sign(region, scale);
    if (!sign)
        return (ScaledTerm){0};
    ScaledTerm term = {scale, formula_integer(algebra, sign), algebra->zero, algebra->one,
                       algebra->one};
    for (size_t i = 0; i < x->count; i++) {
        const Formula *base = base_part(x->args[i]), *exponent = exponent_part(algebra, x->args[i]);
        Operands parts = operands_of(FORMULA_ADD, &exponent);
        if (formula_is_number(exponent) || region_is_positive(region, base))
            for (size_t j = 0; j < parts.count; j++)
                take_power(algebra, &term, base, parts.items[j]);
        else
            term.rest = formula_multiply(algebra, term.rest, x->args[i]);
    }
    return term.growth == algebra->one ? (ScaledTerm){0} : term;
}

const Formula *peak_height(Region region, const ScaledTerm *term, const Formula *growth) {
    const Formula *low =
        region_end(region, formula_multiply(region.algebra, term->sign, term->scale), SIDE_LOWER);
    return low && fmpq_sgn(low->number) >= 0
               ? peak(region.algebra, term->degree->number, growth->number, low->number)
               : NULL;
}
