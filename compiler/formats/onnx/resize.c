// Resize and Upsample, to the nearest element or linearly, one axis after the other.
#include <math.h>

#include "formats/onnx/operators.h"

typedef struct {
    size_t from, to; // lengths
    float scale;
} ResizedAxis;

// Where an index of the result lies among the old ones. Runtimes work this out in floats, which
// decides the ties. NaN for a mode that is unknown.
static float source_of(const OnnxCall *call, ResizedAxis stretch, size_t index) {
    const char *mode = call_text(call, "coordinate_transformation_mode",
                                 call->opset < 11 ? "asymmetric" : "half_pixel");
    float place = (float)index, centred = (place + 0.5F) / stretch.scale - 0.5F;
    if (g_str_equal(mode, "asymmetric"))
        return place / stretch.scale;
    if (g_str_equal(mode, "align_corners"))
        return stretch.to > 1 ? place * (float)(stretch.from - 1) / (float)(stretch.to - 1) : 0;
    if (g_str_equal(mode, "pytorch_half_pixel"))
        return stretch.to > 1 ? centred : 0;
    if (g_str_equal(mode, "half_pixel"))
        return centred;
    call_refuse_text(call, "coordinate_transformation_mode");
    return NAN;
}

static float nearest(const OnnxCall *call, ResizedAxis stretch, float place) {
    const char *old = stretch.scale < 1 ? "ceil" : "floor";
    const char *mode =
        call_text(call, "nearest_mode", call->opset < 11 ? old : "round_prefer_floor");
    if (g_str_equal(mode, "floor") || g_str_equal(mode, "round_prefer_ceil"))
        return floorf(place + (*mode == 'r' ? 0.5F : 0));
    if (!g_str_equal(mode, "ceil") && !g_str_equal(mode, "round_prefer_floor"))
        call_refuse_text(call, "nearest_mode");
    return ceilf(place - (*mode == 'r' ? 0.5F : 0));
}

static const Tensor *stretch_axis(const OnnxCall *call, const Tensor *x, size_t axis,
                                  ResizedAxis stretch, bool linear) {
    OnnxReader *tracer = call->tracer;
    TensorShape list = {1, {stretch.to}};
    Tensor *indices[2], *weights[2];
    for (size_t side = 0; side < 2; side++) {
        indices[side] = tensor_new(tracer, list, ONNX_TYPE(INT64), true);
        weights[side] = tensor_new(tracer, list, x->type, true);
    }
    for (size_t i = 0; !tracer->error && i < stretch.to; i++) {
        float given = source_of(call, stretch, i);
        double place =
            fmin(fmax(linear ? given : nearest(call, stretch, given), 0), (double)stretch.from - 1);
        indices[0]->numbers[i] = floor(place);
        indices[1]->numbers[i] = ceil(place);
        weights[1]->numbers[i] = place - floor(place);
        weights[0]->numbers[i] = 1 - weights[1]->numbers[i];
    }
    if (tracer->error || !linear)
        return tracer->error ? NULL : tensor_gather(tracer, x, axis, indices[0]);
    x = x->forms ? tensor_named(tracer, x) : x;
    const Tensor *terms[2];
    for (size_t side = 0; side < 2; side++)
        terms[side] =
            tensor_combine(tracer, SCALAR_MULTIPLY, tensor_gather(tracer, x, axis, indices[side]),
                           tensor_align(tracer, weights[side], axis, call->inputs[0]->shape.rank));
    return tensor_combine(tracer, SCALAR_ADD, terms[0], terms[1]);
}

// The lengths of the result, or else the scales: for each of the node's axes.
static const Tensor *amounts(const OnnxCall *call, bool *are_lengths) {
    *are_lengths = call_input(call, 3) && call->inputs[3]->count;
    size_t input = *are_lengths ? 3 : call->opset < 11 ? 1 : 2;
    return call_input(call, input) ? call_constant(call, input, "scales and sizes")
                                   : call_reals(call, "scales", 0);
}

const Tensor *onnx_resize(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    const char *mode = call_text(call, "mode", "nearest");
    if (!g_str_equal(mode, "nearest") && (!g_str_equal(mode, "linear") || type_is_integer(x->type)))
        return call_refuse_text(call, "mode");
    if (!g_str_equal(call_text(call, "keep_aspect_ratio_policy", "stretch"), "stretch"))
        return call_refuse_text(call, "keep_aspect_ratio_policy");
    if (call_integer(call, "antialias", 0))
        return tracer_fail(call->tracer, ERROR_INPUT, "antialias is not supported");
    Integers axes;
    AxisSet listed = 0, changed = 0;
    bool are_lengths = false;
    size_t rank = x->shape.rank;
    const Tensor *given = amounts(call, &are_lengths);
    if (!given || !call_integers(call, "axes", SIZE_MAX, &axes) ||
        !call_axis_set(call, axes, rank, &listed))
        return NULL;
    if (given->count != (axes.count ? axes.count : rank) || !x->count)
        return tracer_fail(call->tracer, ERROR_INPUT, "it needs a scale or a size for each axis");
    for (size_t i = 0; x && i < given->count; i++) {
        size_t axis = axes.count ? (size_t)(axes.values[i] + (int64_t)rank) % rank : i;
        float from = (float)x->shape.dims[axis], amount = (float)given->numbers[i];
        int64_t length = saturated_integer(are_lengths ? given->numbers[i] : from * amount);
        if (length < 1)
            return tracer_fail(call->tracer, ERROR_INPUT, "it leaves nothing of axis %zu", axis);
        ResizedAxis stretch = {x->shape.dims[axis], length, are_lengths ? amount / from : amount};
        if (!are_lengths && (float)length != from * amount &&
            g_str_equal(call_text(call, "coordinate_transformation_mode", ""), "align_corners"))
            return tracer_fail(call->tracer, ERROR_INPUT,
                               "runtimes disagree on align_corners where a scaled length is not "
                               "whole; give it sizes");
        if (stretch.scale == 1)
            continue;
        changed |= 1U << axis;
        x = stretch_axis(call, x, axis, stretch, g_str_equal(mode, "linear"));
    }
    call_lanes_beside(call, changed);
    return x;
}
