// Convolutions. The filters at one position read the same sources. Taps on padding are left out,
// and all positions that leave out the same taps share their weights.
#include "formats/onnx/window.h"

typedef struct {
    OnnxReader *tracer;
    const SlidingWindow *window;
    const double *kernel;     // filters, by channels of a group, by taps
    size_t filters, channels; // of one group
    GHashTable *rows;         // the filters' weights, by which of their taps are present
} FilterGroup;

static const WiringForm *filter_rows(const FilterGroup *group, const bool *present) {
    size_t length = group->channels * group->window->taps;
    g_autoptr(GBytes) key = g_bytes_new(present, length * sizeof *present);
    WiringForm *rows = g_hash_table_lookup(group->rows, key);
    if (rows)
        return rows;
    rows = ARENA_NEW(group->tracer->arena, WiringForm, group->filters);
    g_autofree double *kept = g_new(double, length);
    for (size_t filter = 0; filter < group->filters; filter++) {
        size_t count = 0;
        for (size_t k = 0; k < length; k++)
            if (present[k])
                kept[count++] = group->kernel[filter * length + k];
        rows[filter] = wiring_weights(&group->tracer->wiring, kept, count, 1);
    }
    g_hash_table_insert(group->rows, g_bytes_ref(key), rows);
    return rows;
}

// From the group's channels in one image to its filters.
static void slide(const FilterGroup *group, const WiringForm *x, WiringForm *y) {
    const SlidingWindow *window = group->window;
    size_t length = group->channels * window->taps;
    g_autofree int64_t *places = g_new(int64_t, window->taps);
    g_autofree bool *present = g_new(bool, length);
    g_autofree WiringForm *read = g_new(WiringForm, length);
    for (size_t output = 0; output < window->outputs; output++) {
        window_taps(window, output, places);
        size_t count = 0;
        for (size_t k = 0; k < length; k++) {
            int64_t place = places[k % window->taps];
            const WiringForm *form = x + k / window->taps * window->inputs + MAX(place, 0);
            present[k] = place >= 0 && (form->sources || !fmpq_is_zero(form->bias));
            if (present[k])
                read[count++] = *form;
        }
        const WiringForm *rows = filter_rows(group, present);
        const Sources *sources =
            count ? wiring_gather(&group->tracer->wiring, read, count, 1) : NULL;
        for (size_t filter = 0; filter < group->filters; filter++)
            y[filter * window->outputs + output] =
                (WiringForm){sources, rows[filter].weights, EXACT_ZERO};
    }
}

// The kernel has a row for each filter.
static const Tensor *convolve(const OnnxCall *call, const SlidingWindow *window,
                              const Tensor *kernel, size_t groups) {
    OnnxReader *tracer = call->tracer;
    TensorShape shape = window->shape;
    shape.dims[1] = kernel->shape.dims[0];
    double weights = (double)kernel->count * (double)window->outputs * (double)shape.dims[0];
    const Tensor *x = tensor_named(tracer, call->inputs[0]);
    Tensor *y = x && tracer_check_weights(tracer, weights) && tensor_check_finite(tracer, kernel)
                    ? tensor_new(tracer, shape, x->type, false)
                    : NULL;
    for (size_t g = 0; y && g < groups; g++) {
        g_autoptr(GHashTable) rows =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
        FilterGroup group = {tracer,
                             window,
                             kernel->numbers + g * (kernel->count / groups),
                             shape.dims[1] / groups,
                             x->shape.dims[1] / groups,
                             rows};
        for (size_t part = g; part < shape.dims[0] * groups; part += groups)
            slide(&group, x->forms + part * group.channels * window->inputs,
                  y->forms + part * group.filters * window->outputs);
    }
    if (!y || !call_input(call, 2))
        return y;
    const Tensor *bias = tensor_reshape(tracer, call->inputs[2], (TensorShape){1, {shape.dims[1]}});
    return tensor_combine(tracer, SCALAR_ADD, y, tensor_align(tracer, bias, 1, shape.rank));
}

static const Tensor *convolution(const OnnxCall *call, bool transposed) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0], *kernel = call_constant(call, 1, "kernel");
    SlidingWindow window;
    if (!kernel || !window_read(call, &kernel->shape, transposed, &window))
        return NULL;
    size_t groups = call_integer(call, "group", 1), channels = x->shape.dims[1];
    size_t rows = kernel->shape.dims[0], columns = kernel->shape.dims[1];
    if (!groups || !kernel->count || rows % groups ||
        channels != (transposed ? rows : columns * groups))
        return tracer_fail(
            tracer, ERROR_INPUT, "weights of shape %s don't fit an input of shape %s in %zu groups",
            shape_show(tracer, &kernel->shape), shape_show(tracer, &x->shape), groups);
    if (transposed) {
        kernel = tensor_regroup(tracer, kernel,
                                (TensorShape){4, {groups, rows / groups, columns, window.taps}},
                                (size_t[]){0, 2, 1, 3},
                                (TensorShape){2, {groups * columns, rows / groups * window.taps}});
    }
    return kernel ? convolve(call, &window, kernel, groups) : NULL;
}

const Tensor *onnx_conv(const OnnxCall *call) {
    return convolution(call, false);
}

const Tensor *onnx_conv_transpose(const OnnxCall *call) {
    return convolution(call, true);
}
