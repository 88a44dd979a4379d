// The page and its style sheet, and the choice of round ticks.
#include "formats/svg/canvas.h"

#include <float.h>
#include <math.h>

// Strokes are in tenths of a pixel, like the paths.
static const char style_sheet[] =
    "text{font:12px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;"
    "fill:#59636e;text-anchor:middle}\n"
    ".start{text-anchor:start}.end{text-anchor:end}.ink{fill:#1f2328}"
    ".title{font-size:16px;font-weight:600}\n"
    "path{fill:none;stroke:currentColor;stroke-width:16;stroke-linejoin:round;"
    "stroke-linecap:round}\n"
    "rect{fill:currentColor}.page{fill:#fff;stroke:#d1d9e0}.grid{color:#e6eaef;stroke-width:10}\n"
    ".thin{stroke-width:9}.dashed{stroke-dasharray:50 50}.under{stroke-width:60;opacity:.4}"
    ".dots{stroke-width:60}.band{opacity:.1}.faint{opacity:.45}\n"
    ".node{color:#1f2328;stroke-width:80}\n"
    ".c0{color:#0969da}.c1{color:#e16f24}.c2{color:#1a7f37}.c3{color:#8250df}.c4{color:#bf3989}"
    ".c5{color:#59636e}\n"
    "@media(prefers-color-scheme:dark){text{fill:#9198a1}.ink{fill:#f0f6fc}.node{color:#f0f6fc}"
    ".page{fill:#0d1117;stroke:#3d444d}.grid{color:#262c36}\n"
    ".c0{color:#58a6ff}.c1{color:#f0883e}.c2{color:#3fb950}.c3{color:#bc8cff}.c4{color:#f778ba}"
    ".c5{color:#9198a1}}\n";

// XML can't hold control characters, even escaped.
static void append_escaped(GString *out, const char *text, size_t letters) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) shown = g_string_new("");
    const char *next = valid;
    for (size_t i = 0; *next && i < letters; i++, next = g_utf8_next_char(next)) {
        gunichar letter = g_utf8_get_char(next);
        g_string_append_unichar(shown, g_unichar_isprint(letter) ? letter : ' ');
    }
    if (*next)
        g_string_append(shown, "…");
    g_autofree char *escaped = g_markup_escape_text(shown->str, -1);
    g_string_append(out, escaped);
}

void svg_text(GString *out, double x, double y, const char *classes, const char *text,
              size_t letters) {
    g_string_append_printf(out, "<text x=\"%ld\" y=\"%ld\"", lround(x), lround(y));
    if (*classes)
        g_string_append_printf(out, " class=\"%s\"", classes);
    g_string_append_c(out, '>');
    append_escaped(out, text, letters);
    g_string_append(out, "</text>\n");
}

void svg_box(GString *out, double x, double y, double width, double height, const char *classes) {
    g_string_append_printf(
        out, "<rect x=\"%ld\" y=\"%ld\" width=\"%ld\" height=\"%ld\" class=\"%s\"/>\n", lround(x),
        lround(y), MAX(lround(x + width) - lround(x), 1), MAX(lround(y + height) - lround(y), 1),
        classes);
}

void svg_begin(GString *out, SvgHeading heading, int height) {
    enum { TITLE_LETTERS = 72, SUBTITLE_LETTERS = 112 };
    g_string_append_printf(out,
                           "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                           "viewBox=\"0 0 %d %d\" role=\"img\">\n<title>",
                           SVG_WIDTH, height, SVG_WIDTH, height);
    append_escaped(out, heading.title, TITLE_LETTERS);
    g_string_append_printf(out,
                           "</title>\n<style>\n%s</style>\n<rect x=\".5\" y=\".5\" width=\"%d\" "
                           "height=\"%d\" rx=\"8\" class=\"page\"/>\n",
                           style_sheet, SVG_WIDTH - 1, height - 1);
    svg_text(out, SVG_MARGIN, 32, "start ink title", heading.title, TITLE_LETTERS);
    svg_text(out, SVG_MARGIN, 52, "start", heading.subtitle, SUBTITLE_LETTERS);
}

void svg_end(GString *out) {
    g_string_append(out, "</svg>\n");
}

Pen svg_pen(GString *out, const char *classes) {
    g_string_append_printf(out, "<path transform=\"scale(.1)\" class=\"%s\" d=\"M0 0", classes);
    return (Pen){out, 0, 0};
}

static void pen_step(Pen *pen, char command, double x, double y) {
    long dx = lround(10 * x) - pen->x, dy = lround(10 * y) - pen->y;
    g_string_append_printf(pen->out, "%c%ld%s%ld", command, dx, dy < 0 ? "" : " ", dy);
    pen->x += dx;
    pen->y += dy;
}

void pen_move(Pen *pen, double x, double y) {
    pen_step(pen, 'm', x, y);
}

void pen_draw(Pen *pen, double x, double y) {
    pen_step(pen, 'l', x, y);
}

void pen_lift(Pen *pen) {
    g_string_append(pen->out, "\"/>\n");
}

void axis_open(Axis *axis) {
    if (!(axis->low <= axis->high))
        axis->low = axis->high = 0;
    axis->low = CLAMP(axis->low, -DBL_MAX / 8, DBL_MAX / 8);
    axis->high = CLAMP(axis->high, -DBL_MAX / 8, DBL_MAX / 8);
    double size = fmax(fabs(axis->low), fabs(axis->high));
    if (axis->high - axis->low > fmax(size * 1e-13, 1e-300))
        return;
    double room = size > 1e-300 ? size / 2 : 1;
    axis->low -= room;
    axis->high += room;
}

double axis_place(const Axis *axis, double value) {
    double part = (CLAMP(value, axis->low, axis->high) - axis->low) / (axis->high - axis->low);
    return axis->start + part * (axis->end - axis->start);
}

void svg_format_number(char text[TICK_BYTES], double value, int digits) {
    char format[16];
    g_snprintf(format, sizeof format, "%%.%dg", digits);
    g_ascii_formatd(text, TICK_BYTES, format, value == 0 ? 0 : value);
    char *exponent = strchr(text, 'e');
    if (exponent)
        g_snprintf(exponent, TICK_BYTES - (exponent - text), "e%ld",
                   strtol(exponent + 1, NULL, 10));
}

// 1, 2 or 5 times a power of ten.
static double round_step(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void label_tick(char text[TICK_BYTES], const Axis *axis, double value, double step) {
    if (!axis->logarithmic)
        svg_format_number(text, value, CLAMP((int)log10(fabs(value) / step + 1) + 2, 5, 15));
    else if (value >= 0 && value <= 3)
        svg_format_number(text, pow(10, value), 5);
    else
        g_snprintf(text, TICK_BYTES, "1e%ld", lround(value));
}

Ticks axis_ticks(const Axis *axis, double spacing) {
    double step = round_step((axis->high - axis->low) / fabs(axis->end - axis->start) * spacing);
    if (axis->logarithmic || axis->whole)
        step = fmax(step, 1);
    Ticks ticks = {0};
    double first = ceil(axis->low / step - 1e-6);
    for (; ticks.count < MOST_TICKS; ticks.count++) {
        double value = (first + (double)ticks.count) * step;
        if (value > axis->high + step * 1e-6)
            break;
        ticks.place[ticks.count] = axis_place(axis, value);
        label_tick(ticks.label[ticks.count], axis, value, step);
    }
    return ticks;
}
