// Operators that make constants, or change a tensor's shape or type and leave its order alone.
#include "formats/onnx/elementwise.h"

const Tensor *onnx_identity(const OnnxCall *call) {
    return call->inputs[0];
}

const Tensor *onnx_dropout(const OnnxCall *call) {
    const Tensor *training = call_input(call, 2);
    if (training && (!training->numbers || training->count != 1 || training->numbers[0] != 0))
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "it was exported in training mode; export after model.eval()");
    return call->inputs[0];
}

static bool holds_bare_inputs(const Wiring *wiring, const Tensor *x) {
    for (size_t i = 0; x->forms && i < x->count; i++) {
        const Neuron *neuron = wiring_sole_neuron(wiring, x->forms[i]);
        if (!neuron || neuron->kind != NEURON_INPUT)
            return false;
    }
    return x->forms;
}

// Categories are often passed as floats. A computed value might round to below a whole number.
static const Tensor *as_categories(OnnxReader *tracer, const Tensor *x, int type) {
    const Expression *v = FORMULA_INPUT(0), *size = FORMULA(FLOOR, FORMULA(ABS, v));
    return tensor_as_integers(
        tracer,
        tensor_apply(tracer, "truncate", FORMULA(SELECT, v, size, FORMULA(NEGATE, size)), x), type,
        (IntegerRange){-0x1p28, 0x1p28});
}

const Tensor *onnx_cast(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *like = call_input(call, 1);
    int64_t wanted = like ? like->type : call_integer(call, "to", 0);
    if (wanted != (int)wanted || !type_is_number((int)wanted))
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "a cast to data type number %" G_GINT64_FORMAT " is not supported",
                           wanted);
    if (wanted == x->type)
        return x;
    if (wanted == ONNX_TYPE(BOOL) && x->forms)
        return tensor_compare(call->tracer, OUTCOME_LESS | OUTCOME_GREATER, x,
                              tensor_scalar(call->tracer, x->type, 0));
    if (x->narrowed)
        return tracer_fail(
            call->tracer, ERROR_INPUT,
            "a cast to half floats and back only rounds, which no layer can express");
    if ((wanted == ONNX_TYPE(INT64) || wanted == ONNX_TYPE(INT32)) && !type_is_integer(x->type) &&
        !x->whole && holds_bare_inputs(&call->tracer->wiring, x))
        return as_categories(call->tracer, x, (int)wanted);
    Tensor *y = x->forms ? arena_copy(call->tracer->arena, x, 1, sizeof *x)
                         : tensor_new(call->tracer, x->shape, x->type, true);
    if (!y)
        return NULL;
    y->type = (int)wanted;
    y->narrowed = x->forms && !type_is_integer(x->type) &&
                  (wanted == ONNX_TYPE(FLOAT16) || wanted == ONNX_TYPE(BFLOAT16));
    for (size_t i = 0; x->numbers && i < x->count; i++)
        y->numbers[i] = type_round(y->type, x->numbers[i]);
    return y;
}

const Tensor *tensor_of_integers(OnnxReader *tracer, const int64_t *values, size_t count) {
    Tensor *list = tensor_new(tracer, (TensorShape){1, {count}}, ONNX_TYPE(INT64), true);
    for (size_t i = 0; list && i < count; i++)
        list->numbers[i] = (double)values[i];
    return list;
}

const Tensor *onnx_constant(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Onnx__AttributeProto *value = call_attribute(call, "value");
    const Onnx__AttributeProto *integers = call_attribute(call, "value_ints");
    if (value && value->t)
        return tensor_decode(tracer, call->storage, value->t);
    const Onnx__AttributeProto *sparse = call_attribute(call, "sparse_value");
    if (sparse && sparse->sparse_tensor)
        return tensor_decode_sparse(tracer, call->storage, sparse->sparse_tensor);
    if (integers)
        return tensor_of_integers(tracer, integers->ints, integers->n_ints);
    if (call_attribute(call, "value_floats"))
        return call_reals(call, "value_floats", 0);
    if (call_attribute(call, "value_float"))
        return tensor_scalar(tracer, ONNX_TYPE(FLOAT), call_real(call, "value_float", 0));
    if (call_attribute(call, "value_int"))
        return tensor_scalar(tracer, ONNX_TYPE(INT64), (double)call_integer(call, "value_int", 0));
    return tracer_fail(tracer, ERROR_INPUT, "it has no value");
}

static bool shape_argument(const OnnxCall *call, size_t input, TensorShape *shape) {
    Integers dims;
    return call_integers(call, "shape", input, &dims) &&
           shape_from_integers(call->tracer, shape, dims.values, dims.count);
}

