// Limits on model files and data files.
#pragma once

enum {
    MODEL_MAX_BYTES = 0x7FFFFFFF,  // of a file read or written, which is protobuf's own limit
    MODEL_MAX_WEIGHTS = 1 << 26,   // of a network read or written, zeros included
    MODEL_MAX_VALUES = 1 << 23,    // elements of the tensors that depend on the input
    MODEL_MAX_CONSTANTS = 1 << 28, // elements of the constant tensors, stored or derived
    MODEL_MAX_RANK = 12,
    POINTS_MAX_LINE_BYTES = 1 << 26,
    POINTS_MAX_TITLE_LINES = 16, // before the first point of a CSV file
    DECIMAL_MAX_EXPONENT = 9999,
};
