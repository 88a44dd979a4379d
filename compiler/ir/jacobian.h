// A program's Jacobian, as another program. ir/tangents.h says what it is at kinks.
#pragma once

#include "ir/ir.h"

// Of the program's operands and results, times the fewer of its inputs and its outputs.
#define JACOBIAN_MAX_SIZE (1 << 23)

// Its outputs are the program's, and then a row of derivatives for each of those. It carries a
// tangent for each input forward, or an adjoint for each output backward, whichever are fewer.
// NULL past the limit.
const IrProgram *ir_jacobian(Arena *arena, const IrProgram *program, GError **error);
