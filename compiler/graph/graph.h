// A closed network: every dimension and weight is a number, and the structure is kept. Terms
// (families, with formulas for sizes and weights) are instantiated to graphs; model files and
// `approx` make them directly. Nodes are hash-consed, so equal networks are equal pointers.
#pragma once

#include "graph/activation.h"
#include "graph/label.h"
#include "graph/limits.h"
#include "numeric/affine.h"
#include "support/error.h"

typedef enum {
    GRAPH_AFFINE,     // `affine`
    GRAPH_ACTIVATION, // `activation`, with layers d, d, d
    GRAPH_COMPOSE,    // parts[0] first, then parts[1], ...; the affine maps that touch merge
    GRAPH_PARALLEL,   // side by side, on separate inputs
    GRAPH_MERGE,      // same input, outputs joined
    GRAPH_SUM,        // same input, outputs added
    GRAPH_SCALE,      // `factor` times parts[0], in its last affine map
    GRAPH_REPEAT,     // parts[0] composed with itself, `count` >= 1 times
    GRAPH_COPIES,     // `count` >= 1 of parts[0] in parallel
    GRAPH_DAMP,       // realizes parts[0] / 2^depth
    GRAPH_LABEL,      // parts[0] itself, with `label`
} GraphKind;

typedef struct Graph Graph;
struct Graph {
    GraphKind kind;
    guint hash; // of the contents
    size_t inputs, outputs;
    uint64_t depth;   // affine maps
    bool smooth;      // some neuron is not a ReLU
    bool labelled;    // it or a part at any depth has a label
    guint shape;      // a hash that is equal for networks that differ only in their constants
    uint32_t nesting; // nodes on the longest path down from here, which bounds a recursive walk
    uint32_t part_count;
    const Graph *const *parts;
    union {
        const Affine *affine;
        const Activation *activation;
        const fmpq *factor;
        uint64_t count;
        const Label *label;
    };
};

// The table of nodes. It lives in `arena`, and so must every map and label given to it.
typedef struct Graphs Graphs;
Graphs *graphs_new(Arena *arena);
Arena *graphs_arena(Graphs *graphs);
Activations *graphs_activations(Graphs *graphs);
// Frees every node early; none may be read or made again. Maps, labels and numbers stay.
void graphs_free_nodes(Graphs *graphs);

// The node of an equal map, if there is one yet.
const Graph *graph_find_affine(const Graphs *graphs, const Affine *map);

// The caller has checked dimensions and depths.
const Graph *graph_affine(Graphs *graphs, const Affine *map);
const Graph *graph_activation(Graphs *graphs, const Activation *activation, size_t dimension);
// `kind` is GRAPH_COMPOSE, GRAPH_PARALLEL, GRAPH_MERGE or GRAPH_SUM. One part gives that part.
const Graph *graph_combine(Graphs *graphs, GraphKind kind, const Graph *const *parts, size_t count);
const Graph *graph_scale(Graphs *graphs, const fmpq *factor, const Graph *part);
// A count of 0 gives the affine identity.
const Graph *graph_repeat(Graphs *graphs, const Graph *part, uint64_t count);
const Graph *graph_copies(Graphs *graphs, const Graph *part, uint64_t count);
const Graph *graph_damp(Graphs *graphs, const Graph *part);
const Graph *graph_label(Graphs *graphs, const Graph *part, const Label *label);

// For each input, the number that replaces a missing one, or NaN. NULL unless the network starts
// with a model that imputes.
const double *graph_stand_ins(const Graph *graph);

// Fails past GRAPH_MAX_NESTING, which recursive walks need to stay within the stack.
bool graph_check_nesting(const Graph *graph, GError **error);
