// ONNX files, read and written.
#pragma once

#include "formats/export.h"
#include "formats/model.h"
#include "graph/layers.h"

// The metadata entry that holds a domain, as "[[low, high], ...]".
#define ONNX_DOMAIN_KEY "nnc.domain"

// Sets the label's type and domain. `folder` holds the external data, whose paths go to `files`.
const Graph *onnx_read(Graphs *graphs, GBytes *bytes, const char *folder, LoadOptions options,
                       GPtrArray *files, Label *label, GError **error);

GBytes *onnx_write(const Layers *layers, const ExportOptions *options);
