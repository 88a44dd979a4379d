// Networks written for other tools: the papers' layers as .onnx or .nnet, and VNN-LIB properties.
#pragma once

#include "graph/graph.h"
#include "support/error.h"

typedef enum { EXPORT_ONNX, EXPORT_NNET } ExportFormat;

typedef struct {
    ExportFormat format;
    const char *name;
    FloatType type;
    const Box *domain;
    const Claim *claim;    // or NULL
    const fmpq *tolerance; // NULL is a thousandth of the outputs' size
    const bool *unbounded; // the inputs whose intervals nobody chose; or NULL for none
} ExportOptions;

// The file's bytes. *sampled_error is the worst error seen when the layers are run one by one in
// `type` at points of the domain. Fails, naming the mend, when that is past the tolerance, when a
// weight overflows or underflows, and when the format can't hold the network.
GBytes *export_network(const Graph *graph, const ExportOptions *options, double *sampled_error,
                       GError **error);

// A property whose solutions are the points of `domain` where an output leaves `range`, so that a
// verifier's "unsat" confirms the range. Both boxes are rounded outward, and the range is widened
// by `margin` (at least 0) and a little more, since verifiers have no strict inequalities.
GBytes *export_vnnlib(const char *name, const Box *domain, const Box *range, double margin);
