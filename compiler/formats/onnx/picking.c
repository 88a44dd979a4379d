// Indices that depend on the model's input: where the largest element is, and look-ups by one.
#include "formats/onnx/elementwise.h"

typedef struct {
    const Tensor *value, *index;
} Finalist;

typedef struct {
    OnnxReader *tracer;
    const Tensor *x;
    size_t axis;
    bool largest, last; // which extreme, and which of several equal ones
} Tournament;

// The later half has the larger indices, so max(earlier, later - length * lost) is the winner's.
// Whatever the rounding, that is an index of the axis.
static Finalist play(const Tournament *game, size_t first, size_t count) {
    OnnxReader *tracer = game->tracer;
    if (count == 1)
        return (Finalist){tensor_part(tracer, game->x, game->axis, first, 1),
                          tensor_scalar(tracer, ONNX_TYPE(DOUBLE), (double)first)};
    Finalist a = play(game, first, count / 2), b = play(game, first + count / 2, count - count / 2);
    Outcomes loses =
        (game->largest ? OUTCOME_LESS : OUTCOME_GREATER) | (game->last ? 0 : OUTCOME_EQUAL);
    const Tensor *lost =
        tensor_as_type(tracer, tensor_compare(tracer, loses, b.value, a.value), ONNX_TYPE(DOUBLE));
    const Tensor *penalty = tensor_combine(
        tracer, SCALAR_MULTIPLY, lost, tensor_scalar(tracer, ONNX_TYPE(DOUBLE), (double)count - 1));
    const Tensor *later = tensor_combine(tracer, SCALAR_SUBTRACT, b.index, penalty);
    return (Finalist){
        tensor_combine(tracer, game->largest ? SCALAR_MAX : SCALAR_MIN, a.value, b.value),
        count == 2 ? later : tensor_combine(tracer, SCALAR_MAX, a.index, later)};
}

const Tensor *tensor_find_extreme(OnnxReader *tracer, const Tensor *x, size_t axis, bool largest,
                                  bool last) {
    if (!x || !x->count)
        return tracer_fail(tracer, ERROR_INPUT, "it reduces an empty axis");
    TensorShape shape = x->shape;
    size_t length = shape.dims[axis];
    shape.dims[axis] = 1;
    if (!tracer_spend(tracer, 64 * (double)length, false))
        return NULL;
    Tournament game = {tracer, x->forms ? tensor_named(tracer, x) : x, axis, largest, last};
    return tensor_as_integers(tracer, tensor_expand(tracer, play(&game, 0, length).index, shape),
                              ONNX_TYPE(INT64), (IntegerRange){0, (double)length - 1});
}

// With a new last axis, that is 1 at the index and 0 elsewhere. It is made of ramps, each of which
// is 1 from its own index on, so an index between two whole numbers shares its 1 between them.
static const Tensor *one_hot(OnnxReader *tracer, const Tensor *indices, size_t length) {
    if (!indices)
        return NULL;
    size_t rank = indices->shape.rank;
    if (rank == MODEL_MAX_RANK)
        return tracer_fail(tracer, ERROR_LIMIT, "its result is past the limit of rank %d",
                           MODEL_MAX_RANK);
    bool signed_indices =
        indices->numbers || !type_is_integer(indices->type) || indices->range.low < 0;
    const Tensor *place = tensor_as_type(tracer, indices, ONNX_TYPE(DOUBLE));
    if (signed_indices) {
        const Tensor *wrap =
            tensor_combine(tracer, SCALAR_MULTIPLY, tensor_clamp(tracer, place, -1, 0),
                           tensor_scalar(tracer, ONNX_TYPE(DOUBLE), (double)length));
        place = tensor_combine(tracer, SCALAR_SUBTRACT, place, wrap);
    }
    Tensor *starts = tensor_new(tracer, (TensorShape){1, {length + 1}}, ONNX_TYPE(DOUBLE), true);
    for (size_t i = 0; starts && i <= length; i++)
        starts->numbers[i] = (double)i - 1;
    const Tensor *ramps = tensor_clamp(
        tracer,
        tensor_combine(tracer, SCALAR_SUBTRACT, tensor_align(tracer, place, 0, rank + 1), starts),
        0, 1);
    return tensor_combine(tracer, SCALAR_SUBTRACT, tensor_part(tracer, ramps, rank, 0, length),
                          tensor_part(tracer, ramps, rank, 1, length));
}

