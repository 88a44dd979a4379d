// Seeded random IR programs that use every operation. They are well conditioned: on inputs of
// moderate size, values stay moderate and rounding errors do not grow much.
#pragma once

#include "ir/ir.h"

typedef struct {
    uint32_t inputs, outputs;
    uint32_t instructions; // of the entry; callees are shorter
    uint32_t widest;       // rows of a dense map; 0 for no dense map and no softmax
    uint32_t shapes;       // of callees; each comes as two functions with different constants
    bool smooth;           // with sigmoid, tanh and softmax
    bool floating;         // with what has no fixed-point code, but for selects
    bool jumps;            // with selects
} RandomIr;

const IrProgram *random_ir_program(Arena *arena, guint32 seed, RandomIr options);

// About `percent` in a hundred entries are not zero, and rows have a norm near 1.
const Affine *random_ir_map(Arena *arena, GRand *rand, size_t rows, size_t columns, int percent);

// Dense layers between `count` widths, with the activation after each but the last.
const IrProgram *random_ir_layers(Arena *arena, guint32 seed, const uint32_t *widths, size_t count,
                                  bool leaky);
