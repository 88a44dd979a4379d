// Rows to slots and back, for a tile. Vectors are put together from 128-bit pieces of rows, which
// costs only loads, and then transposed within those pieces, where shuffles are cheap. Rows
// narrower than a piece are read as one array and dealt out.
//
// The guard here is one multiply-add a vector: a sum of squares that is small enough clears the
// whole tile, and anything else, NaN included, sends its rows to the exact test.
#include <float.h>

#include "codegen/kernels/rows.h"

enum { PIECE_BYTES = 16, MOST_COLUMNS = 4, UNROLLED_GROUPS = 4, UNROLLED_STRIPS = 4 };

// One vector's worth of rows.
typedef struct {
    LlvmEmitter e, io; // with one register's lanes
    size_t slot_lanes, width;
    unsigned columns; // in a piece
    Code slots, rows;
    Code *squares; // variables, for the guard; may be NULL
    bool loading;
} Strip;

typedef void GroupMover(const Strip *strip, Code first_column);

// Each round interleaves the first half of the vectors with the second.
static void transpose_pieces(const Strip *strip, Code *vectors) {
    unsigned n = strip->columns, lanes = strip->e.lanes, mask[MOST_LANES];
    for (unsigned round = 1; round < n; round *= 2) {
        Code mixed[MOST_COLUMNS];
        for (unsigned i = 0; i < n; i++) {
            for (unsigned lane = 0; lane < lanes; lane++)
                mask[lane] = lane % 2 * lanes + lane / n * n + i % 2 * n / 2 + lane % n / 2;
            mixed[i] = llvm_shuffle(&strip->e, vectors[i / 2], vectors[i / 2 + n / 2], mask, lanes);
        }
        for (unsigned i = 0; i < n; i++)
            vectors[i] = mixed[i];
    }
}

static Code slot_of(const Strip *strip, Code first_column, unsigned i) {
    Code first = strided_address(&strip->e, strip->slots, first_column, strip->slot_lanes);
    return address_at(&strip->e, first, i * strip->slot_lanes);
}

static Code piece_of(const Strip *strip, Code first_column, unsigned row) {
    Code first = strided_address(&strip->io, strip->rows, first_column, 1);
    return address_at(&strip->io, first, row * strip->width);
}

static Code admit(const Strip *strip, unsigned i, Code x) {
    const LlvmEmitter *io = &strip->io;
    if (strip->squares)
        variable_set(io, strip->squares[i],
                     fused_add(io, x, x, variable_get(io, strip->squares[i])));
    return convert_input(&strip->e, x);
}

static void load_group(const Strip *strip, Code first_column) {
    const LlvmEmitter piece = with_lanes(&strip->io, strip->columns);
    unsigned n = strip->columns, count = strip->e.lanes / n;
    Code vectors[MOST_COLUMNS] = {NULL}, pieces[MOST_COLUMNS];
    for (unsigned i = 0; i < n; i++) {
        for (unsigned k = 0; k < count; k++)
            pieces[k] = load_unaligned(&piece, piece_of(strip, first_column, k * n + i));
        vectors[i] = admit(strip, i, llvm_concatenate(&piece, pieces, count));
    }
    transpose_pieces(strip, vectors);
    for (unsigned i = 0; i < n; i++)
        store_slot(&strip->e, slot_of(strip, first_column, i), vectors[i]);
}

static void store_group(const Strip *strip, Code first_column) {
    unsigned n = strip->columns;
    Code vectors[MOST_COLUMNS] = {NULL};
    for (unsigned i = 0; i < n; i++)
        vectors[i] = load_slot(&strip->e, slot_of(strip, first_column, i));
    transpose_pieces(strip, vectors);
    for (unsigned i = 0; i < n; i++) {
        Code y = llvm_convert(&strip->io, vectors[i]);
        for (unsigned first = 0; first < strip->e.lanes; first += n)
            store_unaligned(&strip->io, piece_of(strip, first_column, first + i),
                            pick_lanes(&strip->io, y, first, 1, n));
    }
}

