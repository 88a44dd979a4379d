// Between the caller's row-major arrays and the slots of a frame, and the guard on the inputs.
#pragma once

#include "codegen/llvm/emitter.h"

typedef struct {
    FloatType type;
    size_t inputs, outputs;
    double limit; // a row passes if no input is larger in size
} RowFormat;

// Of row `index` in an array of `width` columns.
Value row_address(const Emitter *e, const RowFormat *format, Value rows, Value index, size_t width);

// rows.c: one row.
Value row_passes(const Emitter *e, const RowFormat *format, Value x);
void fill_row_with_nan(const Emitter *e, const RowFormat *format, Value y);
void load_row(const Emitter *e, const RowFormat *format, Value slots, Value x);
void store_row(const Emitter *e, const RowFormat *format, Value y, Value slots);
// Fills with NaN each of `count` rows that does not pass.
void reject_rows(const Emitter *e, const RowFormat *format, Value count, Value x, Value y);

// transpose.c: a tile of e->lanes rows. The result is false only if every row surely passes.
Value load_tile(const Emitter *e, const RowFormat *format, Value slots, Value x);
void store_tile(const Emitter *e, const RowFormat *format, Value y, Value slots);
// Rows of e's own type, with no guard.
void transpose_to_slots(const Emitter *e, Value slots, Value rows, size_t width);
// A tile of only `count` rows; its other points are zero.
void load_short_tile(const Emitter *e, const RowFormat *format, Value slots, Value x, Value count);
void store_short_tile(const Emitter *e, const RowFormat *format, Value y, Value slots, Value count);

static inline Emitter with_type(const Emitter *e, FloatType type) {
    Emitter view = *e;
    view.type = type;
    return view;
}
