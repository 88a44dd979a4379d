#include "analysis/bounds.h"

Real real_from_rational(const fmpq *value) {
    const fmpz *numerator = fmpq_numref(value), *denominator = fmpq_denref(value);
    if (!COEFF_IS_MPZ(*numerator) && !COEFF_IS_MPZ(*denominator))
        return *denominator == 1 ? (Real)*numerator : (Real)*numerator / (Real)*denominator;
    if (MAX(fmpz_size(numerator), fmpz_size(denominator)) < DBL_MAX_EXP / FLINT_BITS)
        return (Real)fmpz_get_d(numerator) / (Real)fmpz_get_d(denominator);

    slong above = 0, below = 0;
    Real ratio =
        (Real)fmpz_get_d_2exp(&above, numerator) / (Real)fmpz_get_d_2exp(&below, denominator);
    Real result = scalblnl(ratio, above - below);
    return fabsl(result) < REAL_TINY ? copysignl(REAL_TINY, ratio) : result;
}
