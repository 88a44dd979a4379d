// The shape of a network, from its inputs on the left to its outputs on the right.
#include <math.h>

#include "formats/svg/canvas.h"

enum { LEFT = SVG_MARGIN + 12, SPAN = SVG_WIDTH - 2 * LEFT, TOP = SVG_HEADING_HEIGHT + 12 };

// Counts span orders of magnitude, so a run's share of the page grows only as their logarithm.
static double run_length(const WidthRun *run) {
    return 1 + log2(run->count);
}

// Writes a label under a place, unless that would run into the one before.
static void label_if_room(GString *out, double *taken, double centre, double y, const char *text) {
    double half = SVG_LETTER_WIDTH * (double)g_utf8_strlen(text, -1) / 2;
    if (centre - half < *taken || centre + half > SVG_WIDTH - 4)
        return;
    svg_text(out, centre, y, "", text, 2 * TICK_BYTES);
    *taken = centre + half + 4;
}

void svg_profile(GString *out, SvgHeading heading, const WidthRun *runs, size_t count) {
    enum { HEIGHT = 220 };
    double length = 0, widest = 1, taken = 4;
    for (size_t i = 0; i < count; i++) {
        length += run_length(&runs[i]);
        widest = fmax(widest, runs[i].width);
    }
    svg_begin(out, heading, TOP + HEIGHT + 62);
    double x = LEFT, unit = SPAN / length;
    for (size_t i = 0; i < count; i++) {
        double width = unit * run_length(&runs[i]), gap = unit < 3 ? 0 : fmin(unit / 5, 24);
        double height = HEIGHT * sqrt(runs[i].width / widest);
        const char *colour = i == 0 || i + 1 == count ? "c1" : "c0";
        // Of runs that share a pixel, one is drawn.
        if (lround(x + width) > lround(x))
            svg_box(out, x + gap / 2, TOP + (HEIGHT - height) / 2, width - gap, height, colour);
        char neurons[TICK_BYTES], layers[TICK_BYTES];
        svg_format_number(neurons, runs[i].width, 7);
        svg_format_number(layers, runs[i].count, 7);
        g_autofree char *text =
            runs[i].count > 1 ? g_strdup_printf("%s×%s", neurons, layers) : g_strdup(neurons);
        label_if_room(out, &taken, x + width / 2, TOP + HEIGHT + 20, text);
        x += width;
    }
    svg_text(out, SVG_WIDTH / 2.0, TOP + HEIGHT + 44, "",
             "neurons × layers; heights grow as the square root of the one, lengths as the "
             "logarithm of the other",
             SVG_WIDTH);
    svg_end(out);
}

typedef struct {
    const Layers *layers;
    double pitch, middle;
} SvgWiring;

static size_t layer_width(const Layers *layers, size_t layer) {
    return layer == 0 ? layers->layers[0].map->columns : layers->layers[layer - 1].map->rows;
}

static double layer_x(const SvgWiring *wiring, size_t layer) {
    return LEFT + SPAN * (double)layer / (double)wiring->layers->count;
}

static double neuron_y(const SvgWiring *wiring, size_t layer, size_t neuron) {
    double offset = (double)neuron - ((double)layer_width(wiring->layers, layer) - 1) / 2;
    return wiring->middle + wiring->pitch * offset;
}

static void draw_weights(GString *out, const SvgWiring *wiring, int sign, const char *classes) {
    Pen pen = svg_pen(out, classes);
    for (size_t layer = 0; layer < wiring->layers->count; layer++) {
        const Affine *map = wiring->layers->layers[layer].map;
        for (size_t row = 0; row < map->rows; row++) {
            for (size_t i = map->row_start[row]; i < map->row_start[row + 1]; i++) {
                if (fmpq_sgn(&map->weight[i]) != sign)
                    continue;
                pen_move(&pen, layer_x(wiring, layer), neuron_y(wiring, layer, map->column[i]));
                pen_draw(&pen, layer_x(wiring, layer + 1), neuron_y(wiring, layer + 1, row));
            }
        }
    }
    pen_lift(&pen);
}

void svg_wiring(GString *out, SvgHeading heading, const Layers *layers) {
    size_t widest = 1;
    for (size_t layer = 0; layer <= layers->count; layer++)
        widest = MAX(widest, layer_width(layers, layer));
    double pitch = fmin(36, 340 / (double)widest), height = pitch * (double)widest, taken = 4;
    SvgWiring wiring = {layers, pitch, TOP + height / 2};
    svg_begin(out, heading, TOP + (int)height + 62);
    draw_weights(out, &wiring, 1, "c0 thin faint");
    draw_weights(out, &wiring, -1, "c1 thin faint");
    Pen pen = svg_pen(out, "node");
    for (size_t layer = 0; layer <= layers->count; layer++) {
        for (size_t i = 0; i < layer_width(layers, layer); i++) {
            pen_move(&pen, layer_x(&wiring, layer), neuron_y(&wiring, layer, i));
            pen_draw(&pen, layer_x(&wiring, layer), neuron_y(&wiring, layer, i));
        }
    }
    pen_lift(&pen);
    for (size_t layer = 0; layer <= layers->count; layer++) {
        char text[TICK_BYTES];
        svg_format_number(text, (double)layer_width(layers, layer), 7);
        label_if_room(out, &taken, layer_x(&wiring, layer), TOP + height + 20, text);
    }
    svg_text(out, SVG_WIDTH / 2.0, TOP + height + 44, "",
             "neurons in each layer; positive weights are blue, and negative ones orange",
             SVG_WIDTH);
    svg_end(out);
}
