// Builds signals, and follows their ranges by interval arithmetic.
#include "approx/circuit.h"

// Ranges only set the offsets of carried values, so they need few bits.
enum { RANGE_BITS = 32 };

Signal *circuit_open(Circuit *circuit) {
    Signal *signal = ARENA_NEW(circuit->arena, Signal, 1);
    signal->kind = SIGNAL_SUM;
    signal->range = hull_new(circuit->arena);
    linear_form_init_in(circuit->arena, &signal->form);
    return signal;
}

Circuit circuit_new(Arena *arena, const Box *domain) {
    Circuit circuit = {arena, arena_pointer_array(arena), domain->count, 0};
    for (size_t i = 0; i < domain->count; i++) {
        Signal *input = circuit_open(&circuit);
        input->kind = SIGNAL_INPUT;
        hull_set(input->range, domain->sides[i].low, domain->sides[i].high);
        circuit_close(&circuit, input, NULL);
    }
    return circuit;
}

static bool is_constant(const Signal *signal) {
    return signal->kind == SIGNAL_SUM && signal->form.count == 0;
}

void signal_add(Signal *sum, const fmpq *weight, const Signal *term) {
    if (fmpq_is_zero(weight))
        return;
    hull_add_scaled(sum->range, weight, term->range);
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
    hull_add_scaled(sum->range, constant, &(Hull){{1, 1}, {1, 1}});
}

const Signal *circuit_close(Circuit *circuit, Signal *sum, const Hull *known) {
    if (known)
        hull_clamp(sum->range, known);
    hull_shorten(sum->range, RANGE_BITS);
    sum->id = circuit->signals->len;
    g_ptr_array_add(circuit->signals, sum);
    return sum;
}

const Signal *circuit_close_neuron(Circuit *circuit, Signal *sum) {
    hull_max(sum->range, &(Hull)HULL_ZERO);
    if (!is_constant(sum)) {
        sum->kind = SIGNAL_NEURON;
        sum->staggered = false;
        sum->layer++;
        circuit->neurons++;
    } else if (fmpq_sgn(&sum->form.constant) < 0) {
        fmpq_zero(&sum->form.constant);
    }
    return circuit_close(circuit, sum, NULL);
}

const Signal *circuit_constant(Circuit *circuit, const fmpq *value) {
    Signal *constant = circuit_open(circuit);
    signal_add_constant(constant, value);
    return circuit_close(circuit, constant, NULL);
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
    return circuit_close(circuit, open_rescaled(circuit, signal, origin, unit), NULL);
}

const Signal *circuit_delay(Circuit *circuit, const Signal *signal, size_t layer) {
    Signal *delayed = circuit_open(circuit);
    signal_add(delayed, &(fmpq){1, 1}, signal);
    delayed->layer = MAX(delayed->layer, layer);
    delayed->staggered = false;
    return circuit_close(circuit, delayed, NULL);
}

const Signal *circuit_tent(Circuit *circuit, const Signal *u, const Signal **rising) {
    Signal *tent = circuit_open(circuit);
    *rising = circuit_hinge(circuit, u, &(fmpq){0, 1});
    signal_add(tent, &(fmpq){2, 1}, *rising);
    signal_add(tent, &(fmpq){-4, 1}, circuit_hinge(circuit, u, &(fmpq){1, 2}));
    if (fmpq_cmp_si(&tent->range->high, 1) > 0)
        fmpq_one(&tent->range->high);
    return circuit_close(circuit, tent, NULL);
}
