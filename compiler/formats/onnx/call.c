// What an operator reads of its node, and what it says about its axes.
#include <math.h>

#include "formats/onnx/operators.h"

const Tensor *call_input(const OnnxCall *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

const Onnx__AttributeProto *call_attribute(const OnnxCall *call, const char *name) {
    for (size_t i = 0; i < call->node->n_attribute; i++)
        if (g_strcmp0(call->node->attribute[i]->name, name) == 0)
            return call->node->attribute[i];
    return NULL;
}

// Writers built on proto3 leave a zero out, so only another field's presence shows a wrong type.
static const Onnx__AttributeProto *scalar_attribute(const OnnxCall *call, const char *name,
                                                    bool real) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (attribute &&
        ((real ? attribute->has_i && !attribute->has_f : attribute->has_f && !attribute->has_i) ||
         attribute->s.len || attribute->t || attribute->n_ints || attribute->n_floats))
        return tracer_fail(call->tracer, ERROR_INPUT, "its attribute \"%s\" should be %s", name,
                           real ? "a float" : "an integer");
    return attribute;
}

int64_t call_integer(const OnnxCall *call, const char *name, int64_t fallback) {
    const Onnx__AttributeProto *attribute = scalar_attribute(call, name, false);
    return attribute ? attribute->i : fallback;
}

double call_real(const OnnxCall *call, const char *name, double fallback) {
    const Onnx__AttributeProto *attribute = scalar_attribute(call, name, true);
    return attribute ? attribute->f : (float)fallback;
}

const char *call_text(const OnnxCall *call, const char *name, const char *fallback) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute || !attribute->s.len)
        return fallback;
    return arena_printf(call->tracer->arena, "%.*s", (int)attribute->s.len, attribute->s.data);
}

const Tensor *call_reals(const OnnxCall *call, const char *name, double fallback) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute || !attribute->n_floats)
        return tensor_scalar(call->tracer, ONNX_TYPE(FLOAT), fallback);
    Tensor *list =
        tensor_new(call->tracer, (TensorShape){1, {attribute->n_floats}}, ONNX_TYPE(FLOAT), true);
    for (size_t i = 0; list && i < list->count; i++)
        list->numbers[i] = attribute->floats[i];
    return list;
}

const Tensor *call_constant(const OnnxCall *call, size_t index, const char *what) {
    if (!call->inputs[index]->numbers)
        return tracer_fail(call->tracer, ERROR_INPUT, "its %s must not depend on the model's input",
                           what);
    return call->inputs[index];
}

int64_t saturated_integer(double value) {
    return isnan(value) ? 0 : (int64_t)CLAMP(value, -0x1p62, 0x1p62);
}

bool call_integers(const OnnxCall *call, const char *name, size_t input, Integers *list) {
    if (!call_input(call, input)) {
        const Onnx__AttributeProto *attribute = call_attribute(call, name);
        *list = attribute ? (Integers){true, attribute->n_ints, attribute->ints} : (Integers){0};
        return true;
    }
    const Tensor *tensor = call_constant(call, input, name);
    if (!tensor || !tracer_spend(call->tracer, (double)tensor->count, true))
        return false;
    if (!type_is_integer(tensor->type) && call->opset > 1)
        return tracer_fail(call->tracer, ERROR_INPUT, "its %s should be integers", name);
    int64_t *values = ARENA_NEW(call->tracer->arena, int64_t, tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        values[i] = saturated_integer(tensor->numbers[i]);
    *list = (Integers){true, tensor->count, values};
    return true;
}

bool call_axis(const OnnxCall *call, int64_t axis, size_t rank, size_t limit, size_t *result) {
    *result = (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
    return *result < limit ||
           tracer_fail(call->tracer, ERROR_INPUT,
                       "there is no axis %" G_GINT64_FORMAT " in a tensor of rank %zu", axis, rank);
}

bool call_axes(const OnnxCall *call, Integers list, size_t rank, bool marked[MODEL_MAX_RANK]) {
    for (size_t i = 0; i < list.count; i++) {
        size_t axis = 0;
        if (!call_axis(call, list.values[i], rank, rank, &axis))
            return false;
        if (marked[axis])
            return tracer_fail(call->tracer, ERROR_INPUT, "it lists axis %zu twice", axis);
        marked[axis] = true;
    }
    return true;
}

bool call_axis_attribute(const OnnxCall *call, int64_t fallback, size_t *axis) {
    size_t rank = call->inputs[0]->shape.rank;
    return call_axis(call, call_integer(call, "axis", fallback), rank, rank, axis);
}

bool call_axis_set(const OnnxCall *call, Integers list, size_t rank, AxisSet *axes) {
    bool marked[MODEL_MAX_RANK] = {false};
    bool valid = call_axes(call, list, rank, marked);
    *axes = 0;
    for (size_t axis = 0; axis < rank; axis++)
        *axes |= (AxisSet)marked[axis] << axis;
    return valid;
}

bool call_number(const OnnxCall *call, size_t index, const char *what, double *number) {
    if (!call_input(call, index))
        return true;
    const Tensor *scalar =
        tensor_reshape(call->tracer, call_constant(call, index, what), (TensorShape){0});
    if (scalar)
        *number = scalar->numbers[0];
    return scalar;
}

void *call_refuse_text(const OnnxCall *call, const char *name) {
    return tracer_fail(call->tracer, ERROR_INPUT, "its %s \"%s\" is not supported", name,
                       tracer_quote(call->tracer, call_text(call, name, "")));
}

const Tensor *call_unknown(const OnnxCall *call, TensorShape shape, int type, const char *why) {
    OnnxReader *tracer = call->tracer;
    Tensor *y = tensor_as_forms(tracer, tensor_new(tracer, shape, type, true));
    if (y)
        y->unknown =
            arena_printf(tracer->arena, "%s: %s", operator_show_node(tracer, call->node), why);
    return y;
}

const Tensor *call_seeks_nan(const OnnxCall *call, int type) {
    return call_unknown(
        call, call->inputs[0]->shape, type,
        "it looks for NaN or infinity in a computed value, which a network can't do");
}

void call_lane(const OnnxCall *call, Lane lane) {
    g_array_append_val(call->lanes, lane);
}

void call_lanes_beside(const OnnxCall *call, AxisSet mixed) {
    for (size_t axis = 0; axis < call->inputs[0]->shape.rank; axis++)
        if (!(mixed >> axis & 1))
            call_lane(call, (Lane){.inputs = {LANE_AXIS(axis)}, .outputs = {LANE_AXIS(axis)}});
}
