// A constant plus a weighted sum of numbered things: steps, signals or the neurons of a layer.
#pragma once

#include "support/arena.h"

typedef struct {
    size_t index;
    fmpq weight;
} Summand;

typedef struct {
    Summand *summands;
    size_t count, capacity;
    fmpq constant;
} Combination;

// `g_auto(Combination) c = COMBINATION_ZERO;`
#define COMBINATION_ZERO {.constant = {0, 1}}
// Frees its memory and leaves it zero.
void combination_clear(Combination *combination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Combination, combination_clear)
// Makes a field of an arena's object zero, and clears it with the arena.
void combination_init_in(Arena *arena, Combination *combination);

void combination_append(Combination *combination, size_t index, const fmpq *weight);
// combination += factor * other
void combination_add_scaled(Combination *combination, const fmpq *factor, const Combination *other);
// Sorts by index, joins repeats and drops zeros.
void combination_normalize(Combination *combination);
