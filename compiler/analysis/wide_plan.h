// Wide arithmetic is fixed point: a value is a two's complement integer of 64-bit words, divided
// by 2^scale. Each value of each function has its own scale and length, fixed when it is built.
#pragma once

#include "analysis/plan.h"

// One step of the generated code is within this many units in its result's last place.
#define WIDE_STEP_ERROR 2

typedef struct WideFormat {
    int32_t scale;
    // For inputs that pass the guard, |value| < 2^top. For a row of a dense block, so is its sum.
    int32_t top;
} WideFormat;

struct WidePlan {
    WideFormat *const *formats; // by function, then value; a call's results have the callee's
    uint32_t most_words;
};

// With a sign bit.
static inline uint32_t wide_words(WideFormat format) {
    return MAX(format.top + format.scale, 0) / 64 + 1;
}

// Completes a plan whose I/O type and domain are set: for `bits` in each value if that is not
// zero, and else for `tolerance`.
bool wide_plan_complete(Arena *arena, const IrProgram *program, slong bits, double tolerance,
                        Plan *plan, GError **error);
