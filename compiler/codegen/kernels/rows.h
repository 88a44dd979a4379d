// Between the caller's row-major arrays and the slots of a frame, and the guard on the inputs.
#pragma once

#include "codegen/kernels/overflow.h"

// A short row moves number by number: it was probably just written that way, and a vector load
// would wait for those stores.
enum { SHORT_ROW = 8 };

typedef struct {
    FloatType type;
    size_t inputs, outputs;
    double limit; // a row passes if no input is larger in size
    // Unless NULL, any other finite row is computed too, and is kept if nothing overflowed.
    const OverflowFlag *overflow;
    Code stand_ins; // NULL, or a row whose numbers replace NaN where one row is checked or loaded
    bool one_by_one;
} RowFormat;

// Of row `index` in an array of `width` columns.
Code row_address(const LlvmEmitter *e, const RowFormat *format, Code rows, Code index,
                 size_t width);

// rows.c: inputs in e's type.
Code convert_input(const LlvmEmitter *e, Code x);
// One row.
Code row_passes(const LlvmEmitter *e, const RowFormat *format, Code x);
void fill_row_with_nan(const LlvmEmitter *e, const RowFormat *format, Code y);
void load_row(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x);
void store_row(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots);
// Fills with NaN each of `count` rows that does not pass.
void reject_rows(const LlvmEmitter *e, const RowFormat *format, Code count, Code x, Code y);

// transpose.c: a tile of e->lanes rows. The result is false only if every row surely passes.
Code load_tile(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x);
void store_tile(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots);
// Rows of e's own type, with no guard.
void transpose_to_slots(const LlvmEmitter *e, Code slots, Code rows, size_t width);
// A tile of only `count` rows; its other points are zero.
void load_short_tile(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x, Code count);
void store_short_tile(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots,
                      Code count);

static inline LlvmEmitter with_type(const LlvmEmitter *e, FloatType type) {
    LlvmEmitter view = *e;
    view.type = type;
    return view;
}