const Tensor *tensor_look_up(OnnxReader *tracer, const Tensor *table, size_t axis,
                             const Tensor *indices, TensorShape shape) {
    size_t length = table->shape.dims[axis], outer = shape_span(&table->shape, 0, axis);
    size_t inner = shape_span(&table->shape, axis + 1, table->shape.rank);
    const Tensor *hot = tensor_reshape(tracer, one_hot(tracer, indices, length),
                                       (TensorShape){2, {indices->count, length}});
    hot = tensor_expand(tracer, hot, (TensorShape){3, {outer, indices->count, length}});
    const Tensor *y = tensor_multiply_stacks(
        tracer, hot, tensor_reshape(tracer, table, (TensorShape){3, {outer, length, inner}}));
    return tensor_as_type(tracer, tensor_reshape(tracer, y, shape), table->type);
}

// Moves the last axis to `axis`.
static const Tensor *last_axis_to(OnnxReader *tracer, const Tensor *x, size_t axis) {
    if (!x)
        return NULL;
    size_t order[MODEL_MAX_RANK];
    for (size_t i = 0; i < x->shape.rank; i++)
        order[i] = i < axis ? i : i == axis ? x->shape.rank - 1 : i - 1;
    return tensor_transpose(tracer, x, order);
}

const Tensor *tensor_pick_elements(OnnxReader *tracer, const Tensor *x, size_t axis,
                                   const Tensor *indices) {
    for (size_t other = 0; x && other < x->shape.rank; other++)
        if (other != axis)
            x = tensor_part(tracer, x, other, 0,
                            MIN(x->shape.dims[other], indices->shape.dims[other]));
    const Tensor *hot =
        x ? last_axis_to(tracer, one_hot(tracer, indices, x->shape.dims[axis]), axis) : NULL;
    if (!hot)
        return NULL;
    x = last_axis_to(tracer, tensor_align(tracer, x, 0, hot->shape.rank), axis + 1);
    const Tensor *terms = tensor_combine(tracer, SCALAR_MULTIPLY, x, hot);
    return tensor_reshape(tracer, tensor_reduce(tracer, SCALAR_ADD, terms, 1U << axis),
                          indices->shape);
}

const Tensor *onnx_hardmax(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    size_t axis = 0;
    const Tensor *x = call_softmax_operand(call, &axis);
    const Tensor *index = tensor_find_extreme(tracer, x, axis, true, false);
    const Tensor *hot = index ? one_hot(tracer, index, x->shape.dims[axis]) : NULL;
    return tensor_as_type(
        tracer, tensor_reshape(tracer, last_axis_to(tracer, hot, axis), call->inputs[0]->shape),
        call->inputs[0]->type);
}

const Tensor *onnx_one_hot(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *indices = call->inputs[0],
                 *values = tensor_reshape(tracer, call->inputs[2], (TensorShape){1, {2}});
    size_t rank = indices->shape.rank + 1, axis = 0;
    double depth = 0;
    if (!call_number(call, 1, "depth", &depth) ||
        !call_axis(call, call_integer(call, "axis", -1), rank, rank, &axis))
        return NULL;
    if (indices->forms && !type_is_integer(indices->type))
        return tracer_fail(tracer, ERROR_INPUT, "its indices should be integers");
    for (size_t i = 0; i + 1 < rank; i++)
        call_lane(call, (Lane){.inputs = {LANE_AXIS(i)}, {LANE_AXIS(i + (i >= axis))}});
    if (indices->numbers)
        indices =
            tensor_combine(tracer, SCALAR_ADD, tensor_scalar(tracer, ONNX_TYPE(INT64), 0), indices);
    const Tensor *hot =
        last_axis_to(tracer, one_hot(tracer, indices, MAX(saturated_integer(depth), 0)), axis);
    const Tensor *y = tensor_choose(tracer, hot, tensor_part(tracer, values, 0, 1, 1),
                                    tensor_part(tracer, values, 0, 0, 1));
    return tensor_as_integers(tracer, y, call->inputs[2]->type, tensor_range(call->inputs[2]));
}
