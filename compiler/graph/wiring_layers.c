// Arranges a wiring in stages, one for each moment at which some needed neuron is ready. A stage
// is an affine map, with activations after it if its moment begins a level. Its outputs are its own
// neurons and then the earlier ones that a later stage reads.
#include "graph/limits.h"
#include "graph/wiring.h"

typedef struct {
    const Wiring *wiring;
    Graphs *graphs;
    uint64_t *last_read; // the moment of each neuron's last reader; 0 if it is not needed
    size_t *column;      // of each neuron in `state`
    GArray *state;       // the neurons that the last stage gave
    GPtrArray *chain;    // of Graph
    size_t weights;
} Staging;

static const fmpq ONE = {1, 1};

static uint64_t moment_of(const Wiring *wiring, uint32_t neuron) {
    Moment ready = wiring_neuron(wiring, neuron)->self->ready;
    return (uint64_t)ready.level << 32 | ready.step;
}

static bool spend(Staging *staging, size_t weights, GError **error) {
    staging->weights += weights;
    return staging->weights <= MODEL_MAX_WEIGHTS ||
           FAIL(error, ERROR_LIMIT, "its layers have more than the limit of %d weights",
                MODEL_MAX_WEIGHTS);
}

static bool mark_read(Staging *staging, WiringForm form, uint64_t moment, GError **error) {
    size_t count = form.sources ? form.sources->count : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *last = staging->last_read + form.sources->neurons[i];
        *last = MAX(*last, moment);
    }
    return spend(staging, count, error);
}

static int compare_neurons(const void *left, const void *right, void *wiring) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t first = moment_of(wiring, a), second = moment_of(wiring, b);
    int a_kind = wiring_neuron(wiring, a)->kind, b_kind = wiring_neuron(wiring, b)->kind;
    if (first == second && a_kind != b_kind)
        return a_kind - b_kind;
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

// Lists the needed neurons, inputs aside, in the order of their moments.
static bool schedule(Staging *staging, GArray *needed, GError **error) {
    const Wiring *wiring = staging->wiring;
    for (uint32_t end = wiring->neurons->len; end > 0;) {
        const Neuron *last = wiring_neuron(wiring, end - 1);
        bool read = false;
        for (uint32_t i = last->group_start; i < end; i++)
            read |= staging->last_read[i] != 0;
        for (uint32_t i = last->group_start; read && last->kind != NEURON_INPUT && i < end; i++) {
            g_array_append_val(needed, i);
            const Neuron *neuron = wiring_neuron(wiring, i);
            uint64_t moment = moment_of(wiring, i);
            if (!mark_read(staging, neuron->argument, moment, error) ||
                (neuron->second && !mark_read(staging, *neuron->second, moment, error)))
                return false;
        }
        end = last->group_start;
    }
    g_array_sort_with_data(needed, compare_neurons, (void *)wiring);
    return true;
}

static void add_form(const Staging *staging, AffineBuilder *builder, WiringForm form) {
    for (size_t i = 0; form.sources && i < form.sources->count; i++)
        affine_builder_add(builder, staging->column[form.sources->neurons[i]], form.weights + i);
    affine_builder_end_row(builder, form.bias);
}

static void append_map(Staging *staging, AffineBuilder *builder) {
    const Affine *map = affine_builder_finish(builder, graphs_arena(staging->graphs));
    g_ptr_array_add(staging->chain, (void *)graph_affine(staging->graphs, map));
}

