// A program as the engine of bounds reads it: with no calls, in doubles, and of two kinds of step.
// A sum is affine, and a gate is one of a few simple functions that are not. They are sorted into
// levels, so that the gates of a level can be bounded together.
#pragma once

#include "analysis/relax.h"
#include "analysis/unroll_matrix.h"

// What compiled code does where a sum stands.
typedef enum {
    UNROLLED_AUXILIARY, // nothing
    UNROLLED_COMPUTED,
    UNROLLED_INPUT, // it converts the one operand
    UNROLLED_OUTPUT,
} UnrolledRole;

typedef struct {
    const UnrolledMatrix *matrix;
    const uint32_t *operands;
    uint32_t result; // of the first row
    uint32_t level;
    UnrolledRole role;
    const Affine *dense; // the map of an IR_DENSE, or NULL
} UnrolledSum;

// Its gates read only earlier levels. Its sums follow them, in order.
typedef struct {
    uint32_t first_gate, first_sum;
} UnrolledLevel;

// What analysis/relations.h shows of a value of the exact program. All zeros is nothing.
typedef struct {
    double size; // if positive, it is no larger
    bool blends; // it lies between the two `ends` while `share` is in [0, 1]
    uint32_t share, ends[2];
} UnrolledLimit;

typedef struct {
    uint32_t input_count, value_count, level_count; // the inputs are the first values
    uint32_t widest;                                // the most rows or columns of a sum
    const UnrolledLevel *levels;                    // and one more, where the last ends
    const RelaxGate *gates;
    const UnrolledSum *sums;
    uint32_t gate_count, sum_count, operand_count; // the last over all steps
    uint64_t weight_count;
    uint32_t form_count;
    const uint32_t *forms; // the value of each
    uint32_t limit_count;
    const UnrolledLimit *limits; // of the first values
} UnrolledProgram;

// Each of `forms`, over the program's inputs and then its outputs, becomes a value. If
// `as_compiled`, each input and output passes through a sum of its own. The result lives in
// `arena`. NULL past LIMIT_UNROLLED_VALUES.
const UnrolledProgram *unroll_program(Arena *arena, const IrProgram *program,
                                      const LinearForm *forms, size_t form_count, bool as_compiled);

// Roughly the steps that it takes to bound every form once.
static inline uint64_t unroll_form_steps(const UnrolledProgram *program) {
    return (program->weight_count / 32 + 4 * (uint64_t)program->value_count) * program->form_count;
}

// More than twice the relative error of a term that passes through every addition of a backward
// pass.
static inline double unroll_rounding(const UnrolledProgram *program) {
    return (2.0 * program->value_count + program->operand_count + 32) * 0x1p-52;
}
