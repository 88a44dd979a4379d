#include "formats/onnx/tensor.h"

#include <math.h>

void *tracer_fail(OnnxReader *tracer, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!tracer->error)
        tracer->error = g_error_new_valist(NNC_ERROR, code, format, arguments);
    va_end(arguments);
    return NULL;
}

void tracer_add_to_error(OnnxReader *tracer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *more = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *start = tracer->error->message;
    tracer->error->message = g_strconcat(start, more, NULL);
}

bool tracer_check_growth(OnnxReader *tracer, double count, const char *what) {
    size_t limit = MODEL_FREE_ELEMENTS + MODEL_MAX_GROWTH * tracer->stored;
    return count <= (double)limit ||
           tracer_fail(
               tracer, ERROR_LIMIT,
               "the model's %s are past the limit of %zu for a file that stores %zu numbers", what,
               limit, tracer->stored);
}

bool tracer_check_weights(OnnxReader *tracer, double count) {
    return count + (double)tracer->wiring.weights <= MODEL_MAX_WEIGHTS ||
           tracer_fail(tracer, ERROR_LIMIT, "the model is past the limit of %d weights",
                       MODEL_MAX_WEIGHTS);
}

const char *tracer_quote(OnnxReader *tracer, const char *name) {
    g_autofree char *escaped = g_strescape(name ? name : "", NULL);
    return arena_printf(tracer->arena, "%.300s", escaped);
}

bool tracer_spend(OnnxReader *tracer, double count, bool constant) {
    size_t *made = constant ? &tracer->constants : &tracer->values;
    int limit = constant ? MODEL_MAX_CONSTANTS : MODEL_MAX_VALUES;
    if ((double)*made + count > limit)
        return tracer_fail(tracer, ERROR_LIMIT, "the model's %s are past the limit of %d elements",
                           constant ? "constants" : "computed tensors", limit);
    if (!tracer_check_weights(tracer, 0))
        return false;
    if (constant && !tracer_check_growth(tracer, (double)*made + count, "constants"))
        return false;
    *made += (size_t)count;
    return true;
}

size_t shape_span(const TensorShape *shape, size_t start, size_t end) {
    size_t span = 1;
    for (size_t axis = start; axis < end; axis++)
        if (!g_size_checked_mul(&span, span, shape->dims[axis]))
            return SIZE_MAX;
    return span;
}

