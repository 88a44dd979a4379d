// Seeded points of a domain, of the kinds where errors hide. All are numbers of the I/O type.
#pragma once

#include "graph/label.h"

typedef enum {
    SAMPLE_RANDOM,
    SAMPLE_CORNER,   // the highest first, then the lowest, then any
    SAMPLE_ROUND,    // short binary fractions of each interval, 0 and ±1
    SAMPLE_MIXED,    // most coordinates near an end, and a few of any magnitude
    SAMPLE_DIAGONAL, // all coordinates equally far along
    SAMPLE_KINDS,
} SampleKind;

typedef struct {
    GRand *random;
    FloatType type;
    size_t count, corners;
    double *low, *high; // inside the domain, where the type has numbers there
} Sampler;

// It lives in `arena`.
Sampler *sampler_new(Arena *arena, const Box *domain, FloatType type, uint32_t seed);

void sampler_draw(Sampler *sampler, SampleKind kind, double *x);
// Moves some coordinates by about `step` times their intervals, or times themselves.
void sampler_nudge(Sampler *sampler, double step, double *x);
// False if there is no other point between the two.
bool sampler_middle(const Sampler *sampler, const double *a, const double *b, double *middle);

void sampler_to_rationals(const Sampler *sampler, const double *x, fmpq *exact);
