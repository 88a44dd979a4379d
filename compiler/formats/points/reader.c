// Hands a stream to the reader of its format.
#include <errno.h>

#include "formats/points/batch.h"

struct PointReader {
    FILE *stream;
    char *name;
    CsvReader *csv;
    NpyReader *npy;
};

PointReader *point_reader_new(FILE *stream, const char *name, size_t columns, GError **error) {
    g_autoptr(PointReader) reader = g_new0(PointReader, 1);
    reader->stream = stream;
    reader->name = g_strdup(name);
    PointInput input = {stream, reader->name, columns};
    // No text starts with the first byte of the magic.
    if (ungetc(getc(stream), stream) == (unsigned char)NPY_MAGIC[0])
        reader->npy = npy_reader_new(input, error);
    else
        reader->csv = csv_reader_new(input);
    return reader->npy || reader->csv ? g_steal_pointer(&reader) : NULL;
}

PointReader *point_reader_open(const char *path, size_t columns, GError **error) {
    if (g_str_equal(path, "-"))
        return point_reader_new(stdin, "<stdin>", columns, error);
    FILE *stream = fopen(path, "rb");
    if (!stream) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT, "cannot read '%s': %s", path, g_strerror(errno));
        return NULL;
    }
    return point_reader_new(stream, path, columns, error);
}

void point_reader_free(PointReader *reader) {
    if (!reader)
        return;
    csv_reader_free(reader->csv);
    npy_reader_free(reader->npy);
    if (reader->stream != stdin)
        fclose(reader->stream);
    g_free(reader->name);
    g_free(reader);
}

void point_reader_set_header(PointReader *reader, PointHeader header) {
    if (reader->csv)
        csv_reader_set_header(reader->csv, header);
}

char *point_reader_doubt(const PointReader *reader) {
    return reader->csv ? csv_reader_doubt(reader->csv) : NULL;
}

static bool read_batch(PointReader *reader, PointBatch batch, size_t *count, GError **error) {
    bool read = reader->csv ? csv_reader_read(reader->csv, &batch, error)
                            : npy_reader_read(reader->npy, &batch, error);
    *count = batch.count;
    if (ferror(reader->stream)) {
        g_clear_error(error);
        return FAIL(error, ERROR_SYSTEM, "cannot read '%s': %s", reader->name, g_strerror(errno));
    }
    return read;
}

bool point_reader_read(PointReader *reader, FloatType type, void *rows, size_t capacity,
                       size_t *count, GError **error) {
    return read_batch(reader, (PointBatch){.type = type, .values = rows, .capacity = capacity},
                      count, error);
}

bool point_reader_read_exact(PointReader *reader, fmpq *rows, size_t capacity, size_t *count,
                             GError **error) {
    return read_batch(reader, (PointBatch){.exact = true, .values = rows, .capacity = capacity},
                      count, error);
}
