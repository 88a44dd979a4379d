// Builds a wiring of ReLUs. Each signal knows a range that it stays in on the domain, so that a
// single neuron can carry it past a layer.
#pragma once

#include "approx/hull.h"
#include "graph/wiring.h"

typedef struct {
    NeuronKind kind;
    size_t layer;     // the first at which it can be read; the inputs are layer 0
    bool staggered;   // a sum whose terms arrive at different layers
    LinearSum terms;  // over neurons, until it is closed
    WiringForm value; // after that
    Interval range;
    Arena *arena;
} Signal;

typedef struct {
    Wiring wiring;
    const Signal **inputs;
    size_t neurons;
} Circuit;

Circuit circuit_new(Arena *arena, const Box *domain);

// A sum is opened, added to, and closed. `known` is a range that it keeps to.
Signal *circuit_open(Circuit *circuit);
void signal_add(Signal *sum, const fmpq *weight, const Signal *term);
void signal_add_constant(Signal *sum, const fmpq *constant);
const Signal *circuit_close(Circuit *circuit, Signal *sum, Interval known);
// Closes it as a neuron instead.
const Signal *circuit_close_neuron(Circuit *circuit, Signal *sum);

const Signal *circuit_constant(Circuit *circuit, const fmpq *value);
// relu(signal - threshold)
const Signal *circuit_hinge(Circuit *circuit, const Signal *signal, const fmpq *threshold);
// (signal - origin) / unit
const Signal *circuit_rescale(Circuit *circuit, const Signal *signal, const fmpq *origin,
                              const fmpq *unit);
// The same value, not to be read before `layer`.
const Signal *circuit_delay(Circuit *circuit, const Signal *signal, size_t layer);

// The tent map 2 relu(u) - 4 relu(u - 1/2), and in *rising its neuron relu(u). It never passes 1,
// so from the second on, iterated tents are hats: 0 wherever the first u is outside [0, 1].
const Signal *circuit_tent(Circuit *circuit, const Signal *u, const Signal **rising);

// Lays the circuit out. NULL if it needs more than APPROX_MAX_NEURONS.
const Graph *circuit_graph(Circuit *circuit, Graphs *graphs, const Signal *const *outputs,
                           size_t count);
