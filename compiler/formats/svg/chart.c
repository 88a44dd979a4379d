// Line charts. A line keeps only the points that change its look, so thousands of samples make a
// small file.
#include <math.h>

#include "formats/svg/canvas.h"

enum {
    LEFT = 84,
    RIGHT = SVG_WIDTH - SVG_MARGIN - 6,
    LEGEND_LINE = 20,
    LEGEND_LETTERS = 44,
    SAMPLE_LENGTH = 22,
    GAP = 14,
    FOOT = 40,
};

static const double INVISIBLE = 0.15; // pixels

static void append_classes(GString *classes, const Series *series, bool dense) {
    static const char *const styles[] = {[SERIES_LINE] = "",
                                         [SERIES_UNDERLAY] = " under",
                                         [SERIES_DASHED] = " dashed",
                                         [SERIES_MARKED] = ""};
    g_string_append_printf(classes, "c%u%s%s", series->colour, styles[series->style],
                           dense && series->style == SERIES_LINE ? " thin" : "");
}

// Entries run from the right of the y label, and wrap. With no `out` it only gives the height.
static int draw_legend(GString *out, const Chart *chart, int top) {
    double x = LEFT + 12;
    int y = top + LEGEND_LINE / 2;
    for (size_t i = 0; i < chart->count; i++) {
        const Series *series = &chart->series[i];
        if (!series->label)
            continue;
        double width =
            SAMPLE_LENGTH + 20 + 6.6 * MIN(g_utf8_strlen(series->label, -1), LEGEND_LETTERS);
        if (x + width > RIGHT + 12) {
            x = LEFT;
            y += LEGEND_LINE;
        }
        if (out) {
            g_autoptr(GString) classes = g_string_new("");
            append_classes(classes, series, false);
            Pen pen = svg_pen(out, classes->str);
            pen_move(&pen, x, y);
            pen_draw(&pen, x + SAMPLE_LENGTH, y);
            pen_lift(&pen);
            svg_text(out, x + SAMPLE_LENGTH + 7, y + 4, "start", series->label, LEGEND_LETTERS);
        }
        x += width;
    }
    return y + LEGEND_LINE / 2 + 6 - top;
}

// The last point that a straight line from `from` reaches without visibly missing one between.
static size_t straight_until(const Series *series, const Axis *across, const Axis *up,
                             size_t from) {
    double x = axis_place(across, series->x[from]), y = axis_place(up, series->y[from]);
    double least = -INFINITY, most = INFINITY; // slopes
    size_t to = from;
    for (; to + 1 < series->count && isfinite(series->y[to + 1]); to++) {
        double run = axis_place(across, series->x[to + 1]) - x;
        double rise = axis_place(up, series->y[to + 1]) - y;
        if (to > from && !(rise >= least * run && rise <= most * run))
            break;
        least = fmax(least, (rise - INVISIBLE) / run);
        most = fmin(most, (rise + INVISIBLE) / run);
    }
    return to;
}

// Gives the length of the line, which is drawn only if there is a pen.
static double trace_line(Pen *pen, const Series *series, const Axis *across, const Axis *up) {
    double length = 0;
    for (size_t i = 0; i < series->count; i++) {
        if (!isfinite(series->y[i]))
            continue;
        if (pen)
            pen_move(pen, axis_place(across, series->x[i]), axis_place(up, series->y[i]));
        for (size_t to; (to = straight_until(series, across, up, i)) > i; i = to) {
            length += fabs(axis_place(up, series->y[to]) - axis_place(up, series->y[i]));
            if (pen)
                pen_draw(pen, axis_place(across, series->x[to]), axis_place(up, series->y[to]));
        }
    }
    return length;
}

static void draw_series(GString *out, const Series *series, const Axis *across, const Axis *up) {
    enum { MOST_DOTS = 48 };
    g_autoptr(GString) classes = g_string_new("");
    append_classes(classes, series, trace_line(NULL, series, across, up) > 6 * SVG_WIDTH);
    Pen pen = svg_pen(out, classes->str);
    trace_line(&pen, series, across, up);
    pen_lift(&pen);
    if (series->style != SERIES_MARKED || series->count > MOST_DOTS)
        return;
    pen = svg_pen(out, g_string_append(classes, " dots")->str);
    for (size_t i = 0; i < series->count; i++) {
        if (isfinite(series->y[i])) {
            pen_move(&pen, axis_place(across, series->x[i]), axis_place(up, series->y[i]));
            pen_draw(&pen, axis_place(across, series->x[i]), axis_place(up, series->y[i]));
        }
    }
    pen_lift(&pen);
}

