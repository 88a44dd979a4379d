// Seeded random IR programs that are badly conditioned: constants of very different sizes, steep
// curves with crowded knots, cancellation, and values near underflow and overflow.
#pragma once

#include "ir/ir.h"

// A chain of `count` operations on two inputs. Constants are within 2^±spread.
const IrProgram *harsh_ir_program(Arena *arena, guint32 seed, uint32_t count, int spread);

// The program between two folds v -> triangle(2^bits * v / 3): one on each input, and one on each
// output. Each shows digits that lie `bits` down, and is left out for 0.
const IrProgram *harsh_ir_folded(Arena *arena, const IrProgram *program, int input_bits,
                                 int output_bits);
