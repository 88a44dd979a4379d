// Runs a node, and then has the rule for its reach say where the batch lies in its results. A rule
// sees the node after it has run on one row, so its arguments are valid.
#include "formats/onnx/batch.h"

// A Reshape may spell out a fixed batch's length. Makes that entry the one of a single row.
static void shorten_shape(const Batch *batch, OnnxCall *call, BatchPlace *places) {
    OnnxReader *tracer = call->tracer;
    Integers wanted = {0};
    call_integers(call, "shape", 1, &wanted);
    size_t first = 0;
    while (first < wanted.count && wanted.values[first] == 1)
        first++;
    if (first == wanted.count || wanted.values[first] <= 0 || wanted.values[first] % batch->length)
        return;
    TensorShape list = {1, {wanted.count}};
    Tensor *shape = tensor_new(tracer, list, ONNX_TYPE(INT64), true);
    Tensor *powers = tensor_new(tracer, list, ONNX_TYPE(DOUBLE), true);
    if (!shape || !powers)
        return;
    for (size_t i = 0; i < wanted.count; i++)
        shape->numbers[i] = (double)wanted.values[i] / (i == first ? (double)batch->length : 1);
    powers->numbers[first] = 1;
    const Tensor *inputs[] = {call->inputs[0], shape};
    call->inputs = arena_copy(tracer->arena, inputs, 2, sizeof(const Tensor *));
    call->input_count = 2;
    places[1].powers = powers;
}

static BatchVerdict follow(const Batch *batch, const OnnxCall *call, const BatchPlace *places,
                           BatchPlace *results) {
    switch (call->row->reach) {
    case REACH_LANES:
        return batch_follow_lanes(call, places, results);
    case REACH_SCATTER:
        return batch_follow_scatter(call, places, results);
    case REACH_RESIZE:
        return batch_follow_resize(call, places, results);
    case REACH_TILE:
        return batch_follow_tile(call, places, results);
    case REACH_RANGE:
        return batch_follow_range(call, places, results);
    case REACH_GATHER:
        if (places[1].batched)
            return batch_follow_lanes(call, places, results);
        break;
    case REACH_REDUCE:
        if (places[0].batched)
            return batch_follow_lanes(call, places, results);
        break;
    default:
        break;
    }
    return batch_follow_axis(batch->length, call, places, results);
}

// Rows that take turns along an axis, as in a sequence that is flattened for a dense layer, are
// followed only through that layer, to the Reshape that parts them again.
static BatchVerdict follow_turns(const Batch *batch, const OnnxCall *call, const BatchPlace *places,
                                 BatchPlace *results) {
    size_t turns = 1;
    for (size_t i = 0; i < call->input_count; i++)
        turns = MAX(turns, places[i].turns);
    Reach reach = call->row->reach;
    if (turns == 1 || reach == REACH_RESHAPE || reach == REACH_FLATTEN || reach == REACH_SHAPE)
        return follow(batch, call, places, results);
    for (size_t i = 0; i < call->input_count; i++)
        if (places[i].batched && places[i].turns != turns)
            return BATCH_MIXED;
    if (reach != REACH_FIRST && reach != REACH_EACH && reach != REACH_PRODUCT &&
        call->row->run != onnx_matmul)
        return BATCH_MIXED;
    BatchVerdict verdict = follow(batch, call, places, results);
    for (size_t i = 0; i < call->node->n_output; i++)
        results[i].turns = results[i].batched ? turns : 0;
    return verdict;
}

bool batch_run(Batch *batch, OnnxCall *call, const BatchPlace *places, BatchPlace *results) {
    bool involved = false;
    for (size_t i = 0; i < call->input_count; i++)
        involved |= places[i].batched || places[i].powers;
    BatchPlace shortened[2] = {0};
    if (involved && batch->length && call->row && call->row->reach == REACH_RESHAPE &&
        places[0].batched &&
        (call->input_count == 1 ||
         (call->input_count == 2 && !places[1].powers && !places[1].batched))) {
        shortened[0] = places[0];
        shorten_shape(batch, call, shortened);
        places = shortened;
    }
    if (!operator_run(call))
        return false;
    batch->verdict = involved ? follow_turns(batch, call, places, results) : BATCH_KEPT;
    if (batch->verdict == BATCH_KEPT)
        return !call->tracer->error;
    return tracer_fail(call->tracer, ERROR_INPUT,
                       "it works across the open axis, or depends on its length, so that axis is "
                       "not a batch");
}
