// Operators that pick, reorder or join elements.
#include "formats/onnx/operators.h"

const Tensor *onnx_transpose(const OnnxCall *call) {
    size_t rank = call->inputs[0]->shape.rank, order[MODEL_MAX_RANK];
    Integers given;
    bool seen[MODEL_MAX_RANK] = {false};
    if (!call_integers(call, "perm", SIZE_MAX, &given) || !call_axes(call, given, rank, seen))
        return NULL;
    if (given.given && given.count != rank)
        return tracer_fail(call->tracer, ERROR_INPUT, "it orders %zu axes of a tensor with %zu",
                           given.count, rank);
    for (size_t axis = 0; axis < rank; axis++)
        order[axis] =
            given.given ? (size_t)(given.values[axis] + (int64_t)rank) % rank : rank - 1 - axis;
    return tensor_transpose(call->tracer, call->inputs[0], order);
}

const Tensor *tensor_gather(OnnxReader *tracer, const Tensor *tensor, size_t axis,
                            const Tensor *indices) {
    if (!tensor || !indices)
        return NULL;
    const TensorShape *old = &tensor->shape;
    if (old->rank - 1 + indices->shape.rank > MODEL_MAX_RANK)
        return tracer_fail(tracer, ERROR_LIMIT, "its result is past the limit of rank %d",
                           MODEL_MAX_RANK);
    TensorShape shape = *old;
    shape.rank = axis;
    for (size_t i = 0; i < indices->shape.rank; i++)
        shape.dims[shape.rank++] = indices->shape.dims[i];
    for (size_t i = axis + 1; i < old->rank; i++)
        shape.dims[shape.rank++] = old->dims[i];
    if (!type_is_integer(indices->type))
        return tracer_fail(tracer, ERROR_INPUT, "its indices should be integers");
    if (indices->forms)
        return tensor_look_up(tracer, tensor, axis, indices, shape);
    Tensor *result = tensor_new(tracer, shape, tensor->type, tensor->numbers);
    size_t length = old->dims[axis], inner = shape_span(old, axis + 1, old->rank);
    for (size_t block = 0; result && block * inner < result->count; block++) {
        int64_t index = saturated_integer(indices->numbers[block % indices->count]);
        size_t place = (size_t)(index < 0 ? index + (int64_t)length : index);
        if (place >= length)
            return tracer_fail(tracer, ERROR_INPUT,
                               "index %" G_GINT64_FORMAT " is outside an axis of length %zu", index,
                               length);
        tensor_copy(result, block * inner, tensor,
                    (block / indices->count * length + place) * inner, inner);
    }
    return result;
}

const Tensor *tensor_part(OnnxReader *tracer, const Tensor *x, size_t axis, size_t first,
                          size_t count) {
    if (!x)
        return NULL;
    int64_t strides[MODEL_MAX_RANK];
    shape_strides(&x->shape, strides);
    TensorShape shape = x->shape;
    shape.dims[axis] = count;
    return tensor_view(tracer, x, shape, (int64_t)first * strides[axis], strides);
}

const Tensor *onnx_gather(const OnnxCall *call) {
    size_t axis = 0;
    if (!call_axis_attribute(call, 0, &axis))
        return NULL;
    for (size_t i = 0; i < call->inputs[1]->shape.rank; i++)
        call_lane(call, (Lane){.inputs = {0, LANE_AXIS(i)}, {LANE_AXIS(axis + i)}});
    return tensor_gather(call->tracer, call->inputs[0], axis, call->inputs[1]);
}

