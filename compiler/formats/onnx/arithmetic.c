// Arithmetic element by element. Constants are folded in their own type, as a runtime would fold
// them; whatever depends on the input is exact.
#include <float.h>
#include <math.h>

#include "formats/onnx/elementwise.h"

bool type_is_unbounded(int type, double limit) {
    return limit >= (type == ONNX_TYPE(DOUBLE) ? DBL_MAX : FLT_MAX);
}

// The maximum or minimum of x and constants, of which an infinite one may stand for no limit.
static const Tensor *limited(OnnxReader *tracer, const Tensor *x, const Tensor *limits,
                             bool largest) {
    Tensor *y = limits ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++) {
        double limit = limits->numbers[i];
        if (type_is_unbounded(y->type, largest ? -limit : limit))
            continue;
        if (!isfinite(limit) && !tensor_check_finite(tracer, limits))
            return NULL;
        WiringForm both[] = {y->forms[i], wiring_constant(&tracer->wiring, limit)};
        y->forms[i] = wiring_extremum(&tracer->wiring, both, 2, largest);
    }
    return y;
}

static bool combine_forms(OnnxReader *tracer, ScalarOp operation, WiringForm *a, WiringForm b) {
    Wiring *wiring = &tracer->wiring;
    if (operation == SCALAR_ADD || operation == SCALAR_SUBTRACT) {
        *a = wiring_add(wiring, *a, operation == SCALAR_ADD ? b : wiring_negate(wiring, b));
    } else if (operation == SCALAR_MAX || operation == SCALAR_MIN) {
        *a = wiring_extremum(wiring, (WiringForm[]){*a, b}, 2, operation == SCALAR_MAX);
    } else if (operation == SCALAR_MULTIPLY) {
        *a = b.sources ? wiring_scale(wiring, b, a->bias) : wiring_scale(wiring, *a, b.bias);
    } else if (fmpq_is_zero(b.bias)) {
        return tracer_fail(tracer, ERROR_INPUT, "it divides by zero");
    } else {
        g_auto(Rational) inverse = RATIONAL_ZERO;
        fmpq_inv(inverse, b.bias);
        *a = wiring_scale(wiring, *a, inverse);
    }
    return true;
}

static const Tensor *combine_constants(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                                       const Tensor *b) {
    Tensor *y = a && b ? tensor_new(tracer, a->shape, a->type, true) : NULL;
    for (size_t i = 0; y && i < y->count; i++)
        y->numbers[i] =
            type_round(y->type, elementwise_value(operation, a->numbers[i], b->numbers[i]));
    return y;
}

static const Tensor *combine_linear(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                                    const Tensor *b, TensorShape shape) {
    if ((operation == SCALAR_MAX || operation == SCALAR_MIN) && (a->numbers || b->numbers))
        return limited(tracer, tensor_spread(tracer, a->numbers ? b : a, shape),
                       tensor_expand(tracer, a->numbers ? a : b, shape), operation == SCALAR_MAX);
    Tensor *y = tensor_as_forms(tracer, tensor_spread(tracer, a, shape));
    b = tensor_spread(tracer, b, shape);
    for (size_t i = 0; y && b && i < y->count; i++)
        if (!combine_forms(tracer, operation, y->forms + i, b->forms[i]))
            return NULL;
    return b ? y : NULL;
}

const Tensor *tensor_combine(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                             const Tensor *b) {
    if (!a || !b)
        return NULL;
    TensorShape shape = a->shape;
    if (!shape_broadcast(tracer, &shape, &b->shape))
        return NULL;
    if (a->numbers && b->numbers)
        return combine_constants(tracer, operation, tensor_expand(tracer, a, shape),
                                 tensor_expand(tracer, b, shape));
    if (operation == SCALAR_DIVIDE && type_is_integer(a->type))
        return tracer_fail(tracer, ERROR_INPUT, "no layer can express a division of integers");
    if (operation == SCALAR_POWER ||
        (b->forms && (operation == SCALAR_DIVIDE || (operation == SCALAR_MULTIPLY && a->forms))))
        return tensor_multiply(tracer, operation, a, b);
    const Expression *formula = elementwise_node(
        tracer, operation, (const Expression *[3]){FORMULA_INPUT(0), FORMULA_INPUT(1)});
    return elementwise_note(tracer, combine_linear(tracer, operation, a, b, shape),
                            (Elementwise){formula, 2, {a, b}});
}

const Tensor *tensor_combine_all(OnnxReader *tracer, ScalarOp operation,
                                 const Tensor *const *operands, size_t count) {
    if (count == 1)
        return operands[0];
    const Tensor *left = tensor_combine_all(tracer, operation, operands, count / 2);
    const Tensor *right =
        tensor_combine_all(tracer, operation, operands + count / 2, count - count / 2);
    return tensor_combine(tracer, operation, left, right);
}

const Tensor *tensor_divide_by_count(OnnxReader *tracer, const Tensor *sum, size_t count) {
    return count == 1 ? sum
                      : tensor_combine(tracer, SCALAR_DIVIDE, sum,
                                       tensor_scalar(tracer, ONNX_TYPE(DOUBLE), (double)count));
}

const Tensor *onnx_mean(const OnnxCall *call) {
    return tensor_divide_by_count(call->tracer, onnx_arithmetic(call), call->input_count);
}

// Before opset 7 the second operand could be laid along the first from a given axis.
const Tensor *call_second_operand(const OnnxCall *call) {
    size_t axis = 0;
    if (!call_attribute(call, "axis"))
        return call->inputs[1];
    if (!call_axis_attribute(call, 0, &axis))
        return NULL;
    return tensor_align(call->tracer, call->inputs[1], axis, call->inputs[0]->shape.rank);
}

const Tensor *onnx_arithmetic(const OnnxCall *call) {
    if (call->input_count != 2)
        return tensor_combine_all(call->tracer, call->variant, call->inputs, call->input_count);
    const Tensor *y =
        tensor_combine(call->tracer, call->variant, call->inputs[0], call_second_operand(call));
    // An And with an IsInf, which is false, reads nothing.
    for (size_t i = 0; y && y->forms && i < 2 && g_str_equal(call->row->name, "And"); i++)
        if (call->inputs[i]->numbers && tensor_range(call->inputs[i]).high == 0)
            return tensor_spread(call->tracer, tensor_scalar(call->tracer, y->type, 0), y->shape);
    return y;
}

const Tensor *onnx_negate(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    return tensor_combine(call->tracer, SCALAR_MULTIPLY, x,
                          tensor_scalar(call->tracer, x->type, -1));
}
