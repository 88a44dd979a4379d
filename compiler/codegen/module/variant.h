// One network's code for one CPU variant, behind the entry points.
#pragma once

#include "codegen/kernels/rows.h"
#include "codegen/wide/wide.h"

// `work` has the variant's alignment.
typedef struct {
    Code point;                      // void (x, y, work)
    Code batch;                      // void (n, x, y, work)
    size_t point_bytes, batch_bytes; // at `work`
} VariantCode;

// With a frugal schedule a batch goes point by point, in the least memory.
VariantCode emit_float_variant(const LlvmEmitter *e, const RowFormat *format);
VariantCode emit_wide_variant(const LlvmEmitter *e, const RowFormat *format, const WideBody *body);
