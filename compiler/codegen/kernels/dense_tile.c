// A dense layer on a tile of points. Lanes are points, so a weight is broadcast and any width of
// layer fills the vectors. A pass keeps a few rows by a few vectors in registers; a kernel makes
// the passes over one panel; and columns come in blocks whose operands stay in the first-level
// cache.
#include <math.h>

#include "codegen/kernels/dense.h"

enum {
    OPERAND_BLOCK_BYTES = 16384,
};

// The kernel's parameters. `biases` is NULL after the first block of columns, when the sums go on
// from `to`; `floor` is zero where ReLU is due, and else minus infinity.
typedef struct {
    DenseAddresses at;
    Code columns, floor;
    size_t panel_rows, slot_lanes;
    Code next_weights; // worth prefetching, or NULL
    unsigned stretch;  // 0 unless it slides
} Kernel;

typedef struct {
    unsigned first_row, rows, chains;
    Code sums[BUSY_SUMS][PANEL_ROWS]; // variables; chains take columns by turns
} Pass;

static Code result_address(const LlvmEmitter *e, const Kernel *kernel, size_t row) {
    return address_at(e, kernel->at.to, row * kernel->slot_lanes);
}

static void start_sums(const LlvmEmitter *e, const Kernel *kernel, Pass *pass) {
    for (unsigned chain = 0; chain < pass->chains; chain++)
        for (unsigned row = 0; row < pass->rows; row++)
            pass->sums[chain][row] = variable_new(e, llvm_number(e, 0));
    LLVMBasicBlockRef next = if_begin(e, LLVMBuildIsNotNull(e->builder, kernel->at.biases, ""));
    for (unsigned row = 0; row < pass->rows; row++)
        variable_set(e, pass->sums[0][row],
                     load_splat(e, address_at(e, kernel->at.biases, pass->first_row + row)));
    next = if_else(e, next);
    for (unsigned row = 0; row < pass->rows; row++)
        variable_set(e, pass->sums[0][row],
                     load_slot(e, result_address(e, kernel, pass->first_row + row)));
    if_end(e, next);
}

static Code operand_address(const LlvmEmitter *e, const Kernel *kernel, Code first, size_t offset) {
    if (!kernel->stretch)
        return address_at(e, strided_address(e, kernel->at.from, first, kernel->slot_lanes),
                          offset * kernel->slot_lanes);
    Code column = size_add(e, first, size_constant(e, offset));
    Code stretch = size_constant(e, kernel->stretch);
    Code entry = index_address(e, kernel->at.slots, LLVMBuildUDiv(e->builder, column, stretch, ""));
    Code slot = size_add(e, load_index(e, entry), LLVMBuildURem(e->builder, column, stretch, ""));
    return strided_address(e, kernel->at.from, slot, kernel->slot_lanes);
}

static void add_columns(const LlvmEmitter *e, const Kernel *kernel, const Pass *pass, Code first,
                        Code end, unsigned chains) {
    LlvmLoop loop = loop_between(e, first, end, chains);
    Code weights = strided_address(e, kernel->at.weights, loop.index, kernel->panel_rows);
    // The pass that ends a cache line of this panel asks for the same line of the next.
    unsigned line = CACHE_LINE_BYTES / float_bytes(e->type);
    if (kernel->next_weights && (pass->first_row + pass->rows) / line > pass->first_row / line)
        llvm_prefetch(
            e, address_at(e, strided_address(e, kernel->next_weights, loop.index, PANEL_ROWS),
                          pass->first_row));
    for (unsigned chain = 0; chain < chains; chain++) {
        Code x = load_slot(e, operand_address(e, kernel, loop.index, chain));
        for (unsigned row = 0; row < pass->rows; row++) {
            size_t at = chain * kernel->panel_rows + pass->first_row + row;
            Code sum = pass->sums[chain][row], weight = load_splat(e, address_at(e, weights, at));
            variable_set(e, sum, fused_add(e, weight, x, variable_get(e, sum)));
        }
    }
    loop_end(e, &loop);
}

static void emit_pass(const LlvmEmitter *e, const Kernel *kernel, unsigned first_row,
                      unsigned rows) {
    Pass pass = {.first_row = first_row, .rows = rows, .chains = 1};
    while (pass.chains * rows * (e->lanes / native_lanes(e)) < BUSY_SUMS * 3 / 4)
        pass.chains *= 2;
    start_sums(e, kernel, &pass);
    Code whole = size_round_down(e, kernel->columns, pass.chains);
    add_columns(e, kernel, &pass, size_constant(e, 0), whole, pass.chains);
    if (pass.chains > 1)
        add_columns(e, kernel, &pass, whole, kernel->columns, 1);
    Code floor = llvm_splat(e, kernel->floor);
    for (unsigned row = 0; row < rows; row++) {
        Code sum = variable_get(e, pass.sums[0][row]);
        for (unsigned chain = 1; chain < pass.chains; chain++)
            sum = llvm_add(e, sum, variable_get(e, pass.sums[chain][row]));
        store_slot(e, result_address(e, kernel, first_row + row), at_least(e, sum, floor));
    }
}

