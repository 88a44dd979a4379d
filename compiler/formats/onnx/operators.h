// The ONNX operators that nnc knows, and what they see of their node.
#pragma once

#include "formats/onnx/tensor.h"
#include "numeric/scalar.h"

typedef struct OperatorRow OperatorRow;

// An axis along which an operator keeps its elements apart: index i of it in the outputs reads only
// index i of it in the inputs. An entry is LANE_AXIS(axis), or 0 for a tensor that lacks the axis.
enum { LANE_INPUTS = 8, LANE_OUTPUTS = 3 };
#define LANE_AXIS(axis) ((uint8_t)((axis) + 1))
typedef struct {
    uint8_t inputs[LANE_INPUTS], outputs[LANE_OUTPUTS];
    bool broadcasts; // an input of length 1 serves every index
    bool rigid;      // the inputs must have the same length
} Lane;

typedef struct {
    OnnxReader *tracer;
    const Storage *storage;
    const Onnx__NodeProto *node;
    const OperatorRow *row; // NULL if the operator is unknown
    int64_t opset;
    int variant;        // from the operator's row of the table
    size_t input_count; // the required inputs are there; an optional one may be NULL
    const Tensor *const *inputs;
    const Tensor **outputs; // for those past the first
    GArray *lanes;          // of Lane: an operator of REACH_LANES adds its own
} OnnxCall;

// Gives the first output.
typedef const Tensor *OnnxOperator(const OnnxCall *call);

// Which elements of its inputs an element of the result reads. batch.h has the rules.
typedef enum {
    REACH_ROW,     // any with the same first index
    REACH_FIRST,   // its own place in the first input
    REACH_EACH,    // its own place in each input, broadcast
    REACH_PRODUCT, // a row and a column
    REACH_SHAPE,   // none
    REACH_LANES,   // any with the same index in each lane
    REACH_SCATTER,
    REACH_RESIZE,
    REACH_TILE,
    REACH_RANGE,
    REACH_REDUCE,
    REACH_FLATTEN,
    REACH_RESHAPE,
    REACH_SQUEEZE,
    REACH_UNSQUEEZE,
    REACH_EXPAND,
    REACH_TRANSPOSE,
    REACH_GATHER,
    REACH_CONCAT,
    REACH_SPLIT,
    REACH_SLICE,
} Reach;

// What becomes of integers.
typedef enum {
    TYPING_COMPUTES, // new numbers, which may not fit their type
    TYPING_MOVES,    // elements of the first input
    TYPING_CHOOSES,  // elements of any input, or 0
    TYPING_TO_FLOAT, // its one input is made floats first
    TYPING_RANGES,   // the operator gives their range
} Typing;

// The variants of onnx_compare, as a set, and of onnx_measure.
typedef enum { OUTCOME_LESS = 1, OUTCOME_EQUAL = 2, OUTCOME_GREATER = 4 } ComparisonOutcome;
typedef unsigned Outcomes;
typedef enum {
    MEASURE_MEAN,
    MEASURE_L1,
    MEASURE_L2,
    MEASURE_SQUARES,
    MEASURE_LOG_SUM,
    MEASURE_LOG_SUM_EXP
} NormKind;

struct OperatorRow {
    const char *name;
    OnnxOperator *run;                 // NULL for If, which is settled before anything runs
    uint8_t least_inputs, most_inputs; // a most of 0: any number, none left out
    int variant;                       // a ScalarOp, unless the operator says otherwise
    const char *attributes;            // each between blanks
    Reach reach;
    Typing typing;
};

// Runs the node, whose row, inputs and opset are set. Outputs that nnc does not compute stay NULL.
bool operator_run(OnnxCall *call);
const OperatorRow *operator_row(const Onnx__NodeProto *node);
// For the operators that are a formula of one value.
const OperatorRow *function_row(const char *name);
// As `node "name" (Operator)`.
const char *operator_show_node(OnnxReader *tracer, const Onnx__NodeProto *node);

// Before and after an operator runs. Each may replace the tensors that it checks.
bool types_check_operands(OnnxCall *call);
bool types_check_results(OnnxCall *call);
// Before and after too. The second gives whether the results' values are unknown.
void doubts_replace_masks(OnnxCall *call);
bool doubts_pass_on(const OnnxCall *call);
#define ONNX_MASK_RULE "minus infinity is read only as a mask for a Softmax or an ArgMax"

IntegerRange tensor_range(const Tensor *tensor);

