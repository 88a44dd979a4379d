// The code of single steps, and of whole shapes, for a tile of `lanes` points or for one.
#pragma once

#include "codegen/llvm/emitter.h"

// Where a step finds its constants: each is fixed, or has a place in the record.
typedef struct {
    const double *values;
    const int32_t *places;
    Value record;
} Constants;

static inline Constants constants_from(Constants all, size_t first) {
    return (Constants){all.values + first, all.places + first, all.record};
}

// operations.c
Value constant_number(const Emitter *e, Constants constants, size_t index);
// The place in the pool that an offset refers to.
Value constant_table(const Emitter *e, Constants constants, size_t index);
Value emit_leaky(const Emitter *e, Value z, Value slope);
// Any step that is not a block step.
void emit_register_step(const Emitter *e, const StepKind *kind, Constants constants,
                        const Value *operands, Value *results);

// curves.c
Value emit_curve(const Emitter *e, const StepKind *kind, Constants constants, Value v);

// smooth.c
Value emit_sigmoid(const Emitter *e, Value v);
Value emit_tanh(const Emitter *e, Value v);
void emit_softmax(const Emitter *e, Value to, Value from, size_t count);

// blocks.c
// Runs `visit` on pieces of `count` consecutive numbers, a register at a time. Its emitter has the
// piece's length as lanes, and `first` is the piece's place.
typedef void PieceVisitor(const Emitter *piece, Value first, const void *data);
void for_each_piece(const Emitter *e, size_t count, PieceVisitor *visit, const void *data);
// In ascending order, so `to` may overlap the start of `from`.
void copy_slots(const Emitter *e, Value to, Value from, size_t count);
// `from` is the operands' place; unless that is their own, it is `staging`.
void emit_block_step(const Emitter *e, const StepKind *kind, Constants constants, Value to,
                     Value from, Value staging);

// straight.c and tabled.c: a shape's body. Its inputs are in the first slots of the frame, and it
// gives the place of its outputs.
Value emit_straight_body(const Emitter *e, const Shape *shape, Value frame, Value record);
Value emit_tabled_body(const Emitter *e, const Runner *runner, Value frame, Value record);
// A shape that is inlined, on values in registers.
void emit_inlined(const Emitter *e, const Shape *shape, Value record, const Value *inputs,
                  Value *outputs);

// blocks.c: outputs (frame, record, points). Ask for callees before their callers, or it recurses
// as deeply as they nest.
Value shape_function(const Emitter *e, const Shape *shape);
