// A bias plus a weighted sum of numbered things: the columns of a matrix, neurons, or steps.
#pragma once

#include "numeric/exact.h"

// A view, which owns nothing. It is normal if its indices ascend and no weight is zero.
typedef struct {
    uint32_t count;
    const uint32_t *indices;
    const fmpq *weights, *bias;
} LinearForm;

static inline LinearForm linear_form_constant(const fmpq *value) {
    return (LinearForm){.bias = value};
}

static inline LinearForm linear_form_unit(const uint32_t *index) {
    return (LinearForm){1, index, EXACT_ONE, EXACT_ZERO};
}

bool linear_form_same_indices(LinearForm a, LinearForm b);
bool linear_form_equal(LinearForm a, LinearForm b);
// In a normal form; NULL if it has no such term.
const fmpq *linear_form_weight(LinearForm form, uint32_t index);

// Gathers a form. Terms may come in any order, and may repeat.
typedef struct {
    uint32_t count, capacity;
    uint32_t *indices;
    fmpq *weights;
    fmpq bias;
} LinearSum;

// `g_auto(LinearSum) sum = LINEAR_SUM_ZERO;`
#define LINEAR_SUM_ZERO {.bias = {0, 1}}
// Frees its memory and leaves it zero.
void linear_sum_clear(LinearSum *sum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LinearSum, linear_sum_clear)
// Makes a field of an arena's object zero, and clears it with the arena.
void linear_sum_init_in(Arena *arena, LinearSum *sum);

// Appends a term of weight a * b.
void linear_sum_append_product(LinearSum *sum, uint32_t index, const fmpq *a, const fmpq *b);
static inline void linear_sum_append(LinearSum *sum, uint32_t index, const fmpq *weight) {
    linear_sum_append_product(sum, index, weight, EXACT_ONE);
}
// sum += factor * form
void linear_sum_add(LinearSum *sum, const fmpq *factor, LinearForm form);
// Makes it normal. The view lasts until the sum changes.
LinearForm linear_sum_normalize(LinearSum *sum);
// Makes it normal, and moves it to the arena. The sum is left zero, with its room.
LinearForm linear_sum_take(LinearSum *sum, Arena *arena);
