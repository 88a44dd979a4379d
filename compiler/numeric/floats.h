// Machine floats of either type, carried as doubles.
#pragma once

#include <float.h>

#include "numeric/rational.h"

static inline double float_largest(FloatType type) {
    return type == FLOAT_F32 ? FLT_MAX : DBL_MAX;
}

static inline double float_round(FloatType type, double value) {
    return type == FLOAT_F32 ? (float)value : value;
}

static inline double float_load(FloatType type, const void *values, size_t index) {
    return type == FLOAT_F32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline void float_store(FloatType type, void *values, size_t index, double value) {
    if (type == FLOAT_F32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
}

static inline double rational_nearest(const fmpq *value) {
    return rational_to_float(value, FLOAT_F64, MPFR_RNDN);
}
