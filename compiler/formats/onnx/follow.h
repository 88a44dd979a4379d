// Runs an ONNX graph on symbolic inputs.
#pragma once

#include "formats/model.h"
#include "formats/onnx/nodes.h"

typedef struct {
    GArray *outputs;                    // of Form
    GArray *input_ports, *output_ports; // of Port
    const size_t *places;               // of each input neuron within its row
    bool one_row;                       // they are those of the first row of a fixed batch
    int input_type;                     // the widest
} OnnxPass;

// Up to the tensor `options.output`, or else to all of the graph's outputs. Sets the wiring of a
// tracer that has an arena and activations.
bool onnx_trace(OnnxReader *tracer, const Storage *storage, const Onnx__GraphProto *graph,
                const GArray *nodes, LoadOptions options, OnnxPass *trace);
