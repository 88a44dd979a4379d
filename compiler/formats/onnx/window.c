#include "formats/onnx/window.h"

// Within this, the products of an axis's settings do not overflow.
enum { MAX_SETTING = 1 << 28 };

// A list of `count` numbers from `least` up; if there is none, `values` stay as they are.
static bool read_list(const OnnxCall *call, const char *name, size_t count, int64_t least,
                      int64_t *values) {
    Integers list;
    call_integers(call, name, SIZE_MAX, &list);
    bool valid = !list.count || list.count == count;
    for (size_t i = 0; valid && i < list.count; i++) {
        values[i] = list.values[i];
        valid = values[i] >= least && values[i] <= MAX_SETTING;
    }
    return valid ||
           tracer_fail(call->tracer, ERROR_INPUT, "its %s should be %zu numbers from %d to %d",
                       name, count, (int)least, MAX_SETTING);
}

static int64_t extent(const WindowAxis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

static void share_padding(WindowAxis *axis, int64_t total, bool more_after) {
    int64_t half = (total - (total & 1)) / 2;
    axis->before = more_after ? half : total - half;
    axis->after = total - axis->before;
}

static void settle_forward(WindowAxis *axis, const char *padding, bool rounds_up) {
    if (g_str_has_prefix(padding, "SAME")) {
        int64_t steps = (axis->input - 1) / axis->stride;
        share_padding(axis, MAX(steps * axis->stride + extent(axis) - axis->input, 0),
                      g_str_equal(padding, "SAME_UPPER"));
    }
    int64_t room = axis->before + axis->input + axis->after - extent(axis);
    room += rounds_up ? axis->stride - 1 : 0;
    axis->output = room < 0 ? 0 : room / axis->stride + 1;
    if (rounds_up && (axis->output - 1) * axis->stride >= axis->before + axis->input)
        axis->output--;
}

// `wanted` is the length that the node asks for, or 0.
static void settle_transposed(WindowAxis *axis, const char *padding, int64_t extra,
                              int64_t wanted) {
    int64_t full = (axis->input - 1) * axis->stride + extent(axis) + extra;
    if (!wanted && g_str_has_prefix(padding, "SAME"))
        wanted = MIN(axis->input * axis->stride, full);
    if (wanted)
        share_padding(axis, MAX(full - wanted, 0), g_str_equal(padding, "SAME_UPPER"));
    axis->output = wanted ? wanted : full - axis->before - axis->after;
}

static bool read_axes(const OnnxCall *call, const TensorShape *weights, SlidingWindow *window) {
    size_t rank = window->rank;
    int64_t kernel[MODEL_MAX_RANK], strides[MODEL_MAX_RANK], dilations[MODEL_MAX_RANK];
    int64_t pads[2 * MODEL_MAX_RANK] = {0}, extra[MODEL_MAX_RANK] = {0};
    int64_t wanted[MODEL_MAX_RANK] = {0};
    for (size_t i = 0; i < rank; i++) {
        kernel[i] = weights ? (int64_t)weights->dims[i + 2] : 0;
        strides[i] = dilations[i] = 1;
    }
    if (!read_list(call, "kernel_shape", rank, 1, kernel) ||
        !read_list(call, "strides", rank, 1, strides) ||
        !read_list(call, "dilations", rank, 1, dilations) ||
        !read_list(call, "pads", 2 * rank, 0, pads) ||
        !read_list(call, "output_padding", rank, 0, extra) ||
        !read_list(call, "output_shape", rank, 1, wanted))
        return false;
    const char *padding = call_text(call, "auto_pad", "NOTSET");
    if (!g_strv_contains((const char *[]){"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL},
                         padding))
        return call_refuse_text(call, "auto_pad");
    bool padded = !g_str_equal(padding, "VALID");
    for (size_t i = 0; i < rank; i++) {
        WindowAxis *axis = window->axes + i;
        *axis = (WindowAxis){.input = (int64_t)window->shape.dims[i + 2],
                             .kernel = kernel[i],
                             .stride = strides[i],
                             .dilation = dilations[i],
                             .before = padded ? pads[i] : 0,
                             .after = padded ? pads[rank + i] : 0};
        if (!kernel[i] || (weights && kernel[i] != (int64_t)weights->dims[i + 2]))
            return tracer_fail(call->tracer, ERROR_INPUT,
                               "its kernel_shape is missing, or is not that of its weights");
        if (!weights && axis->dilation > 1 && g_str_has_prefix(padding, "SAME"))
            return tracer_fail(
                call->tracer, ERROR_INPUT,
                "runtimes disagree on a pool with dilations and auto_pad; give it pads");
        if (window->transposed)
            settle_transposed(axis, padding, extra[i], wanted[i]);
        else
            settle_forward(axis, padding, call_integer(call, "ceil_mode", 0));
    }
    return true;
}

bool window_read(const OnnxCall *call, const TensorShape *weights, bool transposed,
                 SlidingWindow *window) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    if (x->shape.rank < 2 || !x->count || (weights && weights->rank != x->shape.rank))
        return tracer_fail(tracer, ERROR_INPUT, "its window does not fit an input of shape %s",
                           shape_show(tracer, &x->shape));
    *window =
        (SlidingWindow){.rank = x->shape.rank - 2, .transposed = transposed, .shape = x->shape};
    if (!read_axes(call, weights, window))
        return false;
    TensorShape kernel = {.rank = window->rank};
    for (size_t i = 0; i < window->rank; i++) {
        if (window->axes[i].output < 1)
            return tracer_fail(tracer, ERROR_INPUT, "its window does not fit an input of shape %s",
                               shape_show(tracer, &x->shape));
        window->shape.dims[i + 2] = window->axes[i].output;
        kernel.dims[i] = window->axes[i].kernel;
    }
    window->inputs = shape_span(&x->shape, 2, x->shape.rank);
    window->outputs = shape_span(&window->shape, 2, x->shape.rank);
    window->taps = shape_span(&kernel, 0, kernel.rank);
    call_lane(call, (Lane){.inputs = {LANE_AXIS(0)}, .outputs = {LANE_AXIS(0)}});
    double reads = (double)shape_span(&x->shape, 0, 2) * (double)window->outputs;
    return tracer_spend(tracer, reads * (double)window->taps / 4, false);
}

static int64_t place_along(const WindowAxis *axis, bool transposed, int64_t output, int64_t tap) {
    int64_t place = output * axis->stride - axis->before + tap * axis->dilation;
    if (transposed) {
        place = output + axis->before - tap * axis->dilation;
        place = place % axis->stride ? -1 : place / axis->stride;
    }
    if (place >= axis->input + axis->after)
        return WINDOW_OUTSIDE;
    return place >= 0 && place < axis->input ? place : WINDOW_PADDING;
}

void window_taps(const SlidingWindow *window, size_t output, int64_t *places) {
    for (size_t k = 0; k < window->taps; k++) {
        int64_t position = (int64_t)output, tap = (int64_t)k, stride = 1, place = 0, missing = 0;
        for (size_t i = window->rank; i-- > 0;) {
            const WindowAxis *axis = window->axes + i;
            int64_t along =
                place_along(axis, window->transposed, position % axis->output, tap % axis->kernel);
            missing = MIN(missing, along);
            place += along * stride;
            stride *= axis->input;
            position /= axis->output;
            tap /= axis->kernel;
        }
        places[k] = missing ? missing : place;
    }
}
