// The lemma of a dense layer in 16-bit integers. The names are those of the recipe in quantized.h,
// u is the unit roundoff, and L is QUANTIZED_NORM. There are at most 2^16 columns.
#include "analysis/quantized.h"

// A square passes through at most 2^16 + 1 roundings, and all underflow together is below 2^-8 of
// the floor. So S is within 2^-7 of the floor plus |t|^2, relatively, and never below |t|^2 by more
// than 2^-8 + 2^-15 of that. Halving the bits of 4^k (1 + f) gives 2^k (1 + f/2), and of
// 4^k (2 + 2f) it gives 2^k (3 + f) / 2: from 1 to 1.061 times the root, less one bit at most.
// So |t| L / n is below 32640 and each q fits 16 bits; rounding adds at most 2^8 * 0.51 to the
// norm.
static Real largest_n(Real norm) {
    return 1.07 * (norm + sqrtl(QUANTIZED_FLOOR));
}

// S is finite while n is below 2^63. That is noted as a peak that grows as the operands do.
Real lemma_quantized_norm(Rounding *rounding, const QuantizedMap *map, const Bounds *operands) {
    Real squares = 0;
    for (size_t j = 0; j < map->columns; j++) {
        Real reach = MAX(operands[j].high - map->centers[j], map->centers[j] - operands[j].low);
        rounding_note_peak(rounding, reach * (1 + rounding->unit));
        squares += (reach * map->scales[j]) * (reach * map->scales[j]);
    }
    Real norm = sqrtl(squares + REAL_TINY) * (1 + 0x1p-40L);
    rounding_note_peak(rounding, largest_n(norm) * 0x1p65L);
    return norm;
}

// Each q n / L is off from the exact (x - center) * scale by two roundings, those of the difference
// and of L / n; and by 1/2 + 2^15 u steps of n / L, and by underflow, which is far less than the
// least step. The integer sum is exact. It is then converted, multiplied twice and added to the
// bias, which was rounded itself. The first product can neither underflow nor overflow.
Bounds lemma_quantized_row(Rounding *rounding, const QuantizedMap *map, size_t row, Real norm,
                           Bounds image) {
    Real mass = map->norms[row] * norm, bias = fabs(map->biases[row]);
    Real steps = map->masses[row] * 0.503 * largest_n(norm) / QUANTIZED_NORM;
    Real error = map->misses[row] * norm + steps +
                 rounding_chain(rounding, 7) * (mass + steps + bias) + 5 * rounding->tiny;
    rounding_note_peak(rounding, mass + bias + error);
    return rounding_apply(rounding, image, error);
}
