// Seeded random networks of every kind of node, with weights that favour the corner cases: zeros,
// ones, powers of two, equal and opposite rows.
#pragma once

#include "graph/graph.h"

typedef struct {
    Graphs *graphs;
    GRand *random;
    bool smooth; // allow sigmoid, tanh and softmax
    bool dyadic; // only weights that floats hold exactly
} RandomGraphs;

// Lives in `arena`. Set `smooth` and `dyadic` afterwards.
RandomGraphs *random_graphs_new(Arena *arena, guint32 seed);

// A network of exactly this shape, whose operators nest about `nesting` deep.
const Graph *random_graph(RandomGraphs *source, size_t inputs, size_t outputs, uint64_t depth,
                          int nesting);
// A network of a small random shape.
const Graph *random_small_graph(RandomGraphs *source);

// From a row-major matrix; a NULL bias is zero.
const Affine *affine_from_dense(Arena *arena, size_t rows, size_t columns, const fmpq *weights,
                                const fmpq *bias);
const Affine *random_affine(RandomGraphs *source, size_t rows, size_t columns);
// Multiples of 1/64 in [-1, 1], often 0 or an end.
fmpq *random_point(RandomGraphs *source, size_t dimension);
