// Writes the steps of steps.h. Each arithmetic one is within WIDE_STEP_ERROR units in the last
// place of its result, whatever the formats of its operands.
#pragma once

#include "codegen/wide/steps.h"

typedef struct {
    uint32_t offset, words;
    WideFormat format;
} WideSlot;

typedef struct {
    uint32_t start, frame;
} WideSequence;

typedef struct {
    Arena *arena;
    WideTables tables;
    GString *open;          // the sequence being written
    GHashTable *routines;   // index + 1, by GBytes
    GHashTable *data;       // offset + 1, by GBytes
    GHashTable *free_slots; // GArray of offsets, by length
    GArray *temporaries;    // WideSlot
    GHashTable *softmaxes;  // see smooth.c
} WideWriter;

WideWriter *writer_new(Arena *arena);

// Sequences nest: opening one gives the outer one, which closing takes back.
GString *writer_open(WideWriter *writer);
WideSequence writer_close(WideWriter *writer, GString *outer);
// `sequence` becomes the whole program.
void writer_finish(WideWriter *writer, WideSequence sequence);

// Memory that no other slot has had, or will have unless this one is released.
WideSlot writer_fresh_slot(WideWriter *writer, WideFormat format);
WideSlot writer_slot(WideWriter *writer, WideFormat format);
void writer_release(WideWriter *writer, WideSlot slot);
// Released by writer_release_temporaries, down to an earlier length of `temporaries`.
WideSlot writer_temporary(WideWriter *writer, WideFormat format);
void writer_release_temporaries(WideWriter *writer, size_t kept);
// The same value in at least `words`; a copy is temporary.
WideSlot writer_widened(WideWriter *writer, WideSlot slot, uint32_t words);

// The parts of a step.
void writer_begin_step(WideWriter *writer, WideRoutine routine);
void writer_put(GString *table, uint32_t field);
// Modulo 2^(64 * words).
void writer_put_number(GString *table, const fmpz_t number, uint32_t words);
// The offset of these bytes in the data.
uint32_t writer_share_data(WideWriter *writer, const GString *bytes);

void write_runs(WideWriter *writer, WideSequence sequence, uint64_t count);
// `kind` is WIDE_INPUT or WIDE_OUTPUT.
void write_transfer(WideWriter *writer, WideKind kind, WideSlot slot, uint32_t index);
// Exact if the result's scale is no coarser.
void write_convert(WideWriter *writer, WideSlot result, WideSlot operand);

// bias + the sum of weights[i] * operands[i], and its ReLU if `rectified`. Exact where the bias and
// every product are multiples of the result's last place.
void write_sum(WideWriter *writer, WideSlot result, const WideSlot *operands, const fmpq *weights,
               size_t count, const fmpq *bias, bool rectified);
// a + sign * b
void write_pair(WideWriter *writer, WideSlot result, WideSlot a, int sign, WideSlot b,
                bool rectified);

// If `periodic`, of v - floor(v).
void write_pieces(WideWriter *writer, WideSlot result, WideSlot operand, const Polyline *line,
                  bool periodic);

// Gives the result, in `format` but maybe longer than that needs. Takes two steps.
WideSlot write_chords(WideWriter *writer, WideFormat format, WideSlot operand, slong grid,
                      slong limit_exponent);

// a * b + addend; all three slots have one format.
void write_product(WideWriter *writer, WideSlot result, WideSlot a, WideSlot b, const fmpq *addend);

// Within two steps' error.
void write_softmax_of(WideWriter *writer, const WideSlot *results, const WideSlot *operands,
                      size_t count);
void write_sigmoid_of(WideWriter *writer, WideSlot result, WideSlot operand);
void write_tanh_of(WideWriter *writer, WideSlot result, WideSlot operand);
