// The operators that are a formula of one value. Each is written so that no step overflows, or
// cancels, where the result is an ordinary number.
#include <math.h>

#include "formats/onnx/elementwise.h"

typedef const Expression *FunctionFormula(OnnxReader *tracer, const OnnxCall *call,
                                          const Expression *x);

#define NUMBER FORMULA_NUMBER
#define SETTING(name, fallback) NUMBER(call_real(call, name, fallback))
#define DEFINE(name)                                                                               \
    static const Expression *name(OnnxReader *tracer, const OnnxCall *call G_GNUC_UNUSED,          \
                                  const Expression *x)

// The row's variant.
DEFINE(plain) {
    return elementwise_node(tracer, call->variant, (const Expression *[3]){x});
}

// max(x, 0) + height * (exp(min(x, 0) / width) - 1)
static const Expression *exponential_unit(OnnxReader *tracer, const Expression *x,
                                          const Expression *height, const Expression *width) {
    const Expression *below = FORMULA(EXPM1, FORMULA(DIVIDE, FORMULA(MIN, x, NUMBER(0)), width));
    return FORMULA(ADD, FORMULA(MAX, x, NUMBER(0)), FORMULA(MULTIPLY, below, height));
}

DEFINE(elu) {
    return exponential_unit(tracer, x, SETTING("alpha", 1), NUMBER(1));
}

DEFINE(selu) {
    return FORMULA(MULTIPLY,
                   exponential_unit(tracer, x, SETTING("alpha", 1.6732632423543772), NUMBER(1)),
                   SETTING("gamma", 1.0507009873554805));
}

DEFINE(celu) {
    if (call_real(call, "alpha", 1) == 0)
        return tracer_fail(tracer, ERROR_INPUT, "its alpha is 0");
    return exponential_unit(tracer, x, SETTING("alpha", 1), SETTING("alpha", 1));
}

// (1 + tanh(u)) / 2 is sigmoid(2 u), which has reached 0 or 1 long before the cube could overflow.
DEFINE(gelu) {
    const char *kind = call_text(call, "approximate", "none");
    if (g_str_equal(kind, "none")) {
        const Expression *error = FORMULA(ERF, FORMULA(MULTIPLY, x, NUMBER(M_SQRT1_2)));
        return FORMULA(MULTIPLY, x,
                       FORMULA(ADD, FORMULA(MULTIPLY, error, NUMBER(0.5)), NUMBER(0.5)));
    }
    if (!g_str_equal(kind, "tanh"))
        return call_refuse_text(call, "approximate");
    double slope = 2 * sqrt(M_2_PI);
    const Expression *near = FORMULA(MIN, FORMULA(MAX, x, NUMBER(-64)), NUMBER(64));
    const Expression *cubic =
        FORMULA(MULTIPLY, FORMULA(MULTIPLY, near, near), NUMBER(0.044715 * slope));
    return FORMULA(MULTIPLY, x,
                   FORMULA(SIGMOID, FORMULA(MULTIPLY, near, FORMULA(ADD, cubic, NUMBER(slope)))));
}

DEFINE(swish) {
    return FORMULA(MULTIPLY, x, FORMULA(SIGMOID, FORMULA(MULTIPLY, x, SETTING("alpha", 1))));
}

DEFINE(hard_swish) {
    const Expression *ramp = FORMULA(ADD, FORMULA(DIVIDE, x, NUMBER(6)), NUMBER(0.5));
    return FORMULA(MULTIPLY, x, FORMULA(MIN, FORMULA(MAX, ramp, NUMBER(0)), NUMBER(1)));
}

DEFINE(softplus) {
    return FORMULA(ADD, FORMULA(MAX, x, NUMBER(0)),
                   FORMULA(LOG1P, FORMULA(EXP, FORMULA(NEGATE, FORMULA(ABS, x)))));
}

DEFINE(mish) {
    return FORMULA(MULTIPLY, x, FORMULA(TANH, softplus(tracer, call, x)));
}

DEFINE(softsign) {
    return FORMULA(DIVIDE, x, FORMULA(ADD, FORMULA(ABS, x), NUMBER(1)));
}

DEFINE(thresholded_relu) {
    return FORMULA(SELECT, FORMULA(SUBTRACT, x, SETTING("alpha", 1)), x, NUMBER(0));
}

DEFINE(shrink) {
    const Expression *edge = SETTING("lambd", 0.5), *bias = SETTING("bias", 0);
    return FORMULA(
        SELECT, FORMULA(NEGATE, FORMULA(ADD, x, edge)), FORMULA(ADD, x, bias),
        FORMULA(SELECT, FORMULA(SUBTRACT, x, edge), FORMULA(SUBTRACT, x, bias), NUMBER(0)));
}

DEFINE(sign) {
    return FORMULA(SELECT, x, NUMBER(1),
                   FORMULA(SELECT, FORMULA(NEGATE, x), NUMBER(-1), NUMBER(0)));
}

