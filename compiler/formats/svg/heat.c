// Heat maps. The cells are a PNG with a palette, inside the SVG: as shapes they would be twenty
// times as large. Values of one sign run from dark to bright, and values of both from blue to red.
#include <math.h>
#include <zlib.h>

#include "formats/svg/canvas.h"

enum { SHADES = 63, BLANK = SHADES, ANCHORS = 5, BAR_HEIGHT = 10, LEFT = 60, GAP = 76 };

typedef struct {
    Axis values;
    bool diverging;
} Scale;

static Scale scale_of(const HeatMap *map) {
    Axis values = {INFINITY, -INFINITY, 0, SHADES - 1, false, false};
    for (size_t i = 0; i < map->side * map->side; i++) {
        if (isfinite(map->values[i])) {
            values.low = fmin(values.low, map->values[i]);
            values.high = fmax(values.high, map->values[i]);
        }
    }
    axis_open(&values);
    // A slight excursion past 0 is not worth half the colours.
    bool diverging = fmin(-values.low, values.high) > (values.high - values.low) / 16;
    if (diverging) {
        values.high = fmax(-values.low, values.high);
        values.low = -values.high;
    }
    return (Scale){values, diverging};
}

static void fill_palette(guint8 palette[SHADES + 1][3], bool diverging) {
    static const guint8 anchors[2][ANCHORS][3] = {
        {{22, 24, 74}, {38, 88, 148}, {34, 152, 150}, {128, 204, 108}, {250, 238, 130}},
        {{20, 62, 140}, {88, 152, 214}, {244, 243, 238}, {236, 140, 84}, {160, 28, 40}},
    };
    for (int shade = 0; shade < SHADES; shade++) {
        int place = shade * (ANCHORS - 1), below = MIN(place / (SHADES - 1), ANCHORS - 2);
        int past = place - below * (SHADES - 1);
        for (int channel = 0; channel < 3; channel++)
            palette[shade][channel] = (anchors[diverging][below][channel] * (SHADES - 1 - past) +
                                       anchors[diverging][below + 1][channel] * past) /
                                      (SHADES - 1);
    }
    memset(palette[BLANK], 128, 3);
}

static void append_word(GByteArray *bytes, guint32 word) {
    word = GUINT32_TO_BE(word);
    g_byte_array_append(bytes, (const guint8 *)&word, sizeof word);
}

static void append_chunk(GByteArray *png, const char *type, const void *data, size_t size) {
    append_word(png, size);
    g_byte_array_append(png, (const guint8 *)type, 4);
    g_byte_array_append(png, data, size);
    append_word(png, crc32(0, png->data + png->len - size - 4, size + 4));
}

// Each row of `rows` starts with PNG's filter byte, 0.
static char *png_base64(const guint8 *rows, size_t width, size_t height, bool diverging) {
    guint8 palette[SHADES + 1][3];
    fill_palette(palette, diverging);
    g_autoptr(GByteArray) header = g_byte_array_new(), png = g_byte_array_new();
    append_word(header, width);
    append_word(header, height);
    g_byte_array_append(header, (const guint8[]){8, 3, 0, 0, 0}, 5); // 8-bit indices
    uLongf size = compressBound((width + 1) * height);
    guint8 *packed = g_malloc(size);
    if (compress2(packed, &size, rows, (width + 1) * height, Z_BEST_COMPRESSION) != Z_OK)
        g_error("out of memory");
    g_byte_array_append(png, (const guint8 *)"\x89PNG\r\n\x1a\n", 8);
    append_chunk(png, "IHDR", header->data, header->len);
    append_chunk(png, "PLTE", palette, sizeof palette);
    append_chunk(png, "IDAT", packed, size);
    g_free(packed);
    append_chunk(png, "IEND", "", 0);
    return g_base64_encode(png->data, png->len);
}

static void draw_image(GString *out, const Axis *across, int top, int height, const char *base64) {
    g_string_append_printf(out,
                           "<image x=\"%ld\" y=\"%d\" width=\"%ld\" height=\"%d\" "
                           "preserveAspectRatio=\"none\" href=\"data:image/png;base64,%s\"/>\n",
                           lround(across->start), top, lround(across->end - across->start), height,
                           base64);
}

static void label_across(GString *out, const Axis *axis, int y) {
    Ticks ticks = axis_ticks(axis, 48);
    for (size_t i = 0; i < ticks.count; i++)
        svg_text(out, ticks.place[i], y, "", ticks.label[i], TICK_BYTES);
}

static void draw_cells(GString *out, const HeatMap *map, const Scale *scale, const Axis *across,
                       int top, int height) {
    size_t side = map->side;
    g_autofree guint8 *rows = g_malloc0((side + 1) * side);
    for (size_t i = 0; i < side * side; i++)
        rows[i + i / side + 1] =
            isfinite(map->values[i]) ? lround(axis_place(&scale->values, map->values[i])) : BLANK;
    g_autofree char *base64 = png_base64(rows, side, side, scale->diverging);
    draw_image(out, across, top, height, base64);
}

static void draw_bar(GString *out, const Scale *scale, const Axis *across, int top) {
    guint8 row[SHADES + 1] = {0};
    for (int shade = 0; shade < SHADES; shade++)
        row[shade + 1] = shade;
    g_autofree char *base64 = png_base64(row, SHADES, 1, scale->diverging);
    draw_image(out, across, top, BAR_HEIGHT, base64);
    Axis values = {scale->values.low, scale->values.high, across->start, across->end, false, false};
    label_across(out, &values, top + BAR_HEIGHT + 16);
}

static void draw_map(GString *out, const HeatMap *map, int left, int width, int height) {
    enum { LETTERS = 44 };
    int top = SVG_HEADING_HEIGHT + 26, bottom = top + height;
    Axis across = {map->x_low, map->x_high, left, left + width, false, false};
    Axis up = {map->y_low, map->y_high, bottom, top, false, false};
    axis_open(&across);
    axis_open(&up);
    Scale scale = scale_of(map);
    svg_text(out, left + width / 2.0, top - 10, "ink", map->label, LETTERS);
    draw_cells(out, map, &scale, &across, top, height);
    label_across(out, &across, bottom + 16);
    svg_text(out, left + width / 2.0, bottom + 33, "ink", map->x_label, LETTERS);
    Ticks ticks = axis_ticks(&up, 40);
    for (size_t i = 0; i < ticks.count; i++)
        svg_text(out, left - 7, ticks.place[i] + 4, "end", ticks.label[i], TICK_BYTES);
    svg_text(out, left - 7, top - 10, "end ink", map->y_label, LETTERS);
    draw_bar(out, &scale, &across, bottom + 46);
}

void svg_heat_maps(GString *out, SvgHeading heading, const HeatMap *maps, size_t count) {
    int width = (SVG_WIDTH - LEFT - SVG_MARGIN - 12 - GAP * ((int)count - 1)) / (int)count;
    int height = MIN(width, 400);
    svg_begin(out, heading, SVG_HEADING_HEIGHT + height + 116);
    for (size_t i = 0; i < count; i++)
        draw_map(out, &maps[i], LEFT + (int)i * (width + GAP), width, height);
    svg_end(out);
}
