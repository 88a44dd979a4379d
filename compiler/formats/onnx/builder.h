// Puts an ONNX model together in an arena. Names and other strings are not copied.
#pragma once

#include <onnx.pb-c.h>

#include "support/arena.h"

#define ONNX_TYPE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

typedef struct {
    Arena *arena;
    Onnx__ModelProto model;
    Onnx__GraphProto graph;
    GPtrArray *nodes, *initializers, *inputs, *outputs, *metadata, *opsets;
} OnnxBuilder;

OnnxBuilder *onnx_builder_new(Arena *arena, const char *name, int64_t opset);
void onnx_add_opset(OnnxBuilder *builder, const char *domain, int64_t version);
void onnx_add_metadata(OnnxBuilder *builder, const char *key, const char *value);

// Adds to the builder's `inputs` or `outputs`. A negative dimension is the open batch axis.
void onnx_add_value(OnnxBuilder *builder, GPtrArray *list, const char *name, int type,
                    const int64_t *dims, size_t rank);
// The caller gives it its data.
Onnx__TensorProto *onnx_add_initializer(OnnxBuilder *builder, const char *name, int type,
                                        const int64_t *dims, size_t rank);
// Both lists end with NULL. The node takes the name of its first output.
Onnx__NodeProto *onnx_add_node(OnnxBuilder *builder, const char *op_type, const char *const *inputs,
                               const char *const *outputs);
// The caller gives it its value.
Onnx__AttributeProto *onnx_add_attribute(OnnxBuilder *builder, Onnx__NodeProto *node,
                                         const char *name,
                                         Onnx__AttributeProto__AttributeType type);
void onnx_add_integer(OnnxBuilder *builder, Onnx__NodeProto *node, const char *name, int64_t value);

GBytes *onnx_builder_pack(OnnxBuilder *builder);
