// Turns a circuit into layers. A value that must pass a layer takes one neuron, relu(value - floor)
// with a floor that it stays above. Either the value itself is carried, or it is first added to
// the running totals of all its readers, whichever needs fewer neurons. That is how the squares of
// a whole sum of products come to share one accumulator.
#include "approx/circuit.h"

#include "approx/limits.h"

enum { FLOOR_BITS = 8 };

typedef struct LayoutWire LayoutWire;
struct LayoutWire {
    Signal *signal;
    size_t uses;
    LinearForm readers; // the wires that read this one, by id, with their weights
    LinearForm value;   // over the current layer; until it is done, the terms added so far
    fmpq *floor;        // of `value`: at most 0
    bool done;          // `value` is all of it
    bool absorbed;      // its waiting readers have it in their totals
    bool open;          // it has a running total
    double votes;       // the neurons that a running total would save
};

typedef struct {
    Circuit *circuit;
    LayoutWire *wires; // by id
    GPtrArray **due;   // for each layer, the wires that first appear in it
    GPtrArray *live;   // done, and perhaps still to be read
    GPtrArray *totals; // open, and not yet done
    size_t width;      // of the current layer
} Layout;

// The terms of a staggered sum with one reader move into that reader, where they can share its
// running total.
static void splice_terms(Layout *layout, Signal *signal) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    LinearForm *form = &signal->form;
    for (size_t i = 0; i < form->count; i++) {
        LayoutWire *term = &layout->wires[form->summands[i].index];
        if (term->uses == 1 && term->signal->staggered) {
            fmpq_zero(weight);
            fmpq_swap(weight, &form->summands[i].weight);
            linear_form_add_scaled(form, weight, &term->signal->form);
            term->uses = 0;
        }
    }
    linear_form_normalize(form);
}

// Finds who reads what, from the outputs back, so that unread signals are left out.
static void connect(Layout *layout) {
    size_t count = layout->circuit->signals->len;
    for (size_t id = count; id-- > 0;) {
        const LinearForm *form = &layout->wires[id].signal->form;
        for (size_t i = 0; layout->wires[id].uses > 0 && i < form->count; i++)
            layout->wires[form->summands[i].index].uses++;
    }
    for (size_t id = count; id-- > 0;) {
        LayoutWire *wire = &layout->wires[id];
        if (wire->uses == 0)
            continue;
        splice_terms(layout, wire->signal);
        const LinearForm *form = &wire->signal->form;
        for (size_t i = 0; i < form->count; i++)
            linear_form_append(&layout->wires[form->summands[i].index].readers, id,
                               &form->summands[i].weight);
    }
    for (size_t id = 0; id < count; id++)
        if (layout->wires[id].uses > 0)
            g_ptr_array_add(layout->due[layout->wires[id].signal->layer], &layout->wires[id]);
}

// Adds to a wire's value the terms that its running total lacks.
static void complete(Layout *layout, LayoutWire *wire) {
    const LinearForm *form = &wire->signal->form;
    for (size_t i = 0; i < form->count; i++) {
        const LayoutWire *term = &layout->wires[form->summands[i].index];
        if (!term->absorbed)
            linear_form_add_scaled(&wire->value, &form->summands[i].weight, &term->value);
    }
    fmpq_add(&wire->value.constant, &wire->value.constant, &form->constant);
    linear_form_normalize(&wire->value);
    wire->done = true;
}

// Lowers a floor by the least that weight * signal can be. Since every term gets its own share,
// an optimizer can see, without the domain, that a running total never turns negative.
static void lower_floor(fmpq *floor, const fmpq *weight, const Signal *signal) {
    g_auto(Rational) least = RATIONAL_ZERO;
    fmpq_mul(least, weight, fmpq_sgn(weight) > 0 ? signal->range.low : signal->range.high);
    dyadic_shorten(least, least, FLOOR_BITS, false);
    if (fmpq_sgn(least) < 0)
        fmpq_add(floor, floor, least);
}

