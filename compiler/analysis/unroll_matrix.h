// Affine maps in doubles, laid out for the engine of bounds.
#pragma once

#include "numeric/affine.h"

// Each constant is the nearest double, but never zero in place of a number that is not.
typedef struct {
    uint32_t rows, columns;
    bool exact, single;   // every constant is a double; is a float
    double largest;       // of the weights' magnitudes
    const double *bias;   // one a row
    const double *weight; // of a full matrix column by column, `stride` apart; else row by row
    size_t stride;        // a multiple of LANE_COUNT if it is full, and else 0
    const size_t *row_start;
    const uint32_t *column;
} UnrolledMatrix;

// Clears `exact` if it rounds.
double unroll_number(const fmpq *number, bool *exact);
const UnrolledMatrix *unroll_map(Arena *arena, const Affine *map);
const UnrolledMatrix *unroll_row(Arena *arena, uint32_t count, const fmpq *weights,
                                 const fmpq *bias);
