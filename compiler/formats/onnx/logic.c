// Comparisons and choices. A truth value is 1 or 0.
#include <math.h>

#include "formats/onnx/elementwise.h"

static const Tensor *as_truth(OnnxReader *tracer, const Tensor *y) {
    return tensor_as_integers(tracer, y, ONNX_TYPE(BOOL), (IntegerRange){0, 1});
}

static const Tensor *one_minus(OnnxReader *tracer, const Tensor *truth) {
    return truth ? tensor_combine(tracer, SCALAR_SUBTRACT, tensor_scalar(tracer, truth->type, 1),
                                  truth)
                 : NULL;
}

static const Tensor *compare_constants(OnnxReader *tracer, Outcomes wanted, const Tensor *a,
                                       const Tensor *b) {
    TensorShape shape = a->shape;
    if (!shape_broadcast(tracer, &shape, &b->shape))
        return NULL;
    a = tensor_expand(tracer, a, shape);
    b = tensor_expand(tracer, b, shape);
    Tensor *y = a && b ? tensor_new(tracer, shape, ONNX_TYPE(BOOL), true) : NULL;
    for (size_t i = 0; y && i < y->count; i++) {
        double p = a->numbers[i], q = b->numbers[i];
        y->numbers[i] = (wanted & OUTCOME_LESS && p < q) || (wanted & OUTCOME_EQUAL && p == q) ||
                        (wanted & OUTCOME_GREATER && p > q);
    }
    return y;
}

// The outcomes that are not a tie, or if a tie is wanted, the opposite of the others.
const Tensor *tensor_compare(OnnxReader *tracer, Outcomes wanted, const Tensor *a,
                             const Tensor *b) {
    if (!a || !b || (a->numbers && b->numbers))
        return a && b ? compare_constants(tracer, wanted, a, b) : NULL;
    bool opposite = wanted & OUTCOME_EQUAL;
    bool less = (bool)(wanted & OUTCOME_LESS) != opposite;
    bool greater = (bool)(wanted & OUTCOME_GREATER) != opposite;
    const Expression *gap = FORMULA(SUBTRACT, FORMULA_INPUT(!greater), FORMULA_INPUT(greater));
    const Expression *formula = FORMULA(SELECT, less && greater ? FORMULA(ABS, gap) : gap,
                                        FORMULA_NUMBER(!opposite), FORMULA_NUMBER(opposite));
    const Tensor *y = elementwise_fuse(tracer, (Elementwise){formula, 2, {a, b}});
    if (y)
        return as_truth(tracer, y);
    y = tensor_operate(tracer, OPERATION_ABOVE, greater ? a : b, greater ? b : a);
    if (less && greater)
        y = tensor_combine(tracer, SCALAR_ADD, y, tensor_operate(tracer, OPERATION_ABOVE, b, a));
    return as_truth(tracer, opposite ? one_minus(tracer, y) : y);
}

const Tensor *onnx_compare(const OnnxCall *call) {
    return tensor_compare(call->tracer, (Outcomes)call->variant, call->inputs[0],
                          call_second_operand(call));
}

const Tensor *onnx_not(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    return tensor_compare(call->tracer, OUTCOME_LESS | OUTCOME_EQUAL, x,
                          tensor_scalar(call->tracer, x->type, 0));
}

// The inputs are real numbers.
const Tensor *onnx_is_special(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    bool nan = g_str_equal(call->row->name, "IsNaN");
    if (nan && x->quotient[0]) {
        const Tensor *size =
            tensor_combine(tracer, SCALAR_MAX, tensor_absolute(tracer, x->quotient[0]),
                           tensor_absolute(tracer, x->quotient[1]));
        return tensor_compare(tracer, OUTCOME_LESS | OUTCOME_EQUAL,
                              tensor_expand(tracer, size, x->shape),
                              tensor_scalar(tracer, x->type, 0));
    }
    if (x->partial)
        return call_seeks_nan(call, ONNX_TYPE(BOOL));
    Tensor *y = tensor_new(tracer, x->shape, ONNX_TYPE(BOOL), true);
    if (y && nan && x->forms)
        y->nan_of = x;
    for (size_t i = 0; y && x->numbers && i < y->count; i++) {
        const char *side = x->numbers[i] > 0 ? "detect_positive" : "detect_negative";
        y->numbers[i] =
            nan ? isnan(x->numbers[i]) != 0 : isinf(x->numbers[i]) && call_integer(call, side, 1);
    }
    return y;
}

static const Tensor *choose_by_constants(OnnxReader *tracer, const Tensor *condition,
                                         const Tensor *yes, const Tensor *no) {
    TensorShape shape = yes->shape;
    if (!shape_broadcast(tracer, &shape, &no->shape) ||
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

// Products with 1 and 0, and their sum, do not round.
const Tensor *tensor_choose(OnnxReader *tracer, const Tensor *condition, const Tensor *yes,
                            const Tensor *no) {
    if (!condition || !yes || !no)
        return NULL;
    if (condition->numbers)
        return choose_by_constants(tracer, condition, yes, no);
    const Expression *formula =
        FORMULA(SELECT, FORMULA_INPUT(0), FORMULA_INPUT(1), FORMULA_INPUT(2));
    const Tensor *fused = elementwise_fuse(tracer, (Elementwise){formula, 3, {condition, yes, no}});
    if (fused)
        return fused;
    const Tensor *otherwise = tensor_named(tracer, one_minus(tracer, condition));
    return tensor_combine(tracer, SCALAR_ADD,
                          tensor_operate(tracer, OPERATION_GATE, yes, condition),
                          tensor_operate(tracer, OPERATION_GATE, no, otherwise));
}

const Tensor *onnx_where(const OnnxCall *call) {
    const Tensor *condition = call->inputs[0], *yes = call->inputs[1], *no = call->inputs[2];
    const Tensor *y = tensor_choose(call->tracer, condition, yes, no);
    if (y && condition->nan_of == no && yes->numbers)
        return tensor_impute(call->tracer, y, yes);
    call->tracer->reports_missing |= condition->nan_of != NULL;
    return y;
}
