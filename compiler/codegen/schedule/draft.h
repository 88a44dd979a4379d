// A function on its way to a shape, and what the lowering of a whole program shares.
#pragma once

#include "codegen/schedule/schedule.h"

typedef struct {
    const Shape *shape;
    uint32_t function; // among those of its shape
} Callee;

typedef struct {
    Arena *arena, *scratch; // see lower_program
    Schedule *schedule;
    const Plan *plan;
    GHashTable *shapes, *maps, *dense_sizes;
    Callee *callees;            // for each IR function
    struct LongLowering *longs; // in wide arithmetic
} ShapeLowering;

// The function being lowered.
typedef struct {
    ShapeLowering *lowering;
    Pool *pool;
    uint32_t input_count;
    GArray *steps, *operands, *constants, *callees, *origins;
    uint32_t closed_constants;
} Draft;

// Fewer values than this stay in registers.
enum { LEAST_MAPPED_VALUES = 6 };

static inline void number_from(uint32_t *values, uint32_t first, size_t count) {
    for (uint32_t i = 0; i < count; i++)
        values[i] = first + i;
}

GHashTable *draft_shape_table(Arena *arena);

Draft draft_open(ShapeLowering *lowering, uint32_t input_count);
// Whether the values have consecutive slots.
bool draft_in_place(const Draft *draft, const uint32_t *values, uint32_t count);
void draft_constant(Draft *draft, double value);
// A constant that is set once the callee's record has its offset.
void draft_callee(Draft *draft, Callee callee);
// The step owns the constants added since the last one. Gives its first result.
uint32_t draft_step(Draft *draft, StepKind kind, const uint32_t *operands, uint32_t count);
uint32_t draft_call(Draft *draft, Callee callee, uint64_t iterations, const uint32_t *operands);
Callee draft_close(Draft *draft, const uint32_t *outputs, uint32_t output_count);

// lower.c: the steps of an instruction in floating point. Its callee is lowered already.
IrVisitor lower_instruction;
void lower_map(Draft *draft, Callee callee, uint32_t *operands, uint32_t count, uint32_t *results);
// The callee's inputs past those `blocks` come from lists at that offset. Gives the first result.
uint32_t lower_map_step(Draft *draft, Callee callee, uint32_t *operands, uint32_t blocks,
                        uint32_t length, uint32_t lists);
// Copies scattered values into one block, by mapping the identity.
void lower_in_place(Draft *draft, uint32_t *values, uint32_t count);
uint16_t lower_rectifier_flags(const IrInstruction *dense);
// Adds the constants of a dense step.
StepKind lower_dense_kind(Draft *draft, const IrInstruction *dense);
bool lower_sliding_pays(const Affine *map, size_t positions, bool scattered);
// runs.c: the steps of a whole function. `numbers` has a place for each of its values.
void lower_instructions(Draft *draft, const IrFunction *function, uint32_t *numbers);
// long_lower.c: the entry of a program in wide arithmetic, with all that it calls.
Callee lower_wide_entry(ShapeLowering *lowering, const IrProgram *program, const Plan *plan);
