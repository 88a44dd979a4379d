// Arranges a wiring in stages, one for each moment at which some needed neuron is ready. A stage is
// an affine map, with activations after it if its moment begins a level. Its outputs are its own
// neurons, and then the earlier values that a later stage reads.
//
// Such a value passes the activations as relu(value - floor) if it has a range, and otherwise as a
// pair of ReLUs. One with a range may instead join the running totals of all its readers, if that
// needs fewer neurons. That is how the squares of a whole sum of products share one accumulator.
#include "graph/wiring_schedule.h"

enum { FLOOR_BITS = 8 };

typedef struct {
    const Wiring *wiring;
    Graphs *graphs;
    WiringWire *wires; // by neuron
    GPtrArray *live;   // of WiringWire: done, and perhaps still to be read
    GPtrArray *totals; // of WiringWire: with a running total, and not yet done
    GPtrArray *chain;  // of Graph
    size_t width;      // of the last stage

    // The open stage.
    uint64_t moment;
    AffineBuilder *map;
    GPtrArray *runs;              // of Graph: its activations so far
    const Activation *activation; // of the next `activated` rows, which have no run yet
    size_t activated;
    GArray *operations; // likewise
} Staging;

static const Neuron *neuron_of(const Staging *staging, const WiringWire *wire) {
    return wiring_neuron(staging->wiring, wire - staging->wires);
}

// Over the outputs of the last stage.
static LinearForm value_of(const WiringWire *wire) {
    if (!wire->bounded)
        return linear_form_unit(&wire->column);
    const LinearSum *value = &wire->bounded->value;
    return (LinearForm){value->count, value->indices, value->weights, &value->bias};
}

static void become_column(WiringWire *wire, size_t column) {
    wire->column = column;
    if (wire->bounded) {
        linear_sum_clear(&wire->bounded->value);
        linear_sum_append(&wire->bounded->value, column, EXACT_ONE);
    }
}

// Adds to a wire's value the terms that its running total lacks.
static LinearForm complete(const Staging *staging, WiringTally *wire) {
    for (uint32_t i = 0; i < wire->terms.count; i++) {
        const WiringWire *term = staging->wires + wire->terms.indices[i];
        if (!term->bounded || !term->bounded->absorbed)
            linear_sum_add(&wire->value, wire->terms.weights + i, value_of(term));
    }
    linear_sum_add(&wire->value, EXACT_ONE, linear_form_constant(wire->terms.bias));
    wire->done = true;
    return linear_sum_normalize(&wire->value);
}

// Lowers a floor by the least that weight * value can be. Since every term gets its own share, an
// optimizer can see, without the domain, that a running total never turns negative.
static void lower_floor(fmpq *floor, const fmpq *weight, const Interval *range) {
    g_auto(Rational) least = RATIONAL_ZERO;
    fmpq_mul(least, weight, fmpq_sgn(weight) > 0 ? range->low : range->high);
    dyadic_shorten(least, least, FLOOR_BITS, false);
    if (fmpq_sgn(least) < 0)
        fmpq_add(floor, floor, least);
}

static void make_live(Staging *staging, WiringWire *wire) {
    const Neuron *neuron = neuron_of(staging, wire);
    if (neuron->kind == NEURON_SUM)
        complete(staging, wire->bounded);
    if (wire->bounded) {
        fmpq_zero(wire->bounded->floor);
        lower_floor(wire->bounded->floor, EXACT_ONE, neuron->range);
    }
    g_ptr_array_add(staging->live, wire);
}

static WiringTally *reader_of(const Staging *staging, const WiringTally *wire, size_t index) {
    return staging->wires[wire->readers.indices[index]].bounded;
}

// Forgets the readers that are done, and the votes of the rest.
static void prune_readers(const Staging *staging, WiringTally *wire) {
    LinearSum *readers = &wire->readers;
    for (size_t i = readers->count; i-- > 0;) {
        reader_of(staging, wire, i)->votes = 0;
        if (reader_of(staging, wire, i)->done) {
            fmpq_clear(readers->weights + i);
            readers->weights[i] = readers->weights[--readers->count];
            readers->indices[i] = readers->indices[readers->count];
        }
    }
}

