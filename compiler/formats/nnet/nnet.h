// The .nnet text format of Reluplex and the ACAS Xu networks.
#pragma once

#include "formats/export.h"
#include "graph/layers.h"
#include "support/source.h"

// Sets the label's domain, if every limit is finite. Errors have a position.
const Graph *nnet_read(Graphs *graphs, const Source *source, bool raw, Label *label,
                       GError **error);

// The longest line, with its line break, that the format's C++ reader takes whole.
enum { NNET_READER_LINE_BYTES = 10239 };
size_t nnet_longest_line(GBytes *file);

// The layers must have ReLUs only.
GBytes *nnet_write(const Layers *layers, const ExportOptions *options);
