// Operators that scale a tensor by a measure of its own size. Each finds one factor for a group of
// elements. Some take a maximum that changes no value, but shows the rounding analysis that a
// logarithm or a root is in range.
#include "formats/onnx/elementwise.h"

static const Tensor *times(OnnxReader *tracer, const Tensor *a, const Tensor *b) {
    return tensor_combine(tracer, SCALAR_MULTIPLY, a, b);
}

static const Tensor *named(OnnxReader *tracer, const Tensor *x) {
    return x && x->forms ? tensor_named(tracer, x) : x;
}

// The largest element along the axes, and ln(sum(exp(x - largest))).
static const Tensor *log_of_total(OnnxReader *tracer, const Tensor *x, AxisSet axes,
                                  const Tensor **largest, const Tensor **gaps) {
    const Expression *v = FORMULA_INPUT(0);
    x = named(tracer, x);
    *largest = tensor_reduce(tracer, SCALAR_MAX, x, axes);
    *gaps = named(tracer, tensor_combine(tracer, SCALAR_SUBTRACT, x, *largest));
    const Tensor *terms =
        tensor_apply(tracer, "exp", FORMULA(EXP, FORMULA(MIN, v, FORMULA_NUMBER(0))), *gaps);
    return tensor_apply(tracer, "log", FORMULA(LN, FORMULA(MAX, v, FORMULA_NUMBER(1))),
                        tensor_reduce(tracer, SCALAR_ADD, terms, axes));
}

const Tensor *tensor_log_sum_exp(OnnxReader *tracer, const Tensor *x, AxisSet axes) {
    const Tensor *largest = NULL, *gaps = NULL,
                 *rest = log_of_total(tracer, x, axes, &largest, &gaps);
    return tensor_combine(tracer, SCALAR_ADD, largest, rest);
}

const Tensor *onnx_log_softmax(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    size_t axis = 0;
    const Tensor *x = call_softmax_operand(call, &axis), *largest = NULL, *gaps = NULL;
    const Tensor *rest = x ? log_of_total(tracer, x, 1U << axis, &largest, &gaps) : NULL;
    return tensor_reshape(tracer, tensor_combine(tracer, SCALAR_SUBTRACT, gaps, rest),
                          call->inputs[0]->shape);
}

// 1 / sqrt(mean(x^2) + epsilon)
static const Tensor *inverse_spread(const OnnxCall *call, const Tensor *x, AxisSet axes) {
    OnnxReader *tracer = call->tracer;
    const Expression *padded = FORMULA(ADD, FORMULA(MAX, FORMULA_INPUT(0), FORMULA_NUMBER(0)),
                                       FORMULA_NUMBER(call_real(call, "epsilon", 1e-5)));
    return tensor_apply(tracer, "rsqrt", FORMULA(POWER, padded, FORMULA_NUMBER(-0.5)),
                        tensor_mean(tracer, tensor_power(tracer, x, 2), axes));
}

typedef struct {
    const Tensor *values, *mean, *factor;
} Standardized;

static Standardized standardize(const OnnxCall *call, const Tensor *x, AxisSet axes, bool centres) {
    OnnxReader *tracer = call->tracer;
    x = named(tracer, x);
    const Tensor *mean = centres ? named(tracer, tensor_mean(tracer, x, axes)) : NULL;
    x = centres ? named(tracer, tensor_combine(tracer, SCALAR_SUBTRACT, x, mean)) : x;
    const Tensor *factor = inverse_spread(call, x, axes);
    return (Standardized){times(tracer, x, factor), mean, factor};
}

// By the node's second and third inputs, whose first axis meets `axis`.
static const Tensor *scaled_and_shifted(const OnnxCall *call, const Tensor *y, size_t axis) {
    OnnxReader *tracer = call->tracer;
    for (size_t i = 1; y && i < 3 && call_input(call, i); i++) {
        const Tensor *operand = tensor_align(tracer, call->inputs[i], axis, y->shape.rank);
        y = tensor_combine(tracer, i == 1 ? SCALAR_MULTIPLY : SCALAR_ADD, y,
                           tensor_expand(tracer, operand, y->shape));
    }
    return y;
}

