// Block-diagonal affine maps, with equal neighbouring blocks counted rather than written out.
#pragma once

#include "numeric/affine.h"
#include "support/error.h"

typedef struct {
    const Affine *map;
    uint64_t count;
} Block;

typedef struct {
    size_t count;
    const Block *blocks;
} Blocks;

// Where results live, and how many more entries they may take. A function that gives NULL has set
// `error`; one that is given NULL gives NULL.
typedef struct {
    Arena *arena;
    size_t max_entries;
    double entries;
    GError **error;
} BlockStore;

bool block_store_spend(BlockStore *store, double entries);

const Blocks *blocks_of(BlockStore *store, const Affine *map, uint64_t count);
const Blocks *blocks_identity(BlockStore *store, size_t dimension);
const Blocks *blocks_parallel(BlockStore *store, const Blocks *const *parts, size_t count);
const Blocks *blocks_copies(BlockStore *store, const Blocks *part, uint64_t count);
const Blocks *blocks_compose(BlockStore *store, const Blocks *outer, const Blocks *inner);
const Blocks *blocks_scale(BlockStore *store, const Blocks *part, const fmpq *factor);
// Weights over 2^weight_halvings and biases over 2^bias_halvings.
const Blocks *blocks_halve(BlockStore *store, const Blocks *part, uint64_t weight_halvings,
                           double bias_halvings);

// The parts on one input: their rows one after another, or added up.
const Blocks *blocks_stack(BlockStore *store, const Blocks *const *parts, size_t count);
// The parts' outputs added up; each part has inputs of its own unless `shared_input`.
const Blocks *blocks_add(BlockStore *store, const Blocks *const *parts, size_t count,
                         bool shared_input);

// The whole map, written out.
const Affine *blocks_flatten(BlockStore *store, const Blocks *part);

// result = value / 2^halvings; false if that is too long a number.
bool block_store_halve(BlockStore *store, fmpq *result, const fmpq *value, double halvings);
