// A chosen domain becomes the file's clipping limits, and the scaling is the identity.
#include "formats/export_common.h"
#include "formats/nnet/nnet.h"
#include "numeric/decimal.h"

// The same number in fewer bytes: "0.0123" becomes ".0123", and "1.23e-05" becomes "123e-7".
static void append_tersely(GString *out, const char *text) {
    if (*text == '-')
        g_string_append_c(out, *text++);
    const char *mark = text + strcspn(text, "e"), *point = strchr(text, '.');
    gint64 exponent = *mark ? g_ascii_strtoll(mark + 1, NULL, 10) : 0;
    g_autoptr(GString) whole = g_string_new(NULL);
    for (const char *digit = text; digit < mark; digit++)
        if (*digit != '.' && (whole->len > 0 || *digit != '0'))
            g_string_append_c(whole, *digit);
    g_string_append_printf(whole, "e%" G_GINT64_FORMAT, exponent - (point ? mark - point - 1 : 0));
    text += g_str_has_prefix(text, "0.");
    g_string_append(out, whole->len < strlen(text) ? whole->str : text);
}

static void append_line(GString *out, const double *values, size_t count, FloatType digits,
                        bool terse) {
    for (size_t i = 0; i < count; i++) {
        char text[DECIMAL_BYTES] = "0";
        if (values[i] != 0)
            decimal_format(text, values[i], digits);
        if (terse && values[i] != 0)
            append_tersely(out, text);
        else
            g_string_append(out, text);
        g_string_append_c(out, ',');
    }
    g_string_append_c(out, '\n');
}

// With a double's digits, so that readers of either precision get the same number; but a line too
// long for the C++ reader gets the fewest that read back the same in `type`.
static void append_numbers(GString *out, const double *values, size_t count, FloatType type) {
    size_t start = out->len;
    append_line(out, values, count, FLOAT_F64, false);
    if (out->len - start > NNET_READER_LINE_BYTES)
        append_line(g_string_truncate(out, start), values, count, type, true);
}

static void append_limits(GString *out, const ExportOptions *options, bool upper) {
    for (size_t i = 0; i < options->domain->count; i++) {
        if (options->unbounded && options->unbounded[i])
            g_string_append(out, upper ? "inf" : "-inf");
        else
            export_append_end(out, options, i, upper);
        g_string_append_c(out, ',');
    }
    g_string_append_c(out, '\n');
}

static void append_header(GString *out, const Layers *layers, const ExportOptions *options) {
    const Box *domain = options->domain;
    size_t widest = domain->count;
    for (size_t k = 0; k < layers->count; k++)
        widest = MAX(widest, layers->layers[k].map->rows);
    g_string_append_printf(out, "%zu,%zu,%zu,%zu,\n%zu,", layers->count, domain->count,
                           layers->layers[layers->count - 1].map->rows, widest, domain->count);
    for (size_t k = 0; k < layers->count; k++)
        g_string_append_printf(out, "%zu,", layers->layers[k].map->rows);
    g_string_append(out, "\n0,\n");
    append_limits(out, options, false);
    append_limits(out, options, true);
    for (int ranges = 0; ranges < 2; ranges++) {
        for (size_t i = 0; i <= domain->count; i++)
            g_string_append(out, ranges ? "1," : "0,");
        g_string_append_c(out, '\n');
    }
}

GBytes *nnet_write(const Layers *layers, const ExportOptions *options) {
    GString *out = g_string_new("");
    export_append_comment(out, "// Written by nnc " NNC_VERSION ": ", options->name);
    if (options->claim) {
        g_autofree char *claim = export_claim_text(options->claim);
        export_append_comment(out, "// Claim: ", claim);
    }
    append_header(out, layers, options);
    for (size_t k = 0; k < layers->count; k++) {
        const Affine *map = layers->layers[k].map;
        g_autofree double *entries = g_new(double, map->columns + 1);
        g_autofree double *biases = g_new(double, map->rows);
        for (size_t row = 0; row < map->rows; row++) {
            export_round_row(map, row, options->type, entries);
            append_numbers(out, entries, map->columns, options->type);
            biases[row] = entries[map->columns];
        }
        for (size_t row = 0; row < map->rows; row++)
            append_numbers(out, biases + row, 1, options->type);
    }
    return g_string_free_to_bytes(out);
}

size_t nnet_longest_line(GBytes *file) {
    size_t size, longest = 0, length = 0;
    const char *text = g_bytes_get_data(file, &size);
    for (size_t i = 0; i < size; i++) {
        longest = MAX(longest, length + 1);
        length = text[i] == '\n' ? 0 : length + 1;
    }
    return longest;
}