static void emit_passes(const LlvmEmitter *e, const Kernel *kernel) {
    // A quarter of the registers hold operands and weights.
    unsigned most = e->variant->registers * 3 / 4 / PASS_VECTORS, rows = kernel->panel_rows;
    unsigned passes = (rows + most - 1) / most;
    for (unsigned i = 0; i < passes; i++) {
        unsigned first = rows * i / passes;
        emit_pass(e, kernel, first, rows * (i + 1) / passes - first);
    }
}

// A part with no points gets zeros, which are safe for any later step.
static void emit_passes_in_parts(const LlvmEmitter *e, Kernel kernel, Code points) {
    LlvmLoop loop = loop_until(e, kernel.slot_lanes, e->lanes);
    kernel.at.to = strided_address(e, kernel.at.to, loop.index, 1);
    kernel.at.from = strided_address(e, kernel.at.from, loop.index, 1);
    LLVMBasicBlockRef next =
        if_begin(e, LLVMBuildICmp(e->builder, LLVMIntULT, loop.index, points, ""));
    emit_passes(e, &kernel);
    next = if_else(e, next);
    for (unsigned row = 0; row < kernel.panel_rows; row++)
        store_slot(e, result_address(e, &kernel, row), llvm_number(e, 0));
    if_end(e, next);
    loop_end(e, &loop);
}

// void (to, from, weights, biases, columns, floor, points, next_weights), and then `slots` if it
// slides
static Code kernel_function(const LlvmEmitter *outer, unsigned rows, unsigned stretch) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, stretch ? "vppppzrzpp" : "vppppzrzp", "panel%u.%u", rows, stretch))
        return e->function;
    Kernel kernel = {{llvm_parameter(e, 0), llvm_parameter(e, 1), llvm_parameter(e, 2),
                      llvm_parameter(e, 3), stretch ? llvm_parameter(e, 8) : NULL},
                     llvm_parameter(e, 4),
                     llvm_parameter(e, 5),
                     rows,
                     e->lanes,
                     NULL,
                     stretch};
    if (rows == PANEL_ROWS && e->schedule->dense_bytes > SECOND_CACHE_BYTES)
        kernel.next_weights = llvm_parameter(e, 7);
    e->lanes = MIN(e->lanes, PASS_VECTORS * native_lanes(e));
    if (e->lanes == kernel.slot_lanes)
        emit_passes(e, &kernel);
    else
        emit_passes_in_parts(e, kernel, llvm_parameter(e, 6));
    function_close(e, NULL);
    return e->function;
}

typedef struct {
    Code first, count, floor;
    Code first_row;
} ColumnBlock;

static void call_kernel(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at,
                        const ColumnBlock *block, Code first_row, unsigned rows) {
    Code panel = strided_address(e, at.weights, first_row, kind->operand_count);
    Code weights = strided_address(e, panel, block->first, rows);
    Code biases = llvm_choose(e, size_compare(e, LLVMIntEQ, block->first, 0),
                              strided_address(e, at.biases, first_row, 1),
                              LLVMConstNull(LLVMTypeOf(at.biases)));
    Code slots = at.slots ? index_address(e, at.slots,
                                          LLVMBuildUDiv(e->builder, block->first,
                                                        size_constant(e, kind->size), ""))
                          : NULL;
    llvm_call(e, kernel_function(e, rows, kind->size),
              (Code[]){slot_address(e, at.to, first_row),
                       at.slots ? at.from : slot_address(e, at.from, block->first), weights, biases,
                       block->count, block->floor, e->points,
                       address_at(e, weights, (size_t)PANEL_ROWS * kind->operand_count), slots});
}

static void emit_column_block(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at,
                              const ColumnBlock *block) {
    size_t rest = kind->result_count % PANEL_ROWS, whole = kind->result_count - rest;
    if (whole > 0) {
        LlvmLoop loop = loop_between(e, block->first_row, size_constant(e, whole), PANEL_ROWS);
        call_kernel(e, kind, at, block, loop.index, PANEL_ROWS);
        loop_end(e, &loop);
    }
    if (rest > 0)
        call_kernel(e, kind, at, block, size_constant(e, whole), rest);
}

void emit_dense_tile(const LlvmEmitter *e, const StepKind *kind, DenseAddresses at, Code spare) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    size_t columns = kind->operand_count;
    size_t most = OPERAND_BLOCK_BYTES / (e->lanes * float_bytes(e->type));
    size_t blocks = (columns + most - 1) / most, length = (columns + blocks - 1) / blocks;
    length += kind->size ? (kind->size - length % kind->size) % kind->size : 0;
    size_t last = (columns - 1) / length * length;
    ColumnBlock block = {.count = size_constant(e, length),
                         .floor = llvm_number(&scalar, -INFINITY),
                         .first_row = emit_dense_skipping(e, kind, at, spare)};
    if (last > 0) {
        LlvmLoop loop = loop_until(e, last, length);
        block.first = loop.index;
        emit_column_block(e, kind, at, &block);
        loop_end(e, &loop);
    }
    block.first = size_constant(e, last);
    block.count = size_constant(e, columns - last);
    if (kind->flags & STEP_RECTIFIED)
        block.floor = llvm_number(&scalar, 0);
    emit_column_block(e, kind, at, &block);
}
