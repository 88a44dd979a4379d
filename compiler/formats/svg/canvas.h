// What the pictures share: the page, text, lines and axes. Lengths are pixels, from the top left.
#pragma once

#include "formats/svg/svg.h"

enum { SVG_WIDTH = 760, SVG_MARGIN = 24, SVG_HEADING_HEIGHT = 68, SVG_LETTER_WIDTH = 7 };

void svg_begin(GString *out, SvgHeading heading, int height);
void svg_end(GString *out);

// `classes` are of the page's style sheet: "start", "end", "ink", "title". The text is centred
// unless they say otherwise, and is cut short at `letters`.
void svg_text(GString *out, double x, double y, const char *classes, const char *text,
              size_t letters);
void svg_box(GString *out, double x, double y, double width, double height, const char *classes);

// A path, in whole tenths of a pixel and relative steps, which keeps it short.
typedef struct {
    GString *out;
    long x, y;
} Pen;

Pen svg_pen(GString *out, const char *classes);
void pen_move(Pen *pen, double x, double y);
void pen_draw(Pen *pen, double x, double y);
void pen_lift(Pen *pen);

// Maps the values from `low` to `high` to the pixels from `start` to `end`.
typedef struct {
    double low, high, start, end;
    bool logarithmic, whole;
} Axis;

// Widens an axis that is empty, or is one point, so that it can be drawn.
void axis_open(Axis *axis);
double axis_place(const Axis *axis, double value);

enum { MOST_TICKS = 16, TICK_BYTES = 40 };

typedef struct {
    size_t count;
    double place[MOST_TICKS];
    char label[MOST_TICKS][TICK_BYTES];
} Ticks;

// Round values, about `spacing` pixels apart.
Ticks axis_ticks(const Axis *axis, double spacing);
// To `digits` significant digits, as in "0.25" or "1e-7".
void svg_format_number(char text[TICK_BYTES], double value, int digits);
