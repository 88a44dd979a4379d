// A dense layer in 16-bit integers. Lanes are rows, also in a tile, and sums are exact: a point's
// result is the same whichever kernel its neighbours bring about.
#pragma once

#include "codegen/kernels/steps.h"
#include "codegen/schedule/quantized_steps.h"

StepEmitter emit_quantized;

// Of the first point; see QuantizedLayout.
typedef struct {
    Code sums, weights, records;
} QuantizedAddresses;

// quantized_sums.c: the integer sums of e->points. `nonzeros` counts their operands, in a tile.
void emit_quantized_sums(const LlvmEmitter *e, const QuantizedLayout *layout, QuantizedAddresses at,
                         Code nonzeros);

static inline LLVMTypeRef integers_type(const LlvmEmitter *e, unsigned bits) {
    return lanes_of(e, LLVMIntTypeInContext(e->context, bits));
}
