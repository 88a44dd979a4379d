// What the two halves of emission share: emit.c for single values, and dense_layers.c for layers.
#pragma once

#include "optimize/flow.h"

// A sum may be computed at any scale and offset, so it is computed as its first reader wants it.
typedef struct {
    uint32_t level;         // the longest path from an input
    const FlowNode *reader; // the first nonlinear one, or NULL
    const Form *wanted;     // its operand, or an output, that names this node; or NULL
    bool emitted, in_block;
    IrValue value; // scale * node + offset
    const fmpq *scale, *offset;
    bool has_wanted_value;
    IrValue wanted_value;
} EmittedValue;

typedef struct {
    IrBuilder *builder;
    Arena *program, *scratch;
    EmittedValue *slots; // by the node's place
    const Flow *flow;
    GHashTable *maps; // those of the layers so far, by contents
    bool slid;        // some values lie position by position, and not in the order of their nodes
    const fmpq *last_weights; // of the latest sum, in `program`
    uint32_t last_count;
} FlowEmitter;

static inline EmittedValue *slot_of(const FlowEmitter *emitter, const FlowNode *node) {
    return emitter->slots + node->place;
}

// The weight of one term of the sum `node`, between the two nodes' values as they are emitted.
void emitter_term_weight(const FlowEmitter *emitter, fmpq *weight, const FlowNode *node,
                         uint32_t term);

GHashTable *emitter_map_table(void);
// Emits those of one level's sums that form layers, with their activations.
void emit_blocks(FlowEmitter *emitter, FlowNode *const *sums, size_t count);
