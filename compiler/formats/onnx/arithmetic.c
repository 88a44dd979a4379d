// Arithmetic element by element. Constants are folded in their own type, as a runtime would fold
// them; whatever depends on the input is exact, and must stay piecewise linear.
#include <float.h>
#include <math.h>

#include "formats/onnx/operators.h"

static double combine_numbers(ScalarOp operation, double a, double b) {
    switch (operation) {
    case SCALAR_SUBTRACT:
        return a - b;
    case SCALAR_MULTIPLY:
        return a * b;
    case SCALAR_DIVIDE:
        return a / b;
    case SCALAR_MAX:
        return a > b || isnan(a) ? a : b;
    case SCALAR_MIN:
        return a < b || isnan(a) ? a : b;
    case SCALAR_POWER:
        return pow(a, b);
    case SCALAR_EQUAL:
        return a == b;
    default:
        return a + b;
    }
}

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
    bool commutes =
        operation == SCALAR_MULTIPLY || operation == SCALAR_MAX || operation == SCALAR_MIN;
    if (commutes && !a->sources) {
        WiringForm constant = *a;
        *a = b;
        b = constant;
    }
    if (operation == SCALAR_ADD || operation == SCALAR_SUBTRACT) {
        *a = wiring_add(wiring, *a, operation == SCALAR_ADD ? b : wiring_negate(wiring, b));
    } else if (operation == SCALAR_MAX || operation == SCALAR_MIN) {
        *a = wiring_extremum(wiring, (WiringForm[]){*a, b}, 2, operation == SCALAR_MAX);
    } else if (b.sources || (operation != SCALAR_MULTIPLY && operation != SCALAR_DIVIDE)) {
        return tracer_fail(tracer, ERROR_INPUT,
                           "it is not piecewise linear in the model's input, so no layer can "
                           "express it");
    } else if (operation == SCALAR_MULTIPLY) {
        *a = wiring_scale(wiring, *a, b.bias);
    } else if (fmpq_is_zero(b.bias)) {
        return tracer_fail(tracer, ERROR_INPUT, "it divides by zero");
    } else {
        g_auto(Rational) inverse = RATIONAL_ZERO;
        fmpq_inv(inverse, b.bias);
        *a = wiring_scale(wiring, *a, inverse);
    }
    return true;
}

const Tensor *tensor_combine(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                             const Tensor *b) {
    if (!a || !b)
        return NULL;
    TensorShape shape = a->shape;
    if (!shape_broadcast(tracer, &shape, &b->shape))
        return NULL;
    if (a->numbers && b->numbers) {
        int type = operation == SCALAR_EQUAL ? ONNX_TYPE(BOOL) : a->type;
        a = tensor_expand(tracer, a, shape);
        b = tensor_expand(tracer, b, shape);
        Tensor *result = a && b ? tensor_new(tracer, shape, type, true) : NULL;
        for (size_t i = 0; result && i < result->count; i++)
            result->numbers[i] =
                type_round(type, combine_numbers(operation, a->numbers[i], b->numbers[i]));
        return result;
    }
    if (operation == SCALAR_DIVIDE && type_is_integer(a->type))
        return tracer_fail(tracer, ERROR_INPUT, "no layer can express a division of integers");
    if ((operation == SCALAR_MAX || operation == SCALAR_MIN) && (a->numbers || b->numbers))
        return limited(tracer, tensor_expand(tracer, a->numbers ? b : a, shape),
                       tensor_expand(tracer, a->numbers ? a : b, shape), operation == SCALAR_MAX);
    Tensor *result = tensor_as_forms(tracer, tensor_expand(tracer, a, shape));
    b = tensor_expand(tracer, b->forms ? b : tensor_as_forms(tracer, b), shape);
    for (size_t i = 0; result && b && i < result->count; i++)
        if (!combine_forms(tracer, operation, result->forms + i, b->forms[i]))
            return NULL;
    return b ? result : NULL;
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

const Tensor *onnx_arithmetic(const OnnxCall *call) {
    if (!call_attribute(call, "axis"))
        return tensor_combine_all(call->tracer, call->variant, call->inputs, call->input_count);
    // Before opset 7 the second operand could be laid along the first from a given axis.
    size_t axis = 0, rank = call->inputs[0]->shape.rank;
    if (!call_axis(call, call_integer(call, "axis", 0), rank, rank, &axis))
        return NULL;
    return tensor_combine(call->tracer, call->variant, call->inputs[0],
                          tensor_align(call->tracer, call->inputs[1], axis, rank));
}

static const Tensor *with_scalar(const OnnxCall *call, ScalarOp operation, double scalar) {
    const Tensor *x = call->inputs[0];
    return tensor_combine(call->tracer, operation, x, tensor_scalar(call->tracer, x->type, scalar));
}

const Tensor *onnx_negate(const OnnxCall *call) {
    return with_scalar(call, SCALAR_MULTIPLY, -1);
}

const Tensor *onnx_square_root(const OnnxCall *call) {
    return with_scalar(call, SCALAR_POWER, 0.5);
}

const Tensor *onnx_reciprocal(const OnnxCall *call) {
    return with_scalar(call, SCALAR_POWER, -1);
}

const Tensor *onnx_where(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *condition = call_constant(call, 0, "condition");
    const Tensor *yes = call->inputs[1], *no = call->inputs[2];
    TensorShape shape = yes->shape;
    if (!condition || !shape_broadcast(tracer, &shape, &no->shape) ||
        !shape_broadcast(tracer, &shape, &condition->shape))
        return NULL;
    bool constant = yes->numbers && no->numbers;
    condition = tensor_expand(tracer, condition, shape);
    yes = tensor_expand(tracer, constant ? yes : tensor_as_forms(tracer, yes), shape);
    no = tensor_expand(tracer, constant ? no : tensor_as_forms(tracer, no), shape);
    Tensor *result = condition && yes && no ? tensor_new(tracer, shape, yes->type, constant) : NULL;
    for (size_t i = 0; result && i < result->count; i++)
        tensor_copy(result, i, condition->numbers[i] != 0 ? yes : no, i, 1);
    return result;
}
