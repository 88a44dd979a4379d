// Compiles an IR program under a plan, and measures its error against the exact interpreter.
#pragma once

#include "codegen/codegen.h"

// [low, high] for each input.
const Box *judge_box(Arena *arena, size_t inputs, double low, double high);

// Each fails the test if it cannot. `variant` may be NULL, for this machine's.
const Plan *judge_plan(Arena *arena, const IrProgram *program, const Box *domain, FloatType io,
                       const char *precision, double tolerance);
const struct nn_info *judge_load(Arena *arena, const IrProgram *program, const Plan *plan,
                                 const char *variant);

// The largest |y - exact| - ulp(y) / 2 over `count` rows of the I/O type, as one batch and one by
// one, with subnormal numbers kept and, on x86, flushed to zero. Infinite if a `y` is not finite.
double judge_rows(const struct nn_info *info, const IrProgram *program, const double *x,
                  size_t count);
// The same on seeded points of every kind that `verify` draws.
double judge_domain(const struct nn_info *info, const IrProgram *program, const Box *domain,
                    size_t count);
