// What dense_layers.c and sliding_layers.c share.
#pragma once

#include "optimize/emitter.h"

// A column is a node that the rows read.
typedef struct {
    FlowNode *node;
    uint32_t readers;
    uint32_t row;   // the first of them
    uint32_t index; // among the operands of its block
} LayerColumn;

typedef struct {
    FlowEmitter *emitter;
    GHashTable *columns; // by node
    bool split_skips;    // in the present block, columns with one reader are added afterwards
} LayerFinder;

static inline LayerColumn *column_of(const LayerFinder *blocks, const FlowNode *node) {
    return g_hash_table_lookup(blocks->columns, node);
}

const Affine *layer_intern_map(FlowEmitter *emitter, const Affine *map);
// Of the sums in `rows`, over the columns' present indexes.
const Affine *layer_map(const LayerFinder *blocks, Arena *arena, const GPtrArray *rows,
                        size_t column_count);
void layer_emit(const LayerFinder *blocks, const GPtrArray *rows, const Affine *map,
                const IrValue *operands);
// Emits the sums position by position, if they slide a few maps over their columns.
bool layer_slides(LayerFinder *blocks, const GPtrArray *rows, const GPtrArray *columns);
