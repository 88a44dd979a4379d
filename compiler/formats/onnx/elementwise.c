#include "formats/onnx/elementwise.h"

#include <math.h>

// Past these, the parts of a formula stay layers of their own.
enum { MAX_ANCESTORS = 16, MAX_FUSED_NODES = 48 };

const Expression *elementwise_number(OnnxReader *tracer, double value) {
    if (!isfinite(value))
        tracer_fail(tracer, ERROR_INPUT, "one of its constants is not finite");
    g_auto(Rational) exact = RATIONAL_ZERO;
    rational_set_double(exact, isfinite(value) ? value : 0);
    return expression_rational(tracer->formulas, exact);
}

static bool is_zero(const Expression *node) {
    return node->kind == SCALAR_CONSTANT && fmpq_is_zero(node->value);
}

static bool is_one(const Expression *node) {
    return node->kind == SCALAR_CONSTANT && fmpq_is_one(node->value);
}

// A choice by the 1 or 0 of another choice is made by that one's condition.
static const Expression *choice(OnnxReader *tracer, const Expression *condition,
                                const Expression *yes, const Expression *no) {
    const Expression *const *inner = condition->operand;
    if (condition->kind == SCALAR_SELECT && is_one(inner[1]) && is_zero(inner[2]))
        return choice(tracer, inner[0], yes, no);
    if (condition->kind == SCALAR_SELECT && is_zero(inner[1]) && is_one(inner[2]))
        return choice(tracer, inner[0], no, yes);
    return expression_select(tracer->formulas, condition, yes, no);
}

const Expression *elementwise_node(OnnxReader *tracer, ScalarOp operation,
                                   const Expression *const operands[3]) {
    const Expression *a = operands[0], *b = operands[1];
    if (operation == SCALAR_SELECT)
        return choice(tracer, a, b, operands[2]);
    if (((operation == SCALAR_ADD || operation == SCALAR_SUBTRACT) && is_zero(b)) ||
        ((operation == SCALAR_MULTIPLY || operation == SCALAR_DIVIDE) && is_one(b)))
        return a;
    if (operation == SCALAR_POWER && is_one(b))
        return a;
    if ((operation == SCALAR_ADD && is_zero(a)) || (operation == SCALAR_MULTIPLY && is_one(a)))
        return b;
    return expression_apply(tracer->formulas, operation, a, b, NULL);
}

double elementwise_value(ScalarOp operation, double a, double b) {
    static double (*const FUNCTIONS[])(double) = {
        [SCALAR_ABS] = fabs,  [SCALAR_FLOOR] = floor, [SCALAR_CEIL] = ceil,  [SCALAR_SQRT] = sqrt,
        [SCALAR_EXP] = exp,   [SCALAR_LN] = log,      [SCALAR_SIN] = sin,    [SCALAR_COS] = cos,
        [SCALAR_ERF] = erf,   [SCALAR_ATAN] = atan,   [SCALAR_ASIN] = asin,  [SCALAR_ACOS] = acos,
        [SCALAR_TANH] = tanh, [SCALAR_EXPM1] = expm1, [SCALAR_LOG1P] = log1p};
    switch (operation) {
    case SCALAR_ADD:
        return a + b;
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
    case SCALAR_NEGATE:
        return -a;
    case SCALAR_SIGMOID:
        return 1 / (1 + exp(-a));
    default:
        return FUNCTIONS[operation](a);
    }
}

static const Tensor *fold(OnnxReader *tracer, const Expression *formula, const Tensor *x) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    g_autofree double *values = g_new0(double, nodes->len);
    Tensor *y = tensor_new(tracer, x->shape, x->type, true);
    for (size_t i = 0; y && i < y->count; i++) {
        for (size_t n = 0; n < nodes->len; n++) {
            const Expression *node = nodes->pdata[n];
            double of[3] = {0};
            for (size_t k = 0; k < 3 && node->operand[k]; k++)
                of[k] = values[expression_place(nodes, node->operand[k])];
            values[n] = node->kind == SCALAR_INPUT      ? x->numbers[i]
                        : node->kind == SCALAR_CONSTANT ? fmpq_get_d(node->value)
                        : node->kind == SCALAR_SELECT   ? (of[0] > 0 ? of[1] : of[2])
                                                      : elementwise_value(node->kind, of[0], of[1]);
        }
        y->numbers[i] = type_round(y->type, values[nodes->len - 1]);
    }
    return y;
}

const Tensor *tensor_apply(OnnxReader *tracer, const char *name, const Expression *formula,
                           const Tensor *x) {
    if (!x || tracer->error || formula->kind == SCALAR_INPUT)
        return tracer->error ? NULL : x;
    if (x->numbers)
        return fold(tracer, formula, x);
    if (formula->kind == SCALAR_CONSTANT)
        return tensor_spread(tracer, tensor_scalar(tracer, x->type, fmpq_get_d(formula->value)),
                             x->shape);
    Tensor *y = tensor_as_forms(tracer, x);
    if (!y)
        return NULL;
    wiring_activate(&tracer->wiring, activation_of_formula(tracer->activations, name, formula),
                    y->forms, y->count);
    y->parent = x;
    y->formula = formula;
    return y;
}