// Whether no finite number of the type is above this upper limit.
bool type_is_unbounded(int type, double limit);
// With NumPy's broadcasting.
const Tensor *tensor_combine(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                             const Tensor *b);
// `activation` on each element, or a softmax along `axis`.
const Tensor *tensor_activate(OnnxReader *tracer, const Activation *activation,
                              const Tensor *tensor, size_t axis);
const Tensor *tensor_gather(OnnxReader *tracer, const Tensor *tensor, size_t axis,
                            const Tensor *indices);
const Tensor *tensor_concatenate(OnnxReader *tracer, const Tensor *const *parts, size_t count,
                                 size_t axis);
// x times the constant matrix `weights`, or its transpose, along x's last axis.
const Tensor *tensor_project(OnnxReader *tracer, const Tensor *x, const Tensor *weights,
                             bool transposed);
// The matrix products of stacks, of shapes [count, rows, inner] and [count, inner, columns].
const Tensor *tensor_multiply_stacks(OnnxReader *tracer, const Tensor *a, const Tensor *b);
// As a balanced tree.
const Tensor *tensor_combine_all(OnnxReader *tracer, ScalarOp operation,
                                 const Tensor *const *operands, size_t count);
const Tensor *tensor_divide_by_count(OnnxReader *tracer, const Tensor *sum, size_t count);
// The axes are left with length 1.
const Tensor *tensor_reduce(OnnxReader *tracer, ScalarOp operation, const Tensor *x, AxisSet axes);
const Tensor *tensor_mean(OnnxReader *tracer, const Tensor *x, AxisSet axes);
// `count` indices of an axis, from `first`.
const Tensor *tensor_part(OnnxReader *tracer, const Tensor *x, size_t axis, size_t first,
                          size_t count);
const Tensor *tensor_of_integers(OnnxReader *tracer, const int64_t *values, size_t count);

const Tensor *tensor_absolute(OnnxReader *tracer, const Tensor *x);
const Tensor *tensor_clamp(OnnxReader *tracer, const Tensor *x, double low, double high);
const Tensor *tensor_hard_sigmoid(OnnxReader *tracer, const Tensor *x, double slope, double offset);
const Tensor *tensor_power(OnnxReader *tracer, const Tensor *x, double exponent);
// A product or a comparison of the wiring for each pair of elements.
const Tensor *tensor_operate(OnnxReader *tracer, OperationKind kind, const Tensor *a,
                             const Tensor *b);
// The products, quotients and powers of tensor_combine that are not linear.
const Tensor *tensor_multiply(OnnxReader *tracer, ScalarOp operation, const Tensor *a,
                              const Tensor *b);
// Whether a is to b as one of the outcomes.
const Tensor *tensor_compare(OnnxReader *tracer, Outcomes wanted, const Tensor *a, const Tensor *b);
const Tensor *tensor_choose(OnnxReader *tracer, const Tensor *condition, const Tensor *yes,
                            const Tensor *no);

// x, with a note that the constant `values` replace NaN in it.
const Tensor *tensor_impute(OnnxReader *tracer, const Tensor *x, const Tensor *values);
// See graph_stand_ins. `places` has each input neuron's place in its row, unless that is its own.
const double *onnx_stand_ins(const OnnxReader *tracer, const GArray *outputs, const size_t *places,
                             size_t inputs);

const Tensor *tensor_log_sum_exp(OnnxReader *tracer, const Tensor *x, AxisSet axes);
const Tensor *tensor_norm(OnnxReader *tracer, const Tensor *x, AxisSet axes, double order);
// Where the norm is 0, x stays as it is.
const Tensor *tensor_divide_by_norm(OnnxReader *tracer, const Tensor *x, const Tensor *norm);

// The index of the largest or least along an axis, which is left with length 1.
const Tensor *tensor_find_extreme(OnnxReader *tracer, const Tensor *x, size_t axis, bool largest,
                                  bool last);
// Gather, with a result of this shape, and GatherElements, by indices that depend on the input.
const Tensor *tensor_look_up(OnnxReader *tracer, const Tensor *table, size_t axis,
                             const Tensor *indices, TensorShape shape);
const Tensor *tensor_pick_elements(OnnxReader *tracer, const Tensor *x, size_t axis,
                                   const Tensor *indices);

