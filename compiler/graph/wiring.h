// A network as loose neurons, each reading any earlier ones: what a model's operators and the
// constructions of `approx` make, before it is arranged in layers. A model's matrices are never
// multiplied here. A sum that feeds further sums becomes a linear neuron, and merging the two is
// left to the graph.
#pragma once

#include "graph/operation.h"
#include "numeric/interval.h"

// When a value is ready: after `level` activations, and then `step` linear neurons.
typedef struct {
    uint32_t level, step;
} Moment;

// Neurons that are read together.
typedef struct {
    size_t count;
    const uint32_t *neurons;
    Moment ready;
    bool added; // they are the terms of an addition, and not the columns of a matrix
} Sources;

// bias + the sum of weights[i] * sources->neurons[i]. Forms share their sources and weights.
typedef struct {
    const Sources *sources; // NULL for a constant
    const fmpq *weights, *bias;
} WiringForm;

static inline LinearForm wiring_terms(WiringForm form) {
    const Sources *sources = form.sources;
    return sources ? (LinearForm){sources->count, sources->neurons, form.weights, form.bias}
                   : linear_form_constant(form.bias);
}

typedef enum {
    NEURON_INPUT,
    NEURON_SUM,    // its argument, multiplied into its readers; it has a range
    NEURON_LINEAR, // its argument, as a row of its own
    NEURON_ACTIVE,
    NEURON_OPERATION,
} NeuronKind;

typedef struct {
    uint8_t kind;   // a NeuronKind
    bool staggered; // a NEURON_SUM whose terms arrive at different levels
    uint32_t row;   // of the batch, for an input
    const Activation *activation;
    uint32_t group_start, group_count; // the neurons of its softmax, or else itself
    WiringForm argument;
    const Sources *self;
    const Operation *operation;
    const WiringForm *second; // the other argument of an operation that has two
    const Interval *range;    // finite, and kept to on the domain; or NULL
} Neuron;

typedef struct {
    Arena *arena;
    GArray *neurons;     // of Neuron, each after those it reads
    size_t weights;      // made so far, for the caller to limit
    size_t most_neurons; // that its layers may have
    GHashTable *names;   // the latest linear neuron that wiring_name made, by its bias
} Wiring;

Wiring wiring_new(Arena *arena);
static inline const Neuron *wiring_neuron(const Wiring *wiring, size_t index) {
    return &g_array_index(wiring->neurons, Neuron, index);
}

// The next input, in a row of the batch.
WiringForm wiring_input(Wiring *wiring, size_t row);
// An input, sum or active neuron with a range. Its argument is normal, and is not copied. It is
// ready no earlier than `level`, which for an active one is past the levels of all its terms.
WiringForm wiring_bounded(Wiring *wiring, Neuron neuron, LinearForm argument, uint32_t level);
// `value` must be finite.
WiringForm wiring_constant(Wiring *wiring, double value);
// A sum that is nearly exact, such as x - 1000, is named before anything more is done to it.
WiringForm wiring_add(Wiring *wiring, WiringForm a, WiringForm b);
WiringForm wiring_scale(Wiring *wiring, WiringForm form, const fmpq *factor);
WiringForm wiring_negate(Wiring *wiring, WiringForm form);
// The neuron that the form is, or NULL.
const Neuron *wiring_sole_neuron(const Wiring *wiring, WiringForm form);
// A new linear neuron.
WiringForm wiring_copy(Wiring *wiring, WiringForm form);
// The same value as a single neuron, or a constant.
WiringForm wiring_name(Wiring *wiring, WiringForm form);
// In place; a softmax is over all `count` forms.
void wiring_activate(Wiring *wiring, const Activation *activation, WiringForm *forms, size_t count);
// `operation` of as many forms as it takes. Its constants must live as long as the wiring.
WiringForm wiring_operate(Wiring *wiring, Operation operation, const WiringForm *operands);

// The largest or the least of one or more forms, as a balanced tree.
WiringForm wiring_extremum(Wiring *wiring, const WiringForm *forms, size_t count, bool largest);
// forms[0] + forms[stride] + ...
WiringForm wiring_total(Wiring *wiring, const WiringForm *forms, size_t count, size_t stride);

// forms[0], forms[stride], ... as neurons, for many weighted sums to read.
Sources *wiring_gather(Wiring *wiring, const WiringForm *forms, size_t count, size_t stride);
// A sum with these finite weights and no bias, whose `sources` the caller sets.
WiringForm wiring_weights(Wiring *wiring, const double *weights, size_t count, size_t stride);

// The layers that compute `outputs` from the input neurons of row 0, or of every row. Each neuron
// lies as early as it can.
const Graph *wiring_to_graph(const Wiring *wiring, Graphs *graphs, const WiringForm *outputs,
                             size_t count, bool first_row_only, GError **error);
