// Small ONNX files written as text, with statements between semicolons:
//
//   opset 11; input x [-1,2]; float w [2,1] 1 2; y = Gemm x w alpha=0.5; output y
//
// An initializer's type is float, double, int (all in typed fields), raw (f32 in raw_data), half
// (bits in int32_data) or external (followed by its location and offset). An input may end in
// its type. `_` is an input left out, `ml.Name` an operator of ai.onnx.ml, and an attribute is an
// integer, a float with a point, a [list] of either, a word, or `@`, which takes the
// initializer before it.
#pragma once

#include "support/arena.h"

GBytes *onnx_from_text(const char *text);
