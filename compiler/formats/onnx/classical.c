// The operators of the ai.onnx.ml domain that scikit-learn's scalers and linear models export to.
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
    return transformed(call, linear_scores(call));
}

// The first output, the label, is not a continuous function; the second has the scores.
const Tensor *onnx_linear_classifier(const OnnxCall *call) {
    const Tensor *scores = linear_scores(call);
    if (scores && scores->shape.dims[1] == 1)
        return tracer_fail(call->tracer, ERROR_INPUT,
                           "a single score for two classes is not supported");
    if (call->inputs[0]->shape.rank == 2)
        call_lane(call, (Lane){.inputs = {LANE_AXIS(0)}, {LANE_AXIS(0), LANE_AXIS(0)}});
    if (call->node->n_output > 1)
        call->outputs[1] = transformed(call, scores);
    return NULL;
}

static const Neuron *sole_neuron(const Wiring *wiring, WiringForm form) {
    bool plain = form.sources && form.sources->count == 1 && fmpq_is_one(form.weights) &&
                 fmpq_is_zero(form.bias);
    return plain ? wiring_neuron(wiring, form.sources->neurons[0]) : NULL;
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
    const Neuron *first = sole_neuron(wiring, forms[0]);
    for (size_t i = 0; i < count; i++) {
        const Neuron *neuron = sole_neuron(wiring, forms[i]);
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
    const Tensor *x = call->inputs[0];
    bool idle = x->forms && x->shape.rank && g_str_equal(call_text(call, "norm", "MAX"), "L1");
    size_t classes = idle ? x->shape.dims[x->shape.rank - 1] : 0;
    for (size_t start = 0; idle && start < x->count; start += classes)
        idle = add_up_to_one(&call->tracer->wiring, x->forms + start, classes);
    return idle ? x
                : tracer_fail(
                      call->tracer, ERROR_INPUT,
                      "no layer can divide by a norm; only probabilities that add up to 1 already "
                      "are read, which those of a one-against-rest classifier do not");
}

const Tensor *onnx_feature_extractor(const OnnxCall *call) {
    const Tensor *x = call->inputs[0], *indices = call_constant(call, 1, "indices");
    if (x->shape.rank < 2)
        x = tensor_reshape(call->tracer, x, (TensorShape){2, {1, x->count}});
    if (!x || !indices)
        return NULL;
    return tensor_gather(call->tracer, x, x->shape.rank - 1,
                         tensor_reshape(call->tracer, indices, (TensorShape){1, {indices->count}}));
}