static void make_live(Layout *layout, LayoutWire *wire) {
    wire->done = true;
    fmpq_zero(wire->floor);
    lower_floor(wire->floor, &(fmpq){1, 1}, wire->signal);
    g_ptr_array_add(layout->live, wire);
}

// Forgets the readers that are done, and counts the rest.
static size_t waiting_readers(const Layout *layout, LayoutWire *wire) {
    LinearForm *readers = &wire->readers;
    for (size_t i = readers->count; i-- > 0;) {
        if (layout->wires[readers->summands[i].index].done) {
            fmpq_clear(&readers->summands[i].weight);
            readers->summands[i] = readers->summands[--readers->count];
        }
    }
    return readers->count;
}

static LayoutWire *reader_of(const Layout *layout, const LayoutWire *wire, size_t index) {
    return &layout->wires[wire->readers.summands[index].index];
}

// Each live wire splits one vote among its readers, and a reader with a whole vote gets a total.
static void open_totals(Layout *layout) {
    for (size_t i = 0; i < layout->live->len; i++) {
        LayoutWire *wire = g_ptr_array_index(layout->live, i);
        for (size_t j = waiting_readers(layout, wire); j-- > 0;)
            reader_of(layout, wire, j)->votes = 0;
    }
    for (size_t i = 0; i < layout->live->len; i++) {
        const LayoutWire *wire = g_ptr_array_index(layout->live, i);
        for (size_t j = 0; j < wire->readers.count; j++) {
            LayoutWire *reader = reader_of(layout, wire, j);
            reader->votes += 1.0 / (double)wire->readers.count;
            if (!reader->open && reader->votes > 0.999) {
                reader->open = true;
                g_ptr_array_add(layout->totals, reader);
            }
        }
    }
}

static void absorb_if_all_open(const Layout *layout, LayoutWire *wire) {
    for (size_t j = 0; j < wire->readers.count; j++)
        if (!reader_of(layout, wire, j)->open)
            return;
    for (size_t j = 0; j < wire->readers.count; j++) {
        LayoutWire *reader = reader_of(layout, wire, j);
        const fmpq *weight = &wire->readers.summands[j].weight;
        linear_form_add_scaled(&reader->value, weight, &wire->value);
        lower_floor(reader->floor, weight, wire->signal);
    }
    wire->absorbed = true;
}

static void add_row(AffineBuilder *builder, const LinearForm *value) {
    for (size_t i = 0; i < value->count; i++)
        affine_builder_add(builder, value->summands[i].index, &value->summands[i].weight);
    affine_builder_end_row(builder, &value->constant);
}

static void become_column(LayoutWire *wire, size_t column) {
    linear_form_clear(&wire->value);
    linear_form_append(&wire->value, column, &(fmpq){1, 1});
}

static void carry(Layout *layout, AffineBuilder *builder, LayoutWire *wire) {
    linear_form_normalize(&wire->value);
    if (wire->value.count == 0)
        return;
    fmpq_sub(&wire->value.constant, &wire->value.constant, wire->floor);
    add_row(builder, &wire->value);
    become_column(wire, layout->width++);
    fmpq_set(&wire->value.constant, wire->floor);
}

// Carries the wires of a list, and drops those that are absorbed or, for totals, done.
static void carry_all(Layout *layout, AffineBuilder *builder, GPtrArray *wires) {
    size_t kept = 0;
    for (size_t i = 0; i < wires->len; i++) {
        LayoutWire *wire = g_ptr_array_index(wires, i);
        if (wires == layout->totals ? wire->done : wire->absorbed)
            continue;
        carry(layout, builder, wire);
        wires->pdata[kept++] = wire;
    }
    g_ptr_array_set_size(wires, kept);
}

