// Where the batch lies in the result of an operator that broadcasts, multiplies by a matrix, or
// changes a shape. These may also take the number of rows as an argument, or pass it on.
#include "formats/onnx/batch.h"

typedef struct {
    size_t length; // of the batch
    BatchVerdict *failure;
    const OnnxCall *call;
    const BatchPlace *places;
    const Tensor *y;
    BatchPlace *result;
} Passage;

static bool only_one_row(const Passage *passage) {
    *passage->failure = BATCH_SINGLE;
    return false;
}

// Notes that the batch comes out along `axis`, with `block` elements for each row.
static bool arrives(const Passage *passage, size_t axis, size_t block) {
    BatchPlace *result = passage->result;
    if ((result->batched && result->axis != axis) || axis >= passage->y->shape.rank ||
        passage->y->shape.dims[axis] != block)
        return false;
    *result = (BatchPlace){.batched = true, .axis = axis};
    return true;
}

// The input's batch, if it has one, comes out along `axis`.
static bool moves_to(const Passage *passage, size_t input, size_t axis) {
    BatchPlace place = passage->places[input];
    return !place.batched ||
           arrives(passage, axis, passage->call->inputs[input]->shape.dims[place.axis]);
}

// The axis of the result that the input's first axis meets when it is broadcast.
static size_t broadcast_offset(const Passage *passage, size_t input) {
    const OnnxCall *call = passage->call;
    size_t rank = passage->y->shape.rank, own = call->inputs[input]->shape.rank;
    size_t offset = rank - MIN(own, rank);
    if (input == 1 && call_attribute(call, "axis"))
        call_axis(call, call_integer(call, "axis", 0), rank, rank, &offset);
    bool per_channel = call->row->run == onnx_prelu && call->opset < 7 && input == 1 && own == 1;
    return per_channel && rank > 1 ? 1 : offset;
}

static bool follow_broadcast(const Passage *passage, size_t first) {
    const OnnxCall *call = passage->call;
    for (size_t i = first; i < call->input_count; i++)
        if (call->inputs[i] &&
            !moves_to(passage, i, broadcast_offset(passage, i) + passage->places[i].axis))
            return false;
    for (size_t i = first; passage->result->batched && i < call->input_count; i++) {
        if (!call->inputs[i] || passage->places[i].batched)
            continue;
        size_t axis = passage->result->axis - broadcast_offset(passage, i);
        if (axis < call->inputs[i]->shape.rank && call->inputs[i]->shape.dims[axis] != 1)
            return false;
    }
    return true;
}

static bool follow_factor(const Passage *passage, size_t side) {
    const OnnxCall *call = passage->call;
    size_t axis = passage->places[side].axis, rank = call->inputs[side]->shape.rank;
    bool flattened = call->row->run == onnx_gemm && call->opset < 29;
    bool by_vector = !flattened && call->inputs[1 - side]->shape.rank == 1;
    if (rank < 2 || passage->places[1 - side].batched || (flattened && rank > 2 && axis > 0))
        return false;
    rank = flattened ? 2 : rank;
    bool transposed = call_integer(call, side ? "transB" : "transA", 0);
    size_t summed = rank - (transposed == (side == 1) ? 1 : 2), last = passage->y->shape.rank - 1;
    if (axis + 2 < rank)
        return moves_to(passage, side, last + by_vector - (rank - 1 - axis));
    return axis != summed && moves_to(passage, side, side || by_vector ? last : last - 1);
}

static bool follow_product(const Passage *passage) {
    for (size_t side = 0; side < 2; side++)
        if (passage->places[side].batched && !follow_factor(passage, side))
            return false;
    return follow_broadcast(passage, 2);
}

static size_t axis_argument(const OnnxCall *call, int64_t fallback) {
    size_t rank = call->inputs[0]->shape.rank, axis = 0;
    call_axis(call, call_integer(call, "axis", fallback), rank, rank + 1, &axis);
    return axis;
}

// Marks the axes that the node lists among `rank`, and gives their number.
static size_t listed_axes(const OnnxCall *call, size_t rank, bool *marked) {
    Integers axes = {0};
    if (call_integers(call, "axes", 1, &axes))
        call_axes(call, axes, rank, marked);
    return axes.count;
}

static size_t unmarked_before(const bool *marked, size_t axis) {
    size_t count = 0;
    for (size_t i = 0; i < axis; i++)
        count += !marked[i];
    return count;
}

