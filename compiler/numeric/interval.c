// Interval arithmetic over the rationals.
#include "numeric/interval.h"

Interval interval_copy(Arena *arena, Interval x) {
    return (Interval){exact_copy(arena, x.low), exact_copy(arena, x.high), x.low_open, x.high_open};
}

const fmpq *interval_clamp(Interval range, const fmpq *x) {
    x = range.low ? exact_max(x, range.low) : x;
    return range.high ? exact_min(x, range.high) : x;
}

Interval interval_join(Interval a, Interval b) {
    return interval_closed(a.low && b.low ? exact_min(a.low, b.low) : NULL,
                           a.high && b.high ? exact_max(a.high, b.high) : NULL);
}

Interval interval_add_scaled(Arena *arena, Interval a, const fmpq *factor, Interval b) {
    if (fmpq_sgn(factor) < 0)
        b = interval_closed(b.high, b.low);
    return interval_closed(a.low && b.low ? exact_mul_add(arena, factor, b.low, a.low) : NULL,
                           a.high && b.high ? exact_mul_add(arena, factor, b.high, a.high) : NULL);
}
