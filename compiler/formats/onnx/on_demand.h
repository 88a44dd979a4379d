// Nodes run on demand, from the wanted tensors back, so their order in the file does not matter and
// nothing behind a cut is looked at.
#pragma once

#include "formats/onnx/batch.h"
#include "formats/onnx/nodes.h"

typedef struct {
    const OnnxNode *producer;
    const Onnx__TensorProto *initializer;
    const Onnx__SparseTensorProto *sparse;
    const Tensor *tensor;
    BatchPlace place;
    bool open, done;   // its producer is waiting for inputs; its producer has run
    size_t next_input; // of the open producer
} TensorSlot;

typedef struct {
    OnnxReader *tracer;
    const Storage *storage;
    const Onnx__GraphProto *graph;
    const GArray *nodes, *inputs;
    const char *cut;
    GHashTable *slots; // by name
    Batch batch;
    bool follows_batch;
    size_t rows;    // of the batch that are traced
    GArray *places; // of each input neuron within its row
    const Onnx__NodeProto *culprit;
} GraphRun;

// NULL if nothing has that name.
TensorSlot *onnx_slot(const GraphRun *run, const char *name);
TensorSlot *onnx_define(GraphRun *run, const char *name);
// The initializers, and the outputs of all nodes.
bool onnx_define_tensors(GraphRun *run);
// Runs the nodes that the tensor needs.
const Tensor *onnx_demand(GraphRun *run, const char *name);
