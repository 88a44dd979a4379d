// Follows the batch through the operators. A model is traced on one row, and each node must keep
// the rows apart whatever their number, so that the one row speaks for all.
#pragma once

#include "formats/onnx/operators.h"

// What a tensor traced on one row becomes with n rows.
typedef struct {
    bool batched;
    size_t axis;          // is n times as long, with one block for each row
    const Tensor *powers; // each element of a constant gains this power of n; NaN if none fits
    size_t turns;         // if above 1, the axis goes through the rows so many times
} BatchPlace;

// In place of a power: the element is the number of its row, counted from 0.
enum { BATCH_ROW_NUMBER = -1 };

typedef enum {
    BATCH_KEPT,
    BATCH_MIXED,  // the rows may meet, or their number may show
    BATCH_SINGLE, // the node runs on one row only
} BatchVerdict;

typedef struct {
    size_t length; // 0 if it is open
    BatchVerdict verdict;
} Batch;

// Runs the node like operator_run, and fails with a verdict unless it keeps the rows apart.
// `places` has one for each input, and `results` for each output.
bool batch_run(Batch *batch, OnnxCall *call, const BatchPlace *places, BatchPlace *results);

// The rules for REACH_LANES, REACH_SCATTER, REACH_RESIZE, REACH_TILE and REACH_RANGE.
typedef BatchVerdict BatchRule(const OnnxCall *call, const BatchPlace *places, BatchPlace *results);
BatchRule batch_follow_lanes, batch_follow_scatter, batch_follow_resize, batch_follow_tile,
    batch_follow_range;
// The rule for the others, in a batch of this length.
BatchVerdict batch_follow_axis(size_t length, const OnnxCall *call, const BatchPlace *places,
                               BatchPlace *results);

// The powers of n in the node's first output, which it has made; NULL if there are none.
const Tensor *batch_powers(const OnnxCall *call, const BatchPlace *places);
