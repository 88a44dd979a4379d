// Missing inputs. No real number is NaN, so to the network an imputer is a copy. An input that
// every path reads through such a copy gets a stand-in, which the code puts in place of NaN.
// So does a column that such a model drops.
#include <math.h>

#include "formats/onnx/operators.h"

typedef struct {
    uint32_t copy, input; // neurons
    double stand_in;
} Imputation;

// The input at which a form of one input has this value. False for any other form.
static bool solve(const Wiring *wiring, WiringForm form, double value, Imputation *found) {
    g_auto(Rational) x = RATIONAL_ZERO;
    rational_set_double(x, value);
    while (form.sources && form.sources->count == 1 && !fmpq_is_zero(form.weights)) {
        fmpq_sub(x, x, form.bias);
        fmpq_div(x, x, form.weights);
        const Neuron *neuron = wiring_neuron(wiring, form.sources->neurons[0]);
        if (neuron->kind != NEURON_LINEAR) {
            found->input = form.sources->neurons[0];
            found->stand_in = rational_to_float(x, FLOAT_F64, MPFR_RNDN);
            return neuron->kind == NEURON_INPUT;
        }
        form = neuron->argument;
    }
    return false;
}

const Tensor *tensor_impute(OnnxReader *tracer, const Tensor *x, const Tensor *values) {
    values = tensor_expand(tracer, values, x->shape);
    Tensor *y = values ? tensor_as_forms(tracer, x) : NULL;
    if (!tracer->imputations)
        tracer->imputations = arena_array(tracer->arena, sizeof(Imputation));
    for (size_t i = 0; y && i < y->count; i++) {
        Imputation found = {0};
        if (!isfinite(values->numbers[i]) ||
            !solve(&tracer->wiring, y->forms[i], values->numbers[i], &found))
            continue;
        y->forms[i] = wiring_copy(&tracer->wiring, y->forms[i]);
        found.copy = y->forms[i].sources->neurons[0];
        g_array_append_val(tracer->imputations, found);
    }
    return y;
}

static void mark_sources(bool *marks, const WiringForm *form) {
    for (size_t i = 0; form && form->sources && i < form->sources->count; i++)
        marks[form->sources->neurons[i]] = true;
}

// The neurons that an output reads by a path with no imputer on it.
static bool *read_as_they_are(const OnnxReader *tracer, const GArray *outputs) {
    size_t count = tracer->wiring.neurons->len, left = tracer->imputations->len;
    bool *read = ARENA_NEW(tracer->arena, bool, count);
    for (size_t i = 0; i < outputs->len; i++)
        mark_sources(read, &g_array_index(outputs, WiringForm, i));
    for (size_t i = count; i-- > 0;) {
        const Neuron *neuron = wiring_neuron(&tracer->wiring, i);
        if (left && g_array_index(tracer->imputations, Imputation, left - 1).copy == i) {
            left--;
        } else if (read[i] || neuron->group_count > 1) {
            mark_sources(read, &neuron->argument);
            mark_sources(read, neuron->second);
        }
    }
    return read;
}

const double *onnx_stand_ins(const OnnxReader *tracer, const GArray *outputs, const size_t *places,
                             size_t inputs) {
    if (!tracer->imputations || !tracer->imputations->len || tracer->reports_missing)
        return NULL;
    const bool *read = read_as_they_are(tracer, outputs);
    bool *met = ARENA_NEW(tracer->arena, bool, inputs);
    double *stand_ins = ARENA_NEW(tracer->arena, double, inputs);
    for (size_t i = 0; i < tracer->imputations->len; i++) {
        Imputation each = g_array_index(tracer->imputations, Imputation, i);
        size_t place = places ? places[each.input] : each.input;
        stand_ins[place] = !met[place] || stand_ins[place] == each.stand_in ? each.stand_in : NAN;
        met[place] = true;
    }
    for (size_t i = 0; i < tracer->wiring.neurons->len; i++)
        if (read[i] && wiring_neuron(&tracer->wiring, i)->kind == NEURON_INPUT)
            stand_ins[places ? places[i] : i] = NAN;
    return stand_ins;
}
