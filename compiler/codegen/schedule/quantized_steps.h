// The step of a dense layer in 16-bit integers, whose recipe is in analysis/quantized.h.
//
// Its constants are the offsets of its weights; of its units, biases, centers and scales, one
// after another; and of its leaks. Rows and columns are padded with zeros.
//
// For vectors, the weights come in bands of rows, each column by column, so that the column of an
// operand that is zero need not be read. In a line of 32 rows, every 16 bytes hold four of the
// first half and the same four of the second: interleaving two columns then gives rows in their
// order, in vectors of any width. Without vectors, a band has a few rows, and a word has two
// columns of one.
#pragma once

#include "analysis/quantized.h"
#include "codegen/schedule/draft.h"

// The step's `form`. In a tile, numbers that are by point lie row by row, as the caller's do.
enum { QUANTIZED_BALANCED = 1, OPERANDS_BY_POINT = 2, RESULTS_BY_POINT = 4 };

enum { LINE_ROWS = 32, VECTOR_BAND_ROWS = 128, SCALAR_BAND_ROWS = 4, QUANTIZED_CHUNK = 64 };
// For vectors, columns come in groups of this many. After the weights, each row has minus the sum
// over its groups of w0 w2 + w1 w3, modulo 2^32: see kernels/quantized_sums.c.
enum { WINOGRAD_PERIOD = 8 };

// What one point has in the spare slots, in words. Its record is its integers, a bit for each that
// is not zero, n, and one more word. Its sums take the place of its operands by point.
typedef struct {
    size_t rows, columns, band; // padded
    size_t masks, norm, record; // the last is a length, as are these:
    size_t sums, spare;
} QuantizedLayout;

QuantizedLayout quantized_layout(const Schedule *schedule, const StepKind *kind);

uint32_t lower_quantized(Draft *draft, const IrInstruction *dense, const QuantizedMap *map,
                         const uint32_t *operands);
// Leaves by point what passes only from one such step to another, or from the caller's rows,
// through activations at most.
void link_quantized(Draft *draft, const uint32_t *outputs, uint32_t output_count, bool is_entry);
