// An exact affine map x -> Wx + b. Only the nonzero entries of W are kept, row by row.
#pragma once

#include "numeric/linear_form.h"

typedef struct {
    size_t rows, columns;    // outputs and inputs
    const size_t *row_start; // rows + 1 offsets into `column` and `weight`
    const uint32_t *column;  // ascending within a row
    const fmpq *weight;      // never zero
    const fmpq *bias;        // one a row
    guint hash;              // of the contents
} Affine;

// Builds a map one row at a time.
typedef struct AffineBuilder AffineBuilder;

AffineBuilder *affine_builder_new(size_t columns);
// Adds to an entry of the open row. Columns may come in any order, and may repeat.
void affine_builder_add(AffineBuilder *builder, size_t column, const fmpq *weight);
// Adds `factor` times a form over the columns, bias and all.
void affine_builder_add_form(AffineBuilder *builder, const fmpq *factor, LinearForm form);
// Adds `factor` (NULL is 1) times the weights of a row of `map`, moved right by `first_column`.
void affine_builder_add_row(AffineBuilder *builder, const Affine *map, size_t row,
                            size_t first_column, const fmpq *factor);
// Adds `bias`, unless it is NULL, and closes the open row.
void affine_builder_end_row(AffineBuilder *builder, const fmpq *bias);
// Frees the builder.
const Affine *affine_builder_finish(AffineBuilder *builder, Arena *arena);
// As that, but it shares the weights of `like`, which may be NULL, if they are the same.
const Affine *affine_builder_finish_like(AffineBuilder *builder, Arena *arena, const Affine *like);
// The rows so far, in the builder's own memory.
Affine affine_builder_peek(const AffineBuilder *builder);
void affine_builder_free(AffineBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AffineBuilder, affine_builder_free)

const Affine *affine_identity(Arena *arena, size_t dimension);
// x[i] -> scales[i] * x[i] + shifts[i]; NULL scales are 1 and NULL shifts are 0.
const Affine *affine_diagonal(Arena *arena, size_t dimension, const fmpq *scales,
                              const fmpq *shifts);
const Affine *affine_scale(Arena *arena, const Affine *map, const fmpq *weight_factor,
                           const fmpq *bias_factor);
// Of the weights; it has no bias.
const Affine *affine_transpose(Arena *arena, const Affine *map);
// x -> outer(inner(x))
const Affine *affine_compose(Arena *arena, const Affine *outer, const Affine *inner);
// Roughly how long affine_compose would take, in products of two weights.
size_t affine_compose_work(const Affine *outer, const Affine *inner);

bool affine_equal(const Affine *a, const Affine *b);
// `x` and `y` must not overlap.
void affine_apply(const Affine *map, fmpq *y, const fmpq *x);

static inline size_t affine_nonzeros(const Affine *map) {
    return map->row_start[map->rows];
}

static inline LinearForm affine_row(const Affine *map, size_t row) {
    size_t start = map->row_start[row];
    return (LinearForm){map->row_start[row + 1] - start, map->column + start, map->weight + start,
                        map->bias + row};
}
