// What FLINT's rationals lack: hashing, and exact conversion to and from machine floats.
#pragma once

#include <stdbool.h>

#include "support/flint.h"

typedef enum { FLOAT_F64, FLOAT_F32 } FloatType;

static inline size_t float_bytes(FloatType type) {
    return type == FLOAT_F32 ? sizeof(float) : sizeof(double);
}

static inline const char *float_name(FloatType type) {
    return type == FLOAT_F32 ? "f32" : "f64";
}

// Depends on the value alone, so hash order is the same in every run.
guint rational_hash(const fmpq *value);

static inline guint hash_combine(guint hash, guint next) {
    return (hash ^ next) * 0x9E3779B1U + (hash >> 15);
}

static inline bool rationals_equal(const fmpq *a, const fmpq *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!fmpq_equal(a + i, b + i))
            return false;
    return true;
}

// `value` must be finite.
void rational_set_double(fmpq *result, double value);

// Correctly rounded to `type`, subnormals and infinities included.
double rational_to_float(const fmpq *value, FloatType type, mpfr_rnd_t direction);

// result = value * 2^exponent
void rational_shift(fmpq *result, const fmpq *value, slong exponent);

// floor(log2(|value|)) of a nonzero value.
slong rational_floor_log2(const fmpq *value);

// The length of the value's binary significand; WORD_MAX if that does not end.
slong rational_digits(const fmpq *value);

// Rounds to a multiple of 2^exponent.
void dyadic_round(fmpq *result, const fmpq *value, slong exponent, bool upward);
// Rounds to `bits` significant bits.
void dyadic_shorten(fmpq *result, const fmpq *value, slong bits, bool upward);
