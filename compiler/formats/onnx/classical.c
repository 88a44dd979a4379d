// The operators of the ai.onnx.ml domain that scikit-learn's scalers and linear models export to.
#include <math.h>

#include "formats/onnx/operators.h"

const Tensor *onnx_scaler(const OnnxCall *call) {
    const Tensor *centred = tensor_combine(call->tracer, SCALAR_SUBTRACT, call->inputs[0],
                                           call_reals(call, "offset", 0));
    return tensor_combine(call->tracer, SCALAR_MULTIPLY, centred, call_reals(call, "scale", 1));
}

static const Tensor *linear_scores(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0], *coefficients = call_reals(call, "coefficients", 0);
    size_t features = x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 0;
    if (!coefficients || !features)
        return tracer_fail(tracer, ERROR_INPUT, "its input has no features");
    TensorShape matrix = {2, {coefficients->count / features, features}};
    x = tensor_reshape(tracer, x, (TensorShape){2, {x->count / features, features}});
    const Tensor *y = tensor_project(tracer, x, tensor_reshape(tracer, coefficients, matrix), true);
    return y ? tensor_combine(tracer, SCALAR_ADD, y,
                              tensor_expand(tracer, call_reals(call, "intercepts", 0), y->shape))
             : NULL;
}

static const Tensor *transformed(const OnnxCall *call, const Tensor *scores) {
    const char *transform = call_text(call, "post_transform", "NONE");
    if (g_str_equal(transform, "NONE"))
        return scores;
    if (g_str_equal(transform, "SOFTMAX"))
        return tensor_activate(call->tracer, ACTIVATION_SOFTMAX, scores, 1);
    if (g_str_equal(transform, "LOGISTIC"))
        return tensor_activate(call->tracer, ACTIVATION_SIGMOID, scores, 1);
    return call_refuse_text(call, "post_transform");
}

const Tensor *onnx_linear_regressor(const OnnxCall *call) {
    const Tensor *scores = linear_scores(call);
    if (scores && (int64_t)scores->shape.dims[1] != call_integer(call, "targets", 1))
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "the model is not valid: its coefficients are not one for each feature "
                           "and target");
    return transformed(call, scores);
}

// A label that is text is left out.
const Tensor *onnx_linear_classifier(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *scores = linear_scores(call);
    if (!scores)
        return NULL;
    if (scores->shape.dims[1] == 1)
        return tracer_fail(tracer, ERROR_INPUT, "a single score for two classes is not supported");
    if (call->inputs[0]->shape.rank == 2)
        call_lane(call, (Lane){.inputs = {LANE_AXIS(0)}, {LANE_AXIS(0), LANE_AXIS(0)}});
    if (call->node->n_output > 1)
        call->outputs[1] = transformed(call, scores);
    Integers given;
    call_integers(call, "classlabels_ints", SIZE_MAX, &given);
    const Tensor *labels = given.count == scores->shape.dims[1]
                               ? tensor_of_integers(tracer, given.values, given.count)
                               : NULL;
    if (!labels)
        return NULL;
    const Tensor *best = tensor_reshape(tracer, tensor_find_extreme(tracer, scores, 1, true, false),
                                        (TensorShape){1, {scores->shape.dims[0]}});
    return tensor_as_integers(tracer, tensor_gather(tracer, labels, 0, best), labels->type,
                              tensor_range(labels));
}

static bool are_opposite(WiringForm a, WiringForm b) {
    if (!a.sources || a.sources != b.sources)
        return false;
    g_auto(Rational) sum = RATIONAL_ZERO;
    fmpq_add(sum, a.bias, b.bias);
    for (size_t i = 0; i < a.sources->count && fmpq_is_zero(sum); i++)
        fmpq_add(sum, a.weights + i, b.weights + i);
    return fmpq_is_zero(sum);
}

