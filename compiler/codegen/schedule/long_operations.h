// Each operation of the IR on long numbers. Its error is at most what its lemma allows for.
#pragma once

#include "codegen/schedule/long_values.h"

typedef struct {
    Draft *draft;
    const IrInstruction *instruction;
    const WideFormat *formats; // of its results, which may come out finer
    LongValue *v, *y;          // `v` is a copy
} LongInstruction;

// It calls no function of the IR, and the plan has found that fixed point can compute it.
void long_lower_operation(const LongInstruction *site);

// A sum that is factor * (chord(a + b) - chord(a) - chord(b)) / 2 + bias.
typedef struct {
    IrValue a, b;
    const IrInstruction *chord;
    const fmpq *half_factor;
} ChordProduct;

// `definitions` has each value's instruction, or NULL for an input.
bool long_find_product(const IrInstruction *const *definitions, const WideFormat *formats,
                       const IrInstruction *sum, ChordProduct *product);
// The operands are a and b. Nothing is rounded on the way to the sum.
void long_lower_product(const LongInstruction *site, const ChordProduct *product);