const Tensor *onnx_constant_of_shape(const OnnxCall *call) {
    TensorShape shape;
    if (!shape_argument(call, 0, &shape))
        return NULL;
    const Tensor *value = call_attribute(call, "value")
                              ? onnx_constant(call)
                              : tensor_scalar(call->tracer, ONNX_TYPE(FLOAT), 0);
    return tensor_expand(call->tracer, tensor_reshape(call->tracer, value, (TensorShape){0}),
                         shape);
}

const Tensor *onnx_expand(const OnnxCall *call) {
    TensorShape shape;
    if (!shape_argument(call, 1, &shape) ||
        !shape_broadcast(call->tracer, &shape, &call->inputs[0]->shape))
        return NULL;
    return tensor_expand(call->tracer, call->inputs[0], shape);
}

const Tensor *onnx_shape(const OnnxCall *call) {
    const TensorShape *shape = &call->inputs[0]->shape;
    int64_t rank = (int64_t)shape->rank, dims[MODEL_MAX_RANK];
    int64_t start = call_integer(call, "start", 0), end = call_integer(call, "end", rank);
    start = start < 0 ? MAX(start + rank, 0) : start;
    end = end < 0 ? end + rank : MIN(end, rank);
    size_t count = 0;
    for (int64_t axis = start; axis < end; axis++)
        dims[count++] = (int64_t)shape->dims[axis];
    return tensor_of_integers(call->tracer, dims, count);
}

const Tensor *onnx_size(const OnnxCall *call) {
    return tensor_scalar(call->tracer, ONNX_TYPE(INT64), (double)call->inputs[0]->count);
}

const Tensor *onnx_flatten(const OnnxCall *call) {
    const TensorShape *shape = &call->inputs[0]->shape;
    size_t axis = 0;
    if (!call_axis(call, call_integer(call, "axis", 1), shape->rank, shape->rank + 1, &axis))
        return NULL;
    TensorShape flat = {2, {shape_span(shape, 0, axis), shape_span(shape, axis, shape->rank)}};
    return tensor_reshape(call->tracer, call->inputs[0], flat);
}

// A 0 keeps the input's dimension, and one -1 takes what is left.
const Tensor *onnx_reshape(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    Integers wanted;
    if (!call_integers(call, "shape", 1, &wanted))
        return NULL;
    bool keeps = !call_integer(call, "allowzero", 0);
    int64_t dims[MODEL_MAX_RANK];
    size_t free_axis = SIZE_MAX;
    for (size_t axis = 0; axis < MIN(wanted.count, MODEL_MAX_RANK); axis++) {
        dims[axis] = wanted.values[axis];
        if (dims[axis] == 0 && keeps && axis < x->shape.rank)
            dims[axis] = (int64_t)x->shape.dims[axis];
        if (dims[axis] == -1 && free_axis == SIZE_MAX) {
            free_axis = axis;
            dims[axis] = 1;
        }
    }
    TensorShape shape;
    if (!shape_from_integers(call->tracer, &shape, dims, wanted.count))
        return NULL;
    size_t rest = shape_span(&shape, 0, shape.rank);
    if (free_axis != SIZE_MAX && rest != 0)
        shape.dims[free_axis] = x->count / rest;
    return tensor_reshape(call->tracer, x, shape);
}

const Tensor *onnx_squeeze(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    Integers axes;
    bool dropped[MODEL_MAX_RANK] = {false};
    if (!call_integers(call, "axes", 1, &axes) || !call_axes(call, axes, x->shape.rank, dropped))
        return NULL;
    TensorShape shape = {0};
    for (size_t axis = 0; axis < x->shape.rank; axis++)
        if (axes.count ? !dropped[axis] : x->shape.dims[axis] != 1)
            shape.dims[shape.rank++] = x->shape.dims[axis];
    return tensor_reshape(call->tracer, x, shape);
}

const Tensor *onnx_unsqueeze(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    Integers axes;
    if (!call_integers(call, "axes", 1, &axes))
        return NULL;
    TensorShape shape = {.rank = x->shape.rank + axes.count};
    if (shape.rank > MODEL_MAX_RANK)
        return tracer_fail(call->tracer, ERROR_LIMIT, "its result is past the limit of rank %d",
                           MODEL_MAX_RANK);
    bool added[MODEL_MAX_RANK] = {false};
    if (!call_axes(call, axes, shape.rank, added))
        return NULL;
    for (size_t axis = 0, old = 0; axis < shape.rank; axis++)
        shape.dims[axis] = added[axis] ? 1 : x->shape.dims[old++];
    return tensor_reshape(call->tracer, x, shape);
}