// Whether the forms are a whole softmax, or the sigmoids of z and -z.
static bool add_up_to_one(const Wiring *wiring, const WiringForm *forms, size_t count) {
    const Neuron *first = wiring_sole_neuron(wiring, forms[0]);
    for (size_t i = 0; i < count; i++) {
        const Neuron *neuron = wiring_sole_neuron(wiring, forms[i]);
        if (!neuron || neuron->kind != NEURON_ACTIVE || neuron != first + i ||
            neuron->activation != first->activation)
            return false;
    }
    if (first->activation == ACTIVATION_SIGMOID)
        return count == 2 && are_opposite(first[0].argument, first[1].argument);
    return first->activation == ACTIVATION_SOFTMAX && first->group_count == count &&
           first->group_start == forms[0].sources->neurons[0];
}

// Classifiers normalize probabilities that already add up to 1.
const Tensor *onnx_normalizer(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    const char *norm = call_text(call, "norm", "MAX");
    if (!x->shape.rank || !g_strv_contains((const char *[]){"MAX", "L1", "L2", NULL}, norm))
        return call_refuse_text(call, "norm");
    size_t last = x->shape.rank - 1;
    bool sums = g_str_equal(norm, "L1"), idle = x->forms && sums;
    for (size_t start = 0; idle && start < x->count; start += x->shape.dims[last])
        idle = add_up_to_one(&tracer->wiring, x->forms + start, x->shape.dims[last]);
    if (idle)
        return x;
    return tensor_divide_by_norm(tracer, x,
                                 g_str_equal(norm, "MAX")
                                     ? tensor_reduce(tracer, SCALAR_MAX, x, 1U << last)
                                     : tensor_norm(tracer, x, 1U << last, sums ? 1 : 2));
}

const Tensor *onnx_binarizer(const OnnxCall *call) {
    const Tensor *x = call->inputs[0];
    const Tensor *above =
        tensor_compare(call->tracer, OUTCOME_GREATER, x,
                       tensor_scalar(call->tracer, x->type, call_real(call, "threshold", 0)));
    Tensor *y = above ? arena_copy(call->tracer->arena, above, 1, sizeof *y) : NULL;
    if (y) {
        y->type = x->type;
        y->whole = true;
    }
    return y;
}

// An unknown category gives zeros, also where a runtime would stop.
const Tensor *onnx_one_hot_encoder(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    Integers categories;
    call_integers(call, "cats_int64s", SIZE_MAX, &categories);
    if (!type_is_integer(x->type) || x->shape.rank == MODEL_MAX_RANK)
        return tracer_fail(tracer, ERROR_INPUT, "it is read only on integers");
    call_lanes_beside(call, 0);
    const Tensor *hot =
        tensor_compare(tracer, OUTCOME_EQUAL, tensor_align(tracer, x, 0, x->shape.rank + 1),
                       tensor_of_integers(tracer, categories.values, categories.count));
    return tensor_as_type(tracer, hot, ONNX_TYPE(FLOAT));
}

const Tensor *onnx_imputer(const OnnxCall *call) {
    OnnxReader *tracer = call->tracer;
    const Tensor *x = call->inputs[0];
    double missing = call_real(call, "replaced_value_float", 0);
    if (type_is_integer(x->type) || !x->forms)
        return tracer_fail(tracer, ERROR_INPUT,
                           "it is read only on floats that depend on the input");
    const Tensor *values = call_reals(call, "imputed_value_floats", 0);
    if (!isfinite(missing) && x->partial)
        return call_seeks_nan(call, x->type);
    if (!isfinite(missing))
        return isnan(missing) ? tensor_impute(tracer, x, values) : x;
    const Tensor *absent =
        tensor_compare(tracer, OUTCOME_EQUAL, x, tensor_scalar(tracer, x->type, missing));
    return tensor_choose(tracer, absent, values, x);
}

const Tensor *onnx_feature_extractor(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *indices = call->inputs[1];
    size_t last = MAX(x->shape.rank, 2) - 1;
    call_lanes_beside(call, axes_from(x->shape.rank > 1 ? last : 0, last + 1));
    if (indices->shape.rank)
        call_lane(call, (Lane){.inputs = {0, LANE_AXIS(0)}, {LANE_AXIS(last)}});
    if (x->shape.rank < 2)
        x = tensor_reshape(call->tracer, x, (TensorShape){2, {1, x->count}});
    return tensor_gather(call->tracer, x, last,
                         tensor_reshape(call->tracer, indices, (TensorShape){1, {indices->count}}));
}
