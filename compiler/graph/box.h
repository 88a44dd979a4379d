// A box: the shape of a domain, and of the range of a network's outputs.
#pragma once

#include "numeric/interval.h"

// A closed interval for each input. Irrational ends are rounded outward.
typedef struct {
    size_t count;
    const Interval *sides; // all their ends are finite
} Box;

// It keeps the two arrays of ends, and so sees what is later written to them.
const Box *box_between(Arena *arena, size_t count, const fmpq *low, const fmpq *high);
const Box *box_uniform(Arena *arena, size_t count, Interval side);
bool box_holds(const Box *box, const fmpq *x);
bool box_within(const Box *inner, const Box *outer);
// Moves `x` to the nearest point of the box.
void box_clamp(const Box *box, fmpq *x);
