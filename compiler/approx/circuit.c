// Builds signals, and follows their ranges by interval arithmetic.
#include "approx/circuit.h"

// Ranges only set the offsets of carried values, so they need few bits.
enum { RANGE_BITS = 32 };

Signal *circuit_open(Circuit *circuit) {
    Signal *signal = ARENA_NEW(circuit->arena, Signal, 1);
    signal->kind = SIGNAL_SUM;
    signal->arena = circuit->arena;
    signal->range = interval_point(EXACT_ZERO);
    linear_form_init_in(circuit->arena, &signal->form);
    return signal;
}

Circuit circuit_new(Arena *arena, const Box *domain) {
    Circuit circuit = {arena, arena_pointer_array(arena), domain->count, 0};
    for (size_t i = 0; i < domain->count; i++) {
        Signal *input = circuit_open(&circuit);
        input->kind = SIGNAL_INPUT;
        input->range = domain->sides[i];
        circuit_close(&circuit, input, (Interval){0});
    }
    return circuit;
}

static bool is_constant(const Signal *signal) {
    return signal->kind == SIGNAL_SUM && signal->form.count == 0;
}

void signal_add(Signal *sum, const fmpq *weight, const Signal *term) {
    if (fmpq_is_zero(weight))
        return;
    sum->range = interval_add_scaled(sum->arena, sum->range, weight, term->range);
    if (is_constant(term)) {
        fmpq_addmul(&sum->form.constant, weight, &term->form.constant);
        return;
    }
    sum->staggered |= term->staggered || (sum->form.count > 0 && term->layer != sum->layer);
    sum->layer = MAX(sum->layer, term->layer);
    linear_form_append(&sum->form, term->id, weight);
}

void signal_add_constant(Signal *sum, const fmpq *constant) {
    fmpq_add(&sum->form.constant, &sum->form.constant, constant);
    sum->range = interval_add(sum->arena, sum->range, interval_point(constant));
}

const Signal *circuit_close(Circuit *circuit, Signal *sum, Interval known) {
    sum->range = interval_shorten(sum->arena, interval_confine(sum->range, known), RANGE_BITS);
    sum->id = circuit->signals->len;
    g_ptr_array_add(circuit->signals, sum);
    return sum;
}

const Signal *circuit_close_neuron(Circuit *circuit, Signal *sum) {
    sum->range = interval_confine(sum->range, interval_closed(EXACT_ZERO, NULL));
    if (!is_constant(sum)) {
        sum->kind = SIGNAL_NEURON;
        sum->staggered = false;
        sum->layer++;
        circuit->neurons++;
    } else if (fmpq_sgn(&sum->form.constant) < 0) {
        fmpq_zero(&sum->form.constant);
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
