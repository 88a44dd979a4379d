// Softmax, and the activations that are piecewise linear.
#include <float.h>
#include <math.h>

#include "formats/onnx/elementwise.h"

const Tensor *tensor_activate(OnnxReader *tracer, const Activation *activation,
                              const Tensor *tensor, size_t axis) {
    if (activation->formula)
        return tensor_apply(tracer, activation->name,
                            expression_import(tracer->formulas, activation->formula, NULL), tensor);
    Tensor *y = tensor_as_forms(tracer, tensor);
    if (!y || !y->count)
        return y;
    size_t length = y->shape.dims[axis];
    size_t inner = shape_span(&y->shape, axis + 1, y->shape.rank);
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

const Tensor *onnx_relu(const OnnxCall *call) {
    return tensor_activate(call->tracer, ACTIVATION_RELU, call->inputs[0], 0);
}

// Before opset 13 a softmax spans its axis and all later ones.
const Tensor *call_softmax_operand(const OnnxCall *call, size_t *axis) {
    const Tensor *x = call->inputs[0];
    bool flattens = call->opset < 13;
    if (!call_axis_attribute(call, flattens ? 1 : -1, axis))
        return NULL;
    call_lanes_beside(call, axes_from(*axis, flattens ? x->shape.rank : *axis + 1));
    if (!flattens)
        return x;
    TensorShape flat = x->shape;
    flat.dims[*axis] = shape_span(&x->shape, *axis, x->shape.rank);
    flat.rank = *axis + 1;
    return tensor_reshape(call->tracer, x, flat);
}

const Tensor *onnx_softmax(const OnnxCall *call) {
    size_t axis = 0;
    const Tensor *x = call_softmax_operand(call, &axis);
    return tensor_reshape(call->tracer, tensor_activate(call->tracer, ACTIVATION_SOFTMAX, x, axis),
                          call->inputs[0]->shape);
}

// max(x, 0) + slope * min(x, 0)
static const Tensor *rectify(OnnxReader *tracer, const Tensor *x, const Tensor *slope) {
    if (!x || !slope)
        return NULL;
    if (x->numbers) {
        const Tensor *zero = tensor_scalar(tracer, x->type, 0);
        const Tensor *below = tensor_combine(tracer, SCALAR_MIN, x, zero);
        return tensor_combine(tracer, SCALAR_ADD, tensor_combine(tracer, SCALAR_MAX, x, zero),
                              tensor_combine(tracer, SCALAR_MULTIPLY, below, slope));
    }
    const Tensor *slopes = tensor_spread(tracer, slope, x->shape);
    Tensor *y = slopes ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++)
        y->forms[i] = wiring_operate(&tracer->wiring,
                                     (Operation){OPERATION_LEAKY, .slope = slopes->forms[i].bias},
                                     y->forms + i);
    const Expression *v = FORMULA_INPUT(0), *zero = FORMULA_NUMBER(0);
    const Expression *formula = FORMULA(ADD, FORMULA(MAX, v, zero),
                                        FORMULA(MULTIPLY, FORMULA(MIN, v, zero), FORMULA_INPUT(1)));
    return elementwise_note(tracer, y, (Elementwise){formula, 2, {x, slope}});
}

const Tensor *onnx_leaky_relu(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    return rectify(call->tracer, x,
                   tensor_scalar(call->tracer, x->type, call_real(call, "alpha", 0.01)));
}

const Tensor *tensor_absolute(OnnxReader *tracer, const Tensor *x) {
    const Tensor *y = x ? rectify(tracer, x, tensor_scalar(tracer, x->type, -1)) : NULL;
    return elementwise_note(tracer, y, (Elementwise){FORMULA(ABS, FORMULA_INPUT(0)), 1, {x}});
}

const Tensor *onnx_abs(const OnnxCall *call) {
    return tensor_absolute(call->tracer, call->inputs[0]);
}

// Before opset 7 a list of slopes has one for each channel.
const Tensor *onnx_prelu(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *slope = call_constant(call, 1, "slope");
    if (slope && call->opset < 7 && slope->shape.rank == 1)
        slope = tensor_align(call->tracer, slope, 1, x->shape.rank);
    return rectify(call->tracer, x, tensor_expand(call->tracer, slope, x->shape));
}

const Tensor *tensor_clamp(OnnxReader *tracer, const Tensor *x, double low, double high) {
    if (!x)
        return NULL;
    bool floored = !type_is_unbounded(x->type, -low), capped = !type_is_unbounded(x->type, high);
    const Tensor *floor = tensor_scalar(tracer, x->type, low > high ? high : low);
    const Tensor *cap = tensor_scalar(tracer, x->type, high);
    if (!floored || !capped || x->numbers) {
        x = floored ? tensor_combine(tracer, SCALAR_MAX, x, floor) : x;
        return capped ? tensor_combine(tracer, SCALAR_MIN, x, cap) : x;
    }
    Elementwise step = {
        FORMULA(MIN, FORMULA(MAX, FORMULA_INPUT(0), FORMULA_INPUT(1)), FORMULA_INPUT(2)),
        3,
        {x, floor, cap}};
    floor = tensor_as_forms(tracer, floor);
    cap = tensor_as_forms(tracer, cap);
    Tensor *y = floor && cap ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++)
        y->forms[i] = wiring_operate(
            &tracer->wiring,
            (Operation){OPERATION_CLAMP, .low = floor->forms->bias, .high = cap->forms->bias},
            y->forms + i);
    return elementwise_note(tracer, y, step);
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
    return tensor_clamp(call->tracer, call->inputs[0], low, high);
}

const Tensor *tensor_hard_sigmoid(OnnxReader *tracer, const Tensor *x, double slope,
                                  double offset) {
    if (!x)
        return NULL;
    const Tensor *scaled =
        tensor_combine(tracer, SCALAR_MULTIPLY, x, tensor_scalar(tracer, x->type, slope));
    return tensor_clamp(
        tracer, tensor_combine(tracer, SCALAR_ADD, scaled, tensor_scalar(tracer, x->type, offset)),
        0, 1);
}

const Tensor *onnx_hard_sigmoid(const OnnxCall *call) {
    return tensor_hard_sigmoid(call->tracer, call->inputs[0], call_real(call, "alpha", 0.2),
                               call_real(call, "beta", 0.5));
}
