// Taylor arithmetic: each step's series follows from its operands'. With a ball for the point, a
// coefficient bounds that derivative over the whole ball, which is what the error proofs need.
#include "approx/cone.h"

typedef struct {
    arb_poly_struct *series; // the leaf's, then each step's; Step.visit holds the position
    size_t base;             // the Step.visit of position 0
    arb_poly_t constant, spare;
    arb_t ball;
    slong length, bits;
} TaylorExpansion;

static const arb_poly_struct *series_of(TaylorExpansion *expansion, const RecipeStep *step) {
    if (step->kind != SCALAR_CONSTANT)
        return &expansion->series[step->visit - expansion->base];
    interval_to_ball(expansion->ball, step->range, expansion->bits);
    arb_poly_set_coeff_arb(expansion->constant, 0, expansion->ball);
    return expansion->constant;
}

static void expand_sum(TaylorExpansion *expansion, arb_poly_t result, const RecipeStep *step) {
    slong bits = expansion->bits;
    arb_set_fmpq(expansion->ball, step->sum.bias, bits);
    arb_poly_set_coeff_arb(result, 0, expansion->ball);
    for (size_t i = 0; i < step->count; i++) {
        const arb_poly_struct *term = series_of(expansion, step->operands[i]);
        arb_set_fmpq(expansion->ball, step->sum.weights + i, bits);
        arb_poly_scalar_mul(expansion->spare, term, expansion->ball, bits);
        arb_poly_add(result, result, expansion->spare, bits);
    }
}

// 1 or -1 if the series' value has that sign for certain; else 0.
static int sign_of(const arb_poly_t series) {
    return series->length > 0 ? arb_sgn_nonzero(series->coeffs) : 0;
}

static bool expand_power(TaylorExpansion *expansion, arb_poly_t result, const RecipeStep *step,
                         const arb_poly_t base) {
    int sign = sign_of(base);
    if (sign == 0 || (sign < 0 && !step_is_integer(step->exponent)))
        return false;
    // Arb takes the logarithm of the base, so a negative one is mirrored first.
    arb_set_si(expansion->ball, sign);
    arb_poly_scalar_mul(expansion->spare, base, expansion->ball, expansion->bits);
    interval_to_ball(expansion->ball, step->exponent->range, expansion->bits);
    arb_poly_pow_arb_series(result, expansion->spare, expansion->ball, expansion->length,
                            expansion->bits);
    if (sign < 0 && fmpz_is_odd(fmpq_numref(step->exponent->range.low)))
        arb_poly_neg(result, result);
    return true;
}

static bool expand_step(TaylorExpansion *expansion, arb_poly_t result, const RecipeStep *step) {
    slong length = expansion->length, bits = expansion->bits;
    // At most one operand is a constant, so both can be held at once.
    const arb_poly_struct *first = series_of(expansion, step->operands[0]);
    const arb_poly_struct *last = series_of(expansion, step->operands[step->count - 1]);
    switch (step->kind) {
    case SCALAR_ADD:
        expand_sum(expansion, result, step);
        return true;
    case SCALAR_ABS:
        (sign_of(first) < 0 ? arb_poly_neg : arb_poly_set)(result, first);
        return sign_of(first) != 0;
    case SCALAR_MAX:
        arb_poly_sub(expansion->spare, first, last, bits);
        arb_poly_set(result, sign_of(expansion->spare) > 0 ? first : last);
        return sign_of(expansion->spare) != 0;
    case SCALAR_MULTIPLY:
        arb_poly_mullow(result, first, last, length, bits);
        return true;
    case SCALAR_POWER:
        return expand_power(expansion, result, step, first);
    default:
        scalar_row(step->kind)->series(result, first, length, bits);
        return true;
    }
}

static bool is_finite(const arb_poly_t series) {
    for (slong k = 0; k < series->length; k++)
        if (amount_at_most(amount_infinite(), amount_of_ball(series->coeffs + k)))
            return false;
    return true;
}

bool cone_series(const Cone *cone, arb_poly_t series, const arb_t at, slong length, slong bits) {
    Recipe *recipe = cone->recipe;
    size_t count = cone->steps->len + 1;
    TaylorExpansion expansion = {.series = g_new(arb_poly_struct, count),
                                 .base = recipe->visits + 1,
                                 .length = length,
                                 .bits = bits};
    recipe->visits += count;
    recipe->work += cone->weight * (1 + length * length / 32) * (1 + bits / 256);
    for (size_t i = 0; i < count; i++)
        arb_poly_init(&expansion.series[i]);
    arb_poly_init(expansion.constant);
    arb_poly_init(expansion.spare);
    arb_init(expansion.ball);

    cone_leaf(cone, 0)->visit = expansion.base;
    arb_poly_set_coeff_arb(expansion.series, 0, at);
    arb_poly_set_coeff_si(expansion.series, 1, 1);
    bool smooth = true;
    for (size_t i = 1; i < count && smooth; i++) {
        RecipeStep *step = g_ptr_array_index(cone->steps, i - 1);
        step->visit = expansion.base + i;
        smooth =
            expand_step(&expansion, &expansion.series[i], step) && is_finite(&expansion.series[i]);
    }
    arb_poly_swap(series, &expansion.series[count - 1]);

    for (size_t i = 0; i < count; i++)
        arb_poly_clear(&expansion.series[i]);
    arb_poly_clear(expansion.constant);
    arb_poly_clear(expansion.spare);
    arb_clear(expansion.ball);
    g_free(expansion.series);
    return smooth;
}
