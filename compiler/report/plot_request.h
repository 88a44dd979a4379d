// The choice among the pictures of plot.h, in the words that both `nnc plot` and libnnc take.
#pragma once

#include "report/plot.h"

typedef struct {
    FunctionPlot slice; // its name is any picture's, and an output of 0 is the first
    bool layers;
    const char *sweep, *measure, *function; // as after the options of those names, or NULL
} PlotRequest;

// Finds the mistakes that show without reading the target.
bool plot_request_check(const PlotRequest *request, const Target *target, GError **error);
// The request has passed the check.
bool plot_request_draw(Job *job, const Target *target, const PlotRequest *request, GString *svg);
