// Compiles an IR program on its own, and compares the code's answers with the exact interpreter's.
#pragma once

#include "codegen/codegen.h"

enum { NATIVE_INPUT_LIMIT = 1000000 };

// With the domain [-2, 2], the guard at NATIVE_INPUT_LIMIT, and no claim.
CodegenNetwork native_network(Arena *arena, const char *name, const IrProgram *program,
                              FloatType io, FloatType arithmetic);
// Each fails the test if it cannot.
const CodegenModule *native_compile(Arena *arena, const CodegenNetwork *network,
                                    CodegenOptions options);
const struct nn_info *native_load(Arena *arena, const CodegenNetwork *network,
                                  CodegenOptions options);

// Rows of values of the network's I/O type.
double native_get(const struct nn_info *info, const void *values, size_t index);
void native_set(const struct nn_info *info, void *values, size_t index, double value);

// Points of the domain that both float types hold, with the exact outputs, rounded.
typedef struct {
    size_t count, inputs, outputs;
    double *x, *y;
} Samples;

Samples native_samples(Arena *arena, const IrProgram *program, size_t count);
// Well above the rounding errors of the random programs, and far below any fault's.
double native_tolerance(const CodegenNetwork *network);

// Runs every entry point, on batches of many sizes, in arrays with no alignment and no slack.
void native_assert_matches(const struct nn_info *info, const Samples *samples, double tolerance);