static void complete_sums(Layout *layout, size_t layer) {
    for (size_t i = 0; i < layout->due[layer]->len; i++) {
        LayoutWire *wire = g_ptr_array_index(layout->due[layer], i);
        if (wire->signal->kind == SIGNAL_SUM)
            complete(layout, wire);
        else if (wire->signal->kind == SIGNAL_INPUT)
            become_column(wire, wire->signal->id);
        make_live(layout, wire);
    }
}

// The map from the current layer to the hidden layer `layer`.
static const Affine *advance(Layout *layout, size_t layer, Arena *arena) {
    AffineBuilder *builder = affine_builder_new(layout->width);
    layout->width = 0;
    for (size_t i = 0; i < layout->due[layer]->len; i++) {
        LayoutWire *wire = g_ptr_array_index(layout->due[layer], i);
        if (wire->signal->kind == SIGNAL_NEURON) {
            complete(layout, wire);
            add_row(builder, &wire->value);
            become_column(wire, layout->width++);
        }
    }
    open_totals(layout);
    for (size_t i = 0; i < layout->live->len; i++)
        absorb_if_all_open(layout, g_ptr_array_index(layout->live, i));
    carry_all(layout, builder, layout->totals);
    carry_all(layout, builder, layout->live);
    // Terms can cancel until nothing is left, but a layer needs a neuron.
    if (layout->width == 0) {
        affine_builder_end_row(builder, NULL);
        layout->width = 1;
    }
    return affine_builder_finish(builder, arena);
}

static Layout layout_new(Circuit *circuit, size_t last_layer, size_t output_count) {
    Arena *arena = circuit->arena;
    size_t count = circuit->signals->len;
    Layout layout = {circuit,
                     ARENA_NEW(arena, LayoutWire, count),
                     ARENA_NEW(arena, GPtrArray *, last_layer + 1),
                     arena_pointer_array(arena),
                     arena_pointer_array(arena),
                     circuit->inputs};
    fmpq *floors = arena_rationals(arena, count);
    for (size_t id = 0; id < count; id++) {
        LayoutWire *wire = &layout.wires[id];
        *wire = (LayoutWire){circuit_signal(circuit, id), id >= count - output_count,
                             .floor = &floors[id]};
        linear_form_init_in(arena, &wire->readers);
        linear_form_init_in(arena, &wire->value);
    }
    for (size_t layer = 0; layer <= last_layer; layer++)
        layout.due[layer] = arena_pointer_array(arena);
    connect(&layout);
    return layout;
}

const Graph *circuit_graph(Circuit *circuit, Graphs *graphs, const Signal *const *outputs,
                           size_t count) {
    size_t last_layer = 0, first_output = circuit->signals->len;
    for (size_t i = 0; i < count; i++)
        last_layer = MAX(last_layer, outputs[i]->layer);
    for (size_t i = 0; i < count; i++)
        circuit_delay(circuit, outputs[i], last_layer);
    Layout layout = layout_new(circuit, last_layer, count);

    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    size_t neurons = 0;
    complete_sums(&layout, 0);
    for (size_t layer = 1; layer <= last_layer; layer++) {
        const Affine *map = advance(&layout, layer, graphs_arena(graphs));
        neurons += map->rows;
        if (neurons > APPROX_MAX_NEURONS)
            return NULL;
        g_ptr_array_add(parts, (void *)graph_affine(graphs, map));
        g_ptr_array_add(parts, (void *)graph_activation(graphs, ACTIVATION_RELU, map->rows));
        complete_sums(&layout, layer);
    }
    AffineBuilder *builder = affine_builder_new(layout.width);
    for (size_t i = 0; i < count; i++)
        add_row(builder, &layout.wires[first_output + i].value);
    const Affine *last = affine_builder_finish(builder, graphs_arena(graphs));
    g_ptr_array_add(parts, (void *)graph_affine(graphs, last));
    return graph_combine(graphs, GRAPH_COMPOSE, (const Graph *const *)parts->pdata, parts->len);
}
