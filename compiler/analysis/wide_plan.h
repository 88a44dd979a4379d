// Wide arithmetic gives each value of each function a format of its own. In fixed point a value is
// an integer over 2^scale, with a scale and a length that are fixed when it is built.
#pragma once

#include "analysis/plan.h"

// One step of the generated code is within this many units in its result's last place.
#define WIDE_STEP_ERROR 2

typedef struct WideFormat {
    int32_t scale;
    // For inputs that pass the guard, |value| < 2^top. For a row of a dense block, so is its sum.
    int32_t top;
    bool floating; // it is an f64, and the rest is for an instruction that takes it in fixed point
} WideFormat;

struct WidePlan {
    WideFormat *const *formats; // by function, then value; a call's results have the callee's
    int most_bits;
    bool has_floats;
};

// Two limbs have a product that 64 bits hold many times over, and that vectors of every width make.
enum { WIDE_LIMB_BITS = 28 };

static inline int wide_limbs_above(slong bits) {
    return (int)(bits / WIDE_LIMB_BITS + (bits % WIDE_LIMB_BITS > 0));
}

// With a sign bit.
static inline int wide_bits(WideFormat format) {
    return MAX(format.top + format.scale, 0) + 1;
}

static inline int wide_limbs(WideFormat format) {
    return wide_limbs_above(wide_bits(format));
}

// In f64, such an instruction takes only the fraction of a fixed-point operand.
static inline bool wide_takes_fraction(const IrInstruction *instruction) {
    return instruction->op == IR_TRIANGLE ||
           (instruction->op == IR_CURVE && instruction->curve->periodic);
}

// Completes a plan whose I/O type and domain are set: for `bits` in each value if that is not
// zero, and else for `tolerance`.
bool wide_plan_complete(Arena *arena, const IrProgram *program, slong bits, double tolerance,
                        Plan *plan, GError **error);
