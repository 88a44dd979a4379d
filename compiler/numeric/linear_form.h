// A constant plus a weighted sum of numbered things: steps, signals or the neurons of a layer.
#pragma once

#include "support/arena.h"

typedef struct {
    size_t index;
    fmpq weight;
} LinearTerm;

typedef struct {
    LinearTerm *summands;
    size_t count, capacity;
    fmpq constant;
} LinearForm;

// `g_auto(Combination) c = COMBINATION_ZERO;`
#define LINEAR_FORM_ZERO {.constant = {0, 1}}
// Frees its memory and leaves it zero.
void linear_form_clear(LinearForm *combination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LinearForm, linear_form_clear)
// Makes a field of an arena's object zero, and clears it with the arena.
void linear_form_init_in(Arena *arena, LinearForm *combination);

void linear_form_append(LinearForm *combination, size_t index, const fmpq *weight);
// combination += factor * other
void linear_form_add_scaled(LinearForm *combination, const fmpq *factor, const LinearForm *other);
// Sorts by index, joins repeats and drops zeros.
void linear_form_normalize(LinearForm *combination);
