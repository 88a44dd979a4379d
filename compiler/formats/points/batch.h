// What the readers of both formats share: their input, and the rows they fill.
#pragma once

#include "formats/points/points.h"

typedef struct {
    FILE *stream;
    const char *name;
    size_t columns;
} PointInput;

typedef struct {
    bool exact; // the values are fmpq; else of `type`
    FloatType type;
    void *values;
    size_t capacity, count; // of rows
} PointBatch;

typedef struct CsvReader CsvReader;
CsvReader *csv_reader_new(PointInput input);
void csv_reader_free(CsvReader *reader);
void csv_reader_set_header(CsvReader *reader, PointHeader header);
char *csv_reader_doubt(const CsvReader *reader);
bool csv_reader_read(CsvReader *reader, PointBatch *batch, GError **error);

#define NPY_MAGIC "\x93NUMPY"

typedef struct NpyReader NpyReader;
NpyReader *npy_reader_new(PointInput input, GError **error);
void npy_reader_free(NpyReader *reader);
bool npy_reader_read(NpyReader *reader, PointBatch *batch, GError **error);
