// Gathering and scattering by indices, which is how exporters spell an assignment to a
// slice. The indices first become places in the flattened data.
#include "formats/onnx/operators.h"

static bool place_in_axis(OnnxReader *tracer, double given, size_t length, size_t *place) {
    int64_t index = saturated_integer(given);
    *place = (size_t)(index < 0 ? index + (int64_t)length : index);
    return *place < length ||
           tracer_fail(tracer, ERROR_INPUT,
                       "index %" G_GINT64_FORMAT " is outside an axis of length %zu", index,
                       length);
}

static void *misfit(const OnnxCall *call) {
    return tracer_fail(call->tracer, ERROR_INPUT, "indices of shape %s don't fit data of shape %s",
                       shape_show(call->tracer, &call->inputs[1]->shape),
                       shape_show(call->tracer, &call->inputs[0]->shape));
}

static bool axis_of_elements(const OnnxCall *call, size_t *along) {
    const TensorShape *data = &call->inputs[0]->shape;
    if (!call_axis_attribute(call, 0, along))
        return false;
    for (size_t axis = 0; axis < data->rank; axis++)
        if (axis != *along)
            call_lane(call, (Lane){.inputs = {LANE_AXIS(axis), LANE_AXIS(axis), LANE_AXIS(axis)},
                                   {LANE_AXIS(axis)}});
    return call->inputs[1]->shape.rank == data->rank || misfit(call);
}

// Each index replaces its own position along the node's axis.
static const Tensor *places_of_elements(const OnnxCall *call) {
    const TensorShape *data = &call->inputs[0]->shape;
    const Tensor *indices = call_constant(call, 1, "indices");
    size_t along = 0;
    if (!indices || !axis_of_elements(call, &along))
        return NULL;
    Tensor *places = tensor_new(call->tracer, indices->shape, ONNX_TYPE(INT64), true);
    for (size_t i = 0; places && i < places->count; i++) {
        for (size_t axis = data->rank, rest = i, stride = 1; axis-- > 0;) {
            size_t own = rest % places->shape.dims[axis];
            if (!place_in_axis(call->tracer, axis == along ? indices->numbers[i] : (double)own,
                               data->dims[axis], &own))
                return NULL;
            places->numbers[i] += (double)(own * stride);
            rest /= places->shape.dims[axis];
            stride *= data->dims[axis];
        }
    }
    return places;
}

// The last axis of the indices holds tuples, each of which picks a slice after `shared` axes.
static const Tensor *places_of_tuples(const OnnxCall *call, size_t shared, bool scatters) {
    const TensorShape *data = &call->inputs[0]->shape;
    const Tensor *indices = call_constant(call, 1, "indices");
    if (!indices)
        return NULL;
    TensorShape shape = indices->shape;
    size_t end = shared < shape.rank ? shared + shape.dims[--shape.rank] : SIZE_MAX;
    if (end > data->rank || shape.rank + data->rank - end > MODEL_MAX_RANK ||
        shape_span(&shape, 0, shared) != shape_span(data, 0, shared))
        return misfit(call);
    size_t tuples = shape_span(&shape, shared, shape.rank),
           slice = shape_span(data, end, data->rank);
    for (size_t axis = 0; axis < shared; axis++)
        call_lane(call, (Lane){.inputs = {LANE_AXIS(axis), LANE_AXIS(axis)}, {LANE_AXIS(axis)}});
    for (size_t axis = end; axis < data->rank; axis++) {
        call_lane(call, (Lane){.inputs = {LANE_AXIS(axis), 0, LANE_AXIS(shape.rank)},
                               {LANE_AXIS(scatters ? axis : shape.rank)}});
        shape.dims[shape.rank++] = data->dims[axis];
    }
    Tensor *places = tensor_new(call->tracer, shape, ONNX_TYPE(INT64), true);
    for (size_t i = 0; places && i < places->count; i++) {
        size_t place = i / slice / tuples, own = 0;
        const double *tuple = indices->numbers + i / slice * (end - shared);
        for (size_t axis = shared; axis < end; axis++) {
            if (!place_in_axis(call->tracer, tuple[axis - shared], data->dims[axis], &own))
                return NULL;
            place = place * data->dims[axis] + own;
        }
        places->numbers[i] = (double)(place * slice + i % slice);
    }
    return places;
}

static const Tensor *flat(OnnxReader *tracer, const Tensor *x) {
    return x ? tensor_reshape(tracer, x, (TensorShape){1, {x->count}}) : NULL;
}

static const Tensor *gather(const OnnxCall *call, const Tensor *places) {
    return tensor_gather(call->tracer, flat(call->tracer, call->inputs[0]), 0, places);
}

const Tensor *onnx_gather_elements(const OnnxCall *call) {
    size_t along = 0;
    if (call->inputs[1]->numbers)
        return gather(call, places_of_elements(call));
    return axis_of_elements(call, &along)
               ? tensor_pick_elements(call->tracer, call->inputs[0], along, call->inputs[1])
               : NULL;
}

const Tensor *onnx_gather_tuples(const OnnxCall *call) {
    return gather(call, places_of_tuples(call, call_integer(call, "batch_dims", 0), false));
}

// SCALAR_INPUT where an update replaces what was there.
static bool scatter_reduction(const OnnxCall *call, ScalarOp *operation) {
    static const struct {
        const char *name;
        ScalarOp operation;
    } KINDS[] = {{"none", SCALAR_INPUT},
                 {"add", SCALAR_ADD},
                 {"mul", SCALAR_MULTIPLY},
                 {"max", SCALAR_MAX},
                 {"min", SCALAR_MIN}};
    bool integers = type_is_integer(call->inputs[0]->type);
    for (size_t i = 0; i < (integers ? 1 : G_N_ELEMENTS(KINDS)); i++) {
        *operation = KINDS[i].operation;
        if (g_str_equal(KINDS[i].name, call_text(call, "reduction", "none")))
            return true;
    }
    return call_refuse_text(call, "reduction");
}

static const Tensor *scatter(const OnnxCall *call, const Tensor *places) {
    OnnxReader *tracer = call->tracer;
    const Tensor *data = call->inputs[0], *updates = call->inputs[2];
    ScalarOp operation = SCALAR_INPUT;
    if (!places || !scatter_reduction(call, &operation))
        return NULL;
    if (updates->shape.rank != places->shape.rank || updates->count != places->count)
        return tracer_fail(tracer, ERROR_INPUT, "its updates should have the shape %s",
                           shape_show(tracer, &places->shape));
    bool constant = data->numbers && updates->numbers;
    data = constant ? data : tensor_as_forms(tracer, data);
    updates = flat(tracer, constant ? updates : tensor_as_forms(tracer, updates));
    Tensor *y = data && updates ? tensor_new(tracer, data->shape, data->type, constant) : NULL;
    if (!y)
        return NULL;
    tensor_copy(y, 0, data, 0, y->count);
    const Tensor *all = flat(tracer, y);
    for (size_t i = 0; i < places->count; i++) {
        size_t place = (size_t)places->numbers[i];
        const Tensor *value = tensor_part(tracer, updates, 0, i, 1);
        if (operation != SCALAR_INPUT)
            value = tensor_combine(tracer, operation, tensor_part(tracer, all, 0, place, 1), value);
        if (!value)
            return NULL;
        tensor_copy(y, place, value, 0, 1);
    }
    return y;
}

const Tensor *onnx_scatter_elements(const OnnxCall *call) {
    return scatter(call, places_of_elements(call));
}

const Tensor *onnx_scatter_tuples(const OnnxCall *call) {
    return scatter(call, places_of_tuples(call, 0, true));
}
