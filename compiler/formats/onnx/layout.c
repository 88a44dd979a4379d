// Operators that pad, repeat, mask or interleave a tensor.
#include "formats/onnx/operators.h"

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP, PAD_MODES } PadMode;

// The index that stands at `place`, which may be outside the axis; `length` for the constant.
static int64_t padded_index(PadMode mode, int64_t place, int64_t length) {
    if (mode == PAD_CONSTANT)
        return place >= 0 && place < length ? place : length;
    if (mode == PAD_EDGE)
        return CLAMP(place, 0, length - 1);
    int64_t period = mode == PAD_WRAP ? length : MAX(2 * length - 2, 1);
    place = (place % period + period) % period;
    return place < length ? place : period - place;
}

// A negative amount cuts, and that comes first.
static const Tensor *pad_axis(OnnxReader *tracer, const Tensor *x, size_t axis, PadMode mode,
                              int64_t before, int64_t after, const Tensor *fill) {
    before = CLAMP(before, -G_MAXINT32, G_MAXINT32);
    after = CLAMP(after, -G_MAXINT32, G_MAXINT32);
    int64_t length = (int64_t)x->shape.dims[axis] + MIN(before, 0) + MIN(after, 0);
    if (length < (mode != PAD_CONSTANT))
        return tracer_fail(tracer, ERROR_INPUT, "it leaves nothing of axis %zu to pad", axis);
    TensorShape slice = x->shape;
    slice.dims[axis] = 1;
    const Tensor *parts[] = {tensor_part(tracer, x, axis, MAX(-before, 0), length),
                             tensor_expand(tracer, fill, slice)};
    TensorShape list = {1, {MAX(before, 0) + length + MAX(after, 0)}};
    Tensor *indices = tensor_new(tracer, list, ONNX_TYPE(INT64), true);
    for (size_t i = 0; indices && i < indices->count; i++)
        indices->numbers[i] = (double)padded_index(mode, (int64_t)i - MAX(before, 0), length);
    return tensor_gather(tracer, tensor_concatenate(tracer, parts, 2, axis), axis, indices);
}

const Tensor *onnx_pad(const OnnxCall *call) {
    static const char *const MODES[PAD_MODES] = {"constant", "edge", "reflect", "wrap"};
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    PadMode mode = 0;
    while (mode < PAD_MODES && !g_str_equal(MODES[mode], call_text(call, "mode", "constant")))
        mode++;
    if (mode == PAD_MODES)
        return call_refuse_text(call, "mode");
    Integers pads, axes;
    AxisSet listed = 0, padded = 0;
    size_t rank = x->shape.rank;
    if (!call_integers(call, call->opset < 2 ? "paddings" : "pads", 1, &pads) ||
        !call_integers(call, "axes", 3, &axes) || !call_axis_set(call, axes, rank, &listed))
        return NULL;
    size_t count = axes.given ? axes.count : rank;
    if (pads.count != 2 * count)
        return tracer_fail(tracer, ERROR_INPUT, "it needs two pads for each of %zu axes", count);
    const Tensor *fill = call_input(call, 2) && call->inputs[2]->count
                             ? tensor_reshape(tracer, call->inputs[2], (TensorShape){0})
                             : tensor_scalar(tracer, x->type, call_real(call, "value", 0));
    for (size_t i = 0; x && i < count; i++) {
        size_t axis = axes.given ? (size_t)(axes.values[i] + (int64_t)rank) % rank : i;
        if (!pads.values[i] && !pads.values[count + i])
            continue;
        padded |= 1U << axis;
        x = pad_axis(tracer, x, axis, mode, pads.values[i], pads.values[count + i], fill);
    }
    call_lanes_beside(call, padded);
    return x;
}

const Tensor *onnx_tile(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    Integers given;
    TensorShape repeats, shape = x->shape;
    if (!call_integers(call, "repeats", 1, &given) ||
        !shape_from_integers(tracer, &repeats, given.values, given.count))
        return NULL;
    if (repeats.rank != shape.rank)
        return tracer_fail(tracer, ERROR_INPUT, "it needs a count for each of %zu axes",
                           shape.rank);
    for (size_t axis = 0; x && axis < shape.rank; axis++) {
        TensorShape split = {
            3, {shape_span(&shape, 0, axis), 1, shape_span(&shape, axis, shape.rank)}};
        x = tensor_reshape(tracer, x, split);
        split.dims[1] = repeats.dims[axis];
        x = tensor_expand(tracer, x, split);
        shape.dims[axis] *= repeats.dims[axis];
    }
    return tensor_reshape(tracer, x, shape);
}

