// Dense layers in 16-bit integers: which maps get them, their constants, and their lemma.
//
// Recipe, in f32, for the operands x of one point:
//
//   t[j] = (x[j] - centers[j]) * scales[j]
//   S    = QUANTIZED_FLOOR + the sum of t[j]^2, in any order, fused or not
//   n    = the number whose bits are half those of S plus half those of 1; NaN unless S is finite
//   q[j] = the nearest integer to t[j] * (QUANTIZED_NORM / n), the product rounded or not
//   y[i] = (the sum of weights[i][j] * q[j], in 32-bit integers) * units[i] * n + biases[i]
//
// n is about the 2-norm of t, so that of q is below 2^15 + 2^8. A row of weights has a norm below
// 2^16 - 2^9, and by Cauchy-Schwarz no sum of any of the products leaves 32 bits.
#pragma once

#include "analysis/lemmas.h"
#include "analysis/plan.h"

#define QUANTIZED_FLOOR 0x1p-100
enum { QUANTIZED_NORM = 127 * 256, QUANTIZED_MOST_WEIGHT = (1 << 14) - 1 };

// Every double is a number of f32.
typedef struct {
    size_t rows, columns;
    const int16_t *weights;         // row by row
    const double *units, *biases;   // one a row
    const double *centers, *scales; // one a column; the scales are powers of two, at most 1
    bool balanced;                  // unless the centers are 0 and the scales 1
    // For each row, of the real weights that its integers stand for: their 1-norm and 2-norm, and
    // their distance from the exact weights over the scales.
    const Real *masses, *norms, *misses;
} QuantizedMap;

typedef enum { LAYER_QUANTIZED, LAYER_NARROW, LAYER_SPARSE, LAYER_SLIDES, LAYER_EXTREME } LayerFate;

struct QuantizedPlan {
    GHashTable *maps;                  // QuantizedMap by Affine
    size_t counts[LAYER_EXTREME + 1];  // of the dense maps, by fate
    size_t weights[LAYER_EXTREME + 1]; // in those
};

// It lives in `arena`.
const QuantizedPlan *quantized_choose(Arena *arena, const IrProgram *program, const Box *domain);

// NULL if the map stays in floating point. The analysis and the code generator both ask here.
static inline const QuantizedMap *quantized_map(const Plan *plan, const Affine *map) {
    return plan->quantized ? g_hash_table_lookup(plan->quantized->maps, map) : NULL;
}

// The most that the 2-norm of (x - centers) * scales can be.
Real lemma_quantized_norm(Rounding *rounding, const QuantizedMap *map, const Bounds *operands);
// `image` is that of the row in exact arithmetic.
Bounds lemma_quantized_row(Rounding *rounding, const QuantizedMap *map, size_t row, Real norm,
                           Bounds image);
