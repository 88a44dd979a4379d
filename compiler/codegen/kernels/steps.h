// The code of single steps, and of whole shapes, for a tile of `lanes` points or for one.
#pragma once

#include "codegen/llvm/emitter.h"

// Where a step finds its constants: each is fixed, or has a place in the record.
typedef struct {
    const double *values;
    const int32_t *places;
    Code record;
} StepConstants;

static inline StepConstants constants_from(StepConstants all, size_t first) {
    return (StepConstants){all.values + first, all.places + first, all.record};
}

// operations.c
Code constant_number(const LlvmEmitter *e, StepConstants constants, size_t index);
// The place in the pool that an offset refers to.
Code constant_table(const LlvmEmitter *e, StepConstants constants, size_t index);
Code emit_leaky(const LlvmEmitter *e, Code z, Code slope);
// Any step that is not a block step.
void emit_register_step(const LlvmEmitter *e, const StepKind *kind, StepConstants constants,
                        const Code *operands, Code *results);

// curves.c
Code emit_curve(const LlvmEmitter *e, const StepKind *kind, StepConstants constants, Code v);

// smooth.c
Code emit_sigmoid(const LlvmEmitter *e, Code v);
Code emit_tanh(const LlvmEmitter *e, Code v);
void emit_softmax(const LlvmEmitter *e, Code to, Code from, size_t count);

// blocks.c
// Runs `visit` on pieces of `count` consecutive numbers, a register at a time. Its emitter has the
// piece's length as lanes, and `first` is the piece's place.
typedef void PieceVisitor(const LlvmEmitter *piece, Code first, const void *data);
void for_each_piece(const LlvmEmitter *e, size_t count, PieceVisitor *visit, const void *data);
// In ascending order, so `to` may overlap the start of `from`.
void copy_slots(const LlvmEmitter *e, Code to, Code from, size_t count);
// `from` is the operands' place; unless that is their own, it is `staging`.
void emit_block_step(const LlvmEmitter *e, const StepKind *kind, StepConstants constants, Code to,
                     Code from, Code staging);

// straight.c and tabled.c: a shape's body. Its inputs are in the first slots of the frame, and it
// gives the place of its outputs.
Code emit_straight_body(const LlvmEmitter *e, const Shape *shape, Code frame, Code record);
Code emit_tabled_body(const LlvmEmitter *e, const Runner *runner, Code frame, Code record);
// A shape that is inlined, on values in registers.
void emit_inlined(const LlvmEmitter *e, const Shape *shape, Code record, const Code *inputs,
                  Code *outputs);

// blocks.c: outputs (frame, record, points). Ask for callees before their callers, or it recurses
// as deeply as they nest.
Code shape_function(const LlvmEmitter *e, const Shape *shape);
