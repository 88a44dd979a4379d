// The two errors of a network at one point.
#pragma once

#include "verify/search.h"

// Each fills all but the `point` of `measured` from the worst output; `y` is the exact value at
// `x`.
bool measure_rounding(const Prepared *prepared, const struct nn_info *native, const double *x,
                      const fmpq *y, Worst *measured, GError **error);
bool measure_approximation(const Prepared *prepared, const fmpq *x, const fmpq *y, Worst *measured,
                           GError **error);

// Whether `a` is worse than `b`.
static inline bool worst_exceeds(const Worst *a, const Worst *b) {
    return !b->found || (a->violated != b->violated ? a->violated : a->error > b->error);
}
