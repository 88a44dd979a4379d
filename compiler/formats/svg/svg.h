// Pictures as SVG. Each has its own background, light or dark as the reader's system prefers, and
// holds no script and no reference to another file.
#pragma once

#include "graph/layers.h"

// Any text at all: it is escaped, and cut short if it is too long.
typedef struct {
    const char *title, *subtitle;
} SvgHeading;

typedef enum { SERIES_LINE, SERIES_UNDERLAY, SERIES_DASHED, SERIES_MARKED } SeriesStyle;

enum { SVG_COLOURS = 6 };

typedef struct {
    const char *label; // NULL leaves it out of the legend
    SeriesStyle style;
    unsigned colour; // below SVG_COLOURS
    size_t count;
    const double *x, *y; // x ascends; a y that is not finite breaks the line
} Series;

typedef struct {
    const char *x_label, *y_label;
    bool log_x, log_y; // the values given are then base-10 logarithms
    bool whole_x;      // ticks belong at integers
    double band;       // if positive, [-band, band] is shaded
    int height;
    size_t count;
    const Series *series;
} Chart;

// One above the other; only the last one's x axis is labelled.
void svg_charts(GString *out, SvgHeading heading, const Chart *charts, size_t count);

typedef struct {
    const char *label, *x_label, *y_label;
    double x_low, x_high, y_low, y_high;
    size_t side;
    const double *values; // `side` rows of `side`, from the top left
} HeatMap;

// One or two, side by side.
void svg_heat_maps(GString *out, SvgHeading heading, const HeatMap *maps, size_t count);

// Neighbouring layers of one width.
typedef struct {
    double width, count;
} WidthRun;

// The widths as bars.
void svg_profile(GString *out, SvgHeading heading, const WidthRun *runs, size_t count);

// Every neuron and nonzero weight, for a network within these sizes.
enum { SVG_WIRING_WIDTH = 24, SVG_WIRING_DEPTH = 32 };
void svg_wiring(GString *out, SvgHeading heading, const Layers *layers);
