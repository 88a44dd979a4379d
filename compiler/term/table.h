// The table of terms, with what has been worked out about them. For this folder only.
#pragma once

#include "graph/layers.h"
#include "term/limits.h"
#include "term/measure.h"

struct Terms {
    Algebra *algebra;
    Graphs *graphs;
    GHashTable *nodes;
    GHashTable *labels;      // LazyLabel
    GHashTable *unknowns;    // `depth(f)` as a call -> the variable that stands for it
    GHashTable *profiles;    // by a key formula
    GHashTable *size_bounds; // likewise
    GHashTable *sparsities;  // likewise
    GHashTable *outlines;    // likewise
    GHashTable *parameters;  // the variable that names a network -> its TERM_OPAQUE
    GHashTable *readings;    // an unknown measure -> a GPtrArray of formulas equal to it
    GHashTable *magnitudes;  // a formula with draws -> a bound without them
    GHashTable *instances;   // closed Term -> Graph
    GHashTable *layers;      // Graph -> Layers
};

// A measure of a network that is known only by name.
const Formula *object_measure(Terms *terms, const Formula *object, Measure measure);
// The same of a TERM_OPAQUE, with the lower bound that its other measures give.
const Formula *opaque_measure(Terms *terms, const Term *network, Measure measure);
// layers(network)[position]
const Formula *opaque_layer(Terms *terms, const Term *network, const Formula *position);

// The nonzeros of an opaque network's first and last maps, and of their biases alone.
typedef enum {
    PORTION_FIRST,
    PORTION_LAST,
    PORTION_FIRST_BIASES,
    PORTION_LAST_BIASES,
    PORTION_COUNT,
} Portion;

const Formula *opaque_portion(Terms *terms, const Term *network, Portion portion);
// A bound on a count that names no portion, since the language has no words for them. An end
// is NULL if none was found.
Bracket without_portions(Terms *terms, Bracket count, const Formula *assumptions);

// A generator, a repeat or copies, as an operation over a range.
GraphKind term_operation(const Term *term);
IndexRange term_range(Terms *terms, const Term *term);

// The layers of a TERM_GRAPH; NULL if they are too many to write out.
const Layers *term_graph_layers(Terms *terms, const Term *term);

// Undefined if the term nests too deeply to be walked, else NULL.
const Formula *term_check_height(Terms *terms, const Term *term);

// At least the largest absolute entry.
const Formula *term_size_bound(Terms *terms, const Term *term, const Formula *assumptions);
// At most that. It comes from the count of nonzeros, which knows where nothing cancels.
const Formula *term_size_reached(Terms *terms, const Term *term, const Formula *assumptions);
// A field of the MapBound or the MapCount of an end map, as ends.h numbers them.
const Formula *term_end_bound(Terms *terms, const Term *term, int trait,
                              const Formula *assumptions);
Bracket term_end_count(Terms *terms, const Term *term, int trait, const Formula *assumptions);
Bracket term_nonzeros(Terms *terms, const Term *term, const Formula *assumptions);
// The width, params or neurons, from the measures of the parts.
Bracket term_outline(Terms *terms, const Term *term, Measure measure, const Formula *assumptions);
