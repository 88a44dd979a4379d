// A model's nodes in one list, with each call of a local function replaced by its body, and
// the nodes of both branches of each If and of every turn of each Loop.
#pragma once

#include "formats/onnx/tensor.h"

enum { ONNX_LAST_OPSET = 29, ONNX_LAST_ML_OPSET = 5 };

typedef struct {
    const Onnx__NodeProto *proto;
    int64_t opset;
    // An If of one output, whose inputs are its condition and each branch's result. One that checks
    // a Loop's condition has no second branch.
    bool chooses;
} OnnxNode;

// Of OnnxNode. `allocator` unpacks what older versions of onnx.proto leave packed.
const GArray *onnx_nodes(OnnxReader *tracer, const Storage *storage, const Onnx__ModelProto *model,
                         ProtobufCAllocator *allocator);

const Onnx__NodeProto *onnx_identity_node(Arena *arena, const char *input, const char *output);

static inline bool onnx_name_is_given(const char *name) {
    return name && *name;
}
