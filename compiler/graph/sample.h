// Seeded points of a domain, of the kinds where errors hide. Doubles are numbers of the I/O type.
#pragma once

#include "graph/box.h"
#include "numeric/rational.h"

typedef enum {
    SAMPLE_RANDOM,
    SAMPLE_CORNER,      // the highest first, then the lowest, then any
    SAMPLE_ROUND,       // short binary fractions of each interval, 0 and ±1
    SAMPLE_MIXED,       // most coordinates near an end, and a few of any magnitude
    SAMPLE_DIAGONAL,    // all coordinates equally far along
    SAMPLE_KINDS,       // how many of them a search takes in turn
    SAMPLE_NEAR_CORNER, // where values are large and still round; every fourth is near the highest
} SampleKind;

typedef struct {
    GRand *random;
    const Box *domain;
    FloatType type;
    size_t count, corners;
    double *low, *high; // inside the domain, where the type has numbers there
    double *point;      // the last of sampler_draw_exact
} Sampler;

// It lives in `arena`.
Sampler *sampler_new(Arena *arena, const Box *domain, FloatType type, uint32_t seed);

void sampler_draw(Sampler *sampler, SampleKind kind, double *x);
// The same, but inside the domain even where the type has no number there.
void sampler_draw_exact(Sampler *sampler, SampleKind kind, fmpq *x);
// A point on a grid of prime size. Unlike any float, it avoids the knots of deep constructions.
void sampler_draw_on_grid(Sampler *sampler, fmpq *x);
// Moves some coordinates by about `step` times their intervals, or times themselves.
void sampler_nudge(Sampler *sampler, double step, double *x);
// False if there is no other point between the two.
bool sampler_middle(const Sampler *sampler, const double *a, const double *b, double *middle);

void sampler_to_rationals(const Sampler *sampler, const double *x, fmpq *exact);
