#include "formats/onnx/builder.h"

// A message with its defaults, in the arena.
static void *new_message(const OnnxBuilder *builder, const ProtobufCMessageDescriptor *descriptor) {
    void *message = arena_alloc(builder->arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

OnnxBuilder *onnx_builder_new(Arena *arena, const char *name, int64_t opset) {
    OnnxBuilder *builder = ARENA_NEW(arena, OnnxBuilder, 1);
    *builder = (OnnxBuilder){arena,
                             ONNX__MODEL_PROTO__INIT,
                             ONNX__GRAPH_PROTO__INIT,
                             arena_pointer_array(arena),
                             arena_pointer_array(arena),
                             arena_pointer_array(arena),
                             arena_pointer_array(arena),
                             arena_pointer_array(arena),
                             arena_pointer_array(arena)};
    builder->model.has_ir_version = true;
    builder->model.ir_version = ONNX__VERSION__IR_VERSION_2020_5_8;
    builder->model.producer_name = "nnc";
    builder->model.producer_version = NNC_VERSION;
    builder->model.graph = &builder->graph;
    builder->graph.name = (char *)name;
    onnx_add_opset(builder, "", opset);
    return builder;
}

void onnx_add_opset(OnnxBuilder *builder, const char *domain, int64_t version) {
    Onnx__OperatorSetIdProto *opset =
        new_message(builder, &onnx__operator_set_id_proto__descriptor);
    opset->domain = (char *)domain;
    opset->has_version = true;
    opset->version = version;
    g_ptr_array_add(builder->opsets, opset);
}

void onnx_add_metadata(OnnxBuilder *builder, const char *key, const char *value) {
    Onnx__StringStringEntryProto *entry =
        new_message(builder, &onnx__string_string_entry_proto__descriptor);
    entry->key = (char *)key;
    entry->value = (char *)value;
    g_ptr_array_add(builder->metadata, entry);
}

void onnx_add_value(OnnxBuilder *builder, GPtrArray *list, const char *name, int type,
                    const int64_t *dims, size_t rank) {
    Onnx__TensorShapeProto *shape = new_message(builder, &onnx__tensor_shape_proto__descriptor);
    shape->n_dim = rank;
    shape->dim = ARENA_NEW(builder->arena, Onnx__TensorShapeProto__Dimension *, rank);
    for (size_t axis = 0; axis < rank; axis++) {
        Onnx__TensorShapeProto__Dimension *dim =
            new_message(builder, &onnx__tensor_shape_proto__dimension__descriptor);
        if (dims[axis] < 0) {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            dim->dim_param = "batch";
        } else {
            dim->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            dim->dim_value = dims[axis];
        }
        shape->dim[axis] = dim;
    }
    Onnx__TypeProto__Tensor *tensor = new_message(builder, &onnx__type_proto__tensor__descriptor);
    tensor->has_elem_type = true;
    tensor->elem_type = type;
    tensor->shape = shape;
    Onnx__ValueInfoProto *value = new_message(builder, &onnx__value_info_proto__descriptor);
    value->name = (char *)name;
    value->type = new_message(builder, &onnx__type_proto__descriptor);
    value->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    value->type->tensor_type = tensor;
    g_ptr_array_add(list, value);
}

Onnx__TensorProto *onnx_add_initializer(OnnxBuilder *builder, const char *name, int type,
                                        const int64_t *dims, size_t rank) {
    Onnx__TensorProto *tensor = new_message(builder, &onnx__tensor_proto__descriptor);
    tensor->name = (char *)name;
    tensor->has_data_type = true;
    tensor->data_type = type;
    tensor->n_dims = rank;
    tensor->dims = arena_copy(builder->arena, dims, rank, sizeof *dims);
    g_ptr_array_add(builder->initializers, tensor);
    return tensor;
}

static char **copy_names(Arena *arena, const char *const *names, size_t *count) {
    *count = g_strv_length((char **)names);
    return arena_copy(arena, names, *count, sizeof *names);
}

Onnx__NodeProto *onnx_add_node(OnnxBuilder *builder, const char *op_type, const char *const *inputs,
                               const char *const *outputs) {
    Onnx__NodeProto *node = new_message(builder, &onnx__node_proto__descriptor);
    node->name = (char *)outputs[0];
    node->op_type = (char *)op_type;
    node->input = copy_names(builder->arena, inputs, &node->n_input);
    node->output = copy_names(builder->arena, outputs, &node->n_output);
    g_ptr_array_add(builder->nodes, node);
    return node;
}

Onnx__AttributeProto *onnx_add_attribute(OnnxBuilder *builder, Onnx__NodeProto *node,
                                         const char *name,
                                         Onnx__AttributeProto__AttributeType type) {
    Onnx__AttributeProto *attribute = new_message(builder, &onnx__attribute_proto__descriptor);
    attribute->name = (char *)name;
    attribute->has_type = true;
    attribute->type = type;
    Onnx__AttributeProto **all =
        ARENA_NEW(builder->arena, Onnx__AttributeProto *, ++node->n_attribute);
    for (size_t i = 0; i < node->n_attribute; i++)
        all[i] = i + 1 < node->n_attribute ? node->attribute[i] : attribute;
    node->attribute = all;
    return attribute;
}

void onnx_add_integer(OnnxBuilder *builder, Onnx__NodeProto *node, const char *name,
                      int64_t value) {
    Onnx__AttributeProto *attribute =
        onnx_add_attribute(builder, node, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT);
    attribute->has_i = true;
    attribute->i = value;
}

static void *elements(const GPtrArray *list, size_t *count) {
    *count = list->len;
    return list->pdata;
}

GBytes *onnx_builder_pack(OnnxBuilder *builder) {
    Onnx__GraphProto *graph = &builder->graph;
    Onnx__ModelProto *model = &builder->model;
    graph->node = elements(builder->nodes, &graph->n_node);
    graph->initializer = elements(builder->initializers, &graph->n_initializer);
    graph->input = elements(builder->inputs, &graph->n_input);
    graph->output = elements(builder->outputs, &graph->n_output);
    model->metadata_props = elements(builder->metadata, &model->n_metadata_props);
    model->opset_import = elements(builder->opsets, &model->n_opset_import);
    uint8_t *bytes = g_malloc(onnx__model_proto__get_packed_size(model));
    return g_bytes_new_take(bytes, onnx__model_proto__pack(model, bytes));
}
