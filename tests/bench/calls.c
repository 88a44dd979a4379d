// Loops that call compiled networks as a C program would, and one that finds the FMA peak.
#include "bench.h"

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 16 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

int bench_points(PointFunction *point, size_t rows, const char *x, size_t x_stride, char *y,
                 size_t y_stride, size_t passes) {
    int failed = 0;
    for (size_t pass = 0; pass < passes; pass++)
        for (size_t row = 0; row < rows; row++)
            failed |= point(x + row * x_stride, y + row * y_stride);
    return failed;
}

int bench_batches(BatchFunction *batch, size_t rows, const void *x, void *y, size_t passes) {
    int failed = 0;
    for (size_t pass = 0; pass < passes; pass++)
        failed |= batch(rows, x, y);
    return failed;
}

size_t bench_peak_step(void) {
    return CHAINS * (VECTOR_BYTES / sizeof(float));
}

// There are enough independent chains to hide the latency, and few enough to stay in registers.
float bench_peak(size_t steps, float factor) {
    const Vector factors = (Vector){0} + factor;
    Vector chains[CHAINS];
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++)
        chains[i] = factors + (float)i;
    for (size_t step = 0; step < steps; step++)
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++)
            chains[i] = chains[i] * factors + factors;
    Vector total = {0};
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++)
        total += chains[i];
    float sum = 0;
    for (size_t lane = 0; lane < VECTOR_BYTES / sizeof(float); lane++)
        sum += total[lane];
    return sum;
}
