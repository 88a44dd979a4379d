// The table of operators. Each row lists every attribute that any opset gives the operator, so an
// attribute from a later opset, which might change its meaning, is refused and never ignored.
#include "formats/onnx/operators.h"

#include <math.h>
#include <string.h>

enum { MANY = 0 };

#define OLD_BROADCAST " axis broadcast "
#define REDUCTION " axes keepdims noop_with_empty_axes "

static const OperatorRow STANDARD[] = {
    {"Gemm", onnx_gemm, 2, 3, 0, " alpha beta transA transB broadcast ", REACH_PRODUCT,
     TYPING_COMPUTES},
    {"MatMul", onnx_matmul, 2, 2, 0, "", REACH_PRODUCT, TYPING_COMPUTES},
    {"Conv", onnx_conv, 2, 3, 0, " auto_pad dilations group kernel_shape pads strides ", REACH_ROW,
     TYPING_COMPUTES},
    {"BatchNormalization", onnx_batch_normalization, 5, 5, 0,
     " epsilon is_test momentum spatial training_mode ", REACH_ROW, TYPING_COMPUTES},

    {"Add", onnx_arithmetic, 2, 2, SCALAR_ADD, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Sub", onnx_arithmetic, 2, 2, SCALAR_SUBTRACT, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Mul", onnx_arithmetic, 2, 2, SCALAR_MULTIPLY, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Div", onnx_arithmetic, 2, 2, SCALAR_DIVIDE, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Pow", onnx_arithmetic, 2, 2, SCALAR_POWER, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Equal", onnx_arithmetic, 2, 2, SCALAR_EQUAL, OLD_BROADCAST, REACH_EACH, TYPING_CHOOSES},
    {"Sum", onnx_arithmetic, 1, MANY, SCALAR_ADD, "", REACH_EACH, TYPING_COMPUTES},
    {"Mean", onnx_mean, 1, MANY, SCALAR_ADD, "", REACH_EACH, TYPING_COMPUTES},
    {"Max", onnx_arithmetic, 1, MANY, SCALAR_MAX, "", REACH_EACH, TYPING_CHOOSES},
    {"Min", onnx_arithmetic, 1, MANY, SCALAR_MIN, "", REACH_EACH, TYPING_CHOOSES},
    {"Neg", onnx_negate, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Sqrt", onnx_square_root, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Reciprocal", onnx_reciprocal, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Where", onnx_where, 3, 3, 0, "", REACH_EACH, TYPING_CHOOSES},
    {"ReduceSum", onnx_reduce, 1, 2, SCALAR_ADD, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceMean", onnx_reduce_mean, 1, 2, SCALAR_ADD, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceProd", onnx_reduce, 1, 2, SCALAR_MULTIPLY, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceMax", onnx_reduce, 1, 2, SCALAR_MAX, REDUCTION, REACH_REDUCE, TYPING_CHOOSES},
    {"ReduceMin", onnx_reduce, 1, 2, SCALAR_MIN, REDUCTION, REACH_REDUCE, TYPING_CHOOSES},

    {"Relu", onnx_activation, 1, 1, 0, "", REACH_EACH, TYPING_CHOOSES},
    {"Sigmoid", onnx_activation, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Tanh", onnx_activation, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Softmax", onnx_softmax, 1, 1, 0, " axis ", REACH_SOFTMAX, TYPING_COMPUTES},
    {"LeakyRelu", onnx_leaky_relu, 1, 1, 0, " alpha ", REACH_EACH, TYPING_COMPUTES},
    {"PRelu", onnx_prelu, 2, 2, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Abs", onnx_abs, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Clip", onnx_clip, 1, 3, 0, " min max ", REACH_EACH, TYPING_CHOOSES},
    {"HardSigmoid", onnx_hard_sigmoid, 1, 1, 0, " alpha beta ", REACH_EACH, TYPING_COMPUTES},

    {"Identity", onnx_identity, 1, 1, 0, "", REACH_FIRST, TYPING_MOVES},
    {"Dropout", onnx_dropout, 1, 3, 0, " is_test ratio seed ", REACH_FIRST, TYPING_MOVES},
    {"Cast", onnx_cast, 1, 1, 0, " to saturate round_mode ", REACH_FIRST, TYPING_MOVES},
    {"CastLike", onnx_cast, 2, 2, 0, " saturate round_mode ", REACH_FIRST, TYPING_MOVES},
    {"Constant", onnx_constant, 0, 1, 0,
     " sparse_value value value_float value_floats value_int value_ints ", REACH_EACH,
     TYPING_CHOOSES},
    {"ConstantOfShape", onnx_constant_of_shape, 1, 1, 0, " value ", REACH_EXPAND, TYPING_CHOOSES},
    {"Shape", onnx_shape, 1, 1, 0, " start end ", REACH_SHAPE, TYPING_CHOOSES},
    {"Flatten", onnx_flatten, 1, 1, 0, " axis ", REACH_FLATTEN, TYPING_MOVES},
    {"Reshape", onnx_reshape, 1, 2, 0, " shape allowzero ", REACH_RESHAPE, TYPING_MOVES},
    {"Squeeze", onnx_squeeze, 1, 2, 0, " axes ", REACH_SQUEEZE, TYPING_MOVES},
    {"Unsqueeze", onnx_unsqueeze, 1, 2, 0, " axes ", REACH_UNSQUEEZE, TYPING_MOVES},
    {"Expand", onnx_expand, 2, 2, 0, "", REACH_EXPAND, TYPING_MOVES},
    {"Transpose", onnx_transpose, 1, 1, 0, " perm ", REACH_TRANSPOSE, TYPING_MOVES},
    {"Gather", onnx_gather, 2, 2, 0, " axis ", REACH_GATHER, TYPING_MOVES},
    {"Concat", onnx_concat, 1, MANY, 0, " axis ", REACH_CONCAT, TYPING_CHOOSES},
    {"Split", onnx_split, 1, 2, 0, " axis split num_outputs ", REACH_SPLIT, TYPING_MOVES},
    {"Slice", onnx_slice, 1, 5, 0, " starts ends axes ", REACH_SLICE, TYPING_MOVES},
    {0},
};

static const OperatorRow MACHINE_LEARNING[] = {
    {"Scaler", onnx_scaler, 1, 1, 0, " offset scale ", REACH_ROW, TYPING_TO_FLOAT},
    {"LinearRegressor", onnx_linear_regressor, 1, 1, 0,
     " coefficients intercepts post_transform targets ", REACH_ROW, TYPING_TO_FLOAT},
    {"LinearClassifier", onnx_linear_classifier, 1, 1, 0,
     " classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform ",
     REACH_ROW, TYPING_TO_FLOAT},
    {"Normalizer", onnx_normalizer, 1, 1, 0, " norm ", REACH_ROW, TYPING_TO_FLOAT},
    {"ArrayFeatureExtractor", onnx_feature_extractor, 2, 2, 0, "", REACH_ROW, TYPING_MOVES},
    {"ZipMap", onnx_identity, 1, 1, 0, " classlabels_int64s classlabels_strings ", REACH_FIRST,
     TYPING_MOVES},
    {0},
};

const OperatorRow *operator_row(const Onnx__NodeProto *node) {
    const char *domain = node->domain ? node->domain : "";
    const OperatorRow *row = !*domain || g_str_equal(domain, "ai.onnx") ? STANDARD
                             : g_str_equal(domain, "ai.onnx.ml")        ? MACHINE_LEARNING
                                                                        : NULL;
    for (; row && row->name; row++)
        if (g_strcmp0(row->name, node->op_type) == 0)
            return row;
    return NULL;
}

const char *operator_show_node(OnnxReader *tracer, const Onnx__NodeProto *node) {
    const char *name = node->name;
    for (size_t i = 0; (!name || !*name) && i < node->n_output; i++)
        name = node->output[i];
    return arena_printf(tracer->arena, "node \"%s\" (%s)", tracer_quote(tracer, name),
                        tracer_quote(tracer, node->op_type));
}

static bool check_signature(const OnnxCall *call, const OperatorRow *row) {
    OnnxReader *tracer = call->tracer;
    if (row->most_inputs != MANY && call->input_count > row->most_inputs)
        return tracer_fail(tracer, ERROR_INPUT, "it has too many inputs");
    size_t required = row->most_inputs == MANY ? MAX(call->input_count, 1) : row->least_inputs;
    for (size_t i = 0; i < required; i++)
        if (!call_input(call, i))
            return tracer_fail(tracer, ERROR_INPUT, "its input number %zu is missing", i + 1);
    for (size_t i = 0; i < call->node->n_attribute; i++) {
        const char *name = tracer_quote(tracer, call->node->attribute[i]->name);
        // Opset 1 has this hint about memory on most operators.
        if (!g_str_equal(name, "consumed_inputs") &&
            !strstr(row->attributes, arena_printf(tracer->arena, " %s ", name)))
            return tracer_fail(tracer, ERROR_INPUT, "its attribute \"%s\" is not supported", name);
    }
    return true;
}

bool operator_run(OnnxCall *call) {
    const OperatorRow *row = call->row;
    if (!row)
        return tracer_fail(call->tracer, ERROR_INPUT, "this operator is not supported");
    call->variant = row->variant;
    if (check_signature(call, row) && types_check_operands(call))
        call->outputs[0] = row->run(call);
    return !call->tracer->error && types_check_results(call);
}

const Tensor *call_input(const OnnxCall *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

const Onnx__AttributeProto *call_attribute(const OnnxCall *call, const char *name) {
    for (size_t i = 0; i < call->node->n_attribute; i++)
        if (g_strcmp0(call->node->attribute[i]->name, name) == 0)
            return call->node->attribute[i];
    return NULL;
}

// Writers built on proto3 leave a zero out, so only another field's presence shows a wrong type.
static const Onnx__AttributeProto *scalar_attribute(const OnnxCall *call, const char *name,
                                                    bool real) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (attribute &&
        ((real ? attribute->has_i && !attribute->has_f : attribute->has_f && !attribute->has_i) ||
         attribute->s.len || attribute->t || attribute->n_ints || attribute->n_floats))
        return tracer_fail(call->tracer, ERROR_INPUT, "its attribute \"%s\" should be %s", name,
                           real ? "a float" : "an integer");
    return attribute;
}

int64_t call_integer(const OnnxCall *call, const char *name, int64_t fallback) {
    const Onnx__AttributeProto *attribute = scalar_attribute(call, name, false);
    return attribute ? attribute->i : fallback;
}

double call_real(const OnnxCall *call, const char *name, double fallback) {
    const Onnx__AttributeProto *attribute = scalar_attribute(call, name, true);
    return attribute ? attribute->f : (float)fallback;
}

const char *call_text(const OnnxCall *call, const char *name, const char *fallback) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute || !attribute->s.len)
        return fallback;
    return arena_printf(call->tracer->arena, "%.*s", (int)attribute->s.len, attribute->s.data);
}

const Tensor *call_reals(const OnnxCall *call, const char *name, double fallback) {
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (!attribute || !attribute->n_floats)
        return tensor_scalar(call->tracer, ONNX_TYPE(FLOAT), fallback);
    Tensor *list =
        tensor_new(call->tracer, (TensorShape){1, {attribute->n_floats}}, ONNX_TYPE(FLOAT), true);
    for (size_t i = 0; list && i < list->count; i++)
        list->numbers[i] = attribute->floats[i];
    return list;
}

const Tensor *call_constant(const OnnxCall *call, size_t index, const char *what) {
    if (!call->inputs[index]->numbers)
        return tracer_fail(call->tracer, ERROR_INPUT, "its %s must not depend on the model's input",
                           what);
    return call->inputs[index];
}

int64_t saturated_integer(double value) {
    return isnan(value) ? 0 : (int64_t)CLAMP(value, -0x1p62, 0x1p62);
}

bool call_integers(const OnnxCall *call, const char *name, size_t input, Integers *list) {
    if (!call_input(call, input)) {
        const Onnx__AttributeProto *attribute = call_attribute(call, name);
        *list = attribute ? (Integers){true, attribute->n_ints, attribute->ints} : (Integers){0};
        return true;
    }
    const Tensor *tensor = call_constant(call, input, name);
    if (!tensor || !tracer_spend(call->tracer, (double)tensor->count, true))
        return false;
    if (!type_is_integer(tensor->type) && call->opset > 1)
        return tracer_fail(call->tracer, ERROR_INPUT, "its %s should be integers", name);
    int64_t *values = ARENA_NEW(call->tracer->arena, int64_t, tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        values[i] = saturated_integer(tensor->numbers[i]);
    *list = (Integers){true, tensor->count, values};
    return true;
}

bool call_axis(const OnnxCall *call, int64_t axis, size_t rank, size_t limit, size_t *result) {
    *result = (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
    return *result < limit ||
           tracer_fail(call->tracer, ERROR_INPUT,
                       "there is no axis %" G_GINT64_FORMAT " in a tensor of rank %zu", axis, rank);
}

bool call_axes(const OnnxCall *call, Integers list, size_t rank, bool marked[MODEL_MAX_RANK]) {
    for (size_t i = 0; i < list.count; i++) {
        size_t axis = 0;
        if (!call_axis(call, list.values[i], rank, rank, &axis))
            return false;
        if (marked[axis])
            return tracer_fail(call->tracer, ERROR_INPUT, "it lists axis %zu twice", axis);
        marked[axis] = true;
    }
    return true;
}
