// The spellings of a dense layer. Each is a constant matrix applied along one axis of a tensor.
#include <math.h>

#include "formats/onnx/operators.h"

// Entry (row, column) is numbers[row * row_stride + column * column_stride].
typedef struct {
    const Tensor *tensor;
    size_t rows, columns, row_stride, column_stride;
} Matrix;

// A constant of rank 1 is one row; leading dimensions of 1 are ignored.
static bool matrix_of(OnnxReader *tracer, const Tensor *tensor, bool transposed, Matrix *matrix) {
    const TensorShape *shape = &tensor->shape;
    if (!tensor->numbers)
        return tracer_fail(tracer, ERROR_INPUT, "its weights must not depend on the model's input");
    if (shape->rank == 0 || (shape->rank > 2 && shape_span(shape, 0, shape->rank - 2) != 1))
        return tracer_fail(tracer, ERROR_INPUT, "its weights, of shape %s, are not one matrix",
                           shape_show(tracer, shape));
    size_t columns = shape->dims[shape->rank - 1], rows = shape_span(shape, 0, shape->rank - 1);
    *matrix = transposed && shape->rank > 1 ? (Matrix){tensor, columns, rows, 1, columns}
                                            : (Matrix){tensor, rows, columns, columns, 1};
    return true;
}

static void multiply_constants(Matrix matrix, const Tensor *x, size_t inner, Tensor *y) {
    for (size_t i = 0; i < y->count; i++) {
        size_t row = i / inner % matrix.rows, outer = i / inner / matrix.rows;
        double sum = 0;
        for (size_t k = 0; k < matrix.columns; k++)
            sum += matrix.tensor->numbers[row * matrix.row_stride + k * matrix.column_stride] *
                   x->numbers[(outer * matrix.columns + k) * inner + i % inner];
        y->numbers[i] = type_round(y->type, sum);
    }
}

static void multiply_forms(Wiring *wiring, Matrix matrix, const Tensor *x, size_t inner,
                           Tensor *y) {
    g_autofree WiringForm *rows = g_new(WiringForm, matrix.rows);
    for (size_t row = 0; row < matrix.rows; row++)
        rows[row] = wiring_weights(wiring, matrix.tensor->numbers + row * matrix.row_stride,
                                   matrix.columns, matrix.column_stride);
    for (size_t vector = 0; vector < y->count / matrix.rows; vector++) {
        size_t outer = vector / inner, offset = vector % inner;
        const Sources *sources = wiring_gather(
            wiring, x->forms + outer * matrix.columns * inner + offset, matrix.columns, inner);
        for (size_t row = 0; row < matrix.rows; row++) {
            rows[row].sources = sources;
            y->forms[(outer * matrix.rows + row) * inner + offset] = rows[row];
        }
    }
}

// Replaces `axis` of x by the matrix's rows; a matrix of rank 1 removes the axis.
static const Tensor *apply_along(OnnxReader *tracer, Matrix matrix, const Tensor *x, size_t axis) {
    if (axis >= x->shape.rank || x->shape.dims[axis] != matrix.columns || !matrix.tensor->count)
        return tracer_fail(
            tracer, ERROR_INPUT, "weights of shape %s don't fit an input of shape %s",
            shape_show(tracer, &matrix.tensor->shape), shape_show(tracer, &x->shape));
    if (!tracer_check_weights(tracer, (double)matrix.tensor->count))
        return NULL;
    TensorShape shape = x->shape;
    shape.dims[axis] = matrix.rows;
    size_t inner = shape_span(&shape, axis + 1, shape.rank);
    if (matrix.tensor->shape.rank == 1) {
        shape.rank--;
        for (size_t later = axis; later < shape.rank; later++)
            shape.dims[later] = shape.dims[later + 1];
    }
    Tensor *y = tensor_new(tracer, shape, x->type, x->numbers);
    double work = x->numbers ? (double)x->count * (double)matrix.rows / 8 : (double)x->count;
    if (!y || !tracer_spend(tracer, work, x->numbers) ||
        !tensor_check_finite(tracer, matrix.tensor))
        return NULL;
    if (x->numbers)
        multiply_constants(matrix, x, inner, y);
    else
        multiply_forms(&tracer->wiring, matrix, x, inner, y);
    return y;
}

const Tensor *tensor_project(OnnxReader *tracer, const Tensor *x, const Tensor *weights,
                             bool transposed) {
    Matrix matrix;
    if (!x || !weights || !matrix_of(tracer, weights, !transposed, &matrix))
        return NULL;
    return apply_along(tracer, matrix, x, x->shape.rank - 1);
}

