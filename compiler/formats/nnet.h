// The .nnet text format of Reluplex and the ACAS Xu networks.
#pragma once

#include "formats/export.h"
#include "network/layers.h"
#include "support/source.h"

// Sets the label's domain. Errors have a position.
const Graph *nnet_read(Graphs *graphs, const Source *source, bool raw, Label *label,
                       GError **error);

// The layers must have ReLUs only.
GBytes *nnet_write(const Layers *layers, const ExportOptions *options);