// The variant is SCALAR_SUBTRACT if the mean is taken off.
const Tensor *onnx_layer_normalization(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    size_t axis = 0, rank = x->shape.rank;
    if (!call_axis_attribute(call, -1, &axis))
        return NULL;
    for (size_t i = 0; i < axis; i++) {
        Lane lane = {{0}, {LANE_AXIS(i), LANE_AXIS(i), LANE_AXIS(i)}, .broadcasts = true};
        for (size_t k = 0; k < call->input_count; k++)
            if (call->inputs[k] && i + call->inputs[k]->shape.rank >= rank)
                lane.inputs[k] = LANE_AXIS(i + call->inputs[k]->shape.rank - rank);
        call_lane(call, lane);
    }
    Standardized y = standardize(call, x, axes_from(axis, rank), call->variant == SCALAR_SUBTRACT);
    for (size_t i = 1; i < MIN(call->node->n_output, 3); i++)
        call->outputs[i] = i == 1 ? y.mean : y.factor;
    return scaled_and_shifted(call, y.values, rank);
}

// Without groups, each channel is one. Before opset 21 a group has one scale and bias.
const Tensor *onnx_group_normalization(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    size_t channels = x->shape.rank > 1 ? x->shape.dims[1] : 0;
    size_t groups = call_integer(call, "num_groups", (int64_t)channels);
    if (!channels || !groups || channels % groups)
        return tracer_fail(tracer, ERROR_INPUT,
                           "its input, of shape %s, has no such groups of channels",
                           shape_show(tracer, &x->shape));
    call_lanes_beside(call, axes_from(1, x->shape.rank));
    TensorShape grouped = {
        3, {x->shape.dims[0], groups, shape_span(&x->shape, 1, x->shape.rank) / groups}};
    const Tensor *y = standardize(call, tensor_reshape(tracer, x, grouped), 1U << 2, true).values;
    if (call->inputs[1]->count != groups)
        y = tensor_reshape(tracer, y, x->shape);
    return tensor_reshape(tracer, scaled_and_shifted(call, y, 1), x->shape);
}

const Tensor *tensor_norm(OnnxReader *tracer, const Tensor *x, AxisSet axes, double order) {
    const Tensor *sizes = order == 2 ? x : tensor_absolute(tracer, x);
    const Tensor *total =
        tensor_reduce(tracer, SCALAR_ADD, tensor_power(tracer, sizes, order), axes);
    const Expression *positive = FORMULA(MAX, FORMULA_INPUT(0), FORMULA_NUMBER(0));
    return order == 1 ? total
                      : tensor_apply(tracer, "root",
                                     FORMULA(POWER, positive, FORMULA_NUMBER(1 / order)), total);
}

const Tensor *tensor_divide_by_norm(OnnxReader *tracer, const Tensor *x, const Tensor *norm) {
    const Expression *v = FORMULA_INPUT(0), *one = FORMULA_NUMBER(1);
    const Expression *inverse = FORMULA(DIVIDE, one, FORMULA(SELECT, FORMULA(ABS, v), v, one));
    return times(tracer, x, tensor_apply(tracer, "reciprocal", inverse, norm));
}

const Tensor *onnx_lp_normalization(const OnnxCall *call) {
    int64_t order = call_integer(call, "p", 2);
    size_t axis = 0;
    if (order != 1 && order != 2)
        return tracer_fail(call->tracer, ERROR_INPUT, "its p should be 1 or 2");
    if (!call_axis_attribute(call, -1, &axis))
        return NULL;
    call_lanes_beside(call, 1U << axis);
    const Tensor *x = named(call->tracer, call->inputs[0]);
    return tensor_divide_by_norm(call->tracer, x,
                                 tensor_norm(call->tracer, x, 1U << axis, (double)order));
}
