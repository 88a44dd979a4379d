// One network's code for one CPU variant, behind the entry points.
#pragma once

#include "codegen/kernels/rows.h"

// `work` has the variant's alignment.
typedef struct {
    Code point;                      // void (x, y, work)
    Code batch;                      // void (n, x, y, work)
    size_t point_bytes, batch_bytes; // at `work`
} VariantCode;

// With a frugal schedule a batch goes point by point, in the least memory.
VariantCode emit_variant(const LlvmEmitter *e, const RowFormat *format);
