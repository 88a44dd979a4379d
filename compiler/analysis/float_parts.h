// Which values of a wide plan are in f64. Like the scales, it is only a choice: the bound comes
// from the analysis.
#pragma once

#include "analysis/wide_plan.h"

// Sets each `floating`, from the scales and from tops that are those of the domain. Without
// `by_choice`, it is only set where there is no fixed-point code.
void float_parts_choose(const IrProgram *program, WideFormat *const *formats, bool by_choice);