const Tensor *tensor_concatenate(OnnxReader *tracer, const Tensor *const *parts, size_t count,
                                 size_t axis) {
    for (size_t i = 0; i < count; i++)
        if (!parts[i])
            return NULL;
    TensorShape shape = parts[0]->shape;
    shape.dims[axis] = 0;
    bool constant = true;
    for (size_t i = 0; i < count; i++) {
        const TensorShape *own = &parts[i]->shape;
        bool fits = own->rank == shape.rank;
        for (size_t other = 0; fits && other < shape.rank; other++)
            fits = other == axis || own->dims[other] == shape.dims[other];
        if (!fits)
            return tracer_fail(tracer, ERROR_INPUT, "it can't join the shapes %s and %s",
                               shape_show(tracer, &parts[0]->shape), shape_show(tracer, own));
        shape.dims[axis] += own->dims[axis];
        constant &= parts[i]->numbers != NULL;
    }
    Tensor *result = tensor_new(tracer, shape, parts[0]->type, constant);
    size_t whole = shape_span(&shape, axis, shape.rank), done = 0;
    for (size_t i = 0; result && i < count; i++) {
        const Tensor *part =
            constant || parts[i]->forms ? parts[i] : tensor_as_forms(tracer, parts[i]);
        if (!part)
            return NULL;
        size_t length = shape_span(&part->shape, axis, shape.rank);
        for (size_t outer = 0; outer * length < part->count; outer++)
            tensor_copy(result, outer * whole + done, part, outer * length, length);
        done += length;
    }
    return result;
}

const Tensor *onnx_concat(const OnnxCall *call) {
    size_t axis = 0;
    if (!call_axis_attribute(call, 1, &axis))
        return NULL;
    return tensor_concatenate(call->tracer, call->inputs, call->input_count, axis);
}

// Without lengths the parts are equal, but for a shorter last one.
const Tensor *onnx_split(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    size_t axis = 0, parts = call->node->n_output, done = 0;
    Integers lengths;
    if (!call_axis_attribute(call, 0, &axis) || !call_integers(call, "split", 1, &lengths))
        return NULL;
    size_t total = x->shape.dims[axis], part = 0;
    for (; part < parts && (!lengths.count || lengths.count == parts); part++) {
        size_t length = lengths.count ? (size_t)lengths.values[part]
                                      : MIN((total + parts - 1) / parts, total - done);
        if (length > total - done)
            break;
        call->outputs[part] = tensor_part(call->tracer, x, axis, done, length);
        done += length;
    }
    if (part != parts || done != total)
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "its parts don't add up to the axis of length %zu", total);
    return call->outputs[0];
}

// Clamps as the specification says; gives the number of elements, and moves *start to the first.
static size_t slice_length(int64_t length, int64_t *start, int64_t end, int64_t step) {
    *start += *start < 0 ? length : 0;
    end += end < 0 ? length : 0;
    int64_t last = step > 0 ? length : length - 1;
    *start = MIN(MAX(*start, 0), last);
    end = MIN(MAX(end, step > 0 ? 0 : -1), last);
    int64_t distance = step > 0 ? end - *start : *start - end;
    return distance > 0 ? (size_t)((distance - 1) / ABS(step) + 1) : 0;
}

const Tensor *onnx_slice(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    Integers starts, ends, axes, steps;
    bool seen[MODEL_MAX_RANK] = {false};
    if (!call_integers(call, "starts", 1, &starts) || !call_integers(call, "ends", 2, &ends) ||
        !call_integers(call, "axes", 3, &axes) || !call_integers(call, "steps", 4, &steps) ||
        !call_axes(call, axes, x->shape.rank, seen))
        return NULL;
    if (!starts.given || ends.count != starts.count || (axes.given && axes.count != starts.count) ||
        (steps.given && steps.count != starts.count))
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "its starts, ends, axes and steps don't match");
    TensorShape shape = x->shape;
    int64_t strides[MODEL_MAX_RANK], first = 0;
    shape_strides(&shape, strides);
    for (size_t i = 0; i < starts.count; i++) {
        size_t axis = 0;
        if (!call_axis(call, axes.given ? axes.values[i] : (int64_t)i, shape.rank, shape.rank,
                       &axis))
            return NULL;
        int64_t start = starts.values[i], step = steps.given ? steps.values[i] : 1;
        if (step == 0)
            return tracer_fail(call->tracer, ERROR_INPUT, "it has a step of 0");
        shape.dims[axis] = slice_length((int64_t)shape.dims[axis], &start, ends.values[i], step);
        first += start * strides[axis];
        strides[axis] *= shape.dims[axis] > 1 ? step : 0;
    }
    return tensor_view(call->tracer, x, shape, first, strides);
}
