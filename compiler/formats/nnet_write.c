// The domain becomes the file's clipping limits, and the scaling is the identity.
#include "formats/decimal.h"
#include "formats/export_common.h"
#include "formats/nnet.h"

// With a double's digits, so that readers of either precision get the same number.
static void append_numbers(GString *out, const double *values, size_t count) {
    char text[DECIMAL_BYTES] = "0";
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0)
            g_string_append_c(out, '0');
        else
            g_string_append_len(out, text, (gssize)decimal_format(text, values[i], FLOAT_F64));
        g_string_append_c(out, ',');
    }
    g_string_append_c(out, '\n');
}

static void append_limits(GString *out, const fmpq *limits, size_t count, mpfr_rnd_t direction) {
    for (size_t i = 0; i < count; i++) {
        export_append_bound(out, limits + i, direction);
        g_string_append_c(out, ',');
    }
    g_string_append_c(out, '\n');
}

static void append_header(GString *out, const Layers *layers, const Box *domain) {
    size_t widest = domain->count;
    for (size_t k = 0; k < layers->count; k++)
        widest = MAX(widest, layers->layers[k].map->rows);
    g_string_append_printf(out, "%zu,%zu,%zu,%zu,\n%zu,", layers->count, domain->count,
                           layers->layers[layers->count - 1].map->rows, widest, domain->count);
    for (size_t k = 0; k < layers->count; k++)
        g_string_append_printf(out, "%zu,", layers->layers[k].map->rows);
    g_string_append(out, "\n0,\n");
    append_limits(out, domain->low, domain->count, MPFR_RNDD);
    append_limits(out, domain->high, domain->count, MPFR_RNDU);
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
    append_header(out, layers, options->domain);
    for (size_t k = 0; k < layers->count; k++) {
        const Affine *map = layers->layers[k].map;
        g_autofree double *entries = g_new(double, map->columns + 1);
        g_autofree double *biases = g_new(double, map->rows);
        for (size_t row = 0; row < map->rows; row++) {
            export_round_row(map, row, options->type, entries);
            append_numbers(out, entries, map->columns);
            biases[row] = entries[map->columns];
        }
        for (size_t row = 0; row < map->rows; row++)
            append_numbers(out, biases + row, 1);
    }
    return g_string_free_to_bytes(out);
}
