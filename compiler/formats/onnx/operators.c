// The table of operators. Each row lists every attribute that any opset gives the operator, so an
// attribute from a later opset, which might change its meaning, is refused and never ignored.
#include "formats/onnx/operators.h"

#include <string.h>

enum { MANY = 0 };

#define OLD_BROADCAST " axis broadcast "
#define WINDOW " auto_pad dilations kernel_shape pads strides "
#define RECURRENT                                                                                  \
    " activation_alpha activation_beta activations clip direction hidden_size layout "             \
    "output_sequence "
#define REDUCTION " axes keepdims noop_with_empty_axes "

static const OperatorRow STANDARD[] = {
    {"Gemm", onnx_gemm, 2, 3, 0, " alpha beta transA transB broadcast ", REACH_PRODUCT,
     TYPING_COMPUTES},
    {"MatMul", onnx_matmul, 2, 2, 0, "", REACH_LANES, TYPING_COMPUTES},
    {"Einsum", onnx_einsum, 1, MANY, 0, " equation ", REACH_LANES, TYPING_COMPUTES},
    {"Conv", onnx_conv, 2, 3, 0, WINDOW "group ", REACH_LANES, TYPING_COMPUTES},
    {"ConvTranspose", onnx_conv_transpose, 2, 3, 0, WINDOW "group output_padding output_shape ",
     REACH_LANES, TYPING_COMPUTES},
    {"MaxPool", onnx_pool, 1, 1, SCALAR_MAX, WINDOW "ceil_mode storage_order ", REACH_LANES,
     TYPING_MOVES},
    {"AveragePool", onnx_pool, 1, 1, SCALAR_ADD, WINDOW "ceil_mode count_include_pad ", REACH_LANES,
     TYPING_COMPUTES},
    {"LpPool", onnx_norm_pool, 1, 1, SCALAR_ADD, WINDOW "ceil_mode p ", REACH_LANES,
     TYPING_COMPUTES},
    {"GlobalMaxPool", onnx_global_pool, 1, 1, SCALAR_MAX, "", REACH_LANES, TYPING_MOVES},
    {"GlobalAveragePool", onnx_global_pool, 1, 1, SCALAR_ADD, "", REACH_LANES, TYPING_COMPUTES},
    {"BatchNormalization", onnx_batch_normalization, 5, 5, 0,
     " epsilon is_test momentum spatial training_mode ", REACH_ROW, TYPING_COMPUTES},

    {"Add", onnx_arithmetic, 2, 2, SCALAR_ADD, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Sub", onnx_arithmetic, 2, 2, SCALAR_SUBTRACT, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Mul", onnx_arithmetic, 2, 2, SCALAR_MULTIPLY, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Div", onnx_arithmetic, 2, 2, SCALAR_DIVIDE, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Pow", onnx_arithmetic, 2, 2, SCALAR_POWER, OLD_BROADCAST, REACH_EACH, TYPING_COMPUTES},
    {"Sum", onnx_arithmetic, 1, MANY, SCALAR_ADD, "", REACH_EACH, TYPING_COMPUTES},
    {"Mean", onnx_mean, 1, MANY, SCALAR_ADD, "", REACH_EACH, TYPING_COMPUTES},
    {"Max", onnx_arithmetic, 1, MANY, SCALAR_MAX, "", REACH_EACH, TYPING_CHOOSES},
    {"Min", onnx_arithmetic, 1, MANY, SCALAR_MIN, "", REACH_EACH, TYPING_CHOOSES},
    {"Reciprocal", onnx_reciprocal, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Neg", onnx_negate, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},

    {"Equal", onnx_compare, 2, 2, OUTCOME_EQUAL, OLD_BROADCAST, REACH_EACH, TYPING_RANGES},
    {"Less", onnx_compare, 2, 2, OUTCOME_LESS, OLD_BROADCAST, REACH_EACH, TYPING_RANGES},
    {"Greater", onnx_compare, 2, 2, OUTCOME_GREATER, OLD_BROADCAST, REACH_EACH, TYPING_RANGES},
    {"LessOrEqual", onnx_compare, 2, 2, OUTCOME_LESS | OUTCOME_EQUAL, OLD_BROADCAST, REACH_EACH,
     TYPING_RANGES},
    {"GreaterOrEqual", onnx_compare, 2, 2, OUTCOME_GREATER | OUTCOME_EQUAL, OLD_BROADCAST,
     REACH_EACH, TYPING_RANGES},
    {"Xor", onnx_compare, 2, 2, OUTCOME_LESS | OUTCOME_GREATER, OLD_BROADCAST, REACH_EACH,
     TYPING_RANGES},
    {"And", onnx_arithmetic, 2, 2, SCALAR_MIN, OLD_BROADCAST, REACH_EACH, TYPING_CHOOSES},
    {"Or", onnx_arithmetic, 2, 2, SCALAR_MAX, OLD_BROADCAST, REACH_EACH, TYPING_CHOOSES},
    {"Not", onnx_not, 1, 1, 0, "", REACH_EACH, TYPING_RANGES},
    {"IsNaN", onnx_is_special, 1, 1, 0, "", REACH_EACH, TYPING_RANGES},
    {"IsInf", onnx_is_special, 1, 1, 0, " detect_negative detect_positive ", REACH_EACH,
     TYPING_RANGES},
    {"Where", onnx_where, 3, 3, 0, "", REACH_EACH, TYPING_CHOOSES},

    {"ReduceSum", onnx_reduce, 1, 2, SCALAR_ADD, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceMean", onnx_measure, 1, 2, MEASURE_MEAN, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceL1", onnx_measure, 1, 2, MEASURE_L1, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceL2", onnx_measure, 1, 2, MEASURE_L2, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceSumSquare", onnx_measure, 1, 2, MEASURE_SQUARES, REDUCTION, REACH_REDUCE,
     TYPING_COMPUTES},
    {"ReduceLogSum", onnx_measure, 1, 2, MEASURE_LOG_SUM, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceLogSumExp", onnx_measure, 1, 2, MEASURE_LOG_SUM_EXP, REDUCTION, REACH_REDUCE,
     TYPING_COMPUTES},
    {"ReduceProd", onnx_reduce, 1, 2, SCALAR_MULTIPLY, REDUCTION, REACH_REDUCE, TYPING_COMPUTES},
    {"ReduceMax", onnx_reduce, 1, 2, SCALAR_MAX, REDUCTION, REACH_REDUCE, TYPING_CHOOSES},
    {"ReduceMin", onnx_reduce, 1, 2, SCALAR_MIN, REDUCTION, REACH_REDUCE, TYPING_CHOOSES},
    {"CumSum", onnx_cumulative_sum, 2, 2, 0, " exclusive reverse ", REACH_LANES, TYPING_COMPUTES},

    {"ArgMax", onnx_find_extreme, 1, 1, SCALAR_MAX, " axis keepdims select_last_index ",
     REACH_LANES, TYPING_RANGES},
    {"ArgMin", onnx_find_extreme, 1, 1, SCALAR_MIN, " axis keepdims select_last_index ",
     REACH_LANES, TYPING_RANGES},
    {"Hardmax", onnx_hardmax, 1, 1, 0, " axis ", REACH_LANES, TYPING_COMPUTES},
    {"OneHot", onnx_one_hot, 3, 3, 0, " axis ", REACH_LANES, TYPING_RANGES},

    {"LayerNormalization", onnx_layer_normalization, 2, 3, SCALAR_SUBTRACT,
     " axis epsilon stash_type ", REACH_LANES, TYPING_COMPUTES},
    {"RMSNormalization", onnx_layer_normalization, 2, 2, 0, " axis epsilon stash_type ",
     REACH_LANES, TYPING_COMPUTES},
    {"InstanceNormalization", onnx_group_normalization, 3, 3, 0, " epsilon ", REACH_LANES,
     TYPING_COMPUTES},
    {"GroupNormalization", onnx_group_normalization, 3, 3, 0, " epsilon num_groups stash_type ",
     REACH_LANES, TYPING_COMPUTES},
    {"LpNormalization", onnx_lp_normalization, 1, 1, 0, " axis p ", REACH_LANES, TYPING_COMPUTES},
    {"RNN", onnx_rnn, 3, 6, 0, RECURRENT, REACH_LANES, TYPING_COMPUTES},
    {"GRU", onnx_gru, 3, 6, 0, RECURRENT "linear_before_reset ", REACH_LANES, TYPING_COMPUTES},
    {"LSTM", onnx_lstm, 3, 8, 0, RECURRENT "input_forget ", REACH_LANES, TYPING_COMPUTES},

    {"Relu", onnx_relu, 1, 1, 0, "", REACH_EACH, TYPING_CHOOSES},
    {"Softmax", onnx_softmax, 1, 1, 0, " axis ", REACH_LANES, TYPING_COMPUTES},
    {"LogSoftmax", onnx_log_softmax, 1, 1, 0, " axis ", REACH_LANES, TYPING_COMPUTES},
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
    {"Pad", onnx_pad, 1, 4, 0, " mode pads paddings value ", REACH_LANES, TYPING_CHOOSES},
    {"Resize", onnx_resize, 1, 4, 0,
     " antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode ",
     REACH_RESIZE, TYPING_MOVES},
    {"Upsample", onnx_resize, 1, 2, 0, " mode scales ", REACH_RESIZE, TYPING_MOVES},
    {"Tile", onnx_tile, 2, 2, 0, "", REACH_TILE, TYPING_MOVES},
    {"Trilu", onnx_triangle, 1, 2, 0, " upper ", REACH_LANES, TYPING_MOVES},
    {"ReverseSequence", onnx_reverse_sequence, 2, 2, 0, " batch_axis time_axis ", REACH_LANES,
     TYPING_MOVES},
    {"DepthToSpace", onnx_depth_to_space, 1, 1, 0, " blocksize mode ", REACH_LANES, TYPING_MOVES},
    {"SpaceToDepth", onnx_space_to_depth, 1, 1, 0, " blocksize ", REACH_LANES, TYPING_MOVES},
    {"GatherElements", onnx_gather_elements, 2, 2, 0, " axis ", REACH_LANES, TYPING_MOVES},
    {"GatherND", onnx_gather_tuples, 2, 2, 0, " batch_dims ", REACH_LANES, TYPING_MOVES},
    {"Scatter", onnx_scatter_elements, 3, 3, 0, " axis ", REACH_LANES, TYPING_CHOOSES},
    {"ScatterElements", onnx_scatter_elements, 3, 3, 0, " axis reduction ", REACH_LANES,
     TYPING_CHOOSES},
    {"ScatterND", onnx_scatter_tuples, 3, 3, 0, " reduction ", REACH_SCATTER, TYPING_CHOOSES},
    {"If", NULL, 1, 1, 0, " then_branch else_branch ", REACH_FIRST, TYPING_MOVES},

    {"Size", onnx_size, 1, 1, 0, "", REACH_SHAPE, TYPING_CHOOSES},
    {"Floor", onnx_round, 1, 1, SCALAR_FLOOR, "", REACH_EACH, TYPING_COMPUTES},
    {"Ceil", onnx_round, 1, 1, SCALAR_CEIL, "", REACH_EACH, TYPING_COMPUTES},
    {"Round", onnx_round, 1, 1, 0, "", REACH_EACH, TYPING_COMPUTES},
    {"Mod", onnx_remainder, 2, 2, 0, " fmod ", REACH_EACH, TYPING_COMPUTES},
    {"Range", onnx_range, 3, 3, 0, "", REACH_RANGE, TYPING_CHOOSES},
    {"EyeLike", onnx_eye_like, 1, 1, 0, " dtype k ", REACH_LANES, TYPING_CHOOSES},
    {"QuantizeLinear", onnx_quantize, 2, 3, 0, " axis block_size output_dtype saturate ",
     REACH_LANES, TYPING_CHOOSES},
    {"DequantizeLinear", onnx_dequantize, 2, 3, 0, " axis block_size output_dtype ", REACH_LANES,
     TYPING_COMPUTES},
    {"RandomNormalLike", onnx_random_like, 1, 1, 0, " dtype mean scale seed ", REACH_FIRST,
     TYPING_MOVES},
    {"RandomUniformLike", onnx_random_like, 1, 1, 0, " dtype high low seed ", REACH_FIRST,
     TYPING_MOVES},
    {"Bernoulli", onnx_random_like, 1, 1, 0, " dtype seed ", REACH_FIRST, TYPING_MOVES},
    {0},
};

static const OperatorRow MACHINE_LEARNING[] = {
    {"Scaler", onnx_scaler, 1, 1, 0, " offset scale ", REACH_ROW, TYPING_TO_FLOAT},
    {"LinearRegressor", onnx_linear_regressor, 1, 1, 0,
     " coefficients intercepts post_transform targets ", REACH_ROW, TYPING_TO_FLOAT},
    {"LinearClassifier", onnx_linear_classifier, 1, 1, 0,
     " classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform ",
     REACH_LANES, TYPING_TO_FLOAT},
    {"Normalizer", onnx_normalizer, 1, 1, 0, " norm ", REACH_ROW, TYPING_TO_FLOAT},
    {"ArrayFeatureExtractor", onnx_feature_extractor, 2, 2, 0, "", REACH_LANES, TYPING_MOVES},
    {"Imputer", onnx_imputer, 1, 1, 0, " imputed_value_floats replaced_value_float ", REACH_ROW,
     TYPING_COMPUTES},
    {"OneHotEncoder", onnx_one_hot_encoder, 1, 1, 0, " cats_int64s zeros ", REACH_LANES,
     TYPING_COMPUTES},
    {"Binarizer", onnx_binarizer, 1, 1, 0, " threshold ", REACH_EACH, TYPING_RANGES},
    {"ZipMap", onnx_identity, 1, 1, 0, " classlabels_int64s classlabels_strings ", REACH_FIRST,
     TYPING_MOVES},
    {0},
};

const OperatorRow *operator_row(const Onnx__NodeProto *node) {
    const char *domain = node->domain ? node->domain : "";
    const OperatorRow *row = !*domain || g_str_equal(domain, "ai.onnx") ? STANDARD
                             : g_str_equal(domain, "ai.onnx.ml")        ? MACHINE_LEARNING
                                                                        : NULL;
    if (!row)
        return NULL;
    const OperatorRow *function = row == STANDARD ? function_row(node->op_type) : NULL;
    while (row->name && g_strcmp0(row->name, node->op_type) != 0)
        row++;
    return row->name ? row : function;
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
    if (check_signature(call, row) && types_check_operands(call)) {
        doubts_replace_masks(call);
        call->outputs[0] = row->run(call);
    }
    if (call->tracer->error)
        return false;
    return doubts_pass_on(call) || types_check_results(call);
}
