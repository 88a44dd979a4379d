// The range of one operation over intervals. A function is evaluated, in balls, at the two ends
// of its argument and at the extrema between them, so the result is as tight as rounding allows.
#include "approx/recipe.h"

#include "approx/limits.h"

static void power_at(arb_t ball, const RecipeStep *exponent, slong bits) {
    const fmpq *rational = step_rational_value(exponent);
    if (rational) {
        arb_pow_fmpq(ball, ball, rational, bits);
        return;
    }
    arb_t power;
    arb_init(power);
    hull_to_ball(power, exponent->range, bits);
    arb_pow(ball, ball, power, bits);
    arb_clear(power);
}

// The powers that are rational, and that balls would blur.
static bool exact_power_at(Hull *result, const RecipeStep *exponent, const fmpq *x) {
    const fmpq *rational = step_rational_value(exponent);
    if (fmpq_sgn(x) <= 0 && !step_is_integer(exponent)) {
        hull_set_integers(result, 0, 0);
        return fmpq_sgn(&exponent->range->low) > 0;
    }
    if (!rational || !fmpq_equal(rational, &(fmpq){-1, 1}) || fmpq_is_zero(x))
        return false;
    fmpq_inv(&result->low, x);
    fmpq_set(&result->high, &result->low);
    return true;
}

static bool function_at(Hull *result, const RecipeStep *step, const fmpq *x, slong bits) {
    static void (*const functions[])(arb_ptr, arb_srcptr, slong) = {
        [RECIPE_EXP] = arb_exp, [RECIPE_LN] = arb_log,    [RECIPE_SIN] = arb_sin,
        [RECIPE_COS] = arb_cos, [RECIPE_TANH] = arb_tanh,
    };
    if (step->kind == RECIPE_POWER && exact_power_at(result, step->exponent, x))
        return true;
    arb_t ball;
    arb_init(ball);
    arb_set_fmpq(ball, x, bits + (slong)fmpz_bits(fmpq_numref(x)));
    if (step->kind == RECIPE_POWER)
        power_at(ball, step->exponent, bits);
    else
        functions[step->kind](ball, ball, bits);
    bool finite = hull_set_ball(result, ball, bits);
    arb_clear(ball);
    return finite;
}

// The extrema of a wave are where x / pi, less 1/2 for the sine, is an integer k: there it is
// (-1)^k.
static void include_extrema(Hull *result, RecipeKind kind, const Hull *x, slong bits) {
    g_auto(Hull) turns = HULL_ZERO, inverse_pi = HULL_ZERO;
    arb_t ball;
    arb_init(ball);
    arb_const_pi(ball, bits);
    arb_inv(ball, ball, bits);
    hull_set_ball(&inverse_pi, ball, bits);
    arb_clear(ball);
    hull_multiply(&turns, x, &inverse_pi);
    if (kind == RECIPE_SIN)
        hull_add_scaled(&turns, &(fmpq){-1, 2}, &(Hull){{1, 1}, {1, 1}});
    dyadic_round(&turns.low, &turns.low, 0, true);
    dyadic_round(&turns.high, &turns.high, 0, false);
    int order = fmpq_cmp(&turns.low, &turns.high);
    bool even = fmpz_is_even(fmpq_numref(&turns.low));
    if (order < 0 || (order == 0 && even))
        fmpq_set_si(&result->high, 1, 1);
    if (order < 0 || (order == 0 && !even))
        fmpq_set_si(&result->low, -1, 1);
}

static bool enclose_function(Hull *result, const RecipeStep *step, const Hull *x, slong bits) {
    if (!function_at(result, step, &x->low, bits))
        return false;
    bool wave = step->kind == RECIPE_SIN || step->kind == RECIPE_COS;
    if (!hull_is_point(x)) {
        g_auto(Hull) other_end = HULL_ZERO;
        if (!function_at(&other_end, step, &x->high, bits))
            return false;
        hull_include(result, &other_end);
        if (wave)
            include_extrema(result, step->kind, x, bits);
    }
    if (wave || step->kind == RECIPE_TANH)
        hull_clamp(result, &(Hull){{-1, 1}, {1, 1}});
    return true;
}

static bool enclose_operation(Hull *result, const RecipeStep *step, slong bits) {
    if (step->kind == RECIPE_SUM) {
        hull_set(result, &step->sum.constant, &step->sum.constant);
        for (size_t i = 0; i < step->count; i++)
            hull_add_scaled(result, &step->sum.summands[i].weight, step->operands[i]->value);
        return true;
    }
    const Hull *x = step->operands[0]->value;
    switch (step->kind) {
    case RECIPE_MAX:
        hull_copy(result, x);
        hull_max(result, step->operands[1]->value);
        return true;
    case RECIPE_PRODUCT:
        hull_multiply(result, x, step->operands[1]->value);
        return true;
    case RECIPE_ABS:
    case RECIPE_SQUARE:
        hull_copy(result, x);
        hull_abs(result);
        if (step->kind == RECIPE_SQUARE) {
            fmpq_mul(&result->low, &result->low, &result->low);
            fmpq_mul(&result->high, &result->high, &result->high);
        }
        return true;
    default:
        return enclose_function(result, step, x, bits);
    }
}

bool step_enclose(RecipeStep *step, slong bits) {
    if (!enclose_operation(step->value, step, bits))
        return false;
    hull_shorten(step->value, bits);
    return amount_at_most(hull_magnitude(step->value),
                          amount_shift(amount_of(1), APPROX_MAX_EXPONENT));
}