static bool is_one_matrix(const Tensor *tensor) {
    size_t rank = tensor->shape.rank;
    return tensor->numbers && (rank <= 2 || shape_span(&tensor->shape, 0, rank - 2) == 1);
}

// One of the two is one matrix.
static const Tensor *product_with_matrix(OnnxReader *tracer, const Tensor *a, const Tensor *b) {
    Matrix matrix;
    const Tensor *y = is_one_matrix(b) ? tensor_project(tracer, a, b, false)
                      : matrix_of(tracer, a, false, &matrix)
                          ? apply_along(tracer, matrix, b, MAX(b->shape.rank, 2) - 2)
                          : NULL;
    if (!y)
        return NULL;
    // Leading dimensions of 1 on the weights carry over to the result.
    size_t rank = MAX(MAX(a->shape.rank, b->shape.rank), 2);
    rank -= (a->shape.rank == 1) + (b->shape.rank == 1);
    TensorShape padding = {.rank = rank};
    for (size_t axis = 0; axis < rank; axis++)
        padding.dims[axis] = 1;
    return shape_broadcast(tracer, &padding, &y->shape) ? tensor_reshape(tracer, y, padding) : NULL;
}

static const Tensor *multiply_computed(OnnxReader *tracer, const Tensor *a, const Tensor *b) {
    const size_t *left = a->shape.dims, *right = b->shape.dims;
    const Tensor *products = tensor_combine(
        tracer, SCALAR_MULTIPLY, tensor_align(tracer, a, 0, 4),
        tensor_reshape(tracer, b, (TensorShape){4, {right[0], 1, right[1], right[2]}}));
    return tensor_reshape(tracer, tensor_reduce(tracer, SCALAR_ADD, products, 1 << 2),
                          (TensorShape){3, {left[0], left[1], right[2]}});
}

const Tensor *tensor_multiply_stacks(OnnxReader *tracer, const Tensor *a, const Tensor *b) {
    if (!a || !b)
        return NULL;
    if (!a->count || !b->count)
        return tracer_fail(tracer, ERROR_INPUT, "one of its factors is empty");
    if (a->forms && b->forms)
        return multiply_computed(tracer, a, b);
    size_t count = a->shape.dims[0];
    g_autofree const Tensor **parts = g_new0(const Tensor *, count);
    for (size_t i = 0; i < count && !tracer->error; i++) {
        const Tensor *left = tensor_part(tracer, a, 0, i, 1),
                     *right = tensor_part(tracer, b, 0, i, 1);
        parts[i] = left && right ? product_with_matrix(tracer, left, right) : NULL;
    }
    return tensor_concatenate(tracer, parts, count, 0);
}

// The axes before a factor's last two.
static TensorShape stack_of(const Tensor *factor) {
    TensorShape stack = factor->shape;
    stack.rank = MAX(stack.rank, 2) - 2;
    return stack;
}

static const Tensor *stacked(OnnxReader *tracer, const Tensor *factor, TensorShape stack,
                             size_t rows, size_t columns) {
    TensorShape own = stack_of(factor),
                flat = {3, {shape_span(&stack, 0, stack.rank), rows, columns}};
    own.dims[own.rank++] = stack.dims[stack.rank++] = rows;
    own.dims[own.rank++] = stack.dims[stack.rank++] = columns;
    return tensor_reshape(tracer, tensor_expand(tracer, tensor_reshape(tracer, factor, own), stack),
                          flat);
}

// As NumPy's matmul.
static const Tensor *matrix_product(OnnxReader *tracer, const Tensor *a, const Tensor *b) {
    if (!a || !b)
        return NULL;
    if (is_one_matrix(a) || is_one_matrix(b))
        return product_with_matrix(tracer, a, b);
    TensorShape shape = stack_of(a), other = stack_of(b);
    size_t left = a->shape.rank, right = b->shape.rank;
    if (!left || !right || a->shape.dims[left - 1] != b->shape.dims[other.rank])
        return tracer_fail(tracer, ERROR_INPUT, "it can't multiply the shapes %s and %s",
                           shape_show(tracer, &a->shape), shape_show(tracer, &b->shape));
    if (!shape_broadcast(tracer, &shape, &other))
        return NULL;
    size_t rows = left > 1 ? a->shape.dims[left - 2] : 1, inner = a->shape.dims[left - 1];
    size_t columns = right > 1 ? b->shape.dims[right - 1] : 1;
    a = stacked(tracer, a, shape, rows, inner);
    b = stacked(tracer, b, shape, inner, columns);
    if (left > 1)
        shape.dims[shape.rank++] = rows;
    if (right > 1)
        shape.dims[shape.rank++] = columns;
    return tensor_reshape(tracer, tensor_multiply_stacks(tracer, a, b), shape);
}

