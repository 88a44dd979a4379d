// The number of rows, n, as Shape reveals it. Exporters compute new shapes from it, which is
// harmless while each number stays a known multiple of a power of n.
#include <math.h>

#include "formats/onnx/batch.h"

static const Tensor *powers_of(const OnnxCall *call, const BatchPlace *places, size_t input) {
    if (places[input].powers)
        return places[input].powers;
    return tensor_new(call->tracer, call->inputs[input]->shape, ONNX_TYPE(DOUBLE), true);
}

// Runs the operator again, with the inputs from `first` up to `end` replaced by their powers.
static const Tensor *rerun(const OnnxCall *call, const BatchPlace *places, size_t first, size_t end,
                           ScalarOp variant) {
    g_autofree const Tensor **inputs = g_new(const Tensor *, call->input_count);
    g_autofree const Tensor **outputs = g_new0(const Tensor *, call->node->n_output);
    for (size_t i = 0; i < call->input_count; i++)
        inputs[i] = i >= first && i < end ? powers_of(call, places, i) : call->inputs[i];
    OnnxCall again = *call;
    again.inputs = inputs;
    again.outputs = outputs;
    again.variant = variant;
    return call->tracer->error ? NULL : call->row->run(&again);
}

// Of a n^p combined with b n^q.
static double combined_power(const OnnxCall *call, double a, double p, double b, double q) {
    ScalarOp operation = call->variant;
    if (p == BATCH_ROW_NUMBER || q == BATCH_ROW_NUMBER)
        return NAN;
    if (call->row->run == onnx_compare)
        return !isnan(p + q) && (p == q || a * b <= 0) ? 0 : NAN;
    if (operation == SCALAR_MULTIPLY || (p == 0 && q == 0))
        return p + q;
    if (operation == SCALAR_MAX && p == q)
        return p;
    if (operation == SCALAR_DIVIDE && p >= q && fmod(a, b) == 0)
        return p - q;
    return NAN;
}

static const Tensor *combined_powers(const OnnxCall *call, const BatchPlace *places) {
    OnnxReader *tracer = call->tracer;
    TensorShape shape = call->outputs[0]->shape;
    const Tensor *a = tensor_expand(tracer, call->inputs[0], shape);
    const Tensor *b = tensor_expand(tracer, call->inputs[1], shape);
    const Tensor *p = tensor_expand(tracer, powers_of(call, places, 0), shape);
    const Tensor *q = tensor_expand(tracer, powers_of(call, places, 1), shape);
    Tensor *powers = a && b && p && q ? tensor_new(tracer, shape, ONNX_TYPE(DOUBLE), true) : NULL;
    for (size_t i = 0; powers && i < powers->count; i++)
        powers->numbers[i] =
            combined_power(call, a->numbers[i], p->numbers[i], b->numbers[i], q->numbers[i]);
    return powers;
}

static const Tensor *shape_powers(const OnnxCall *call, BatchPlace place) {
    Tensor marked = {.shape = {.rank = call->inputs[0]->shape.rank}};
    marked.shape.dims[place.axis] = place.batched;
    OnnxCall again = *call;
    again.inputs = &(const Tensor *){&marked};
    return onnx_shape(&again);
}

static bool keeps_lengths(int type) {
    return type == ONNX_TYPE(INT64) || type == ONNX_TYPE(INT32) || type == ONNX_TYPE(FLOAT) ||
           type == ONNX_TYPE(DOUBLE);
}

static const Tensor *all_powers(const OnnxCall *call, const BatchPlace *places) {
    const Tensor *y = call->outputs[0];
    OnnxOperator *run = call->row->run;
    if (run == onnx_shape)
        return shape_powers(call, places[0]);
    if (run == onnx_size)
        return tensor_scalar(call->tracer, ONNX_TYPE(DOUBLE), places[0].batched);
    if (call->row->reach == REACH_FIRST && keeps_lengths(y->type))
        return places[0].powers;
    if (run == onnx_concat)
        return rerun(call, places, 0, call->input_count, 0);
    if (run == onnx_where && !places[0].powers)
        return rerun(call, places, 1, 3, 0);
    if (call->row->typing == TYPING_MOVES && call->row->reach != REACH_FIRST)
        return rerun(call, places, 0, 1, call->variant);
    if (run == onnx_reduce && call->variant == SCALAR_MULTIPLY)
        return rerun(call, places, 0, 1, SCALAR_ADD);
    if ((run == onnx_arithmetic || run == onnx_mean || run == onnx_compare) &&
        call->input_count == 2 && !call_attribute(call, "axis"))
        return combined_powers(call, places);
    return tensor_expand(call->tracer, tensor_scalar(call->tracer, ONNX_TYPE(DOUBLE), NAN),
                         y->shape);
}

const Tensor *batch_powers(const OnnxCall *call, const BatchPlace *places) {
    const Tensor *powers = all_powers(call, places);
    for (size_t i = 0; powers && i < powers->count; i++)
        if (powers->numbers[i] != 0)
            return powers;
    return NULL;
}
