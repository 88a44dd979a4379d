// Limits on files of points. The number of rows has none: they are streamed.
#pragma once

enum {
    CSV_MAX_LINE_BYTES = 1 << 28,
    CSV_MAX_LINES_BEFORE_DATA = 1000, // titles and headers; blank lines and comments are free
    NPY_MAX_HEADER_BYTES = 1 << 16,
    NPY_MAX_DIMENSIONS = 32,
};
