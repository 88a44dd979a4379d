// Rational arithmetic as expressions: each result is a new number in an arena.
#pragma once

#include "numeric/rational.h"
#include "support/arena.h"

static const fmpq EXACT_ZERO[1] = {{0, 1}}, EXACT_ONE[1] = {{1, 1}}, EXACT_MINUS_ONE[1] = {{-1, 1}};

static inline const fmpq *exact_copy(Arena *arena, const fmpq *a) {
    return a ? arena_constant_rationals(arena, a, 1) : NULL;
}

static inline const fmpq *exact_integer(Arena *arena, slong value) {
    fmpq *result = arena_rationals(arena, 1);
    fmpq_set_si(result, value, 1);
    return result;
}

static inline const fmpq *exact_add(Arena *arena, const fmpq *a, const fmpq *b) {
    fmpq *result = arena_rationals(arena, 1);
    fmpq_add(result, a, b);
    return result;
}

static inline const fmpq *exact_sub(Arena *arena, const fmpq *a, const fmpq *b) {
    fmpq *result = arena_rationals(arena, 1);
    fmpq_sub(result, a, b);
    return result;
}

static inline const fmpq *exact_mul(Arena *arena, const fmpq *a, const fmpq *b) {
    fmpq *result = arena_rationals(arena, 1);
    fmpq_mul(result, a, b);
    return result;
}

static inline const fmpq *exact_div(Arena *arena, const fmpq *a, const fmpq *b) {
    fmpq *result = arena_rationals(arena, 1);
    fmpq_div(result, a, b);
    return result;
}

// a * b + c
static inline const fmpq *exact_mul_add(Arena *arena, const fmpq *a, const fmpq *b, const fmpq *c) {
    fmpq *result = arena_copy_rationals(arena, c, 1);
    fmpq_addmul(result, a, b);
    return result;
}

static inline const fmpq *exact_neg(Arena *arena, const fmpq *a) {
    return exact_sub(arena, EXACT_ZERO, a);
}

static inline const fmpq *exact_abs(Arena *arena, const fmpq *a) {
    return fmpq_sgn(a) < 0 ? exact_neg(arena, a) : a;
}

// a * 2^exponent
static inline const fmpq *exact_shift(Arena *arena, const fmpq *a, slong exponent) {
    fmpq *result = arena_rationals(arena, 1);
    rational_shift(result, a, exponent);
    return result;
}

// a - floor(a)
static inline const fmpq *exact_fraction(Arena *arena, const fmpq *a) {
    fmpq *result = arena_copy_rationals(arena, a, 1);
    fmpz_fdiv_r(fmpq_numref(result), fmpq_numref(a), fmpq_denref(a));
    return result;
}

static inline bool exact_is_integer(const fmpq *a) {
    return fmpz_is_one(fmpq_denref(a));
}

static inline const fmpq *exact_min(const fmpq *a, const fmpq *b) {
    return fmpq_cmp(a, b) <= 0 ? a : b;
}

static inline const fmpq *exact_max(const fmpq *a, const fmpq *b) {
    return fmpq_cmp(a, b) >= 0 ? a : b;
}
