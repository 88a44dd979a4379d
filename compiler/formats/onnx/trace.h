// Runs an ONNX graph on symbolic inputs.
#pragma once

#include "formats/onnx/tensor.h"

typedef struct {
    GArray *outputs; // of Form
    bool one_row;    // they are those of the first row of a fixed batch
    int input_type;  // the widest
} Trace;

// Up to the tensor named `cut`, or else to all of the graph's outputs.
bool onnx_trace(Tracer *tracer, const Storage *storage, const Onnx__ModelProto *model,
                const char *cut, Trace *trace);
