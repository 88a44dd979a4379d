// A first layer with many inputs and few rows. Transposing those inputs would take a good part of
// its time, so it slides over the caller's rows, and its results are transposed.
#include "codegen/kernels/dense.h"

// So many rows past the last whole panel go point by point.
enum { MOST_LONE_ROWS = 2, LONGEST_STRETCH = 8 };

static DenseAddresses leading_addresses(const LlvmEmitter *e, Code frame) {
    const Shape *entry = e->schedule->entry;
    return (DenseAddresses){slot_at(e, frame, entry->slots[entry->steps->first_result]), frame,
                            address_at(e, e->pool, (size_t)entry->constants[0]),
                            address_at(e, e->pool, (size_t)entry->constants[1]), NULL};
}

void finish_loading_tile(const LlvmEmitter *e, Code frame, Code points) {
    const Shape *entry = e->schedule->entry;
    LlvmEmitter tile = *e;
    tile.points = points;
    if (shape_is_led(entry))
        emit_dense_tile(&tile, &entry->steps->kind, leading_addresses(e, frame), NULL);
}

// The inputs' slots, which nothing else reads, hold the results row by row.
static Code slide_over_rows(const LlvmEmitter *e, const RowFormat *format, Code frame, Code x) {
    const LlvmEmitter point = with_lanes(e, 1);
    StepKind whole = e->schedule->entry->steps->kind, lone = whole;
    size_t columns = whole.operand_count;
    lone.result_count %= PANEL_ROWS;
    whole.result_count -= lone.result_count;
    whole.size = MIN(columns & -columns, LONGEST_STRETCH);
    DenseAddresses at = leading_addresses(e, frame);
    emit_sliding_point(&point, &whole, e->lanes,
                       (DenseAddresses){frame, x, at.weights, at.biases, NULL});
    transpose_to_slots(e, at.to, frame, whole.result_count);

    Code passes = variable_new(e, LLVMConstAllOnes(LLVMInt1TypeInContext(e->context)));
    LlvmLoop loop = loop_until(e, e->lanes, 1);
    Code row = strided_address(e, x, loop.index, columns);
    variable_set(e, passes,
                 LLVMBuildAnd(e->builder, row_passes(e, format, row), variable_get(e, passes), ""));
    if (lone.result_count > 0)
        emit_dense_point(&point, &lone,
                         (DenseAddresses){strided_address(e, frame, loop.index, lone.result_count),
                                          row,
                                          address_at(e, at.weights, whole.result_count * columns),
                                          address_at(e, at.biases, whole.result_count), NULL});
    loop_end(e, &loop);
    if (lone.result_count > 0)
        transpose_to_slots(e, slot_at(e, at.to, whole.result_count), frame, lone.result_count);
    return LLVMBuildNot(e->builder, variable_get(e, passes), "");
}

// Only the widest vectors gain. They are x86's, whose loads take any address.
Code start_tile(const LlvmEmitter *e, const RowFormat *format, Code frame, Code x) {
    const Shape *entry = e->schedule->entry;
    if (shape_is_led(entry) && e->variant->vector_bytes == 64 && format->type == e->type &&
        entry->steps->kind.result_count % PANEL_ROWS <= MOST_LONE_ROWS)
        return slide_over_rows(e, format, frame, x);
    Code doubtful = load_tile(e, format, frame, x);
    finish_loading_tile(e, frame, size_constant(e, e->lanes));
    return doubtful;
}
