// Builds signals, and follows their ranges by interval arithmetic.
#include "approx/circuit.h"

#include "approx/limits.h"

// Ranges only set the offsets of carried values, so they need few bits.
enum { RANGE_BITS = 32 };

Signal *circuit_open(Circuit *circuit) {
    Signal *signal = ARENA_NEW(circuit->wiring.arena, Signal, 1);
    signal->kind = NEURON_SUM;
    signal->arena = circuit->wiring.arena;
    signal->range = interval_point(EXACT_ZERO);
    linear_sum_init_in(circuit->wiring.arena, &signal->terms);
    return signal;
}

Circuit circuit_new(Arena *arena, const Box *domain) {
    Circuit circuit = {wiring_new(arena), ARENA_NEW(arena, const Signal *, domain->count), 0};
    circuit.wiring.most_neurons = APPROX_MAX_NEURONS;
    for (size_t i = 0; i < domain->count; i++) {
        Signal *input = circuit_open(&circuit);
        input->kind = NEURON_INPUT;
        input->range = domain->sides[i];
        circuit.inputs[i] = circuit_close(&circuit, input, (Interval){0});
    }
    return circuit;
}

void signal_add(Signal *sum, const fmpq *weight, const Signal *term) {
    if (fmpq_is_zero(weight))
        return;
    sum->range = interval_add_scaled(sum->arena, sum->range, weight, term->range);
    if (!term->value.sources) {
        fmpq_addmul(&sum->terms.bias, weight, term->value.bias);
        return;
    }
    sum->staggered |= term->staggered || (sum->terms.count > 0 && term->layer != sum->layer);
    sum->layer = MAX(sum->layer, term->layer);
    linear_sum_add(&sum->terms, weight, wiring_terms(term->value));
}

void signal_add_constant(Signal *sum, const fmpq *constant) {
    fmpq_add(&sum->terms.bias, &sum->terms.bias, constant);
    sum->range = interval_add(sum->arena, sum->range, interval_point(constant));
}

const Signal *circuit_close(Circuit *circuit, Signal *sum, Interval known) {
    sum->range = interval_shorten(sum->arena, interval_confine(sum->range, known), RANGE_BITS);
    Neuron neuron = {.kind = sum->kind,
                     .staggered = sum->staggered,
                     .activation = sum->kind == NEURON_ACTIVE ? ACTIVATION_RELU : NULL,
                     .range = &sum->range};
    bool constant = sum->kind == NEURON_SUM && sum->terms.count == 0;
    LinearForm terms = linear_sum_take(&sum->terms, sum->arena);
    linear_sum_clear(&sum->terms);
    sum->value = constant ? (WiringForm){.bias = terms.bias}
                          : wiring_bounded(&circuit->wiring, neuron, terms, sum->layer);
    return sum;
}

const Signal *circuit_close_neuron(Circuit *circuit, Signal *sum) {
    sum->range = interval_confine(sum->range, interval_closed(EXACT_ZERO, NULL));
    if (sum->terms.count > 0) {
        sum->kind = NEURON_ACTIVE;
        sum->staggered = false;
        sum->layer++;
        circuit->neurons++;
    } else if (fmpq_sgn(&sum->terms.bias) < 0) {
        fmpq_zero(&sum->terms.bias);
    }
    return circuit_close(circuit, sum, (Interval){0});
}

const Signal *circuit_constant(Circuit *circuit, const fmpq *value) {
    Signal *constant = circuit_open(circuit);
    signal_add_constant(constant, value);
    return circuit_close(circuit, constant, (Interval){0});
}

static Signal *open_rescaled(Circuit *circuit, const Signal *signal, const fmpq *origin,
                             const fmpq *unit) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    Signal *sum = circuit_open(circuit);
    fmpq_inv(weight, unit);
    signal_add(sum, weight, signal);
    fmpq_mul(weight, weight, origin);
    fmpq_neg(weight, weight);
    signal_add_constant(sum, weight);
    return sum;
}

const Signal *circuit_hinge(Circuit *circuit, const Signal *signal, const fmpq *threshold) {
    return circuit_close_neuron(circuit, open_rescaled(circuit, signal, threshold, &(fmpq){1, 1}));
}

const Signal *circuit_rescale(Circuit *circuit, const Signal *signal, const fmpq *origin,
                              const fmpq *unit) {
    return circuit_close(circuit, open_rescaled(circuit, signal, origin, unit), (Interval){0});
}

const Signal *circuit_delay(Circuit *circuit, const Signal *signal, size_t layer) {
    Signal *delayed = circuit_open(circuit);
    signal_add(delayed, &(fmpq){1, 1}, signal);
    delayed->layer = MAX(delayed->layer, layer);
    delayed->staggered = false;
    return circuit_close(circuit, delayed, (Interval){0});
}

const Signal *circuit_tent(Circuit *circuit, const Signal *u, const Signal **rising) {
    Signal *tent = circuit_open(circuit);
    *rising = circuit_hinge(circuit, u, &(fmpq){0, 1});
    signal_add(tent, &(fmpq){2, 1}, *rising);
    signal_add(tent, &(fmpq){-4, 1}, circuit_hinge(circuit, u, &(fmpq){1, 2}));
    tent->range.high = exact_min(tent->range.high, EXACT_ONE);
    return circuit_close(circuit, tent, (Interval){0});
}

// Each output is a sum at the last layer, so that it too can have a running total.
const Graph *circuit_graph(Circuit *circuit, Graphs *graphs, const Signal *const *outputs,
                           size_t count) {
    size_t last_layer = 0;
    for (size_t i = 0; i < count; i++)
        last_layer = MAX(last_layer, outputs[i]->layer);
    g_autofree WiringForm *forms = g_new(WiringForm, count);
    for (size_t i = 0; i < count; i++)
        forms[i] = circuit_delay(circuit, outputs[i], last_layer)->value;
    return wiring_to_graph(&circuit->wiring, graphs, forms, count, false, NULL);
}