const char *shape_show(OnnxReader *tracer, const TensorShape *shape) {
    g_autoptr(GString) text = g_string_new("");
    for (size_t axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(text, "%s%zu", axis ? ", " : "", shape->dims[axis]);
    return arena_printf(tracer->arena, "[%s]", text->str);
}

bool shape_from_integers(OnnxReader *tracer, TensorShape *shape, const int64_t *dims, size_t rank) {
    if (rank > MODEL_MAX_RANK)
        return tracer_fail(tracer, ERROR_LIMIT, "a rank of %zu is past the limit of %d", rank,
                           MODEL_MAX_RANK);
    *shape = (TensorShape){.rank = rank};
    for (size_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return tracer_fail(tracer, ERROR_INPUT, "a dimension is negative");
        shape->dims[axis] = dims[axis];
    }
    return true;
}

void shape_strides(const TensorShape *shape, int64_t *strides) {
    for (size_t axis = 0; axis < shape->rank; axis++)
        strides[axis] = (int64_t)shape_span(shape, axis + 1, shape->rank);
}

bool type_is_integer(int type) {
    return type != ONNX_TYPE(FLOAT) && type != ONNX_TYPE(DOUBLE) && type != ONNX_TYPE(FLOAT16) &&
           type != ONNX_TYPE(BFLOAT16);
}

// To `digits` significant bits, in steps of at least 2^`finest`.
static double round_to_half(double value, int digits, int finest, double largest) {
    if (!isfinite(value) || value == 0)
        return value;
    int step = MAX(ilogb(value) + 1 - digits, finest);
    double rounded = ldexp(nearbyint(ldexp(value, -step)), step);
    return fabs(rounded) > largest ? copysign(INFINITY, value) : rounded;
}

double type_round(int type, double value) {
    if (type == ONNX_TYPE(BOOL))
        return value != 0;
    if (type_is_integer(type))
        return trunc(value);
    if (type == ONNX_TYPE(FLOAT16))
        return round_to_half(value, 11, -24, 65504);
    if (type == ONNX_TYPE(BFLOAT16))
        return round_to_half(value, 8, -133, 0x1.fep127);
    return type == ONNX_TYPE(DOUBLE) ? value : (float)value;
}

// An empty tensor pays as if its zero dimensions were 1, which keeps every loop over a part of its
// shape short.
static bool pay_for(OnnxReader *tracer, const TensorShape *shape, bool constant) {
    double count = 1;
    for (size_t axis = 0; axis < shape->rank; axis++)
        count *= (double)MAX(shape->dims[axis], 1);
    return tracer_spend(tracer, count, constant);
}

Tensor *tensor_new(OnnxReader *tracer, TensorShape shape, int type, bool constant) {
    if (!pay_for(tracer, &shape, constant))
        return NULL;
    Tensor *tensor = ARENA_NEW(tracer->arena, Tensor, 1);
    *tensor = (Tensor){.shape = shape, .count = shape_span(&shape, 0, shape.rank), .type = type};
    if (constant)
        tensor->numbers = ARENA_NEW(tracer->arena, double, tensor->count);
    else
        tensor->forms = ARENA_NEW(tracer->arena, WiringForm, tensor->count);
    return tensor;
}

const Tensor *tensor_scalar(OnnxReader *tracer, int type, double value) {
    Tensor *scalar = tensor_new(tracer, (TensorShape){0}, type, true);
    if (scalar)
        scalar->numbers[0] = value;
    return scalar;
}

const Tensor *tensor_reshape(OnnxReader *tracer, const Tensor *tensor, TensorShape shape) {
    if (!tensor || (tensor->count == 0 && !pay_for(tracer, &shape, true)))
        return NULL;
    if (shape_span(&shape, 0, shape.rank) != tensor->count)
        return tracer_fail(tracer, ERROR_INPUT, "a tensor of shape %s can't take the shape %s",
                           shape_show(tracer, &tensor->shape), shape_show(tracer, &shape));
    Tensor *result = arena_copy(tracer->arena, tensor, 1, sizeof *tensor);
    result->shape = shape;
    return result;
}

void tensor_copy(Tensor *to, size_t to_start, const Tensor *from, size_t from_start, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (to->numbers)
            to->numbers[to_start + i] = from->numbers[from_start + i];
        else
            to->forms[to_start + i] = from->forms[from_start + i];
}

const Tensor *tensor_view(OnnxReader *tracer, const Tensor *tensor, TensorShape shape,
                          int64_t start, const int64_t *strides) {
    Tensor *view = tensor_new(tracer, shape, tensor->type, tensor->numbers);
    size_t index[MODEL_MAX_RANK] = {0};
    for (size_t i = 0; view && i < view->count; i++) {
        tensor_copy(view, i, tensor, start, 1);
        for (size_t axis = shape.rank; axis-- > 0;) {
            start += strides[axis];
            if (++index[axis] < shape.dims[axis])
                break;
            start -= strides[axis] * (int64_t)shape.dims[axis];
            index[axis] = 0;
        }
    }
    return view;
}

const Tensor *tensor_transpose(OnnxReader *tracer, const Tensor *tensor, const size_t *order) {
    int64_t old_strides[MODEL_MAX_RANK], strides[MODEL_MAX_RANK];
    shape_strides(&tensor->shape, old_strides);
    TensorShape shape = tensor->shape;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = tensor->shape.dims[order[axis]];
        strides[axis] = old_strides[order[axis]];
    }
    return tensor_view(tracer, tensor, shape, 0, strides);
}

const Tensor *tensor_regroup(OnnxReader *tracer, const Tensor *tensor, TensorShape split,
                             const size_t *order, TensorShape joined) {
    tensor = tensor_reshape(tracer, tensor, split);
    return tensor ? tensor_reshape(tracer, tensor_transpose(tracer, tensor, order), joined) : NULL;
}

static size_t dimension_from_end(const TensorShape *shape, size_t back) {
    return back <= shape->rank ? shape->dims[shape->rank - back] : 1;
}