const Tensor *onnx_triangle(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0], *zero = tensor_scalar(tracer, x->type, 0);
    size_t rank = x->shape.rank;
    double diagonal = 0, side = call_integer(call, "upper", 1) ? 1 : -1;
    if (rank < 2)
        return tracer_fail(tracer, ERROR_INPUT, "its input is not a matrix");
    zero = x->forms ? tensor_as_forms(tracer, zero) : zero;
    Tensor *y = zero && call_number(call, 1, "diagonal", &diagonal)
                    ? tensor_new(tracer, x->shape, x->type, x->numbers)
                    : NULL;
    for (size_t i = 0; y && i < y->count; i++) {
        size_t column = i % x->shape.dims[rank - 1];
        size_t row = i / x->shape.dims[rank - 1] % x->shape.dims[rank - 2];
        bool kept = side * ((double)column - (double)row - diagonal) >= 0;
        tensor_copy(y, i, kept ? x : zero, kept ? i : 0, 1);
    }
    call_lanes_beside(call, axes_from(rank - 2, rank));
    return y;
}

// Of two axes, one has the sequences and the other their steps.
const Tensor *onnx_reverse_sequence(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *lengths = call_constant(call, 1, "lengths");
    int64_t time = call_integer(call, "time_axis", 0), batch = call_integer(call, "batch_axis", 1);
    if (!lengths || x->shape.rank < 2 || (time != 0 && time != 1) || batch != 1 - time ||
        lengths->count != x->shape.dims[batch] || tensor_range(lengths).low < 0 ||
        tensor_range(lengths).high > (double)x->shape.dims[time])
        return tracer_fail(call->tracer, ERROR_INPUT, "its axes and lengths do not fit its input");
    call_lane(call, (Lane){{LANE_AXIS(batch), LANE_AXIS(0)}, {LANE_AXIS(batch)}, .rigid = true});
    int64_t strides[MODEL_MAX_RANK];
    shape_strides(&x->shape, strides);
    Tensor *y = tensor_new(call->tracer, x->shape, x->type, x->numbers);
    for (int64_t i = 0; y && i < (int64_t)y->count; i++) {
        int64_t step = i / strides[time] % (int64_t)x->shape.dims[time];
        int64_t length = (int64_t)lengths->numbers[i / strides[batch] % (int64_t)lengths->count];
        tensor_copy(y, i, x, i + (step < length ? length - 1 - 2 * step : 0) * strides[time], 1);
    }
    return y;
}

// The side of a block, or 0.
static size_t block_size(const OnnxCall *call) {
    int64_t block = call_integer(call, "blocksize", 0);
    call_lanes_beside(call, axes_from(1, 4));
    if (call->inputs[0]->shape.rank == 4 && block > 0 && block <= G_MAXINT16)
        return block;
    tracer_fail(call->tracer, ERROR_INPUT, "it needs four axes and a blocksize");
    return 0;
}

const Tensor *onnx_depth_to_space(const OnnxCall *call) {
    size_t block = block_size(call);
    if (!block)
        return NULL;
    const Tensor *x = call->inputs[0];
    size_t images = x->shape.dims[0], channels = x->shape.dims[1] / block / block;
    size_t rows = x->shape.dims[2], columns = x->shape.dims[3];
    TensorShape shape = {4, {images, channels, rows * block, columns * block}};
    const char *mode = call_text(call, "mode", "DCR");
    if (g_str_equal(mode, "DCR"))
        return tensor_regroup(call->tracer, x,
                              (TensorShape){6, {images, block, block, channels, rows, columns}},
                              (size_t[]){0, 3, 4, 1, 5, 2}, shape);
    if (g_str_equal(mode, "CRD"))
        return tensor_regroup(call->tracer, x,
                              (TensorShape){6, {images, channels, block, block, rows, columns}},
                              (size_t[]){0, 1, 4, 2, 5, 3}, shape);
    return call_refuse_text(call, "mode");
}

const Tensor *onnx_space_to_depth(const OnnxCall *call) {
    size_t block = block_size(call);
    if (!block)
        return NULL;
    const Tensor *x = call->inputs[0];
    size_t images = x->shape.dims[0], channels = x->shape.dims[1];
    size_t rows = x->shape.dims[2] / block, columns = x->shape.dims[3] / block;
    return tensor_regroup(call->tracer, x,
                          (TensorShape){6, {images, channels, rows, block, columns, block}},
                          (size_t[]){0, 3, 5, 1, 2, 4},
                          (TensorShape){4, {images, channels * block * block, rows, columns}});
}