static void load_narrow(const Strip *strip, Code first_column) {
    unsigned lanes = strip->e.lanes;
    const LlvmEmitter all = with_lanes(&strip->io, lanes * strip->width);
    Code rows = load_unaligned(&all, strip->rows);
    for (unsigned i = 0; i < strip->width; i++)
        store_slot(&strip->e, slot_of(strip, first_column, i),
                   admit(strip, i, pick_lanes(&all, rows, i, strip->width, lanes)));
}

static void store_narrow(const Strip *strip, Code first_column) {
    unsigned lanes = strip->e.lanes, width = strip->width, mask[MOST_LANES];
    Code columns[MOST_COLUMNS];
    for (unsigned i = 0; i < MOST_COLUMNS; i++)
        columns[i] = i < width ? llvm_convert(&strip->io,
                                              load_slot(&strip->e, slot_of(strip, first_column, i)))
                               : LLVMGetPoison(numbers_type(&strip->io));
    for (unsigned i = 0; i < lanes * width; i++)
        mask[i] = i % width * lanes + i / width;
    Code all = llvm_concatenate(&strip->io, columns, width < 3 ? width : MOST_COLUMNS);
    store_unaligned(&strip->io, strip->rows,
                    llvm_shuffle(&strip->io, all, NULL, mask, lanes * width));
}

// The last group of columns may overlap the one before.
static void move_strip(const Strip *strip) {
    const LlvmEmitter *e = &strip->e;
    size_t n = strip->columns, done = 0;
    if (strip->width < n) {
        (strip->loading ? load_narrow : store_narrow)(strip, size_constant(e, 0));
        return;
    }
    GroupMover *move = strip->loading ? load_group : store_group;
    if (strip->width > UNROLLED_GROUPS * n) {
        done = strip->width - strip->width % n;
        LlvmLoop loop = loop_until(e, done, n);
        move(strip, loop.index);
        loop_end(e, &loop);
    }
    for (; done < strip->width; done += n)
        move(strip, size_constant(e, MIN(done, strip->width - n)));
}

static Strip tile_strip(const LlvmEmitter *e, FloatType io, size_t width, Code slots, Code rows,
                        bool loading) {
    Strip strip = {.e = with_lanes(e, native_lanes(e)),
                   .slot_lanes = e->lanes,
                   .width = width,
                   .columns = PIECE_BYTES / float_bytes(e->type),
                   .slots = slots,
                   .rows = rows,
                   .loading = loading};
    strip.io = with_type(&strip.e, io);
    return strip;
}

static Strip strip_from(const Strip *strip, Code row) {
    Strip later = *strip;
    later.slots = strided_address(&strip->e, strip->slots, row, 1);
    later.rows = strided_address(&strip->io, strip->rows, row, strip->width);
    return later;
}

static bool is_wide(const Strip *strip) {
    return strip->width > UNROLLED_GROUPS * strip->columns;
}

static void move_strips(const Strip *first, Code rows) {
    LlvmLoop loop = loop_between(&first->e, size_constant(&first->e, 0), rows, first->e.lanes);
    Strip strip = strip_from(first, loop.index);
    move_strip(&strip);
    loop_end(&first->e, &loop);
}

static void move_tile(const Strip *first) {
    const LlvmEmitter *e = &first->e;
    if (is_wide(first) || first->slot_lanes > UNROLLED_STRIPS * e->lanes) {
        move_strips(first, size_constant(e, first->slot_lanes));
        return;
    }
    for (size_t row = 0; row < first->slot_lanes; row += e->lanes) {
        Strip strip = strip_from(first, size_constant(e, row));
        move_strip(&strip);
    }
}

// A sum of squares at most this has no term from past the limit, however it was rounded. Where the
// limit's square is near underflow, no sum is.
static double clearing_sum(const RowFormat *format) {
    bool narrow = format->type == FLOAT_F32;
    double sum = MIN(format->limit * format->limit, narrow ? FLT_MAX : DBL_MAX) / 2;
    return sum > (narrow ? FLT_MIN : DBL_MIN) ? sum : -1;
}