static void *mismatch(OnnxReader *tracer, const TensorShape *a, const TensorShape *b) {
    return tracer_fail(tracer, ERROR_INPUT, "the shapes %s and %s don't fit each other",
                       shape_show(tracer, a), shape_show(tracer, b));
}

bool shape_broadcast(OnnxReader *tracer, TensorShape *shape, const TensorShape *other) {
    TensorShape wide = {.rank = MAX(shape->rank, other->rank)};
    for (size_t back = 1; back <= wide.rank; back++) {
        size_t a = dimension_from_end(shape, back), b = dimension_from_end(other, back);
        if (a != b && a != 1 && b != 1)
            return mismatch(tracer, shape, other);
        wide.dims[wide.rank - back] = a == 1 ? b : a;
    }
    *shape = wide;
    return true;
}

const Tensor *tensor_expand(OnnxReader *tracer, const Tensor *tensor, TensorShape shape) {
    if (!tensor)
        return NULL;
    int64_t strides[MODEL_MAX_RANK] = {0}, stride = 1;
    for (size_t back = 1; back <= tensor->shape.rank; back++) {
        size_t own = dimension_from_end(&tensor->shape, back);
        if (own != 1 && own != dimension_from_end(&shape, back))
            return mismatch(tracer, &tensor->shape, &shape);
        if (own != 1)
            strides[shape.rank - back] = stride;
        stride *= (int64_t)own;
    }
    return tensor->count == shape_span(&shape, 0, shape.rank)
               ? tensor_reshape(tracer, tensor, shape)
               : tensor_view(tracer, tensor, shape, 0, strides);
}

const Tensor *tensor_align(OnnxReader *tracer, const Tensor *tensor, size_t axis, size_t rank) {
    if (!tensor)
        return NULL;
    TensorShape shape = tensor->shape;
    while (axis + shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return tensor_reshape(tracer, tensor, shape);
}

const Tensor *tensor_as_integers(OnnxReader *tracer, const Tensor *tensor, int type,
                                 IntegerRange range) {
    if (!tensor)
        return NULL;
    Tensor *copy = arena_copy(tracer->arena, tensor, 1, sizeof *tensor);
    copy->type = type;
    copy->range = range;
    return copy;
}

const Tensor *tensor_as_type(OnnxReader *tracer, const Tensor *tensor, int type) {
    return tensor ? tensor_as_integers(tracer, tensor, type, tensor->range) : NULL;
}

bool tensor_is_finite(const Tensor *constant) {
    for (size_t i = 0; i < constant->count; i++)
        if (!isfinite(constant->numbers[i]))
            return false;
    return true;
}

bool tensor_check_finite(OnnxReader *tracer, const Tensor *constant) {
    for (size_t i = 0; i < constant->count; i++)
        if (!isfinite(constant->numbers[i]))
            return tracer_fail(tracer, ERROR_INPUT, "a weight is %s",
                               isnan(constant->numbers[i]) ? "NaN" : "infinite");
    return true;
}

Tensor *tensor_as_forms(OnnxReader *tracer, const Tensor *tensor) {
    if (!tensor || (tensor->numbers && !tensor_check_finite(tracer, tensor)))
        return NULL;
    Tensor *copy = tensor_new(tracer, tensor->shape, tensor->type, false);
    for (size_t i = 0; copy && i < copy->count; i++)
        copy->forms[i] = tensor->numbers ? wiring_constant(&tracer->wiring, tensor->numbers[i])
                                         : tensor->forms[i];
    return copy;
}

Tensor *tensor_named(OnnxReader *tracer, const Tensor *tensor) {
    Tensor *named = tensor_as_forms(tracer, tensor);
    for (size_t i = 0; named && i < named->count; i++)
        named->forms[i] = wiring_name(&tracer->wiring, named->forms[i]);
    return named;
}

const Tensor *tensor_spread(OnnxReader *tracer, const Tensor *tensor, TensorShape shape) {
    if (tensor && (tensor->numbers || tensor->count != shape_span(&shape, 0, shape.rank)))
        tensor = tensor_named(tracer, tensor);
    return tensor_expand(tracer, tensor, shape);
}
