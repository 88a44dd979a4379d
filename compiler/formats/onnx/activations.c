// Activations. On constants, those that are piecewise linear are folded as arithmetic.
#include <float.h>
#include <math.h>

#include "formats/onnx/operators.h"

const Tensor *tensor_activate(OnnxReader *tracer, const Activation *activation,
                              const Tensor *tensor, size_t axis) {
    if (tensor && tensor->numbers && activation == ACTIVATION_RELU)
        return tensor_combine(tracer, SCALAR_MAX, tensor, tensor_scalar(tracer, tensor->type, 0));
    Tensor *y = tensor_as_forms(tracer, tensor);
    if (!y || !y->count)
        return y;
    bool grouped = activation == ACTIVATION_SOFTMAX;
    size_t length = grouped ? y->shape.dims[axis] : y->count;
    size_t inner = grouped ? shape_span(&y->shape, axis + 1, y->shape.rank) : 1;
    g_autofree WiringForm *group = g_new(WiringForm, length);
    for (size_t vector = 0; vector < y->count / length; vector++) {
        WiringForm *first = y->forms + vector / inner * length * inner + vector % inner;
        for (size_t i = 0; i < length; i++)
            group[i] = first[i * inner];
        wiring_activate(&tracer->wiring, activation, group, length);
        for (size_t i = 0; i < length; i++)
            first[i * inner] = group[i];
    }
    return y;
}

const Tensor *onnx_activation(const OnnxCall *call) {
    return tensor_activate(call->tracer, activation_named(call->node->op_type), call->inputs[0], 0);
}

// Before opset 13 a softmax spans its axis and all later ones.
const Tensor *onnx_softmax(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    const TensorShape *shape = &x->shape;
    bool flattens = call->opset < 13;
    size_t axis = 0;
    if (!call_axis(call, call_integer(call, "axis", flattens ? 1 : -1), shape->rank, shape->rank,
                   &axis))
        return NULL;
    if (!flattens)
        return tensor_activate(tracer, ACTIVATION_SOFTMAX, x, axis);
    TensorShape flat = {2, {shape_span(shape, 0, axis), shape_span(shape, axis, shape->rank)}};
    x = tensor_activate(tracer, ACTIVATION_SOFTMAX, tensor_reshape(tracer, x, flat), 1);
    return tensor_reshape(tracer, x, *shape);
}

// max(x, 0) + slope * min(x, 0)
static const Tensor *rectify(OnnxReader *tracer, const Tensor *x, const Tensor *slope) {
    if (x->numbers) {
        const Tensor *zero = tensor_scalar(tracer, x->type, 0);
        const Tensor *below = tensor_combine(tracer, SCALAR_MIN, x, zero);
        return tensor_combine(tracer, SCALAR_ADD, tensor_combine(tracer, SCALAR_MAX, x, zero),
                              tensor_combine(tracer, SCALAR_MULTIPLY, below, slope));
    }
    slope = tensor_expand(tracer, tensor_as_forms(tracer, slope), x->shape);
    Tensor *y = slope ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++)
        y->forms[i] = wiring_operate(&tracer->wiring,
                                     (Operation){OPERATION_LEAKY, .slope = slope->forms[i].bias},
                                     y->forms + i);
    return y;
}

static const Tensor *rectify_by(const OnnxCall *call, double slope) {
    const Tensor *x = call->inputs[0];
    return rectify(call->tracer, x, tensor_scalar(call->tracer, x->type, slope));
}

const Tensor *onnx_leaky_relu(const OnnxCall *call) {
    return rectify_by(call, call_real(call, "alpha", 0.01));
}

const Tensor *onnx_abs(const OnnxCall *call) {
    return rectify_by(call, -1);
}

// Before opset 7 a list of slopes has one for each channel.
const Tensor *onnx_prelu(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *slope = call_constant(call, 1, "slope");
    if (slope && call->opset < 7 && slope->shape.rank == 1)
        slope = tensor_align(call->tracer, slope, 1, x->shape.rank);
    return rectify(call->tracer, x, tensor_expand(call->tracer, slope, x->shape));
}

static const Tensor *clamp(OnnxReader *tracer, const Tensor *x, double low, double high) {
    if (!x)
        return NULL;
    bool floored = !type_is_unbounded(x->type, -low), capped = !type_is_unbounded(x->type, high);
    const Tensor *floor = tensor_scalar(tracer, x->type, low > high ? high : low);
    const Tensor *cap = tensor_scalar(tracer, x->type, high);
    if (!floored || !capped || x->numbers) {
        x = floored ? tensor_combine(tracer, SCALAR_MAX, x, floor) : x;
        return capped ? tensor_combine(tracer, SCALAR_MIN, x, cap) : x;
    }
    floor = tensor_as_forms(tracer, floor);
    cap = tensor_as_forms(tracer, cap);
    Tensor *y = floor && cap ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++)
        y->forms[i] = wiring_operate(
            &tracer->wiring,
            (Operation){OPERATION_CLAMP, .low = floor->forms->bias, .high = cap->forms->bias},
            y->forms + i);
    return y;
}

// An attribute before opset 11, and an input since.
static bool clip_bound(const OnnxCall *call, const char *name, size_t input, double *bound) {
    if (!call_input(call, input)) {
        double given = call_real(call, name, *bound);
        *bound = fabs(given) >= FLT_MAX ? copysign(INFINITY, given) : given;
        return true;
    }
    return call_number(call, input, name, bound);
}

const Tensor *onnx_clip(const OnnxCall *call) {
    double low = -INFINITY, high = INFINITY;
    if (!clip_bound(call, "min", 1, &low) || !clip_bound(call, "max", 2, &high))
        return NULL;
    return clamp(call->tracer, call->inputs[0], low, high);
}

const Tensor *onnx_hard_sigmoid(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    const Tensor *alpha = tensor_scalar(tracer, x->type, call_real(call, "alpha", 0.2));
    const Tensor *beta = tensor_scalar(tracer, x->type, call_real(call, "beta", 0.5));
    x = tensor_combine(tracer, SCALAR_MULTIPLY, x, alpha);
    return clamp(tracer, tensor_combine(tracer, SCALAR_ADD, x, beta), 0, 1);
}