const Tensor *onnx_matmul(const OnnxCall *call) {
    const Tensor *a = call->inputs[0], *b = call->inputs[1];
    size_t left = stack_of(a).rank, right = stack_of(b).rank, stack = MAX(left, right);
    for (size_t back = 1; back <= stack; back++)
        call_lane(call, (Lane){{back <= left ? LANE_AXIS(left - back) : 0,
                                back <= right ? LANE_AXIS(right - back) : 0},
                               {LANE_AXIS(stack - back)},
                               .broadcasts = true});
    if (a->shape.rank > 1)
        call_lane(call, (Lane){.inputs = {LANE_AXIS(left)}, {LANE_AXIS(stack++)}});
    if (b->shape.rank > 1)
        call_lane(call, (Lane){.inputs = {0, LANE_AXIS(right + 1)}, {LANE_AXIS(stack)}});
    return matrix_product(call->tracer, a, b);
}

static const Tensor *flattened(OnnxReader *tracer, const Tensor *tensor) {
    const TensorShape *shape = &tensor->shape;
    size_t split = shape->rank > 1 ? 1 : 0;
    TensorShape flat = {2, {shape_span(shape, 0, split), shape_span(shape, split, shape->rank)}};
    return tensor_reshape(tracer, tensor, flat);
}

// Since opset 29 leading axes are kept. Before, only matrices were allowed, but old exporters wrote
// tensors of any rank and meant them flattened after the batch.
static const Tensor *gemm_operand(const OnnxCall *call, size_t index, bool transposed) {
    const Tensor *tensor = call->inputs[index];
    if (call->opset < 29)
        tensor = flattened(call->tracer, tensor);
    if (!tensor || !transposed || tensor->shape.rank < 2)
        return tensor;
    size_t order[MODEL_MAX_RANK], last = tensor->shape.rank - 1;
    for (size_t axis = 0; axis <= last; axis++)
        order[axis] = axis + 1 < last ? axis : 2 * last - 1 - axis;
    return tensor_transpose(call->tracer, tensor, order);
}

static const Tensor *scaled(OnnxReader *tracer, const Tensor *tensor, double factor) {
    if (!tensor || factor == 1)
        return tensor;
    return tensor_combine(tracer, SCALAR_MULTIPLY, tensor,
                          tensor_scalar(tracer, tensor->type, factor));
}

const Tensor *onnx_gemm(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *a = gemm_operand(call, 0, call_integer(call, "transA", 0));
    const Tensor *b = call->inputs[1], *c = call_input(call, 2);
    if (a && a->shape.rank > 2 && b->shape.rank > 2 && b->forms && !is_one_matrix(a))
        return tracer_fail(tracer, ERROR_INPUT, "neither of its factors is one matrix");
    bool transposed = call_integer(call, "transB", 0);
    const Tensor *y = b->numbers
                          ? tensor_project(tracer, a, gemm_operand(call, 1, false), transposed)
                          : matrix_product(tracer, a, gemm_operand(call, 1, transposed));
    y = scaled(tracer, y, call_real(call, "alpha", 1));
    double beta = call_real(call, "beta", 1);
    if (!y || !c || beta == 0)
        return y;
    c = tensor_expand(tracer, scaled(tracer, c, beta), y->shape);
    return tensor_combine(tracer, SCALAR_ADD, y, c);
}

// (x - mean) * scale / sqrt(variance + epsilon) + bias, the factor folded like any constant.
const Tensor *onnx_batch_normalization(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0], *scale = call_constant(call, 1, "scale");
    const Tensor *variance = call_constant(call, 4, "variance");
    if (call_integer(call, "training_mode", 0) || (call->opset < 14 && call->node->n_output > 1))
        return tracer_fail(tracer, ERROR_INPUT,
                           "it was exported in training mode; export after model.eval()");
    variance = scale ? tensor_expand(tracer, variance, scale->shape) : NULL;
    Tensor *factor = variance ? tensor_new(tracer, scale->shape, scale->type, true) : NULL;
    if (!factor)
        return NULL;
    double epsilon = call_real(call, "epsilon", 1e-5);
    for (size_t i = 0; i < factor->count; i++)
        factor->numbers[i] =
            type_round(scale->type, scale->numbers[i] / sqrt(variance->numbers[i] + epsilon));
    const Tensor *operands[] = {call->inputs[3], factor, call->inputs[2]};
    const ScalarOp steps[] = {SCALAR_SUBTRACT, SCALAR_MULTIPLY, SCALAR_ADD};
    const TensorShape shape = x->shape;
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        const Tensor *operand = tensor_align(tracer, operands[i], 1, shape.rank);
        x = tensor_combine(tracer, steps[i], x, tensor_expand(tracer, operand, shape));
    }
    return x;
}
