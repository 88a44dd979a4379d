// A line of a CSV file, and its cells.
#pragma once

#include <csv.h>
#include <stdint.h>

#include "formats/points/batch.h"

typedef struct {
    PointInput input;
    struct csv_parser parser;
    GString *text, *cells;
    GArray *row; // where each cell starts in `cells`
    size_t number;
    bool after_return;
    size_t first, end; // the cells between the empty ones at the two ends
} CsvLine;

void csv_line_init(CsvLine *line, PointInput input);
void csv_line_clear(CsvLine *line);

// False at the end of the input.
bool csv_line_read(CsvLine *line);
// A blank as the separator stands for any run of blanks and tabs.
void csv_line_split(CsvLine *line, char separator);
char *csv_line_cell(const CsvLine *line, size_t index);

// An error at a cell, or at the whole line if there is no such cell. Always false.
bool csv_line_fail(const CsvLine *line, size_t cell, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// Empty, or such as NA.
bool csv_is_missing(const char *cell);
// Such as #DIV/0! or #N/A, in any language: a cell that is lost, not a comment.
bool csv_is_spreadsheet_error(const char *text);