// Tensors that share their forms differ in shape only.
static bool descends_from(const Tensor *tensor, const Tensor *ancestor) {
    for (size_t steps = 0; tensor && steps < MAX_ANCESTORS; steps++, tensor = tensor->parent)
        if (tensor->forms == ancestor->forms)
            return true;
    return false;
}

static bool is_one_number(const Tensor *constant) {
    for (size_t i = 1; i < constant->count; i++)
        if (constant->numbers[i] != constant->numbers[0])
            return false;
    return constant->count && isfinite(constant->numbers[0]);
}

// Sets `shape` to that of the result. NULL if there is none, or if it would be broadcast.
static const Tensor *common_ancestor(OnnxReader *tracer, Elementwise step, TensorShape *shape) {
    const Tensor *ancestor = NULL;
    *shape = (TensorShape){0};
    for (size_t i = 0; i < step.count; i++) {
        const Tensor *operand = step.tensors[i];
        if (!operand || !shape_broadcast(tracer, shape, &operand->shape) ||
            (operand->numbers && !is_one_number(operand)))
            return NULL;
        ancestor = ancestor || operand->numbers ? ancestor : operand;
    }
    if (!ancestor || ancestor->count != shape_span(shape, 0, shape->rank))
        return NULL;
    for (size_t steps = 0; ancestor && steps < MAX_ANCESTORS; steps++) {
        bool common = true;
        for (size_t i = 0; i < step.count; i++)
            common &= step.tensors[i]->numbers || descends_from(step.tensors[i], ancestor);
        if (common)
            return ancestor;
        ancestor = ancestor->parent;
    }
    return NULL;
}

static const Expression *formula_over(OnnxReader *tracer, const Tensor *tensor,
                                      const Tensor *ancestor) {
    if (tensor->numbers)
        return FORMULA_NUMBER(tensor->numbers[0]);
    if (tensor->forms == ancestor->forms)
        return FORMULA_INPUT(0);
    const Expression *inner = formula_over(tracer, tensor->parent, ancestor);
    return expression_import(tracer->formulas, tensor->formula, &inner);
}

// Sets the parent, formula and shape of `result`.
static bool trace_lineage(OnnxReader *tracer, Elementwise step, Tensor *result) {
    const Tensor *ancestor = common_ancestor(tracer, step, &result->shape);
    if (!ancestor)
        return false;
    const Expression *inputs[G_N_ELEMENTS(step.tensors)];
    for (size_t i = 0; i < step.count; i++)
        inputs[i] = formula_over(tracer, step.tensors[i], ancestor);
    const Expression *top = expression_import(tracer->formulas, step.formula, inputs);
    g_autoptr(GPtrArray) nodes = expression_nodes(top);
    result->parent = ancestor;
    result->formula = top->operand[0] ? elementwise_node(tracer, top->kind, top->operand) : top;
    return nodes->len <= MAX_FUSED_NODES;
}

// Code computes both sides of a choice. Where it is by a threshold on x, a side that is not taken
// sees the threshold in place of x, so that it can't overflow.
static const Expression *guarded(OnnxReader *tracer, const Expression *top) {
    if (top->kind != SCALAR_SELECT)
        return top;
    const Expression *x = FORMULA_INPUT(0), *gap = top->operand[0];
    bool subtracts = gap->kind == SCALAR_SUBTRACT;
    const Expression *ends[] = {subtracts ? gap->operand[0] : gap,
                                subtracts ? gap->operand[1] : FORMULA_NUMBER(0)};
    bool rising = ends[0] == x;
    const Expression *threshold = ends[rising ? 1 : 0], *sides[2];
    if (ends[rising ? 0 : 1] != x || threshold->kind != SCALAR_CONSTANT)
        return top;
    for (size_t i = 0; i < 2; i++) {
        const Expression *kept =
            (i == 0) == rising ? FORMULA(MAX, x, threshold) : FORMULA(MIN, x, threshold);
        const Expression *side = top->operand[1 + i];
        sides[i] = side == x ? x : expression_import(tracer->formulas, side, &kept);
    }
    return FORMULA(SELECT, gap, sides[0], sides[1]);
}

const Tensor *elementwise_fuse(OnnxReader *tracer, Elementwise step) {
    Tensor plan = {0};
    if (!trace_lineage(tracer, step, &plan))
        return NULL;
    const Tensor *y = tensor_apply(tracer, "formula", guarded(tracer, plan.formula), plan.parent);
    return tensor_as_type(tracer, tensor_reshape(tracer, y, plan.shape),
                          step.tensors[step.count - 1]->type);
}

const Tensor *elementwise_note(OnnxReader *tracer, const Tensor *y, Elementwise step) {
    Tensor plan = {0};
    if (!y || y->numbers || !trace_lineage(tracer, step, &plan) || y->forms == plan.parent->forms)
        return y;
    Tensor *noted = arena_copy(tracer->arena, y, 1, sizeof *y);
    noted->parent = plan.parent;
    noted->formula = plan.formula;
    return noted;
}
