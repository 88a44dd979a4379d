#include "formats/onnx/inputs.h"

#include <math.h>

enum { OPEN = -1 };

static const GPtrArray *free_inputs(Arena *arena, const Onnx__GraphProto *graph) {
    g_autoptr(GHashTable) stored = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < graph->n_initializer + graph->n_sparse_initializer; i++) {
        const Onnx__TensorProto *tensor =
            i < graph->n_initializer ? graph->initializer[i]
                                     : graph->sparse_initializer[i - graph->n_initializer]->values;
        if (tensor && tensor->name)
            g_hash_table_add(stored, tensor->name);
    }
    GPtrArray *inputs = arena_pointer_array(arena);
    for (size_t i = 0; i < graph->n_input; i++)
        if (!graph->input[i]->name || !g_hash_table_contains(stored, graph->input[i]->name))
            g_ptr_array_add(inputs, graph->input[i]);
    return inputs;
}

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *value) {
    bool tensor = value->type && value->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return tensor ? value->type->tensor_type : NULL;
}

static int64_t stated_length(const Onnx__TensorShapeProto *shape, size_t axis) {
    const Onnx__TensorShapeProto__Dimension *dim = shape->dim[axis];
    bool fixed = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    return fixed && dim->dim_value > 0 ? dim->dim_value : OPEN;
}

// With a ? for each length that the file leaves open.
static const char *stated_shape(OnnxReader *tracer, const Onnx__ValueInfoProto *value) {
    const Onnx__TensorShapeProto *shape = tensor_type(value) ? tensor_type(value)->shape : NULL;
    g_autoptr(GString) text = g_string_new(shape ? "" : "?");
    for (size_t axis = 0; shape && axis < MIN(shape->n_dim, MODEL_MAX_RANK); axis++) {
        g_string_append(text, axis ? ", " : "");
        if (stated_length(shape, axis) == OPEN)
            g_string_append_c(text, '?');
        else
            g_string_append_printf(text, "%" G_GINT64_FORMAT, stated_length(shape, axis));
    }
    return arena_printf(tracer->arena, "[%s]", text->str);
}

void onnx_advise_shapes(OnnxReader *tracer, const Onnx__GraphProto *graph) {
    const GPtrArray *inputs = free_inputs(tracer->arena, graph);
    g_autoptr(GString) all = g_string_new("");
    for (size_t i = 0; i < inputs->len; i++)
        g_string_append_printf(all, "%s%s", i ? ", " : "", stated_shape(tracer, inputs->pdata[i]));
    tracer_add_to_error(
        tracer, "; give a length for each ? in load(..., shapes = [%s]), or in --shapes", all->str);
}

static bool fits(ModelShape given, const Onnx__TensorShapeProto *stated) {
    bool fitting = !stated || given.rank == stated->n_dim;
    for (size_t axis = 0; stated && fitting && axis < given.rank; axis++)
        fitting = stated_length(stated, axis) == OPEN ||
                  stated_length(stated, axis) == given.lengths[axis];
    return fitting;
}

static bool fix(OnnxReader *tracer, const Onnx__TypeProto__Tensor *type, const int64_t *value,
                OnnxInput *input) {
    size_t rank = type->shape ? type->shape->n_dim : 0;
    IntegerRange range = type_is_integer(type->elem_type) ? type_range(type->elem_type)
                                                          : (IntegerRange){-INFINITY, INFINITY};
    if (rank > 1 || (rank && stated_length(type->shape, 0) != 1) || (double)*value < range.low ||
        (double)*value > range.high)
        return tracer_fail(
            tracer, ERROR_INPUT,
            "the input \"%s\", of shape %s, can't be the one number %" G_GINT64_FORMAT,
            tracer_quote(tracer, input->value->name), stated_shape(tracer, input->value), *value);
    *input = (OnnxInput){input->value, type->elem_type, {rank, {1}}, SIZE_MAX, value};
    return true;
}

static bool settle(OnnxReader *tracer, const Onnx__GraphProto *graph, const ModelShape *given,
                   OnnxInput *input) {
    const Onnx__TypeProto__Tensor *type = tensor_type(input->value);
    const char *name = tracer_quote(tracer, input->value->name);
    if (!type || !type_is_number(type->elem_type))
        return tracer_fail(tracer, ERROR_INPUT, "the input \"%s\" is not a tensor of real numbers",
                           name);
    if (given && given->fixed)
        return fix(tracer, type, &given->value, input);
    if (given && !fits(*given, type->shape))
        return tracer_fail(tracer, ERROR_INPUT,
                           "'shapes' does not fit the input \"%s\", whose shape is %s", name,
                           stated_shape(tracer, input->value));
    size_t rank = given ? given->rank : type->shape ? type->shape->n_dim : 0, open_axes = 0;
    int64_t dims[MODEL_MAX_RANK];
    for (size_t axis = 0; axis < MIN(rank, MODEL_MAX_RANK); axis++) {
        dims[axis] = given ? given->lengths[axis] : stated_length(type->shape, axis);
        if (dims[axis] == OPEN) {
            dims[axis] = 1;
            input->open_axis = axis;
            open_axes++;
        }
    }
    if (open_axes > 1 || (!given && !type->shape)) {
        tracer_fail(tracer, ERROR_INPUT, "the input \"%s\" has %s", name,
                    open_axes ? "several axes with no fixed length, and only one can be the batch"
                              : "no stated shape");
        onnx_advise_shapes(tracer, graph);
        return false;
    }
    input->type = type->elem_type;
    return shape_from_integers(tracer, &input->shape, dims, rank);
}

const GArray *onnx_inputs(OnnxReader *tracer, const Onnx__GraphProto *graph, ModelShapes shapes) {
    const GPtrArray *values = free_inputs(tracer->arena, graph);
    if (!values->len)
        return tracer_fail(tracer, ERROR_INPUT, "the model has no input");
    if (shapes.count && shapes.count != values->len)
        return tracer_fail(tracer, ERROR_INPUT,
                           "'shapes' needs one list for each input: the model has %u, not %zu",
                           values->len, shapes.count);
    GArray *inputs = arena_array(tracer->arena, sizeof(OnnxInput));
    for (size_t i = 0; i < values->len; i++) {
        OnnxInput input = {.value = values->pdata[i], .open_axis = SIZE_MAX};
        if (!settle(tracer, graph, shapes.count ? shapes.each + i : NULL, &input))
            return NULL;
        g_array_append_val(inputs, input);
    }
    return inputs;
}