// For a first step that takes its operands by point.
static Code load_by_point(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x,
                          Code count) {
    Code passes = variable_new(e, LLVMConstAllOnes(LLVMInt1TypeInContext(e->context)));
    LlvmLoop loop = loop_between(e, size_constant(e, 0), count, 1);
    Code row = row_address(e, format, x, loop.index, format->inputs);
    load_row(e, format, strided_address(e, slots, loop.index, format->inputs), row);
    Code this = row_passes(e, format, row);
    variable_set(e, passes, LLVMBuildAnd(e->builder, variable_get(e, passes), this, ""));
    loop_end(e, &loop);
    return LLVMBuildNot(e->builder, variable_get(e, passes), "");
}

Code load_tile(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x) {
    if (e->schedule->inputs_by_point)
        return load_by_point(e, format, slots, x, size_constant(e, e->lanes));
    LlvmEmitter io = with_type(e, format->type);
    io.lanes = native_lanes(e);
    size_t count = MIN(format->inputs, PIECE_BYTES / float_bytes(e->type));
    Code squares[MOST_COLUMNS] = {NULL};
    for (size_t i = 0; i < count; i++)
        squares[i] = variable_new(e, llvm_number(&io, -0.0));
    Strip strip = tile_strip(e, format->type, format->inputs, slots, x, true);
    strip.squares = squares;
    move_tile(&strip);
    Code sum = variable_get(e, squares[0]);
    for (size_t i = 1; i < count; i++)
        sum = llvm_add(e, sum, variable_get(e, squares[i]));
    Code large = llvm_compare(e, LLVMRealUGT, sum, llvm_number(&io, clearing_sum(format)));
    return size_compare(e, LLVMIntNE, lane_mask(&io, large), 0);
}

void store_tile(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots) {
    Strip strip = tile_strip(e, format->type, format->outputs, slots, y, false);
    move_tile(&strip);
}

void transpose_to_slots(const LlvmEmitter *e, Code slots, Code rows, size_t width) {
    Strip strip = tile_strip(e, e->type, width, slots, rows, true);
    move_tile(&strip);
}

// Wide rows go by whole strips as far as they can, and the rest number by number.
static void move_short_tile(const Strip *first, Code count) {
    const LlvmEmitter scalar = with_lanes(&first->e, 1), io = with_lanes(&first->io, 1),
                      *e = &scalar;
    Code moved = size_constant(e, 0);
    if (is_wide(first)) {
        moved = size_round_down(e, count, first->e.lanes);
        move_strips(first, moved);
    }
    LlvmLoop row = loop_between(e, moved, count, 1);
    Strip rest = strip_from(first, row.index);
    LlvmLoop column = loop_until(e, first->width, 1);
    Code inside = slot_of(&rest, column.index, 0), outside = piece_of(&rest, column.index, 0);
    if (first->loading)
        store_numbers(e, inside, convert_input(e, load_unaligned(&io, outside)));
    else
        store_unaligned(&io, outside, llvm_convert(&io, load_numbers(e, inside)));
    loop_end(e, &column);
    loop_end(e, &row);
}

void load_short_tile(const LlvmEmitter *e, const RowFormat *format, Code slots, Code x,
                     Code count) {
    if (e->schedule->inputs_by_point) {
        load_by_point(e, format, slots, x, count);
        return;
    }
    LlvmLoop loop = loop_until(e, format->inputs, 1);
    store_slot(e, slot_address(e, slots, loop.index), llvm_number(e, 0));
    loop_end(e, &loop);
    Strip strip = tile_strip(e, format->type, format->inputs, slots, x, true);
    move_short_tile(&strip, count);
}

void store_short_tile(const LlvmEmitter *e, const RowFormat *format, Code y, Code slots,
                      Code count) {
    Strip strip = tile_strip(e, format->type, format->outputs, slots, y, false);
    move_short_tile(&strip, count);
}
