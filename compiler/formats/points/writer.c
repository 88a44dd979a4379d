// Points as CSV, or as a C-ordered .npy array of shape (points, columns).
#include <errno.h>

#include "formats/binary.h"
#include "formats/model.h"
#include "formats/points/batch.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"

// The header has one length for any shape, so that it can be rewritten in place.
enum { NPY_HEADER_BYTES = 128, NPY_PREFIX_BYTES = 10 };

struct PointWriter {
    FILE *stream;
    PointFormat format;
    FloatType type;
    size_t columns, rows;
    GString *text;
};

PointFormat point_format_of(const char *path) {
    return path_has_extension(path, ".npy") ? POINTS_NPY : POINTS_CSV;
}

static void write_npy_header(const PointWriter *writer) {
    g_autofree char *fields =
        g_strdup_printf("{'descr': '%cf%zu', 'fortran_order': False, 'shape': (%zu, %zu), }",
                        G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<', float_bytes(writer->type),
                        writer->rows, writer->columns);
    int length = NPY_HEADER_BYTES - NPY_PREFIX_BYTES;
    fprintf(writer->stream, "%s%c%c%c%c%-*s\n", NPY_MAGIC, 1, 0, length, 0, length - 1, fields);
}

PointWriter *point_writer_new(FILE *stream, PointFormat format, FloatType type, size_t columns) {
    PointWriter *writer = g_new(PointWriter, 1);
    *writer = (PointWriter){stream, format, type, columns, 0, g_string_new("")};
    if (format == POINTS_NPY)
        write_npy_header(writer);
    return writer;
}

void point_writer_free(PointWriter *writer) {
    if (writer)
        g_string_free(writer->text, TRUE);
    g_free(writer);
}

static bool fail_to_write(GError **error) {
    return FAIL(error, ERROR_SYSTEM, "cannot write the results: %s", g_strerror(errno));
}

static bool write_rows(PointWriter *writer, const void *bytes, size_t length, size_t rows,
                       GError **error) {
    writer->rows += rows;
    return fwrite(bytes, 1, length, writer->stream) == length || fail_to_write(error);
}

static void end_cell(const PointWriter *writer, size_t index) {
    g_string_append_c(writer->text, (index + 1) % writer->columns ? ',' : '\n');
}

bool point_writer_write(PointWriter *writer, const void *rows, size_t count, GError **error) {
    size_t values = count * writer->columns;
    if (writer->format == POINTS_NPY)
        return write_rows(writer, rows, values * float_bytes(writer->type), count, error);
    g_string_truncate(writer->text, 0);
    for (size_t i = 0; i < values; i++) {
        char text[DECIMAL_BYTES];
        double value = float_load(writer->type, rows, i);
        g_string_append_len(writer->text, text, decimal_format(text, value, writer->type));
        end_cell(writer, i);
    }
    return write_rows(writer, writer->text->str, writer->text->len, count, error);
}

bool point_writer_write_exact(PointWriter *writer, const fmpq *rows, size_t count, GError **error) {
    size_t values = count * writer->columns;
    if (writer->format == POINTS_NPY) {
        g_autofree void *floats = g_malloc_n(values, float_bytes(writer->type));
        for (size_t i = 0; i < values; i++)
            float_store(writer->type, floats, i,
                        rational_to_float(rows + i, writer->type, MPFR_RNDN));
        return point_writer_write(writer, floats, count, error);
    }
    g_string_truncate(writer->text, 0);
    for (size_t i = 0; i < values; i++) {
        decimal_append_rational(writer->text, rows + i, DECIMAL_EXACT_DIGITS, MPFR_RNDN);
        end_cell(writer, i);
    }
    return write_rows(writer, writer->text->str, writer->text->len, count, error);
}

bool point_writer_finish(PointWriter *writer, GError **error) {
    if (writer->format == POINTS_NPY) {
        if (fseeko(writer->stream, 0, SEEK_SET) != 0)
            return fail_to_write(error);
        write_npy_header(writer);
    }
    return (fflush(writer->stream) == 0 && !ferror(writer->stream)) || fail_to_write(error);
}