DEFINE(tangent) {
    return FORMULA(DIVIDE, FORMULA(SIN, x), FORMULA(COS, x));
}

DEFINE(hyperbolic_sine) {
    const Expression *twice =
        FORMULA(SUBTRACT, FORMULA(EXPM1, x), FORMULA(EXPM1, FORMULA(NEGATE, x)));
    return FORMULA(MULTIPLY, twice, NUMBER(0.5));
}

DEFINE(hyperbolic_cosine) {
    return FORMULA(MULTIPLY, FORMULA(ADD, FORMULA(EXP, x), FORMULA(EXP, FORMULA(NEGATE, x))),
                   NUMBER(0.5));
}

// With m = max(|x|, 1), sqrt(x^2 + 1) is m * sqrt((x/m)^2 + (1/m)^2).
DEFINE(area_sine) {
    const Expression *one = NUMBER(1), *size = FORMULA(ABS, x), *large = FORMULA(MAX, size, one);
    const Expression *a = FORMULA(DIVIDE, size, large), *b = FORMULA(DIVIDE, one, large);
    const Expression *root = FORMULA(
        SQRT, FORMULA(MAX, FORMULA(ADD, FORMULA(MULTIPLY, a, a), FORMULA(MULTIPLY, b, b)), one));
    const Expression *excess = FORMULA(MULTIPLY, size, FORMULA(DIVIDE, a, FORMULA(ADD, root, b)));
    const Expression *value = FORMULA(LOG1P, FORMULA(ADD, size, excess));
    return FORMULA(SELECT, x, value, FORMULA(NEGATE, value));
}

DEFINE(area_cosine) {
    const Expression *excess = FORMULA(SUBTRACT, x, NUMBER(1));
    const Expression *root =
        FORMULA(MULTIPLY, FORMULA(SQRT, excess), FORMULA(SQRT, FORMULA(ADD, x, NUMBER(1))));
    return FORMULA(LOG1P, FORMULA(ADD, excess, root));
}

DEFINE(area_tangent) {
    const Expression *twice =
        FORMULA(SUBTRACT, FORMULA(LOG1P, x), FORMULA(LOG1P, FORMULA(NEGATE, x)));
    return FORMULA(MULTIPLY, twice, NUMBER(0.5));
}

typedef struct {
    OperatorRow row;
    FunctionFormula *formula;
} FunctionRow;

static const Tensor *run_function(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const FunctionRow *function = (const FunctionRow *)call->row;
    g_autofree char *name = g_ascii_strdown(call->row->name, -1);
    return tensor_apply(tracer, name, function->formula(tracer, call, FORMULA_INPUT(0)),
                        call->inputs[0]);
}

#define ROW(name, variant, attributes, formula)                                                    \
    {{name, run_function, 1, 1, variant, attributes, REACH_EACH, TYPING_COMPUTES}, formula}

static const FunctionRow FUNCTIONS[] = {
    ROW("Sigmoid", SCALAR_SIGMOID, "", plain),
    ROW("Tanh", SCALAR_TANH, "", plain),
    ROW("Elu", 0, " alpha ", elu),
    ROW("Selu", 0, " alpha gamma ", selu),
    ROW("Celu", 0, " alpha ", celu),
    ROW("Gelu", 0, " approximate ", gelu),
    ROW("Swish", 0, " alpha ", swish),
    ROW("HardSwish", 0, "", hard_swish),
    ROW("Mish", 0, "", mish),
    ROW("Softplus", 0, "", softplus),
    ROW("Softsign", 0, "", softsign),
    ROW("ThresholdedRelu", 0, " alpha ", thresholded_relu),
    ROW("Shrink", 0, " bias lambd ", shrink),
    ROW("Sign", 0, "", sign),
    ROW("Sqrt", SCALAR_SQRT, "", plain),
    ROW("Exp", SCALAR_EXP, "", plain),
    ROW("Log", SCALAR_LN, "", plain),
    ROW("Erf", SCALAR_ERF, "", plain),
    ROW("Sin", SCALAR_SIN, "", plain),
    ROW("Cos", SCALAR_COS, "", plain),
    ROW("Tan", 0, "", tangent),
    ROW("Asin", SCALAR_ASIN, "", plain),
    ROW("Acos", SCALAR_ACOS, "", plain),
    ROW("Atan", SCALAR_ATAN, "", plain),
    ROW("Sinh", 0, "", hyperbolic_sine),
    ROW("Cosh", 0, "", hyperbolic_cosine),
    ROW("Asinh", 0, "", area_sine),
    ROW("Acosh", 0, "", area_cosine),
    ROW("Atanh", 0, "", area_tangent),
};

const OperatorRow *function_row(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(FUNCTIONS); i++)
        if (g_strcmp0(FUNCTIONS[i].row.name, name) == 0)
            return &FUNCTIONS[i].row;
    return NULL;
}
