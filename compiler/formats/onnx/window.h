// The window that a convolution or a pool slides over the axes after the batch and the channels.
#pragma once

#include "formats/onnx/operators.h"

typedef struct {
    int64_t input, output; // lengths
    int64_t kernel, stride, dilation;
    int64_t before, after; // padding
} WindowAxis;

typedef struct {
    size_t rank;
    WindowAxis axes[MODEL_MAX_RANK];
    bool transposed;              // each input is spread over a window of the outputs
    size_t inputs, outputs, taps; // over all axes, in one channel
    TensorShape shape;            // of the result, with the input's channels
} SlidingWindow;

// Taps that have no input: in the padding, and beyond it.
enum { WINDOW_PADDING = -1, WINDOW_OUTSIDE = -2 };

// From the node's attributes, its first input and the shape of its weights, which may be NULL.
bool window_read(const OnnxCall *call, const TensorShape *weights, bool transposed,
                 SlidingWindow *window);
// For each tap of an output, the place of its input within a channel.
void window_taps(const SlidingWindow *window, size_t output, int64_t *places);