static void fit_axes(const Chart *chart, Axis *across, Axis *up) {
    across->low = up->low = INFINITY;
    across->high = up->high = -INFINITY;
    if (chart->band > 0)
        *up = (Axis){-chart->band, chart->band, up->start, up->end, false, false};
    for (const Series *series = chart->series; series < chart->series + chart->count; series++) {
        for (size_t i = 0; i < series->count; i++) {
            across->low = fmin(across->low, series->x[i]);
            across->high = fmax(across->high, series->x[i]);
            up->low = isfinite(series->y[i]) ? fmin(up->low, series->y[i]) : up->low;
            up->high = isfinite(series->y[i]) ? fmax(up->high, series->y[i]) : up->high;
        }
    }
    if (up->logarithmic && up->high - up->low < 2) { // so that there are two ticks
        up->low = floor(up->low);
        up->high = ceil(up->high);
    }
    axis_open(across);
    axis_open(up);
    double room = (up->high - up->low) * 0.05;
    up->low -= room;
    up->high += room;
}

static void draw_grid(GString *out, const Axis *across, const Axis *up, bool labelled) {
    Ticks columns = axis_ticks(across, 64), rows = axis_ticks(up, 28);
    Pen pen = svg_pen(out, "grid");
    for (size_t i = 0; i < columns.count; i++) {
        pen_move(&pen, columns.place[i], up->start);
        pen_draw(&pen, columns.place[i], up->end);
    }
    for (size_t i = 0; i < rows.count; i++) {
        pen_move(&pen, across->start, rows.place[i]);
        pen_draw(&pen, across->end, rows.place[i]);
    }
    pen_lift(&pen);
    for (size_t i = 0; i < rows.count; i++)
        svg_text(out, across->start - 8, rows.place[i] + 4, "end", rows.label[i], TICK_BYTES);
    for (size_t i = 0; labelled && i < columns.count; i++)
        svg_text(out, columns.place[i], up->start + 18, "", columns.label[i], TICK_BYTES);
}

// Gives the height that it takes, with or without `out`.
static int draw_chart(GString *out, const Chart *chart, int top, bool last) {
    int legend = draw_legend(out, chart, top), bottom = top + legend + chart->height;
    if (!out)
        return bottom - top + GAP;
    Axis across = {.start = LEFT, .end = RIGHT, chart->log_x, chart->whole_x};
    Axis up = {.start = bottom, .end = top + legend, .logarithmic = chart->log_y};
    fit_axes(chart, &across, &up);
    svg_text(out, SVG_MARGIN, top + 14, "start ink", chart->y_label, LEGEND_LETTERS);
    draw_grid(out, &across, &up, last);
    if (chart->band > 0)
        svg_box(out, LEFT, axis_place(&up, chart->band), RIGHT - LEFT,
                axis_place(&up, -chart->band) - axis_place(&up, chart->band), "c2 band");
    for (size_t i = 0; i < chart->count; i++)
        draw_series(out, &chart->series[i], &across, &up);
    if (last)
        svg_text(out, (LEFT + RIGHT) / 2.0, bottom + 38, "ink", chart->x_label, LEGEND_LETTERS);
    return bottom - top + GAP;
}

void svg_charts(GString *out, SvgHeading heading, const Chart *charts, size_t count) {
    int height = SVG_HEADING_HEIGHT + FOOT;
    for (size_t i = 0; i < count; i++)
        height += draw_chart(NULL, &charts[i], 0, false);
    svg_begin(out, heading, height);
    int top = SVG_HEADING_HEIGHT;
    for (size_t i = 0; i < count; i++)
        top += draw_chart(out, &charts[i], top, i + 1 == count);
    svg_end(out);
}