// A wire splits one vote among its readers, and a reader with a whole vote gets a total.
static void vote(Staging *staging, const WiringTally *wire) {
    for (size_t i = 0; i < wire->readers.count; i++) {
        WiringTally *reader = reader_of(staging, wire, i);
        reader->votes += 1.0 / (double)wire->readers.count;
        if (!reader->open && reader->votes > 0.999) {
            reader->open = true;
            g_ptr_array_add(staging->totals, staging->wires + wire->readers.indices[i]);
        }
    }
}

static void absorb_if_all_open(const Staging *staging, const WiringWire *wire) {
    WiringTally *term = wire->bounded;
    for (size_t i = 0; i < term->readers.count; i++)
        if (!reader_of(staging, term, i)->open)
            return;
    for (size_t i = 0; i < term->readers.count; i++) {
        WiringTally *reader = reader_of(staging, term, i);
        linear_sum_add(&reader->value, term->readers.weights + i, value_of(wire));
        lower_floor(reader->floor, term->readers.weights + i, neuron_of(staging, wire)->range);
    }
    term->absorbed = true;
}

static void gather_totals(Staging *staging) {
    g_autoptr(GPtrArray) movable = g_ptr_array_new();
    for (size_t i = 0; i < staging->live->len; i++) {
        WiringWire *wire = g_ptr_array_index(staging->live, i);
        if (wire->bounded && wire->last_read <= staging->moment) {
            prune_readers(staging, wire->bounded);
            g_ptr_array_add(movable, wire);
        }
    }
    for (size_t i = 0; i < movable->len; i++)
        vote(staging, ((const WiringWire *)g_ptr_array_index(movable, i))->bounded);
    for (size_t i = 0; i < movable->len; i++)
        absorb_if_all_open(staging, g_ptr_array_index(movable, i));
}

static void end_run(Staging *staging) {
    GArray *operations = staging->operations;
    if (staging->activated)
        g_ptr_array_add(
            staging->runs,
            (void *)graph_activation(staging->graphs, staging->activation, staging->activated));
    if (operations->len)
        g_ptr_array_add(staging->runs, (void *)operation_layer(staging->graphs,
                                                               (const Operation *)operations->data,
                                                               operations->len));
    staging->activated = 0;
    g_array_set_size(operations, 0);
}

// Makes the wire the stage's next output: an activation or an operation of the rows just added.
static void add_output(Staging *staging, WiringWire *wire, const Activation *activation,
                       const Operation *operation) {
    const GArray *open = staging->operations;
    if (activation != staging->activation ||
        (operation && open->len &&
         operation_formula(operation) != operation_formula((const Operation *)open->data)))
        end_run(staging);
    staging->activation = activation;
    staging->activated += activation != NULL;
    if (operation)
        g_array_append_vals(staging->operations, operation, 1);
    become_column(wire, staging->width++);
}

static void add_row(Staging *staging, LinearForm value) {
    affine_builder_add_form(staging->map, EXACT_ONE, value);
    affine_builder_end_row(staging->map, NULL);
}

static void add_argument(Staging *staging, WiringForm form) {
    LinearForm terms = wiring_terms(form);
    for (uint32_t i = 0; i < terms.count; i++)
        affine_builder_add_form(staging->map, terms.weights + i,
                                value_of(staging->wires + terms.indices[i]));
    affine_builder_end_row(staging->map, terms.bias);
}

static void place(Staging *staging, WiringWire *wire) {
    const Neuron *neuron = neuron_of(staging, wire);
    if (neuron->activation == ACTIVATION_SOFTMAX && wire == staging->wires + neuron->group_start)
        end_run(staging);
    if (wire->bounded)
        add_row(staging, complete(staging, wire->bounded));
    else
        add_argument(staging, neuron->argument);
    if (neuron->second)
        add_argument(staging, *neuron->second);
    add_output(staging, wire, neuron->activation, neuron->operation);
}

// A total that has no terms yet needs no neuron.
static void carry_above_floor(Staging *staging, WiringWire *wire) {
    WiringTally *bounded = wire->bounded;
    if (linear_sum_normalize(&bounded->value).count == 0)
        return;
    fmpq_sub(&bounded->value.bias, &bounded->value.bias, bounded->floor);
    add_row(staging, value_of(wire));
    add_output(staging, wire, ACTIVATION_RELU, NULL);
    fmpq_set(&bounded->value.bias, bounded->floor);
}

static bool is_spent(const Staging *staging, const WiringWire *wire, bool total) {
    if (!wire->bounded)
        return wire->last_read <= staging->moment;
    return total ? wire->bounded->done : wire->bounded->absorbed;
}

