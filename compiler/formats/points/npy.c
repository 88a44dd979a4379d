// NumPy's .npy format, versions 1 to 3: floats, integers and booleans, in either byte order and
// either memory order. The first axis counts the points, and the others are flattened row-major.
#include <math.h>
#include <stdint.h>

#include "formats/binary.h"
#include "formats/points/batch.h"
#include "formats/points/limits.h"
#include "numeric/floats.h"

enum { CHUNK_BYTES = 1 << 16 };

struct NpyReader {
    PointInput input;
    BinaryType type;
    bool fortran_order;
    size_t rank, shape[NPY_MAX_DIMENSIONS];
    size_t rows, next_row;
    FILE *spool; // a copy of a pipe that must be read out of order
    off_t data_start;
    unsigned char chunk[CHUNK_BYTES];
};

void npy_reader_free(NpyReader *reader) {
    if (reader && reader->spool)
        fclose(reader->spool);
    g_free(reader);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NpyReader, npy_reader_free)

#define FAIL_NPY(reader, error, format, ...)                                                       \
    FAIL(error, ERROR_INPUT, "%s: " format, (reader)->input.name, ##__VA_ARGS__)

static char *read_header(const NpyReader *reader) {
    unsigned char start[12] = {0};
    FILE *stream = reader->input.stream;
    if (fread(start, 1, 10, stream) != 10 || memcmp(start, NPY_MAGIC, 6) != 0 || start[6] < 1 ||
        start[6] > 3 || (start[6] > 1 && fread(start + 10, 1, 2, stream) != 2))
        return NULL;
    size_t length = start[8] | start[9] << 8 | (size_t)start[10] << 16 | (size_t)start[11] << 24;
    g_autofree char *header = g_malloc0(MIN(length, NPY_MAX_HEADER_BYTES) + 1);
    return length <= NPY_MAX_HEADER_BYTES && fread(header, 1, length, stream) == length
               ? g_steal_pointer(&header)
               : NULL;
}

// The first group of `pattern` in the header, or NULL.
static char *header_field(const char *header, const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, header, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool read_shape(NpyReader *reader, const char *shape, GError **error) {
    g_auto(GStrv) axes = g_strsplit(shape, ",", -1);
    size_t columns = reader->input.columns, width = 1, total = 1;
    for (char **axis = axes; *axis && *g_strstrip(*axis); axis++) {
        guint64 length = 0;
        (*axis)[strcspn(*axis, "L")] = 0; // Python 2 marks long integers so
        if (reader->rank == NPY_MAX_DIMENSIONS ||
            !g_ascii_string_to_unsigned(*axis, 10, 0, G_MAXINT64, &length, NULL) ||
            !g_size_checked_mul(&total, total, MAX(length, 1)) || total > G_MAXINT64 / 16)
            return FAIL_NPY(reader, error, "the shape (%.80s) is too large", shape);
        width *= reader->rank ? length : 1;
        reader->shape[reader->rank++] = length;
    }
    reader->rows = reader->rank ? reader->shape[0] : 1;
    if (reader->rank == 1 && columns > 1 && reader->rows == columns) {
        reader->rows = 1;
        reader->fortran_order = false;
    } else if (width != columns) {
        return FAIL_NPY(reader, error,
                        "the array has the shape (%.80s), but the network needs (points, %zu)",
                        shape, columns);
    }
    return true;
}

static bool parse_header(NpyReader *reader, const char *header, GError **error) {
    g_autofree char *type = header_field(header, "'descr':\\s*'([<>|](?:f[248]|[iu][1248]|b1))'");
    g_autofree char *order = header_field(header, "'fortran_order':\\s*(True|False)");
    g_autofree char *shape = header_field(header, "'shape':\\s*\\(([0-9L, ]*)\\)");
    if (!order || !shape)
        return FAIL_NPY(reader, error, "the .npy header has no order or no shape");
    if (!type)
        return FAIL_NPY(reader, error,
                        "the array holds neither floats of up to 64 bits nor integers; save it "
                        "with .astype(float)");
    reader->type.big_endian = type[0] == '>';
    reader->type.kind = type[1] == 'f'   ? BINARY_FLOAT
                        : type[1] == 'i' ? BINARY_SIGNED
                                         : BINARY_UNSIGNED;
    reader->type.bytes = type[2] - '0';
    reader->fortran_order = *order == 'T';
    return read_shape(reader, shape, error);
}

static bool make_seekable(NpyReader *reader, GError **error) {
    reader->data_start = ftello(reader->input.stream);
    if (reader->data_start >= 0)
        return true;
    reader->data_start = 0;
    reader->spool = tmpfile();
    bool copied = reader->spool != NULL;
    for (size_t count = CHUNK_BYTES; copied && count == CHUNK_BYTES;) {
        count = fread(reader->chunk, 1, CHUNK_BYTES, reader->input.stream);
        copied = fwrite(reader->chunk, 1, count, reader->spool) == count;
    }
    if (!copied)
        return FAIL(error, ERROR_SYSTEM, "cannot copy %s, which is in Fortran order, to a file",
                    reader->input.name);
    reader->input.stream = reader->spool;
    return true;
}

NpyReader *npy_reader_new(PointInput input, GError **error) {
    g_autoptr(NpyReader) reader = g_new0(NpyReader, 1);
    reader->input = input;
    g_autofree char *header = read_header(reader);
    bool ready = header ? parse_header(reader, header, error)
                        : FAIL_NPY(reader, error, "the .npy header is damaged or cut short");
    return ready && (!reader->fortran_order || make_seekable(reader, error))
               ? g_steal_pointer(&reader)
               : NULL;
}

// False for a float that is not finite where a rational is wanted.
static bool store_item(const NpyReader *reader, const unsigned char *item, PointBatch *batch,
                       size_t index) {
    uint64_t bits = binary_bits(reader->type, item);
    g_auto(Rational) integer = RATIONAL_ZERO;
    fmpq *exact = batch->exact ? (fmpq *)batch->values + index : integer;
    if (reader->type.kind == BINARY_FLOAT) {
        double value = binary_value(reader->type, bits);
        if (!batch->exact)
            float_store(batch->type, batch->values, index, value);
        else if (isfinite(value))
            rational_set_double(exact, value);
        return !batch->exact || isfinite(value);
    }
    if (reader->type.kind == BINARY_SIGNED)
        fmpq_set_si(exact, (slong)bits, 1);
    else
        fmpq_set_ui(exact, bits, 1);
    if (!batch->exact)
        float_store(batch->type, batch->values, index,
                    rational_to_float(exact, batch->type, MPFR_RNDN));
    return true;
}

static bool read_bytes(const NpyReader *reader, void *bytes, size_t items, GError **error) {
    return fread(bytes, reader->type.bytes, items, reader->input.stream) == items ||
           FAIL_NPY(reader, error, "the file ends before the %zu points that its header promises",
                    reader->rows);
}

// Reads `count` items into the batch's values `first`, `first` + `stride`, ...
static bool read_items(NpyReader *reader, PointBatch *batch, size_t first, size_t stride,
                       size_t count, GError **error) {
    bool as_stored = !batch->exact && stride == 1 && reader->type.kind == BINARY_FLOAT &&
                     reader->type.big_endian == (G_BYTE_ORDER == G_BIG_ENDIAN) &&
                     reader->type.bytes == float_bytes(batch->type);
    if (as_stored)
        return read_bytes(reader, batch->values, count, error);
    for (size_t done = 0; done < count;) {
        size_t items = MIN(count - done, CHUNK_BYTES / reader->type.bytes);
        if (!read_bytes(reader, reader->chunk, items, error))
            return false;
        for (size_t i = 0; i < items; i++, done++) {
            size_t index = first + done * stride;
            if (!store_item(reader, reader->chunk + i * reader->type.bytes, batch, index))
                return FAIL_NPY(reader, error, "point %zu has a value that is not finite",
                                reader->next_row + index / reader->input.columns + 1);
        }
    }
    return true;
}

// Where a column of the flattened point comes among the columns of a Fortran-ordered array.
static size_t stored_column(const NpyReader *reader, size_t column) {
    size_t stored = 0;
    for (size_t axis = reader->rank; axis-- > 1; column /= reader->shape[axis])
        stored = stored * reader->shape[axis] + column % reader->shape[axis];
    return stored;
}

bool npy_reader_read(NpyReader *reader, PointBatch *batch, GError **error) {
    size_t columns = reader->input.columns;
    size_t rows = MIN(batch->capacity, reader->rows - reader->next_row);
    if (!reader->fortran_order && !read_items(reader, batch, 0, 1, rows * columns, error))
        return false;
    for (size_t column = 0; reader->fortran_order && rows && column < columns; column++) {
        size_t item = stored_column(reader, column) * reader->rows + reader->next_row;
        if (fseeko(reader->input.stream, reader->data_start + (off_t)(item * reader->type.bytes),
                   SEEK_SET) != 0)
            return FAIL_NPY(reader, error, "the file is shorter than its header promises");
        if (!read_items(reader, batch, column, columns, rows, error))
            return false;
    }
    reader->next_row += batch->count = rows;
    return true;
}
