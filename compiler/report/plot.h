// `nnc plot`: pictures of a network, as SVG. Each function that fails has added its errors to the
// job's diagnostics.
#pragma once

#include "report/lower_bounds.h"

typedef struct {
    const char *name; // the title, or NULL for the network's
    size_t inputs[2]; // those that vary, from 1; 0 for none, and both 0 for the first two
    size_t output;    // from 1
    size_t samples;   // along each axis; 0 for the default
    const char *at;   // "x1,x2,...": where the other inputs are held; or NULL
} FunctionPlot;

// A curve over one input or a heat map over two, with the error beside it if there is a claim.
bool plot_function(Job *job, const Target *target, const FunctionPlot *plot, GString *svg);

bool plot_layers(Job *job, const Target *target, const char *name, GString *svg);

typedef struct {
    const char *name;
    const char *sweep; // "name=LIST"
    Measure measure;
    const HardFunction *function; // whose lower bounds are drawn too, or NULL
} CostPlot;

// If the target has no text, the network is the library's for the function.
bool plot_cost(Job *job, const Target *target, const CostPlot *plot, GString *svg);

// `name` if there is one; else the target's expression, or the name of its network.
static inline const char *plot_title(const Target *target, const char *name, const char *network) {
    return name ? name : target->kind == TARGET_EXPRESSION ? target->text : network;
}