OnnxOperator onnx_compare, onnx_not, onnx_is_special, onnx_round, onnx_remainder;
OnnxOperator onnx_find_extreme, onnx_hardmax, onnx_one_hot, onnx_rnn, onnx_gru, onnx_lstm;
OnnxOperator onnx_log_softmax, onnx_layer_normalization, onnx_group_normalization,
    onnx_lp_normalization, onnx_norm_pool;
OnnxOperator onnx_gemm, onnx_matmul, onnx_einsum, onnx_batch_normalization;
OnnxOperator onnx_conv, onnx_conv_transpose, onnx_pool, onnx_global_pool, onnx_cumulative_sum;
OnnxOperator onnx_pad, onnx_tile, onnx_resize, onnx_triangle, onnx_depth_to_space,
    onnx_space_to_depth, onnx_reverse_sequence;
OnnxOperator onnx_gather_elements, onnx_gather_tuples, onnx_scatter_elements, onnx_scatter_tuples;
OnnxOperator onnx_size, onnx_range, onnx_eye_like, onnx_quantize, onnx_dequantize, onnx_random_like;
OnnxOperator onnx_arithmetic, onnx_negate, onnx_reciprocal, onnx_reduce, onnx_mean, onnx_measure,
    onnx_where;
OnnxOperator onnx_relu, onnx_softmax, onnx_leaky_relu, onnx_prelu, onnx_abs, onnx_clip,
    onnx_hard_sigmoid;
OnnxOperator onnx_identity, onnx_dropout, onnx_cast, onnx_constant, onnx_constant_of_shape,
    onnx_shape, onnx_flatten, onnx_reshape, onnx_squeeze, onnx_unsqueeze, onnx_expand;
OnnxOperator onnx_transpose, onnx_gather, onnx_concat, onnx_split, onnx_slice;
OnnxOperator onnx_scaler, onnx_linear_regressor, onnx_linear_classifier, onnx_normalizer,
    onnx_imputer, onnx_binarizer, onnx_one_hot_encoder, onnx_feature_extractor;

// Attributes and arguments.

typedef struct {
    bool given;
    size_t count;
    const int64_t *values;
} Integers;

const Tensor *call_input(const OnnxCall *call, size_t index); // NULL if it is left out
const Onnx__AttributeProto *call_attribute(const OnnxCall *call, const char *name);
int64_t call_integer(const OnnxCall *call, const char *name, int64_t fallback);
double call_real(const OnnxCall *call, const char *name, double fallback);
const char *call_text(const OnnxCall *call, const char *name, const char *fallback);
// A list of floats as a vector; the scalar `fallback` if there is none.
const Tensor *call_reals(const OnnxCall *call, const char *name, double fallback);
// A list that older opsets give as the attribute `name`, and newer ones as a constant input.
bool call_integers(const OnnxCall *call, const char *name, size_t input, Integers *list);
// An axis counted from the end if negative, which must be below `limit`.
bool call_axis(const OnnxCall *call, int64_t axis, size_t rank, size_t limit, size_t *result);
// Marks each listed axis.
bool call_axes(const OnnxCall *call, Integers list, size_t rank, bool marked[MODEL_MAX_RANK]);
// The attribute "axis", of the first input.
bool call_axis_attribute(const OnnxCall *call, int64_t fallback, size_t *axis);
bool call_axis_set(const OnnxCall *call, Integers list, size_t rank, AxisSet *axes);
// An input that is one constant number; if it is left out, `number` stays as it is.
bool call_number(const OnnxCall *call, size_t index, const char *what, double *number);
const Tensor *call_second_operand(const OnnxCall *call);
// The first input, shaped so that a softmax goes along one axis.
const Tensor *call_softmax_operand(const OnnxCall *call, size_t *axis);
// Fails for the value of a text attribute.
void *call_refuse_text(const OnnxCall *call, const char *name);
// A result whose values nnc can't compute. It is an error only if an output needs them.
const Tensor *call_unknown(const OnnxCall *call, TensorShape shape, int type, const char *why);
// For a node that tests whether its first input, which is `partial`, is a number.
const Tensor *call_seeks_nan(const OnnxCall *call, int type);
void call_lane(const OnnxCall *call, Lane lane);
// A lane from the first input to the first output for each axis that is not `mixed`.
void call_lanes_beside(const OnnxCall *call, AxisSet mixed);
// Fails unless the input is a constant; `what` names it.
const Tensor *call_constant(const OnnxCall *call, size_t index, const char *what);
// The nearest 64-bit integer; NaN gives 0.
int64_t saturated_integer(double value);
