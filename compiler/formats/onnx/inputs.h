// The shapes of a model's inputs, from the file and from `shapes`.
#pragma once

#include "formats/model.h"
#include "formats/onnx/tensor.h"

typedef struct {
    const Onnx__ValueInfoProto *value;
    int type;
    TensorShape shape;    // an open axis has length 1
    size_t open_axis;     // or SIZE_MAX
    const int64_t *fixed; // the number that `shapes` makes it, or NULL
} OnnxInput;

// Of OnnxInput, at least one. An input that has an initializer is a constant, and is left out.
const GArray *onnx_inputs(OnnxReader *tracer, const Onnx__GraphProto *graph, ModelShapes shapes);
// Adds to the tracer's error how to give the open axes a length.
void onnx_advise_shapes(OnnxReader *tracer, const Onnx__GraphProto *graph);