// Carries the wires of a list that are still wanted, and drops the rest.
static void carry_all(Staging *staging, GPtrArray *wires) {
    size_t kept = 0;
    for (size_t i = 0; i < wires->len; i++) {
        WiringWire *wire = g_ptr_array_index(wires, i);
        if (is_spent(staging, wire, wires == staging->totals))
            continue;
        wires->pdata[kept++] = wire;
        if (wire->bounded) {
            carry_above_floor(staging, wire);
        } else {
            add_row(staging, value_of(wire));
            add_output(staging, wire, NULL, &(Operation){OPERATION_LEAKY, .slope = EXACT_ONE});
        }
    }
    g_ptr_array_set_size(wires, kept);
}

static void append_map(Staging *staging) {
    const Affine *map = affine_builder_finish(staging->map, graphs_arena(staging->graphs));
    g_ptr_array_add(staging->chain, (void *)graph_affine(staging->graphs, map));
}

static bool takes_a_row(const Neuron *neuron) {
    return neuron->kind != NEURON_INPUT && neuron->kind != NEURON_SUM;
}

static void append_stage(Staging *staging, const uint32_t *neurons, size_t count) {
    staging->map = affine_builder_new(staging->width);
    staging->width = 0;
    for (size_t i = 0; i < count; i++)
        if (takes_a_row(wiring_neuron(staging->wiring, neurons[i])))
            place(staging, staging->wires + neurons[i]);
    gather_totals(staging);
    carry_all(staging, staging->totals);
    carry_all(staging, staging->live);
    append_map(staging);
    if (wiring_neuron(staging->wiring, neurons[0])->self->ready.step == 0) {
        end_run(staging);
        g_ptr_array_add(staging->chain, (void *)graph_combine(staging->graphs, GRAPH_PARALLEL,
                                                              (const Graph **)staging->runs->pdata,
                                                              staging->runs->len));
    }
    g_ptr_array_set_size(staging->runs, 0);
    g_array_set_size(staging->operations, 0);
    staging->activated = 0;
}

static bool append_stages(Staging *staging, WiringSchedule *schedule, GError **error) {
    const Wiring *wiring = staging->wiring;
    const uint32_t *order = (const uint32_t *)schedule->order->data;
    size_t count = schedule->order->len, neurons = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        staging->moment = wiring_moment(wiring, order[start]);
        bool has_rows = false;
        for (; end < count && wiring_moment(wiring, order[end]) == staging->moment; end++)
            has_rows |= takes_a_row(wiring_neuron(wiring, order[end]));
        if (has_rows) {
            if (!wiring_schedule_spend(schedule, 8 * staging->width, error))
                return false;
            append_stage(staging, order + start, end - start);
            neurons += staging->width;
        }
        if (neurons > wiring->most_neurons)
            return FAIL(error, ERROR_LIMIT, "its layers have more than the limit of %zu neurons",
                        wiring->most_neurons);
        for (size_t i = start; i < end; i++)
            make_live(staging, staging->wires + order[i]);
    }
    return true;
}

const Graph *wiring_to_graph(const Wiring *wiring, Graphs *graphs, const WiringForm *outputs,
                             size_t count, bool first_row_only, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    WiringSchedule schedule;
    if (!wiring_schedule(&schedule, scratch, wiring, outputs, count, error))
        return NULL;
    Staging staging = {.wiring = wiring,
                       .graphs = graphs,
                       .wires = schedule.wires,
                       .live = arena_pointer_array(scratch),
                       .totals = arena_pointer_array(scratch),
                       .chain = arena_pointer_array(scratch),
                       .runs = arena_pointer_array(scratch),
                       .operations = arena_array(scratch, sizeof(Operation))};
    for (uint32_t i = 0; i < wiring->neurons->len; i++) {
        const Neuron *neuron = wiring_neuron(wiring, i);
        if (neuron->kind == NEURON_INPUT && (!first_row_only || neuron->row == 0))
            become_column(staging.wires + i, staging.width++);
    }
    if (!append_stages(&staging, &schedule, error))
        return NULL;
    staging.map = affine_builder_new(staging.width);
    for (size_t i = 0; i < count; i++)
        add_argument(&staging, outputs[i]);
    append_map(&staging);
    return graph_combine(graphs, GRAPH_COMPOSE, (const Graph **)staging.chain->pdata,
                         staging.chain->len);
}