// With no axes listed a single row would lose its batch axis, which many rows keep.
static bool follow_squeeze(const Passage *passage, size_t axis) {
    const OnnxCall *call = passage->call;
    const TensorShape *old = &call->inputs[0]->shape;
    bool dropped[MODEL_MAX_RANK] = {false};
    if (listed_axes(call, old->rank, dropped))
        return dropped[axis] ? only_one_row(passage)
                             : moves_to(passage, 0, unmarked_before(dropped, axis));
    TensorShape shape = {0};
    for (size_t i = 0; i < old->rank; i++) {
        if (i == axis)
            *passage->result = (BatchPlace){.batched = true, .axis = shape.rank};
        if (i == axis || old->dims[i] != 1)
            shape.dims[shape.rank++] = old->dims[i];
    }
    call->outputs[0] = tensor_reshape(call->tracer, passage->y, shape);
    return true;
}

static bool follow_unsqueeze(const Passage *passage, size_t axis) {
    bool added[MODEL_MAX_RANK] = {false};
    listed_axes(passage->call, passage->y->shape.rank, added);
    size_t now = axis;
    while (added[now] || unmarked_before(added, now) < axis)
        now++;
    return moves_to(passage, 0, now);
}

// The order of the elements stays, so they must go through the rows as many times as before.
static bool reshapes_to(const Passage *passage, size_t axis) {
    const TensorShape *shape = &passage->y->shape;
    BatchPlace old = passage->places[0];
    size_t turns = shape_span(&passage->call->inputs[0]->shape, 0, old.axis) * MAX(old.turns, 1);
    size_t outside = shape_span(shape, 0, axis);
    if (!passage->y->count || turns % outside || shape->dims[axis] % (turns / outside) ||
        !arrives(passage, axis, shape->dims[axis]))
        return false;
    passage->result->turns = turns / outside;
    return true;
}

static double power_at(const Passage *passage, size_t input, size_t index) {
    const Tensor *powers =
        input < passage->call->input_count ? passage->places[input].powers : NULL;
    return powers ? powers->numbers[index] : 0;
}

static bool follow_reshape(const Passage *passage, size_t axis) {
    Integers wanted = {0};
    call_integers(passage->call, "shape", 1, &wanted);
    size_t growing = 0, last_growing = 0, free_axis = SIZE_MAX;
    for (size_t i = 0; i < wanted.count; i++) {
        double power = power_at(passage, 1, i);
        if (power != 0 && (power != 1 || wanted.values[i] <= 0))
            return false;
        free_axis = wanted.values[i] == -1 ? i : free_axis;
        if (power == 1 || (wanted.values[i] == 0 && i == axis)) {
            growing++;
            last_growing = i;
        }
    }
    if (!growing && free_axis == SIZE_MAX)
        return only_one_row(passage);
    return growing <= 1 && reshapes_to(passage, growing ? last_growing : free_axis);
}

// Expand and ConstantOfShape, whose last input is the shape.
static bool follow_expansion(const Passage *passage) {
    const OnnxCall *call = passage->call;
    size_t input = call->input_count - 1, rank = passage->y->shape.rank;
    const Tensor *wanted = call->inputs[input];
    const TensorShape *old = input ? &call->inputs[0]->shape : &(TensorShape){0};
    bool batched = input && passage->places[0].batched;
    if (batched && !moves_to(passage, 0, rank - old->rank + passage->places[0].axis))
        return false;
    for (size_t i = 0; i < wanted->count; i++) {
        size_t axis = rank - wanted->count + i, own = axis - (rank - old->rank);
        bool along = batched && own == passage->places[0].axis;
        double power = power_at(passage, input, i);
        if (power == 0 ? along && wanted->numbers[i] != 1
                       : power != 1 || (!along && own < old->rank && old->dims[own] != 1) ||
                             !arrives(passage, axis, (size_t)wanted->numbers[i]))
            return false;
    }
    return true;
}

static bool follow_transpose(const Passage *passage, size_t axis) {
    int64_t rank = (int64_t)passage->y->shape.rank;
    Integers order;
    call_integers(passage->call, "perm", SIZE_MAX, &order);
    size_t now = rank - 1 - axis;
    for (size_t i = 0; i < order.count; i++)
        now = (order.values[i] + rank) % rank == (int64_t)axis ? i : now;
    return moves_to(passage, 0, now);
}

static bool follow_gather(const Passage *passage, size_t axis) {
    size_t along = axis_argument(passage->call, 0), added = passage->call->inputs[1]->shape.rank;
    return axis != along && moves_to(passage, 0, axis < along ? axis : axis + added - 1);
}

static bool follow_concat(const Passage *passage) {
    bool all = true;
    for (size_t i = 0; i < passage->call->input_count; i++) {
        BatchPlace place = passage->places[i];
        if (place.batched &&
            (place.axis == axis_argument(passage->call, 1) || !moves_to(passage, i, place.axis)))
            return false;
        all &= place.batched;
    }
    return all || !passage->result->batched || only_one_row(passage);
}

