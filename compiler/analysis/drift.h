// How far compiled code drifts from the exact program, on a box.
//
// The code is the exact program with a small error added to each value, which that operation's
// lemma bounds. The engine encloses the values for all such errors, and so for every run between
// the exact one and the code's. An output then moves by at most the sum, over the values, of each
// error times the steepest slope of the output in that value: an interval Jacobian.
#pragma once

#include "analysis/enclosure.h"
#include "analysis/plan.h"

// For a program that was unrolled `as_compiled`. With `to_the_end` it includes the last rounding,
// to the I/O type. It lives in `arena`, and threads may share it.
const EnclosureNoise *drift_noise(Arena *arena, const UnrolledProgram *program, const Plan *plan,
                                  bool to_the_end);

// The working memory of one thread.
typedef struct Drift Drift;
Drift *drift_new(Arena *arena, const UnrolledProgram *program);

// The most that any of the program's forms drifts, in the latest box of an enclosure with noise.
// It adds to the `blame` of the watched inputs, and to `steps`.
double drift_bound(Drift *drift, const Enclosure *enclosure, const Ends *values, double *blame,
                   uint64_t *steps);

// The plan's `rounding_bound`, or less if this bound on the drift proves that.
double drift_conclude(const Plan *plan, double bound);

// A program whose forms are its outputs, each followed by its negative if `both_signs`.
const UnrolledProgram *drift_unroll_outputs(Arena *arena, const IrProgram *program, bool both_signs,
                                            bool as_compiled);

// A plan that is not wide, with the rounding bound and the ranges that one short pass proves, where
// they are better.
const Plan *drift_tighten(Arena *arena, const IrProgram *program, const Plan *plan);
