// Operators that make constants: ranges, identities, quantized weights and roundings.
#include <math.h>

#include "formats/onnx/elementwise.h"

const Tensor *onnx_range(const OnnxCall *call) {
    double start = 0, limit = 0, step = 0;
    if (!call_number(call, 0, "start", &start) || !call_number(call, 1, "limit", &limit) ||
        !call_number(call, 2, "step", &step))
        return NULL;
    if (step == 0)
        return tracer_fail(call->tracer, ERROR_INPUT, "it has a step of 0");
    int64_t count = saturated_integer(ceil((limit - start) / step));
    Tensor *y =
        tensor_new(call->tracer, (TensorShape){1, {MAX(count, 0)}}, call->inputs[0]->type, true);
    for (size_t i = 0; y && i < y->count; i++)
        y->numbers[i] = type_round(y->type, start + (double)i * step);
    return y;
}

// The type that an attribute names; 0 in the attribute, or none, gives `fallback`.
static bool chosen_type(const OnnxCall *call, const char *name, int fallback, int *type) {
    int64_t given = call_integer(call, name, 0);
    *type = given ? (int)given : fallback;
    return (given == (int)given && type_is_number(*type)) ||
           tracer_fail(call->tracer, ERROR_INPUT,
                       "its %s, number %" G_GINT64_FORMAT ", is not supported", name, given);
}

const Tensor *onnx_eye_like(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    int type = 0;
    if (x->shape.rank != 2)
        return tracer_fail(call->tracer, ERROR_INPUT, "its input is not a matrix");
    Tensor *y = chosen_type(call, "dtype", x->type, &type)
                    ? tensor_new(call->tracer, x->shape, type, true)
                    : NULL;
    int64_t diagonal = call_integer(call, "k", 0), columns = (int64_t)x->shape.dims[1];
    for (int64_t i = 0; y && i < (int64_t)y->count; i++)
        y->numbers[i] = i % columns - i / columns == diagonal;
    return y;
}

const Tensor *onnx_random_like(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    int type = 0;
    if (!chosen_type(call, "dtype", x->type, &type))
        return NULL;
    return call_unknown(call, x->shape, type,
                        "a network draws no random numbers; export a deterministic model");
}

// A scale or a zero point for each element: given for all, for each index of an axis, or in blocks.
static const Tensor *spread(const OnnxCall *call, const Tensor *given) {
    OnnxReader *tracer = call->tracer;
    TensorShape shape = call->inputs[0]->shape;
    int64_t block = call_integer(call, "block_size", 0);
    size_t axis = 0;
    if (!given || given->count == 1)
        return tensor_expand(tracer, tensor_reshape(tracer, given, (TensorShape){0}), shape);
    if (!call_axis_attribute(call, 1, &axis))
        return NULL;
    if (block <= 0 || given->shape.rank != shape.rank)
        return tensor_expand(tracer, tensor_align(tracer, given, axis, shape.rank), shape);
    Tensor *blocks =
        tensor_new(tracer, (TensorShape){1, {shape.dims[axis]}}, ONNX_TYPE(INT64), true);
    for (size_t i = 0; blocks && i < blocks->count; i++)
        blocks->numbers[i] = floor((double)i / (double)block);
    return tensor_expand(tracer, tensor_gather(tracer, given, axis, blocks), shape);
}

// An empty result of this type, with the scale and zero point of each element.
static Tensor *prepare(const OnnxCall *call, int type, const Tensor **scale, const Tensor **zero) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    if (!x->numbers)
        return tracer_fail(tracer, ERROR_INPUT, "activations can't be quantized, only weights");
    *scale = spread(call, call_constant(call, 1, "scale"));
    *zero = spread(call, call_input(call, 2) ? call_constant(call, 2, "zero point")
                                             : tensor_scalar(tracer, x->type, 0));
    return *scale && *zero && chosen_type(call, "output_dtype", type, &type)
               ? tensor_new(tracer, x->shape, type, true)
               : NULL;
}

const Tensor *onnx_quantize(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *scale = NULL, *zero = NULL;
    Tensor *y = prepare(call, call_input(call, 2) ? call->inputs[2]->type : ONNX_TYPE(UINT8),
                        &scale, &zero);
    if (y && !type_is_integer(y->type))
        return tracer_fail(call->tracer, ERROR_INPUT, "its result should be integers");
    for (size_t i = 0; y && i < y->count; i++) {
        IntegerRange range = type_range(y->type);
        double steps = nearbyint(type_round(scale->type, x->numbers[i] / scale->numbers[i]));
        y->numbers[i] = CLAMP(steps + zero->numbers[i], range.low, range.high);
    }
    return y;
}

const Tensor *onnx_dequantize(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *scale = NULL, *zero = NULL;
    Tensor *y = prepare(call, call->inputs[1]->type, &scale, &zero);
    for (size_t i = 0; y && i < y->count; i++)
        y->numbers[i] = type_round(y->type, (x->numbers[i] - zero->numbers[i]) * scale->numbers[i]);
    return y;
}

static const Tensor *only_on_constants(const OnnxCall *call, TensorShape shape) {
    return call_unknown(call, shape, call->inputs[0]->type, "it is read on constants only");
}

// The variant is SCALAR_FLOOR or SCALAR_CEIL; or else the nearest, with ties to even.
const Tensor *onnx_round(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    if (!call->variant && x->formula == FORMULA(SIGMOID, FORMULA_INPUT(0)))
        return tensor_as_type(
            tracer, tensor_compare(tracer, OUTCOME_GREATER, x, tensor_scalar(tracer, x->type, 0.5)),
            x->type);
    if (!x->numbers)
        return only_on_constants(call, x->shape);
    Tensor *y = tensor_new(tracer, x->shape, x->type, true);
    for (size_t i = 0; y && i < y->count; i++)
        y->numbers[i] = call->variant ? elementwise_value(call->variant, x->numbers[i], 0)
                                      : nearbyint(x->numbers[i]);
    return y;
}

const Tensor *onnx_remainder(const OnnxCall *call) {
    const Tensor *a = call->inputs[0], *b = call->inputs[1];
    TensorShape shape = a->shape;
    if (!shape_broadcast(call->tracer, &shape, &b->shape))
        return NULL;
    if (!a->numbers || !b->numbers)
        return only_on_constants(call, shape);
    a = tensor_expand(call->tracer, a, shape);
    b = tensor_expand(call->tracer, b, shape);
    bool truncates = call_integer(call, "fmod", 0);
    Tensor *y = a && b ? tensor_new(call->tracer, shape, a->type, true) : NULL;
    for (size_t i = 0; y && i < y->count; i++) {
        double rest = fmod(a->numbers[i], b->numbers[i]);
        bool wraps = !truncates && rest != 0 && (rest < 0) != (b->numbers[i] < 0);
        y->numbers[i] = type_round(y->type, wraps ? rest + b->numbers[i] : rest);
    }
    return y;
}