// The neurons' operations come after their activations, and then the values that are carried.
static void append_activations(Staging *staging, const uint32_t *neurons, size_t count,
                               size_t carried) {
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GArray) operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    size_t active = 0;
    while (active < count && !wiring_neuron(staging->wiring, neurons[active])->operation)
        active++;
    for (size_t start = 0, end = 0; start < active; start = end) {
        const Neuron *first = wiring_neuron(staging->wiring, neurons[start]);
        end = start + first->group_count;
        while (first->activation != ACTIVATION_SOFTMAX && end < active &&
               wiring_neuron(staging->wiring, neurons[end])->activation == first->activation)
            end++;
        g_ptr_array_add(runs,
                        (void *)graph_activation(staging->graphs, first->activation, end - start));
    }
    const Operation carry = {OPERATION_LEAKY, .slope = &ONE};
    for (size_t i = active; i < count + carried; i++)
        g_array_append_vals(
            operations, i < count ? wiring_neuron(staging->wiring, neurons[i])->operation : &carry,
            1);
    if (operations->len)
        g_ptr_array_add(runs, (void *)operation_layer(staging->graphs,
                                                      (const Operation *)operations->data,
                                                      operations->len));
    g_ptr_array_add(staging->chain, (void *)graph_combine(staging->graphs, GRAPH_PARALLEL,
                                                          (const Graph **)runs->pdata, runs->len));
}

static void set_state(Staging *staging, GArray *state) {
    g_array_set_size(staging->state, 0);
    g_array_append_vals(staging->state, state->data, state->len);
    for (size_t i = 0; i < state->len; i++)
        staging->column[g_array_index(state, uint32_t, i)] = i;
}

static void append_stage(Staging *staging, const uint32_t *neurons, size_t count) {
    uint64_t moment = moment_of(staging->wiring, neurons[0]);
    bool active = wiring_neuron(staging->wiring, neurons[0])->kind != NEURON_LINEAR;
    g_autoptr(GArray) next = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(next, neurons, count);
    AffineBuilder *builder = affine_builder_new(staging->state->len);
    for (size_t i = 0; i < count; i++) {
        const Neuron *neuron = wiring_neuron(staging->wiring, neurons[i]);
        add_form(staging, builder, neuron->argument);
        if (neuron->second)
            add_form(staging, builder, *neuron->second);
    }
    for (size_t column = 0; column < staging->state->len; column++) {
        uint32_t earlier = g_array_index(staging->state, uint32_t, column);
        if (staging->last_read[earlier] <= moment)
            continue;
        g_array_append_val(next, earlier);
        affine_builder_add(builder, column, &ONE);
        affine_builder_end_row(builder, NULL);
    }
    append_map(staging, builder);
    if (active)
        append_activations(staging, neurons, count, next->len - count);
    set_state(staging, next);
}

const Graph *wiring_to_graph(const Wiring *wiring, Graphs *graphs, const WiringForm *outputs,
                             size_t count, bool first_row_only, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    Staging staging = {wiring,
                       graphs,
                       ARENA_NEW(scratch, uint64_t, wiring->neurons->len),
                       ARENA_NEW(scratch, size_t, wiring->neurons->len),
                       arena_array(scratch, sizeof(uint32_t)),
                       arena_pointer_array(scratch),
                       0};
    for (size_t i = 0; i < count; i++)
        if (!mark_read(&staging, outputs[i], UINT64_MAX, error))
            return NULL;
    GArray *needed = arena_array(scratch, sizeof(uint32_t));
    if (!schedule(&staging, needed, error))
        return NULL;

    GArray *inputs = arena_array(scratch, sizeof(uint32_t));
    for (uint32_t i = 0; i < wiring->neurons->len; i++) {
        const Neuron *neuron = wiring_neuron(wiring, i);
        if (neuron->kind == NEURON_INPUT && (!first_row_only || neuron->row == 0))
            g_array_append_val(inputs, i);
    }
    set_state(&staging, inputs);

    const uint32_t *order = (const uint32_t *)needed->data;
    for (size_t start = 0, end = 0; start < needed->len; start = end) {
        while (end < needed->len &&
               moment_of(wiring, order[end]) == moment_of(wiring, order[start]))
            end++;
        if (!spend(&staging, 8 * (size_t)staging.state->len, error))
            return NULL;
        append_stage(&staging, order + start, end - start);
    }
    AffineBuilder *last = affine_builder_new(staging.state->len);
    for (size_t i = 0; i < count; i++)
        add_form(&staging, last, outputs[i]);
    append_map(&staging, last);
    return graph_combine(graphs, GRAPH_COMPOSE, (const Graph **)staging.chain->pdata,
                         staging.chain->len);
}
