// The code of whole shapes, for a tile of `lanes` points or for one.
#pragma once

#include "codegen/kernels/steps.h"

void emit_step(const LlvmEmitter *e, const StepSite *step);

// A shape's function is: outputs (frame, record, points). Its inputs are in the first slots of the
// frame, and it gives the place of its outputs. True if it is new: then write its body in `inner`.
bool shape_function_open(LlvmEmitter *inner, const LlvmEmitter *e, const Shape *shape);
// One that has been written. Shapes are written in the order of their heights.
Code shape_function(const LlvmEmitter *e, const Shape *shape);

Code emit_straight_body(const LlvmEmitter *e, const Shape *shape, Code frame, Code record);
Code emit_tabled_body(const LlvmEmitter *e, const Runner *runner, Code frame, Code record);
