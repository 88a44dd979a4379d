// Arb's magnitudes, by value.
#include "approx/amount.h"

Amount amount_of(double value) {
    Amount result = {0};
    mag_set_d(&result, value);
    return result;
}

static Amount round_rational(const fmpq *value, arf_rnd_t direction) {
    arf_t rounded;
    arf_init(rounded);
    arf_set_fmpq(rounded, value, MAG_BITS, direction);
    Amount result = {0};
    arf_get_mag_lower(&result, rounded); // exact, since it has only MAG_BITS bits
    arf_clear(rounded);
    return result;
}

Amount amount_of_rational(const fmpq *value) {
    return round_rational(value, ARF_RND_UP);
}

Amount amount_below(const fmpq *value) {
    return round_rational(value, ARF_RND_DOWN);
}

Amount amount_of_ball(const arb_t value) {
    enum { WIDEST_EXPONENT = 1 << 30 };
    Amount result = {0};
    arb_get_mag(&result, value);
    if (mag_cmp_2exp_si(&result, WIDEST_EXPONENT) > 0)
        mag_inf(&result);
    else if (!mag_is_zero(&result) && mag_cmp_2exp_si(&result, -WIDEST_EXPONENT) < 0)
        mag_set_ui_2exp_si(&result, 1, -WIDEST_EXPONENT);
    return result;
}

Amount amount_infinite(void) {
    Amount result = {0};
    mag_inf(&result);
    return result;
}

static Amount apply(void (*operation)(mag_ptr, mag_srcptr, mag_srcptr), Amount a, Amount b) {
    Amount result = {0};
    operation(&result, &a, &b);
    return result;
}

Amount amount_add(Amount a, Amount b) {
    return apply(mag_add, a, b);
}

Amount amount_left(Amount a, Amount b) {
    return apply(mag_sub_lower, a, b);
}

Amount amount_times(Amount a, Amount b) {
    return apply(mag_mul, a, b);
}

Amount amount_over(Amount a, Amount b) {
    return apply(mag_div, a, b);
}

Amount amount_shift(Amount a, slong exponent) {
    mag_mul_2exp_si(&a, &a, exponent);
    return a;
}

Amount amount_min(Amount a, Amount b) {
    return amount_at_most(a, b) ? a : b;
}

Amount amount_max(Amount a, Amount b) {
    return amount_at_most(a, b) ? b : a;
}

bool amount_at_most(Amount a, Amount b) {
    return mag_cmp(&a, &b) <= 0;
}

bool amount_is_zero(Amount a) {
    return mag_is_zero(&a);
}

slong amount_bits_between(Amount a, Amount b) {
    if (amount_at_most(a, b))
        return 0;
    slong bits = fmpz_get_si(MAG_EXPREF(&a)) - fmpz_get_si(MAG_EXPREF(&b));
    return amount_at_most(a, amount_shift(b, bits)) ? bits : bits + 1;
}

double amount_to_double(Amount a) {
    return mag_get_d(&a);
}

void amount_to_rational(fmpq *result, Amount a) {
    mag_get_fmpq(result, &a);
}
