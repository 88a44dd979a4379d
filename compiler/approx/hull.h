// Closed intervals with rational ends. Unlike a ball, a hull keeps an end of exactly 0 or 1/10,
// which decides whether a square root is defined or an `abs` has a kink.
#pragma once

#include "approx/amount.h"
#include "support/arena.h"

typedef struct {
    fmpq low, high;
} Hull;

// `g_auto(Hull) h = HULL_ZERO;`
#define HULL_ZERO {{0, 1}, {0, 1}}
void hull_clear(Hull *hull);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hull, hull_clear)

Hull *hull_new(Arena *arena); // [0, 0]
void hull_set(Hull *hull, const fmpq *low, const fmpq *high);
void hull_copy(Hull *hull, const Hull *from);
void hull_set_integers(Hull *hull, slong low, slong high);
// False if the ball reaches past 2^APPROX_MAX_EXPONENT.
bool hull_set_ball(Hull *hull, const arb_t ball, slong bits);
void hull_to_ball(arb_t ball, const Hull *hull, slong bits);

bool hull_is_point(const Hull *hull);
Amount hull_magnitude(const Hull *hull);
Amount hull_width(const Hull *hull);

void hull_include(Hull *hull, const Hull *other);
// Moves both ends into `range`.
void hull_clamp(Hull *hull, const Hull *range);
void hull_widen(Hull *hull, Amount by);
// Rounds outward, to `bits` bits, the ends that have grown much longer than that.
void hull_shorten(Hull *hull, slong bits);

// hull += weight * term
void hull_add_scaled(Hull *hull, const fmpq *weight, const Hull *term);
// `result` is neither operand.
void hull_multiply(Hull *result, const Hull *a, const Hull *b);
void hull_abs(Hull *hull);
void hull_max(Hull *hull, const Hull *other);

// The dyadic rational with the fewest bits in the hull; a point gives itself.
void hull_simplest(fmpq *result, const Hull *hull);
// A short dyadic rational near the middle.
void hull_split_point(fmpq *result, const Hull *hull);

// A short centre and radius that cover a hull and exceed it by under 1%.
typedef struct {
    const fmpq *centre, *radius;
} HullFrame;

HullFrame hull_frame(Arena *arena, const Hull *hull);

// Rounds to a multiple of 2^exponent.
void dyadic_round(fmpq *result, const fmpq *value, slong exponent, bool upward);
// Rounds to `bits` significant bits.
void dyadic_shorten(fmpq *result, const fmpq *value, slong bits, bool upward);
