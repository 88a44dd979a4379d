// Points, one a row, read from and written to CSV or .npy a batch at a time.
#pragma once

#include "numeric/rational.h"
#include "support/error.h"

typedef enum { POINTS_CSV, POINTS_NPY } PointFormat;

// POINTS_NPY for a name that ends in .npy.
PointFormat point_format_of(const char *path);

typedef struct PointReader PointReader;

// Reads rows of `columns` numbers; "-" is standard input. The first bytes tell the format.
PointReader *point_reader_open(const char *path, size_t columns, GError **error);
// The same from a stream, which the reader closes; `name` is for messages.
PointReader *point_reader_new(FILE *stream, const char *name, size_t columns, GError **error);
void point_reader_free(PointReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PointReader, point_reader_free)

// Whether a CSV file's first line with a cell for each input is a header.
typedef enum { POINT_HEADER_AUTO, POINT_HEADER_YES, POINT_HEADER_NO } PointHeader;
// Before the first read.
void point_reader_set_header(PointReader *reader, PointHeader header);
// After the last: a warning that the file may have been meant otherwise, or NULL.
char *point_reader_doubt(const PointReader *reader) G_GNUC_WARN_UNUSED_RESULT;

// Fills up to `capacity` rows of `type`, each number rounded once. *count is 0 at the end.
bool point_reader_read(PointReader *reader, FloatType type, void *rows, size_t capacity,
                       size_t *count, GError **error);
// Decimals are taken exactly; a number that is not finite is an error.
bool point_reader_read_exact(PointReader *reader, fmpq *rows, size_t capacity, size_t *count,
                             GError **error);

typedef struct PointWriter PointWriter;

// The caller keeps `stream`. For POINTS_NPY it must be seekable: the header is completed last.
PointWriter *point_writer_new(FILE *stream, PointFormat format, FloatType type, size_t columns);
void point_writer_free(PointWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PointWriter, point_writer_free)

// `rows` have the writer's type. CSV gets the shortest decimals that read back the same.
bool point_writer_write(PointWriter *writer, const void *rows, size_t count, GError **error);
// CSV gets 40 significant digits, and .npy the nearest numbers of its type.
bool point_writer_write_exact(PointWriter *writer, const fmpq *rows, size_t count, GError **error);
// Completes and flushes the output.
bool point_writer_finish(PointWriter *writer, GError **error);
