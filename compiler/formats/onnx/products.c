// Products, quotients and powers of values that depend on the model's input. One that is a formula
// of a single tensor is an activation; any other is made of products and activations.
#include <math.h>

#include "formats/onnx/elementwise.h"

const Tensor *tensor_operate(OnnxReader *tracer, OperationKind kind, const Tensor *a,
                             const Tensor *b) {
    if (!a || !b)
        return NULL;
    TensorShape shape = a->shape;
    if (!shape_broadcast(tracer, &shape, &b->shape))
        return NULL;
    size_t count = shape_span(&shape, 0, shape.rank);
    if (count > MODEL_MAX_PRODUCTS - tracer->products)
        return tracer_fail(tracer, ERROR_LIMIT,
                           "the model is past the limit of %d products and comparisons of computed "
                           "values; nnc compiles no attention at scale",
                           MODEL_MAX_PRODUCTS);
    tracer->products += count;
    Tensor *y = tensor_as_forms(tracer, tensor_spread(tracer, a, shape));
    b = tensor_spread(tracer, b, shape);
    for (size_t i = 0; y && b && i < y->count; i++) {
        WiringForm both[] = {y->forms[i], b->forms[i]};
        if (kind != OPERATION_ABOVE && !(both[0].sources && both[1].sources))
            y->forms[i] = both[0].sources ? wiring_scale(&tracer->wiring, both[0], both[1].bias)
                                          : wiring_scale(&tracer->wiring, both[1], both[0].bias);
        else
            y->forms[i] = wiring_operate(&tracer->wiring, (Operation){.kind = kind}, both);
    }
    return b ? y : NULL;
}

const Tensor *tensor_power(OnnxReader *tracer, const Tensor *x, double exponent) {
    const Expression *v = FORMULA_INPUT(0);
    if (exponent == 2)
        return tensor_apply(tracer, "square", FORMULA(MULTIPLY, v, v), x);
    if (exponent == -1)
        return tensor_apply(tracer, "reciprocal", FORMULA(DIVIDE, FORMULA_NUMBER(1), v), x);
    return tensor_apply(tracer, "power", FORMULA(POWER, v, FORMULA_NUMBER(exponent)), x);
}

static const Tensor *constant_powers(OnnxReader *tracer, const Tensor *x, const Tensor *exponents) {
    TensorShape shape = x->shape;
    if (!shape_broadcast(tracer, &shape, &exponents->shape) ||
        !tensor_check_finite(tracer, exponents))
        return NULL;
    x = tensor_spread(tracer, x, shape);
    if (exponents->count == 1)
        return tensor_power(tracer, x, exponents->numbers[0]);
    exponents = tensor_expand(tracer, exponents, shape);
    Tensor *y = exponents ? tensor_as_forms(tracer, x) : NULL;
    for (size_t i = 0; y && i < y->count; i++) {
        Tensor element = {.count = 1, .type = y->type, .forms = y->forms + i};
        const Tensor *power = tensor_power(tracer, &element, exponents->numbers[i]);
        if (!power)
            return NULL;
        y->forms[i] = power->forms[0];
    }
    return y;
}

static const Tensor *computed_powers(OnnxReader *tracer, const Tensor *base,
                                     const Tensor *exponent) {
    const Expression *x = FORMULA_INPUT(0);
    const Tensor *rate = tensor_apply(tracer, "log", FORMULA(LN, x), base);
    if (rate && rate->numbers && !tensor_is_finite(rate))
        return tracer_fail(tracer, ERROR_INPUT, "a base with a computed exponent must be above 0");
    return tensor_apply(tracer, "exp", FORMULA(EXP, x),
                        tensor_combine(tracer, SCALAR_MULTIPLY, rate, exponent));
}

// The u of a tensor that is 1 + exp(u), or NULL.
static const Tensor *logistic_exponent(OnnxReader *tracer, const Tensor *x) {
    const Expression *v = FORMULA_INPUT(0), *one = FORMULA_NUMBER(1);
    bool adds_one = x->formula == FORMULA(ADD, v, one) || x->formula == FORMULA(ADD, one, v);
    return adds_one && x->parent->formula == FORMULA(EXP, v)
               ? tensor_reshape(tracer, x->parent->parent, x->shape)
               : NULL;
}

const Tensor *onnx_reciprocal(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    return tensor_combine(call->tracer, SCALAR_DIVIDE, tensor_scalar(call->tracer, x->type, 1), x);
}

const Tensor *tensor_multiply(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                              const Tensor *b) {
    if (operation == SCALAR_POWER)
        return b->numbers ? constant_powers(tracer, a, b) : computed_powers(tracer, a, b);
    // A runtime lets the exponential overflow, and divides by infinity.
    const Tensor *exponent = operation == SCALAR_DIVIDE ? logistic_exponent(tracer, b) : NULL;
    if (exponent) {
        const Tensor *opposite =
            tensor_combine(tracer, SCALAR_MULTIPLY, exponent, tensor_scalar(tracer, b->type, -1));
        return tensor_combine(tracer, SCALAR_MULTIPLY, a,
                              tensor_activate(tracer, ACTIVATION_SIGMOID, opposite, 0));
    }
    const Expression *formula = elementwise_node(
        tracer, operation, (const Expression *[3]){FORMULA_INPUT(0), FORMULA_INPUT(1)});
    const Tensor *fused = elementwise_fuse(tracer, (Elementwise){formula, 2, {a, b}});
    if (fused)
        return fused;
    if (operation == SCALAR_DIVIDE)
        return tensor_combine(tracer, SCALAR_MULTIPLY, a, tensor_power(tracer, b, -1));
    return tensor_operate(tracer, OPERATION_PRODUCT, a, b);
}
