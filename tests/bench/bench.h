// The parts of the benchmark that Python would be too slow for. It calls them through ctypes.
#pragma once

#include <stddef.h>

#pragma GCC visibility push(default)

typedef int PointFunction(const void *x, void *y);
typedef int BatchFunction(size_t rows, const void *x, void *y);

// Each goes over the rows `passes` times, and gives nonzero if a call failed.
int bench_points(PointFunction *point, size_t rows, const char *x, size_t x_stride, char *y,
                 size_t y_stride, size_t passes);
int bench_batches(BatchFunction *batch, size_t rows, const void *x, void *y, size_t passes);

// Does nothing but f32 multiply-adds, bench_peak_step() of them in each step.
float bench_peak(size_t steps, float factor);
size_t bench_peak_step(void);

// The papers' layers of a .nn expression, with their nonzero weights as Arb numbers.
typedef struct ArbLayers ArbLayers;

// NULL if the expression is no network, or too large.
ArbLayers *bench_arb_new(const char *expression, long bits);
void bench_arb_run(ArbLayers *network, size_t rows, const double *x, double *y);
void bench_arb_free(ArbLayers *network);

// `key` begins with the seed. The path is read at the time step / steps.
double bench_uniform(const long *key, size_t count);
void bench_brownian(const long *key, size_t count, long step, long steps, size_t dimension,
                    double *path);

#pragma GCC visibility pop
