// Dense layers: Wx + b, then ReLU if that is the step's activation. There are four kernels over
// one packed table: for a tile, for one point, for many positions or rows, and for a tile
// whose operands are mostly zero.
#pragma once

#include "codegen/kernels/rows.h"
#include "codegen/kernels/steps.h"

// Two multiply-adds start each cycle and take four, so this many sums must be under way.
enum { BUSY_SUMS = 8, BAND_VECTORS = 12 };
// Tables past these sizes do not stay in a cache of that level, on the smaller of today's CPUs.
enum { FIRST_CACHE_BYTES = 32 << 10, SECOND_CACHE_BYTES = 384 << 10 };
// The dense tile kernel takes points this many vectors at a time.
enum { PASS_VECTORS = 2 };

typedef struct {
    Code to, from, weights, biases;
    Code slots; // of a sliding step: see StepSite
} DenseAddresses;

// The largest part, when `count` is cut as evenly as can be into parts of at most `most`.
static inline size_t even_part(size_t count, size_t most) {
    size_t parts = (count + most - 1) / most;
    return (count + parts - 1) / parts;
}

// With narrower vectors, loads are scarcer than multiply-adds.
static inline bool skips_in_tiles(const LlvmEmitter *e) {
    return e->variant->vector_bytes >= 32 && e->schedule->may_skip;
}

// `spare` has the step's dense_spare_slots.
void emit_dense_tile(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at, Code spare);
void emit_dense_point(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at);
// `kind` is that of one of the positions. Without `slots`, their operands follow one another.
void emit_sliding_point(const LlvmEmitter *e, const StepKind *kind, size_t positions,
                        DenseAddresses at);
// Computes the first rows if enough operands are zero, and gives their number: whole panels, or 0.
Code emit_dense_skipping(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at, Code spare);

// dense_leading.c: load_tile, and then the entry's first step if that has STEP_LEADS.
Code start_tile(const LlvmEmitter *e, const RowFormat *format, Code frame, Code x);
// That step alone.
void finish_loading_tile(const LlvmEmitter *e, Code frame, Code points);

// band.c: consecutive rows for one point, in registers. Lanes are rows.
typedef struct {
    Code operands, weights; // of the first column and row
    size_t rows, columns, operand_stride;
    unsigned vectors, chains;
    Code sums[BUSY_SUMS][PANEL_ROWS]; // variables; chains take columns by turns
} Band;

// The sums start from the numbers at `initial`, or from zero if that is NULL.
void band_start(const LlvmEmitter *e, Band *band, Code initial);
// Column base + offset.
Code band_weights(const LlvmEmitter *e, const Band *band, unsigned vector, Code base,
                  size_t offset);
void band_add_column(const LlvmEmitter *e, const Band *band, unsigned chain, Code base,
                     size_t offset);
// Every column. The operands are loaded as vectors, which leaves the loads to the weights.
void band_add_by_shuffles(const LlvmEmitter *e, const Band *band);
// Column first + i, for each set bit i of a size; `first` may be NULL for 0.
void band_add_marked_columns(const LlvmEmitter *e, const Band *band, Code first, Code mask);
Code band_total(const LlvmEmitter *e, const Band *band, unsigned vector);
// `floor` may be NULL.
void band_store(const LlvmEmitter *e, const Band *band, Code to, Code floor);
