// Pools: the largest, the mean or a norm of a window in each channel.
#include "formats/onnx/window.h"

// `counts_padding` is for a mean.
static const Tensor *pool(const OnnxCall *call, const Tensor *x, bool mean, bool counts_padding) {
    OnnxReader *tracer = call->tracer;
    SlidingWindow window;
    if (!window_read(call, NULL, false, &window))
        return NULL;
    x = tensor_named(tracer, x);
    Tensor *y = x ? tensor_new(tracer, window.shape, x->type, false) : NULL;
    g_autofree int64_t *places = g_new(int64_t, window.taps);
    g_autofree WiringForm *read = g_new(WiringForm, window.taps);
    for (size_t i = 0; y && i < y->count; i++) {
        window_taps(&window, i % window.outputs, places);
        size_t count = 0, padding = 0;
        for (size_t k = 0; k < window.taps; k++) {
            padding += counts_padding && places[k] == WINDOW_PADDING;
            if (places[k] >= 0)
                read[count++] = x->forms[i / window.outputs * window.inputs + places[k]];
        }
        if (count + padding == 0)
            return tracer_fail(tracer, ERROR_INPUT, "one of its windows holds only padding");
        if (call->variant == SCALAR_MAX && !tracer_spend(tracer, (double)count, false))
            return NULL;
        y->forms[i] = call->variant == SCALAR_MAX
                          ? wiring_extremum(&tracer->wiring, read, count, true)
                          : wiring_total(&tracer->wiring, read, count, 1);
        if (mean)
            y->forms[i] = wiring_scale(&tracer->wiring, y->forms[i],
                                       &(const fmpq){1, (slong)(count + padding)});
    }
    return y;
}

const Tensor *onnx_pool(const OnnxCall *call) {
    return pool(call, call->inputs[0], call->variant == SCALAR_ADD,
                call_integer(call, "count_include_pad", 0));
}

const Tensor *onnx_norm_pool(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    double order = (double)call_integer(call, "p", 2);
    if (order < 1)
        return tracer_fail(tracer, ERROR_INPUT, "its p should be at least 1");
    const Tensor *powers = tensor_power(tracer, tensor_absolute(tracer, call->inputs[0]), order);
    return tensor_power(tracer, pool(call, powers, false, false), 1 / order);
}

const Tensor *onnx_global_pool(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    AxisSet image = axes_from(2, x->shape.rank);
    call_lanes_beside(call, image);
    return call->variant == SCALAR_ADD ? tensor_mean(call->tracer, x, image)
                                       : tensor_reduce(call->tracer, call->variant, x, image);
}
