#include "graph/sample.h"
#include "numeric/floats.h"

#include <math.h>

enum { GRID = 1021, NEAR_PARTS = 64 };

Sampler *sampler_new(Arena *arena, const Box *domain, FloatType type, uint32_t seed) {
    Sampler *sampler = ARENA_NEW(arena, Sampler, 1);
    *sampler = (Sampler){.random = g_rand_new_with_seed(seed),
                         .domain = domain,
                         .type = type,
                         .count = domain->count,
                         .low = ARENA_NEW(arena, double, domain->count),
                         .high = ARENA_NEW(arena, double, domain->count),
                         .point = ARENA_NEW(arena, double, domain->count)};
    arena_defer(arena, (GDestroyNotify)g_rand_free, sampler->random);
    double largest = float_largest(type);
    for (size_t i = 0; i < domain->count; i++) {
        double low = rational_to_float(domain->sides[i].low, type, MPFR_RNDU);
        double high = rational_to_float(domain->sides[i].high, type, MPFR_RNDD);
        sampler->low[i] = fmin(fmax(fmin(low, high), -largest), largest);
        sampler->high[i] = fmin(fmax(fmax(low, high), -largest), largest);
    }
    return sampler;
}

static double fit(const Sampler *sampler, size_t i, double value) {
    return float_round(sampler->type, fmin(fmax(value, sampler->low[i]), sampler->high[i]));
}

static double along(const Sampler *sampler, size_t i, double fraction) {
    return sampler->low[i] * (1 - fraction) + sampler->high[i] * fraction;
}

static double round_number(const Sampler *sampler, size_t i) {
    GRand *random = sampler->random;
    if (g_rand_int_range(random, 0, 4) == 0)
        return g_rand_int_range(random, -1, 2);
    int steps = 1 << g_rand_int_range(random, 1, 13);
    return along(sampler, i, (double)g_rand_int_range(random, 0, steps + 1) / steps);
}

static double near_end(const Sampler *sampler, size_t i, bool upper) {
    double inset = g_rand_double(sampler->random) / NEAR_PARTS;
    return along(sampler, i, upper ? 1 - inset : inset);
}

// A product of large factors and a few tiny ones is where cancellation shows.
static void draw_mixed(const Sampler *sampler, double *x) {
    GRand *random = sampler->random;
    size_t count = sampler->count;
    double inset = ldexp(1, -g_rand_int_range(random, 1, 10));
    for (size_t i = 0; i < count; i++) {
        double fraction = inset * g_rand_double(random);
        x[i] = along(sampler, i, g_rand_boolean(random) ? fraction : 1 - fraction);
    }
    int span = sampler->type == FLOAT_F32 ? 100 : 1000;
    for (int left = g_rand_int_range(random, 1, 4); left > 0; left--) {
        size_t i = g_rand_int_range(random, 0, (gint32)MIN(count, G_MAXINT32));
        int depth = g_rand_boolean(random) ? (int)MIN(count, 1000) + 8 : 64;
        x[i] = ldexp(x[i], -g_rand_int_range(random, 0, MIN(depth, span)));
    }
}

void sampler_draw(Sampler *sampler, SampleKind kind, double *x) {
    GRand *random = sampler->random;
    size_t corner = kind == SAMPLE_CORNER || kind == SAMPLE_NEAR_CORNER ? sampler->corners++ : 0;
    double shared = g_rand_double(random);
    if (kind == SAMPLE_MIXED && sampler->count > 0)
        draw_mixed(sampler, x);
    for (size_t i = 0; i < sampler->count; i++) {
        if (kind == SAMPLE_CORNER)
            x[i] = along(sampler, i, corner < 2 ? corner == 0 : g_rand_boolean(random));
        else if (kind == SAMPLE_NEAR_CORNER)
            x[i] = near_end(sampler, i, corner % 4 == 0 || g_rand_boolean(random));
        else if (kind == SAMPLE_ROUND)
            x[i] = round_number(sampler, i);
        else if (kind != SAMPLE_MIXED)
            x[i] = along(sampler, i, kind == SAMPLE_DIAGONAL ? shared : g_rand_double(random));
        x[i] = fit(sampler, i, x[i]);
    }
}

void sampler_draw_exact(Sampler *sampler, SampleKind kind, fmpq *x) {
    sampler_draw(sampler, kind, sampler->point);
    sampler_to_rationals(sampler, sampler->point, x);
    box_clamp(sampler->domain, x);
}

void sampler_draw_on_grid(Sampler *sampler, fmpq *x) {
    g_auto(Rational) fraction = RATIONAL_ZERO;
    for (size_t i = 0; i < sampler->count; i++) {
        Interval side = sampler->domain->sides[i];
        fmpq_set_si(fraction, g_rand_int_range(sampler->random, 0, GRID + 1), GRID);
        fmpq_sub(&x[i], side.high, side.low);
        fmpq_mul(&x[i], &x[i], fraction);
        fmpq_add(&x[i], &x[i], side.low);
    }
}

void sampler_nudge(Sampler *sampler, double step, double *x) {
    GRand *random = sampler->random;
    bool all = g_rand_boolean(random), relative = g_rand_int_range(random, 0, 4) == 0;
    size_t only = g_rand_int(random) % MAX(sampler->count, 1);
    for (size_t i = 0; i < sampler->count; i++) {
        double reach = relative ? x[i] : sampler->high[i] / 2 - sampler->low[i] / 2;
        if (all || i == only)
            x[i] = fit(sampler, i, x[i] + reach * step * g_rand_double_range(random, -1, 1));
    }
}

bool sampler_middle(const Sampler *sampler, const double *a, const double *b, double *middle) {
    bool differs = false;
    for (size_t i = 0; i < sampler->count; i++) {
        middle[i] = fit(sampler, i, a[i] / 2 + b[i] / 2);
        differs |= middle[i] != a[i] && middle[i] != b[i];
    }
    return differs;
}

void sampler_to_rationals(const Sampler *sampler, const double *x, fmpq *exact) {
    for (size_t i = 0; i < sampler->count; i++)
        rational_set_double(&exact[i], x[i]);
}
