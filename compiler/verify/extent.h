// The range of each output, and the bound on rounding, as tight as splitting makes them.
#pragma once

#include "analysis/outward.h"
#include "analysis/plan.h"
#include "verify/decide.h"

typedef struct {
    Ends *ranges; // proved, of each exact output; they may be infinite
    bool tight;   // each is within 1% of the width that samples reach
} Extent;

// It lives in `arena`. The `plan` is for a domain that holds `box`.
Extent extent_of_outputs(Arena *arena, const IrProgram *program, const Plan *plan, const Box *box,
                         const DecideOptions *options);

// As the plan's `rounding_bound`, and no larger.
double extent_of_rounding(const Arena *arena, const IrProgram *program, const Plan *plan,
                          const DecideOptions *options);
