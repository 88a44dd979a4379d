// Works from the outputs back, so that unread neurons are left out.
#include "graph/wiring_schedule.h"

#include "graph/limits.h"

bool wiring_schedule_spend(WiringSchedule *schedule, size_t weights, GError **error) {
    schedule->weights += weights;
    return schedule->weights <= MODEL_MAX_WEIGHTS ||
           FAIL(error, ERROR_LIMIT, "its layers have more than the limit of %d weights",
                MODEL_MAX_WEIGHTS);
}

static bool mark_read(WiringSchedule *schedule, WiringForm form, uint64_t moment, GError **error) {
    LinearForm terms = wiring_terms(form);
    for (uint32_t i = 0; i < terms.count; i++) {
        WiringWire *wire = schedule->wires + terms.indices[i];
        wire->uses++;
        wire->last_read = MAX(wire->last_read, moment);
    }
    return wiring_schedule_spend(schedule, terms.count, error);
}

// A softmax is needed whole.
static bool count_uses(WiringSchedule *schedule, const Wiring *wiring, GError **error) {
    for (uint32_t end = wiring->neurons->len, start; end > 0; end = start) {
        start = wiring_neuron(wiring, end - 1)->group_start;
        bool read = false;
        for (uint32_t i = start; i < end; i++)
            read |= schedule->wires[i].uses > 0;
        for (uint32_t i = start; read && i < end; i++) {
            const Neuron *neuron = wiring_neuron(wiring, i);
            uint64_t moment = neuron->range ? 0 : wiring_moment(wiring, i);
            schedule->wires[i].uses = MAX(schedule->wires[i].uses, 1);
            if (!mark_read(schedule, neuron->argument, moment, error) ||
                (neuron->second && !mark_read(schedule, *neuron->second, moment, error)))
                return false;
        }
    }
    return true;
}

// The terms of a staggered sum with one reader move into that reader, where they can share its
// running total.
static LinearForm splice_terms(Arena *arena, const Wiring *wiring, WiringWire *wires,
                               LinearForm terms) {
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    g_auto(Rational) weight = RATIONAL_ZERO;
    linear_sum_add(&sum, EXACT_ONE, terms);
    bool spliced = false;
    for (uint32_t i = 0; i < sum.count; i++) {
        const Neuron *term = wiring_neuron(wiring, sum.indices[i]);
        if (wires[sum.indices[i]].uses == 1 && term->staggered) {
            wires[sum.indices[i]].uses = 0;
            spliced = true;
            fmpq_zero(weight);
            fmpq_swap(weight, sum.weights + i);
            linear_sum_add(&sum, weight, wiring_terms(term->argument));
        }
    }
    return spliced ? linear_sum_take(&sum, arena) : terms;
}

static WiringTally *bounded(Arena *arena, WiringWire *wire) {
    if (!wire->bounded) {
        wire->bounded = ARENA_NEW(arena, WiringTally, 1);
        wire->bounded->floor = arena_rationals(arena, 1);
        linear_sum_init_in(arena, &wire->bounded->readers);
        linear_sum_init_in(arena, &wire->bounded->value);
    }
    return wire->bounded;
}

// Enters a neuron with a range among the readers of its terms.
static void connect_reader(Arena *arena, const Wiring *wiring, WiringWire *wires, uint32_t index) {
    const Neuron *neuron = wiring_neuron(wiring, index);
    LinearForm terms = splice_terms(arena, wiring, wires, wiring_terms(neuron->argument));
    bounded(arena, wires + index)->terms = terms;
    // A sum is taken after the stage of its moment.
    uint64_t moment = wiring_moment(wiring, index) + (neuron->kind == NEURON_SUM);
    for (uint32_t i = 0; i < terms.count; i++) {
        WiringWire *term = wires + terms.indices[i];
        if (wiring_neuron(wiring, terms.indices[i])->range)
            linear_sum_append(&bounded(arena, term)->readers, index, terms.weights + i);
        else
            term->last_read = MAX(term->last_read, moment);
    }
}

static int compare_neurons(const void *left, const void *right, void *wiring) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t first = wiring_moment(wiring, a), second = wiring_moment(wiring, b);
    if (first == second) {
        first = wiring_neuron(wiring, a)->kind == NEURON_OPERATION;
        second = wiring_neuron(wiring, b)->kind == NEURON_OPERATION;
    }
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

bool wiring_schedule(WiringSchedule *schedule, Arena *arena, const Wiring *wiring,
                     const WiringForm *outputs, size_t count, GError **error) {
    WiringWire *wires = ARENA_NEW(arena, WiringWire, wiring->neurons->len);
    *schedule = (WiringSchedule){wires, arena_array(arena, sizeof(uint32_t)), 0};
    for (size_t i = 0; i < count; i++)
        if (!mark_read(schedule, outputs[i], UINT64_MAX, error))
            return false;
    if (!count_uses(schedule, wiring, error))
        return false;
    for (uint32_t i = wiring->neurons->len; i-- > 0;) {
        if (wires[i].uses == 0)
            continue;
        if (wiring_neuron(wiring, i)->range)
            connect_reader(arena, wiring, wires, i);
        g_array_append_val(schedule->order, i);
    }
    g_array_sort_with_data(schedule->order, compare_neurons, (void *)wiring);
    return true;
}
