// A second lemma for a short sum of chords whose operands share values, as in every product of two
// numbers. Term by term, the squares of large values add up; as a quadratic form they cancel.
#pragma once

#include "analysis/lemmas.h"
#include "analysis/wide_plan.h"

// A call of a function, analyzed as far as some instruction.
typedef struct {
    const IrFunction *function;
    const Bounds *values;
    const WideFormat *formats; // NULL unless fixed point rounds the values
    Rounding *rounding;
} AnalysisFrame;

// Tightens `plain`, which lemma_linear gave for `sum`, if that is such a sum.
Bounds lemma_quadratic(const AnalysisFrame *frame, const IrInstruction *sum, Bounds plain);
