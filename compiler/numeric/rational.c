#include "numeric/rational.h"

#include <float.h>
#include <math.h>

static guint integer_hash(const fmpz *value) {
    ulong bits = (ulong)*value;
    if (COEFF_IS_MPZ(*value)) {
        mpz_srcptr digits = COEFF_TO_PTR(*value);
        bits = mpz_sgn(digits);
        for (size_t i = 0; i < mpz_size(digits); i++)
            bits = (bits ^ bits >> 32) * 0x9E3779B97F4A7C15U + mpz_getlimbn(digits, (mp_size_t)i);
        bits ^= bits >> 32;
    }
    return (guint)((bits * 0x9E3779B97F4A7C15U) >> 32);
}

guint rational_hash(const fmpq *value) {
    return hash_combine(integer_hash(fmpq_numref(value)), integer_hash(fmpq_denref(value)));
}

void rational_shift(fmpq *result, const fmpq *value, slong exponent) {
    if (exponent >= 0)
        fmpq_mul_2exp(result, value, exponent);
    else
        fmpq_div_2exp(result, value, -exponent);
}

void rational_set_double(fmpq *result, double value) {
    int exponent = 0;
    slong mantissa = (slong)ldexp(frexp(value, &exponent), 53);
    int zeros = mantissa ? __builtin_ctzl(mantissa) : 0;
    fmpz_set_si(fmpq_numref(result), mantissa >> zeros);
    fmpz_one(fmpq_denref(result));
    if (mantissa)
        rational_shift(result, result, exponent - 53 + zeros);
}

slong rational_floor_log2(const fmpq *value) {
    slong guess = (slong)fmpz_bits(fmpq_numref(value)) - (slong)fmpz_bits(fmpq_denref(value));
    g_auto(Integer) numerator = INTEGER_ZERO;
    g_auto(Integer) denominator = INTEGER_ZERO;
    fmpz_mul_2exp(numerator, fmpq_numref(value), MAX(-guess, 0));
    fmpz_mul_2exp(denominator, fmpq_denref(value), MAX(guess, 0));
    return guess - (fmpz_cmpabs(numerator, denominator) < 0);
}

// The first 64 bits of a nonzero magnitude, from its leading one.
static ulong leading_word(const fmpz *value, slong *bits) {
    ulong high = labs(*value), low = 0;
    slong size = 1;
    if (COEFF_IS_MPZ(*value)) {
        size = (slong)mpz_size(COEFF_TO_PTR(*value));
        high = mpz_getlimbn(COEFF_TO_PTR(*value), size - 1);
        low = mpz_getlimbn(COEFF_TO_PTR(*value), size - 2);
    }
    int zeros = __builtin_clzl(high);
    *bits = FLINT_BITS * size - zeros;
    return zeros ? high << zeros | low >> (FLINT_BITS - zeros) : high;
}

// The quotient of the leading words has 63 bits or more and is within 3 of the true one. The
// midpoints between normal doubles are then multiples of 512; with none near, both round alike.
static bool rounds_like_leading_words(const fmpq *value, double *nearest) {
    slong above = 0, below = 0;
    ulong numerator = leading_word(fmpq_numref(value), &above);
    ulong denominator = leading_word(fmpq_denref(value), &below);
    ulong quotient = (ulong)(((__uint128_t)numerator << 63) / denominator);
    if ((quotient + 4) % 512 <= 8 || labs(above - below) > -DBL_MIN_EXP)
        return false;
    *nearest = fmpq_sgn(value) * ldexp((double)quotient, (int)(above - below - 63));
    return true;
}

double rational_to_float(const fmpq *value, FloatType type, mpfr_rnd_t direction) {
    // Trained weights are short binary fractions, and there are millions of them.
    fmpz numerator = *fmpq_numref(value), denominator = *fmpq_denref(value);
    slong exact_below = (slong)1 << (type == FLOAT_F32 ? 24 : 53);
    if (!COEFF_IS_MPZ(numerator) && !COEFF_IS_MPZ(denominator) && labs(numerator) < exact_below &&
        (denominator & (denominator - 1)) == 0)
        return (double)numerator / (double)denominator;

    double nearest = 0;
    if (type == FLOAT_F64 && direction == MPFR_RNDN && rounds_like_leading_words(value, &nearest))
        return nearest;

    // Rounding to odd with bits to spare makes the second rounding the correct one.
    MPFR_DECL_INIT(wide, 65);
    MPFR_DECL_INIT(truncated, 64);
    int inexact = fmpq_get_mpfr(truncated, value, MPFR_RNDZ);
    mpfr_set(wide, truncated, MPFR_RNDN);
    if (inexact < 0)
        mpfr_nextabove(wide);
    else if (inexact > 0)
        mpfr_nextbelow(wide);
    return type == FLOAT_F32 ? mpfr_get_flt(wide, direction) : mpfr_get_d(wide, direction);
}

slong rational_digits(const fmpq *value) {
    const fmpz *numerator = fmpq_numref(value), *denominator = fmpq_denref(value);
    if (*numerator == 0)
        return 0;
    if (!COEFF_IS_MPZ(*numerator) && !COEFF_IS_MPZ(*denominator)) {
        ulong bits = labs(*numerator);
        bool ends = (*denominator & (*denominator - 1)) == 0;
        return ends ? FLINT_BITS - __builtin_clzl(bits) - __builtin_ctzl(bits) : WORD_MAX;
    }
    bool ends = fmpz_val2(denominator) + 1 == fmpz_bits(denominator);
    return ends ? (slong)(fmpz_bits(numerator) - fmpz_val2(numerator)) : WORD_MAX;
}

void dyadic_round(fmpq *result, const fmpq *value, slong exponent, bool upward) {
    rational_shift(result, value, -exponent);
    (upward ? fmpz_cdiv_q : fmpz_fdiv_q)(fmpq_numref(result), fmpq_numref(result),
                                         fmpq_denref(result));
    fmpz_one(fmpq_denref(result));
    rational_shift(result, result, exponent);
}

void dyadic_shorten(fmpq *result, const fmpq *value, slong bits, bool upward) {
    dyadic_round(result, value, fmpq_is_zero(value) ? 0 : rational_floor_log2(value) + 1 - bits,
                 upward);
}
