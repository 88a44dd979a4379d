// How much an error in each value can move an output, on all inputs. It only guides the choice of
// scales: the bound itself always comes from the analysis.
#pragma once

#include "analysis/bounds.h"
#include "analysis/wide_plan.h"

// How fast a result moves with one operand. Where the operation's row gives no bound, it is a guess
// from the tops of the function's values.
Real sensitivity_slope(const IrInstruction *instruction, const WideFormat *formats,
                       uint32_t operand);

// Sets each scale so that one unit in the value's last place moves no output by more than about 1
// over that output's weight. False if that is past the range of the analysis.
bool sensitivity_set_scales(const IrProgram *program, const Real *weights,
                            WideFormat *const *formats);
