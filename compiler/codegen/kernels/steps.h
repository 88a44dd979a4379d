// The code of single steps, for a tile of `lanes` points or for one.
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

Code constant_number(const LlvmEmitter *e, StepConstants constants, size_t index);
// The place in the pool that an offset refers to.
Code constant_table(const LlvmEmitter *e, StepConstants constants, size_t index);

// A step being emitted.
typedef struct {
    const StepKind *kind;
    StepConstants constants;
    // Of a step in registers.
    const Code *v;
    Code *y;
    // Of a block step. `from` is the operands' place; unless that is their own, it is `staging`.
    // In place, `v` has that of each block of operands.
    Code to, from, staging;
    Code slots; // of a sliding step: the table of its stretches' slots, counted from `from`
} StepSite;

static inline Code index_address(const LlvmEmitter *e, Code table, Code index) {
    return byte_address(e, table, size_times(e, index, sizeof(uint32_t)));
}

// One for each operation. Those of calls and maps are in codegen/body/steps.c.
typedef void StepEmitter(const LlvmEmitter *e, const StepSite *step);
#define DECLARE_EMITTER(NAME, name) StepEmitter emit_##name;
IR_OPERATIONS(DECLARE_EMITTER)
#undef DECLARE_EMITTER

// Runs `visit` on pieces of `count` consecutive numbers, a register at a time. Its emitter has the
// piece's length as lanes, and `first` is the piece's place.
typedef void PieceVisitor(const LlvmEmitter *piece, Code first, const void *data);
void for_each_piece(const LlvmEmitter *e, size_t count, PieceVisitor *visit, const void *data);
// In ascending order, so `to` may overlap the start of `from`.
void copy_slots(const LlvmEmitter *e, Code to, Code from, size_t count);
// Of a power of two of slots, which for one point are one vector.
void copy_stretch(const LlvmEmitter *e, Code to, Code from, unsigned count);

// A map over `count` places, in a function of this name. Each input is a block of slots, and the
// outputs are blocks one after another. For one point the lanes are consecutive slots. After the
// inputs, `v` has the place's number in each of `lists` lists, which follow one another in `table`.
typedef void SlotMap(const LlvmEmitter *e, const Code *v, Code *y, Code record, const void *data);
typedef struct {
    SlotMap *map;
    const void *data;
    Code to, record, table;
    const Code *from;
    uint32_t inputs, lists, outputs;
    uint32_t shared; // a bit for each input that is one slot for all the places
} SlotPass;
void map_slots(const LlvmEmitter *outer, const char *name, size_t count, SlotPass pass);
