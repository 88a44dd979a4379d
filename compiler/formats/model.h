// Trained networks from .onnx and .nnet files.
#pragma once

#include "graph/graph.h"
#include "support/error.h"

typedef struct {
    size_t rank;
    const int64_t *lengths; // -1 leaves an axis open
    bool fixed;             // the input is one number, and is always `value`
    int64_t value;
} ModelShape;

typedef struct {
    size_t count; // 0 for those of the file
    const ModelShape *each;
} ModelShapes;

typedef struct {
    const char *output; // ONNX: the tensor at which to cut the graph, or NULL
    bool raw;           // .nnet: the bare layers, with no clipping or scaling
    ModelShapes shapes; // ONNX: of the inputs
} LoadOptions;

// In either case; `extension` starts with its dot.
bool path_has_extension(const char *path, const char *extension);
// Whether the name ends in .onnx or .nnet, in either case.
bool model_is_file_name(const char *path);

// A GRAPH_LABEL node whose label has `loaded` set, the file's stem as its name, and the domain if
// the file gives one. The paths of all files read, `path` first, are added to `files` (which may be
// NULL); they live in the arena of `graphs`. Error messages start with the path.
const Graph *model_load(Graphs *graphs, const char *path, LoadOptions options, GPtrArray *files,
                        GError **error);
