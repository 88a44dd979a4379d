// Eight doubles side by side, and the one matrix kernel of the engine of bounds. Nothing is fused
// or reordered, so every CPU gives the same bits, and so the same verdicts in the same steps.
#pragma once

#include <math.h>

#include "support/arena.h"

enum { LANE_COUNT = 8 };

typedef double Lanes __attribute__((vector_size(LANE_COUNT * sizeof(double))));
typedef int64_t LaneBits __attribute__((vector_size(sizeof(Lanes))));

#define LANES_ZERO ((Lanes){0})
#define LANES_ABS(x) ((Lanes)((LaneBits)(x) & INT64_MAX))
// max(x, 0), exactly, or an infinity where 2 x overflows.
#define LANES_POSITIVE(x) (((x) + LANES_ABS(x)) * 0.5)

// A static function that is compiled for each width of vector, and a part of one.
#if defined(__x86_64__) && defined(__GLIBC__)
#define LANES_KERNEL __attribute__((target_clones("avx512f", "avx2", "default"))) static
#else
#define LANES_KERNEL static
#endif
#define LANES_INLINE __attribute__((always_inline)) static inline

// All zero.
static inline Lanes *lanes_new(Arena *arena, size_t count) {
    char *memory = arena_alloc(arena, count + 1, sizeof(Lanes));
    return (Lanes *)(memory + (-(uintptr_t)memory & (sizeof(Lanes) - 1)));
}

// Some rows, or some columns, of a matrix.
typedef struct {
    size_t count, stride;
    const uint32_t *picked;
} LanesAxis;

// y[i] = the sum over j of x[j] times the weight at `to`'s i-th and `from`'s j-th, or its
// `absolute` value.
LANES_INLINE void lanes_multiply(Lanes *y, const double *weights, bool absolute, LanesAxis to,
                                 LanesAxis from, const Lanes *x) {
    for (size_t i = 0; i < to.count; i += 4) {
        size_t i1 = MIN(i + 1, to.count - 1), i2 = MIN(i + 2, to.count - 1),
               i3 = MIN(i + 3, to.count - 1);
        const double *w0 = weights + to.picked[i] * to.stride,
                     *w1 = weights + to.picked[i1] * to.stride,
                     *w2 = weights + to.picked[i2] * to.stride,
                     *w3 = weights + to.picked[i3] * to.stride;
        Lanes y0 = LANES_ZERO, y1 = LANES_ZERO, y2 = LANES_ZERO, y3 = LANES_ZERO;
        for (size_t j = 0; j < from.count; j++) {
            size_t at = from.picked[j] * from.stride;
            y0 += x[j] * (absolute ? fabs(w0[at]) : w0[at]);
            y1 += x[j] * (absolute ? fabs(w1[at]) : w1[at]);
            y2 += x[j] * (absolute ? fabs(w2[at]) : w2[at]);
            y3 += x[j] * (absolute ? fabs(w3[at]) : w3[at]);
        }
        y[i] = y0;
        y[i1] = y1;
        y[i2] = y2;
        y[i3] = y3;
    }
}
