// What a refusal can tell from the list of nodes alone.
#pragma once

#include "formats/onnx/nodes.h"

// The unsupported operators that the tensor `cut`, or else the outputs, need, each with its first
// node; NULL if there are none.
const char *onnx_unsupported(OnnxReader *tracer, const GArray *nodes, const Onnx__GraphProto *graph,
                             const char *cut);
// If the model has two outputs, a label and the scores that it is picked from, the second's name.
const char *onnx_scores_output(OnnxReader *tracer, const GArray *nodes,
                               const Onnx__GraphProto *graph);
