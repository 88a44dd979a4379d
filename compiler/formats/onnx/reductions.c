// Operators that combine the elements along some axes.
#include "formats/onnx/elementwise.h"

// As a matrix, with a row for each index of the other axes.
static const Tensor *rows_along(OnnxReader *tracer, const Tensor *x, AxisSet axes,
                                TensorShape *kept) {
    size_t order[MODEL_MAX_RANK], count = 0, length = 1;
    *kept = x->shape;
    for (size_t axis = 0; axis < kept->rank; axis++)
        if (!(axes >> axis & 1))
            order[count++] = axis;
    for (size_t axis = 0; axis < kept->rank; axis++) {
        if (axes >> axis & 1) {
            order[count++] = axis;
            length *= kept->dims[axis];
            kept->dims[axis] = 1;
        }
    }
    if (length == 0)
        return tracer_fail(tracer, ERROR_INPUT, "it reduces an empty axis");
    return tensor_regroup(tracer, x, x->shape, order,
                          (TensorShape){2, {x->count / length, length}});
}

static const Tensor *add_rows(OnnxReader *tracer, const Tensor *rows, TensorShape shape) {
    Tensor *y = tensor_new(tracer, shape, rows->type, false);
    size_t length = rows->shape.dims[1];
    for (size_t i = 0; y && i < y->count; i++)
        y->forms[i] = wiring_total(&tracer->wiring, rows->forms + i * length, length, 1);
    return y;
}

const Tensor *tensor_reduce(OnnxReader *tracer, ScalarOp operation, const Tensor *x, AxisSet axes) {
    TensorShape shape;
    const Tensor *rows = x ? rows_along(tracer, x, axes, &shape) : NULL;
    if (!rows)
        return NULL;
    if (rows->forms && operation == SCALAR_ADD)
        return add_rows(tracer, rows, shape);
    size_t length = rows->shape.dims[1];
    if (!tracer_spend(tracer, (double)length, false))
        return NULL;
    g_autofree const Tensor **columns = g_new(const Tensor *, length);
    for (size_t i = 0; i < length; i++)
        columns[i] = tensor_part(tracer, rows, 1, i, 1);
    return tensor_reshape(tracer, tensor_combine_all(tracer, operation, columns, length), shape);
}

const Tensor *tensor_mean(OnnxReader *tracer, const Tensor *x, AxisSet axes) {
    const Tensor *sum = tensor_reduce(tracer, SCALAR_ADD, x, axes);
    return sum && sum->count ? tensor_divide_by_count(tracer, sum, x->count / sum->count) : sum;
}

static bool reduced_axes(const OnnxCall *call, AxisSet *axes) {
    size_t rank = call->inputs[0]->shape.rank;
    Integers listed;
    if (!call_integers(call, "axes", 1, &listed) || !call_axis_set(call, listed, rank, axes))
        return false;
    if (!listed.count && !call_integer(call, "noop_with_empty_axes", 0))
        *axes = axes_from(0, rank);
    return true;
}

// Drops the axes, unless the node keeps them.
static const Tensor *finished(const OnnxCall *call, const Tensor *y, AxisSet axes) {
    if (!y)
        return NULL;
    TensorShape shape = {0};
    for (size_t axis = 0; axis < y->shape.rank; axis++) {
        if (!(axes >> axis & 1))
            call_lane(call, (Lane){.inputs = {LANE_AXIS(axis)}, {LANE_AXIS(shape.rank)}});
        if (!(axes >> axis & 1) || call_integer(call, "keepdims", 1))
            shape.dims[shape.rank++] = y->shape.dims[axis];
    }
    return tensor_reshape(call->tracer, y, shape);
}

static const Tensor *reduction(OnnxReader *tracer, NormKind measure, const Tensor *x,
                               AxisSet axes) {
    switch (measure) {
    case MEASURE_MEAN:
        return tensor_mean(tracer, x, axes);
    case MEASURE_SQUARES:
        return tensor_reduce(tracer, SCALAR_ADD, tensor_power(tracer, x, 2), axes);
    case MEASURE_LOG_SUM:
        return tensor_apply(tracer, "log", FORMULA(LN, FORMULA_INPUT(0)),
                            tensor_reduce(tracer, SCALAR_ADD, x, axes));
    case MEASURE_LOG_SUM_EXP:
        return tensor_log_sum_exp(tracer, x, axes);
    default:
        return tensor_norm(tracer, x, axes, measure == MEASURE_L1 ? 1 : 2);
    }
}

const Tensor *onnx_reduce(const OnnxCall *call) {
    AxisSet axes = 0;
    if (!reduced_axes(call, &axes))
        return NULL;
    return finished(call, tensor_reduce(call->tracer, call->variant, call->inputs[0], axes), axes);
}

const Tensor *onnx_measure(const OnnxCall *call) {
    AxisSet axes = 0;
    if (!reduced_axes(call, &axes))
        return NULL;
    return finished(call, reduction(call->tracer, (NormKind)call->variant, call->inputs[0], axes),
                    axes);
}

const Tensor *onnx_find_extreme(const OnnxCall *call) {
    size_t axis = 0;
    if (!call_axis_attribute(call, 0, &axis))
        return NULL;
    const Tensor *index =
        tensor_find_extreme(call->tracer, call->inputs[0], axis, call->variant == SCALAR_MAX,
                            call_integer(call, "select_last_index", 0));
    return finished(call, index, 1U << axis);
}

const Tensor *onnx_cumulative_sum(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    double given = 0;
    size_t axis = 0;
    if (!call_number(call, 1, "axis", &given) ||
        !call_axis(call, saturated_integer(given), x->shape.rank, x->shape.rank, &axis))
        return NULL;
    call_lanes_beside(call, 1U << axis);
    size_t length = x->shape.dims[axis];
    if (!x->count || !tracer_spend(tracer, (double)length, false))
        return x;
    bool exclusive = call_integer(call, "exclusive", 0), reverse = call_integer(call, "reverse", 0);
    g_autofree const Tensor **sums = g_new(const Tensor *, length);
    TensorShape slice = x->shape;
    slice.dims[axis] = 1;
    const Tensor *sum = tensor_new(tracer, slice, x->type, true);
    for (size_t step = 0; step < length; step++) {
        size_t i = reverse ? length - 1 - step : step;
        const Tensor *next =
            tensor_combine(tracer, SCALAR_ADD, sum, tensor_part(tracer, x, axis, i, 1));
        sums[i] = exclusive ? sum : next;
        sum = next;
    }
    return tensor_concatenate(tracer, sums, length, axis);
}
