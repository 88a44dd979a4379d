// Where the points are in a CSV file: below which lines, and in which columns.
#pragma once

#include "formats/points/csv_line.h"

// The shape of a line of text.
typedef struct {
    char separator; // 0 if there is no such line
    size_t first, end;
    bool numbered; // its cells are 0, 1, 2, ..., as pandas heads columns without names
} CsvHeading;

// It starts as all zero but for `header`.
typedef struct {
    PointHeader header;
    char separator;      // 0 until the first point
    size_t first;        // the first column of the points
    bool has_index;      // column 0 names the rows
    size_t doubted_line; // the first point's, if that may be a header; or 0
    size_t empty_rows;   // of missing values, just above the first point

    size_t text_lines;
    size_t stray_line; // the first of text below a header; or 0
    CsvHeading names;  // the latest line with a cell for each input
    CsvHeading last;   // the latest line of text
} CsvLayout;

// Takes the lines from the top, until one is the first point and `separator` is set.
bool csv_layout_survey(CsvLayout *layout, CsvLine *line, GError **error);
