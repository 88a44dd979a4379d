// Where the batch lies in the results of an operator that declares its lanes, and of those that
// take the number of rows, or the numbers of the rows, as an argument.
#include "formats/onnx/batch.h"

static size_t lane_entry(const Lane *lane, size_t input) {
    return input < LANE_INPUTS ? lane->inputs[input] : 0;
}

static bool holds_every_batch(const OnnxCall *call, const Lane *lane, const BatchPlace *places) {
    for (size_t i = 0; i < call->input_count; i++)
        if (places[i].batched && lane_entry(lane, i) != LANE_AXIS(places[i].axis))
            return false;
    return true;
}

static BatchVerdict follow_lane(const OnnxCall *call, const Lane *lane, const BatchPlace *places,
                                BatchPlace *results) {
    size_t block = 0;
    for (size_t i = 0; i < call->node->n_output; i++) {
        if (!call->outputs[i])
            continue;
        if (i >= LANE_OUTPUTS || !lane->outputs[i])
            return BATCH_MIXED;
        results[i] = (BatchPlace){.batched = true, .axis = lane->outputs[i] - 1};
        block = call->outputs[i]->shape.dims[results[i].axis];
    }
    for (size_t i = 0; block && i < call->input_count; i++) {
        if (!call->inputs[i] || !lane_entry(lane, i))
            continue;
        size_t length = call->inputs[i]->shape.dims[lane_entry(lane, i) - 1];
        if (lane->rigid && !places[i].batched)
            return BATCH_SINGLE;
        if (places[i].batched ? length != block : !lane->broadcasts || length != 1)
            return BATCH_MIXED;
    }
    return BATCH_KEPT;
}

BatchVerdict batch_follow_lanes(const OnnxCall *call, const BatchPlace *places,
                                BatchPlace *results) {
    for (size_t i = 0; i < call->input_count; i++)
        if (places[i].powers)
            return BATCH_MIXED;
    for (size_t i = 0; i < call->lanes->len; i++) {
        const Lane *lane = &g_array_index(call->lanes, Lane, i);
        if (holds_every_batch(call, lane, places))
            return follow_lane(call, lane, places, results);
    }
    return BATCH_MIXED;
}

// An assignment to x[:, ...] lists the rows: each row's updates go to that row.
BatchVerdict batch_follow_scatter(const OnnxCall *call, const BatchPlace *places,
                                  BatchPlace *results) {
    const Tensor *indices = call->inputs[1], *marks = places[1].powers;
    if (!marks)
        return batch_follow_lanes(call, places, results);
    size_t width = indices->shape.dims[indices->shape.rank - 1], axis = places[0].axis;
    bool kept = !places[0].powers && !places[2].powers && axis < width &&
                places[1].axis == places[2].axis && places[1].axis + 1 < indices->shape.rank;
    for (size_t i = 0; i < 3; i++)
        kept &= places[i].batched && call->inputs[i]->shape.dims[places[i].axis] == 1;
    for (size_t i = 0; kept && i < indices->count; i++)
        kept = marks->numbers[i] == (i % width == axis ? BATCH_ROW_NUMBER : 0);
    results[0] = places[0];
    return kept ? BATCH_KEPT : BATCH_MIXED;
}

// Sizes must give the batch its own length.
BatchVerdict batch_follow_resize(const OnnxCall *call, const BatchPlace *places,
                                 BatchPlace *results) {
    if (!call_input(call, 3) || !call->inputs[3]->count)
        return batch_follow_lanes(call, places, results);
    Integers axes;
    call_integers(call, "axes", SIZE_MAX, &axes);
    int64_t rank = (int64_t)call->inputs[0]->shape.rank;
    for (size_t i = 0; i < call->inputs[3]->count; i++) {
        size_t axis = axes.count ? (size_t)((axes.values[i] + rank) % rank) : i;
        if ((places[3].powers ? places[3].powers->numbers[i] : 0) !=
            (places[0].batched && axis == places[0].axis))
            return BATCH_MIXED;
    }
    BatchPlace rest[] = {places[0], places[1], places[2], {.batched = places[3].batched}};
    return batch_follow_lanes(call, rest, results);
}

BatchVerdict batch_follow_tile(const OnnxCall *call, const BatchPlace *places,
                               BatchPlace *results) {
    const Tensor *repeats = call->inputs[1], *powers = places[1].powers;
    if (places[0].powers || places[1].batched ||
        (places[0].batched && repeats->numbers[places[0].axis] != 1))
        return BATCH_MIXED;
    results[0] = places[0];
    for (size_t axis = 0; powers && axis < powers->count; axis++) {
        if (powers->numbers[axis] == 0)
            continue;
        if (powers->numbers[axis] != 1 || results[0].batched)
            return BATCH_MIXED;
        results[0] = (BatchPlace){.batched = true, .axis = axis};
    }
    return BATCH_KEPT;
}

// Only 0, 1, ..., n - 1.
BatchVerdict batch_follow_range(const OnnxCall *call, const BatchPlace *places,
                                BatchPlace *results) {
    for (size_t i = 0; i < 3; i++)
        if (places[i].batched || call->inputs[i]->numbers[0] != (i > 0) ||
            (places[i].powers ? places[i].powers->numbers[0] : 0) != (i == 1))
            return BATCH_MIXED;
    const Tensor *mark = tensor_scalar(call->tracer, ONNX_TYPE(DOUBLE), BATCH_ROW_NUMBER);
    results[0] = (BatchPlace){.batched = true, .powers = tensor_align(call->tracer, mark, 0, 1)};
    return BATCH_KEPT;
}