// Only a slice that takes the whole of the batch axis keeps every row.
static bool follow_slice(const Passage *passage, size_t axis) {
    const OnnxCall *call = passage->call;
    Integers starts, ends, axes, steps;
    if (!call_integers(call, "starts", 1, &starts) || !call_integers(call, "ends", 2, &ends) ||
        !call_integers(call, "axes", 3, &axes) || !call_integers(call, "steps", 4, &steps))
        return false;
    int64_t rank = (int64_t)passage->y->shape.rank, length = (int64_t)passage->length;
    int64_t far = length ? length * (int64_t)call->inputs[0]->shape.dims[axis] : INT32_MAX;
    for (size_t i = 0; i < starts.count; i++) {
        double power = power_at(passage, 2, i);
        bool along = (axes.given ? (size_t)((axes.values[i] + rank) % rank) : i) == axis;
        bool whole = starts.values[i] == 0 && (!steps.given || steps.values[i] == 1) &&
                     (power == 0 ? ends.values[i] >= far : power == 1 && ends.values[i] > 0);
        if (along ? !whole : power != 0)
            return false;
    }
    return moves_to(passage, 0, axis);
}

// The operators whose first input holds the batch, and whose others are settings.
static bool follow_first(const Passage *passage, size_t axis) {
    const OnnxCall *call = passage->call;
    switch (call->row->reach) {
    case REACH_ROW:
        return axis == 0 && call->inputs[0]->shape.rank > 1 && moves_to(passage, 0, 0);
    case REACH_FLATTEN:
        return reshapes_to(passage, axis >= axis_argument(call, 1));
    case REACH_RESHAPE:
        return follow_reshape(passage, axis);
    case REACH_SQUEEZE:
        return follow_squeeze(passage, axis);
    case REACH_UNSQUEEZE:
        return follow_unsqueeze(passage, axis);
    case REACH_TRANSPOSE:
        return follow_transpose(passage, axis);
    case REACH_GATHER:
        return follow_gather(passage, axis);
    case REACH_SPLIT:
        return axis != axis_argument(call, 0) && moves_to(passage, 0, axis);
    case REACH_SLICE:
        return follow_slice(passage, axis);
    default:
        return false;
    }
}

// Whether the input is a list of lengths that the operator's rule reads.
static bool holds_lengths(const Passage *passage, size_t input) {
    Reach reach = passage->call->row->reach;
    if (reach == REACH_EXPAND)
        return input == passage->call->input_count - 1;
    return passage->places[0].batched &&
           ((reach == REACH_RESHAPE && input == 1) || (reach == REACH_SLICE && input == 2));
}

static bool follow_axis(const Passage *passage) {
    const OnnxCall *call = passage->call;
    const BatchPlace *places = passage->places;
    switch (call->row->reach) {
    case REACH_SHAPE:
        return true;
    case REACH_FIRST:
        return moves_to(passage, 0, places[0].axis);
    case REACH_EACH:
        return follow_broadcast(passage, 0);
    case REACH_PRODUCT:
        return follow_product(passage);
    case REACH_CONCAT:
        return follow_concat(passage);
    case REACH_EXPAND:
        return !places[call->input_count - 1].batched && follow_expansion(passage);
    default:
        for (size_t i = 1; i < call->input_count; i++)
            if (places[i].batched || (places[i].powers && !holds_lengths(passage, i)))
                return false;
        return !places[0].batched || follow_first(passage, places[0].axis);
    }
}

// The number of rows may pass into other constants, but never meets the model's input.
static bool follow_powers(const Passage *passage) {
    const OnnxCall *call = passage->call;
    bool shows = call->row->reach == REACH_SHAPE;
    for (size_t i = 0; i < (call->row->reach == REACH_FIRST ? 1 : call->input_count); i++)
        shows |= passage->places[i].powers && !holds_lengths(passage, i);
    if (!shows)
        return true;
    if (passage->y->forms || call->node->n_output > 1)
        return false;
    passage->result->powers = batch_powers(call, passage->places);
    return true;
}

BatchVerdict batch_follow_axis(size_t length, const OnnxCall *call, const BatchPlace *places,
                               BatchPlace *results) {
    BatchVerdict failure = BATCH_MIXED;
    Passage passage = {length, &failure, call, places, call->outputs[0], results};
    if (passage.y && !(follow_axis(&passage) && follow_powers(&passage)))
        return failure;
    for (size_t i = 1; i < call->node->n_output; i++)
        results[i] = results[0];
    return BATCH_KEPT;
}
