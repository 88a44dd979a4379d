// From IR functions to shapes. Each function is split into its steps, which are interned, and its
// rounded constants. A map that is tiny or mostly zero is written out as one step a row.
#include <float.h>
#include <math.h>

#include "codegen/schedule/draft.h"
#include "codegen/schedule/packing.h"
#include "codegen/schedule/quantized_steps.h"

enum {
    TINY_MAP_ENTRIES = 48,
    // Kernels multiply this many zeros in the time that a sparse row takes for one entry.
    SPARSE_ENTRY_COST = 6,
    NEAR_MAP_ENTRIES = 8192, // a larger map does not stay in the first-level cache
    MANY_POSITIONS = 16,
};

typedef struct {
    size_t uses;
    bool packed;
    uint32_t weights, biases;
    Callee rows; // the map as a function of its own, with the rectifier below
    bool rectified;
    const fmpq *leaks;
} MapState;

static void add_rounded(Draft *draft, const fmpq *value) {
    draft_constant(draft, value ? pool_round(draft->pool, value) : 0);
}

static bool is_one_value(const uint32_t *values, uint32_t count) {
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

uint32_t lower_map_step(Draft *draft, Callee callee, uint32_t *operands, uint32_t blocks,
                        uint32_t length, uint32_t lists) {
    StepKind kind = {.op = IR_MAP,
                     .flags = STEP_BLOCK | (blocks > 1 ? STEP_IN_PLACE : 0),
                     .result_count = length * callee.shape->output_count,
                     .size = blocks,
                     .callee = callee.shape->index,
                     .iterations = length};
    for (uint32_t i = 0; blocks > 1 && i < blocks; i++) {
        uint32_t *block = operands + (size_t)i * length;
        if (i < MOST_SHARED_INPUTS && is_one_value(block, length))
            kind.form |= 1U << i;
        else
            lower_in_place(draft, block, length);
    }
    draft_callee(draft, callee);
    draft_constant(draft, lists);
    return draft_step(draft, kind, operands, length * blocks);
}

void lower_in_place(Draft *draft, uint32_t *values, uint32_t count) {
    if (draft_in_place(draft, values, count))
        return;
    Draft each = draft_open(draft->lowering, 1);
    Callee identity = draft_close(&each, &(uint32_t){0}, 1);
    number_from(values, lower_map_step(draft, identity, values, 1, count, 0), count);
}

void lower_map(Draft *draft, Callee callee, uint32_t *operands, uint32_t count, uint32_t *results) {
    uint32_t inputs = callee.shape->input_count, outputs = callee.shape->output_count;
    uint32_t length = count / inputs;
    if (callee.shape->inlined && length >= LEAST_MAPPED_VALUES) {
        number_from(results, lower_map_step(draft, callee, operands, inputs, length, 0),
                    (size_t)length * outputs);
        return;
    }
    g_autofree uint32_t *row = g_new(uint32_t, MAX(inputs, outputs));
    for (uint32_t i = 0; i < length; i++) {
        ir_map_load(row, operands, sizeof *row, inputs, length, i);
        number_from(row, draft_call(draft, callee, 1, row), outputs);
        ir_map_store(results, row, sizeof *row, outputs, length, i);
    }
}

static uint32_t add_leak(Draft *draft, uint32_t z, const fmpq *leak) {
    uint32_t halves[2];
    for (size_t i = 0; i < 2; i++) {
        draft_constant(draft, 0);
        draft_constant(draft, 0);
        StepKind clamp = {.op = IR_CLAMP, .flags = i ? STEP_HAS_HIGH : STEP_HAS_LOW};
        halves[i] = draft_step(draft, clamp, &z, 1);
    }
    draft_constant(draft, 0);
    draft_constant(draft, 1);
    add_rounded(draft, leak);
    return draft_step(draft, (StepKind){.op = IR_LINEAR}, halves, 2);
}

uint16_t lower_rectifier_flags(const IrInstruction *dense) {
    return dense->dense.leaks ? STEP_LEAKY : dense->rectified ? STEP_RECTIFIED : 0;
}

static size_t row_length(const Affine *map, size_t row) {
    return map->row_start[row + 1] - map->row_start[row];
}

static gint compare_row_lengths(gconstpointer a, gconstpointer b, gpointer map) {
    size_t left = row_length(map, *(const uint32_t *)a);
    size_t right = row_length(map, *(const uint32_t *)b);
    return (left > right) - (left < right);
}

// Rows of one length are neighbours, so that tabled code runs them in one loop.
static void add_rows(Draft *draft, const IrInstruction *dense, const uint32_t *operands,
                     uint32_t *results) {
    const Affine *map = dense->dense.map;
    g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), map->rows);
    for (uint32_t row = 0; row < map->rows; row++)
        g_array_append_val(order, row);
    g_array_sort_with_data(order, compare_row_lengths, (void *)map);

    uint32_t *terms = ARENA_NEW(draft->lowering->arena, uint32_t, map->columns);
    StepKind linear = {.op = IR_LINEAR, .flags = lower_rectifier_flags(dense) & STEP_RECTIFIED};
    for (size_t i = 0; i < map->rows; i++) {
        size_t row = g_array_index(order, uint32_t, i), length = row_length(map, row);
        add_rounded(draft, map->bias + row);
        for (size_t k = 0; k < length; k++) {
            terms[k] = operands[map->column[map->row_start[row] + k]];
            add_rounded(draft, map->weight + map->row_start[row] + k);
        }
        results[row] = draft_step(draft, linear, terms, length);
    }
    for (size_t row = 0; dense->dense.leaks && row < map->rows; row++)
        results[row] = add_leak(draft, results[row], dense->dense.leaks + row);
}

static Callee rows_as_function(ShapeLowering *lowering, MapState *state,
                               const IrInstruction *dense) {
    if (state->rows.shape && state->rectified == dense->rectified &&
        state->leaks == dense->dense.leaks)
        return state->rows;
    const Affine *map = dense->dense.map;
    uint32_t *inputs = ARENA_NEW(lowering->arena, uint32_t, map->columns + map->rows);
    number_from(inputs, 0, map->columns);
    Draft draft = draft_open(lowering, map->columns);
    add_rows(&draft, dense, inputs, inputs + map->columns);
    state->rectified = dense->rectified;
    state->leaks = dense->dense.leaks;
    state->rows = draft_close(&draft, inputs + map->columns, map->rows);
    return state->rows;
}

StepKind lower_dense_kind(Draft *draft, const IrInstruction *dense) {
    const Affine *map = dense->dense.map;
    MapState *state = g_hash_table_lookup(draft->lowering->maps, map);
    if (!state->packed) {
        state->weights = pack_weights(draft->pool, map);
        state->biases = pack_row_values(draft->pool, map->bias, map->rows);
        state->packed = true;
        draft->lowering->schedule->dense_bytes +=
            map->rows * map->columns * float_bytes(draft->pool->type);
    }
    const fmpq *leaks = dense->dense.leaks;
    draft_constant(draft, state->weights);
    draft_constant(draft, state->biases);
    draft_constant(draft, leaks ? pack_row_values(draft->pool, leaks, map->rows) : 0);
    StepKind kind = {.op = IR_DENSE,
                     .flags = STEP_BLOCK | lower_rectifier_flags(dense),
                     .result_count = map->rows};
    g_hash_table_add(draft->lowering->dense_sizes,
                     GSIZE_TO_POINTER(map->rows << 32 | map->columns));
    return kind;
}

static bool is_full(const Affine *map) {
    return map->rows * map->columns <= affine_nonzeros(map) * SPARSE_ENTRY_COST;
}

// Positions that run together need no gathering, and share each load of a weight.
bool lower_sliding_pays(const Affine *map, size_t positions, bool scattered) {
    size_t entries = map->rows * map->columns;
    return entries > 0 && is_full(map) &&
           (positions >= MANY_POSITIONS ||
            entries > (scattered ? TINY_MAP_ENTRIES : NEAR_MAP_ENTRIES));
}

static void add_dense(Draft *draft, const IrInstruction *dense, const uint32_t *operands,
                      uint32_t *results) {
    const Affine *map = dense->dense.map;
    MapState *state = g_hash_table_lookup(draft->lowering->maps, map);
    size_t entries = map->rows * map->columns, nonzeros = affine_nonzeros(map);
    const QuantizedMap *quantized = quantized_map(draft->lowering->plan, map);
    if (quantized) {
        number_from(results, lower_quantized(draft, dense, quantized, operands), map->rows);
    } else if (entries > TINY_MAP_ENTRIES && is_full(map)) {
        StepKind kind = lower_dense_kind(draft, dense);
        number_from(results, draft_step(draft, kind, operands, map->columns), map->rows);
    } else if (nonzeros > TINY_MAP_ENTRIES && state->uses > 1) {
        Callee rows = rows_as_function(draft->lowering, state, dense);
        number_from(results, draft_call(draft, rows, 1, operands), map->rows);
    } else {
        add_rows(draft, dense, operands, results);
    }
}

static void add_chord_constants(Draft *draft, const IrInstruction *chord) {
    slong grid = chord->chord.grid;
    bool narrow = draft->pool->type == FLOAT_F32;
    bool normal = 2 * grid >= (narrow ? FLT_MIN_EXP : DBL_MIN_EXP) - 1 &&
                  2 * grid < (narrow ? FLT_MAX_EXP : DBL_MAX_EXP);
    add_rounded(draft, chord->chord.limit);
    draft_constant(draft, normal ? ldexp(1, (int)-grid) : 0);
    draft_constant(draft, normal ? ldexp(1, (int)(2 * grid)) : 0);
}

// Adds the constants of an instruction that is one step.
static StepKind plain_kind(Draft *draft, const IrInstruction *instruction) {
    if (instruction->op == IR_CURVE)
        return pack_curve(draft->pool, instruction->curve, draft->constants);
    StepKind kind = {.op = instruction->op,
                     .flags = instruction->op == IR_SOFTMAX ? STEP_BLOCK : 0,
                     .result_count = instruction->result_count};
    if (instruction->op == IR_LINEAR) {
        add_rounded(draft, instruction->linear.bias);
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            add_rounded(draft, instruction->linear.weights + i);
    } else if (instruction->op == IR_CLAMP) {
        add_rounded(draft, instruction->clamp.low);
        add_rounded(draft, instruction->clamp.high);
        kind.flags = (instruction->clamp.low ? STEP_HAS_LOW : 0) |
                     (instruction->clamp.high ? STEP_HAS_HIGH : 0);
    } else if (instruction->op == IR_CHORD) {
        add_chord_constants(draft, instruction);
    }
    return kind;
}

bool lower_instruction(void *data, const IrInstruction *instruction, void *operands,
                       void *results) {
    Draft *draft = data;
    const IrFunction *callee = ir_callee(instruction);
    const Callee *called = callee ? &draft->lowering->callees[callee->index] : NULL;
    uint32_t count = instruction->operand_count;
    if (instruction->op == IR_DENSE)
        add_dense(draft, instruction, operands, results);
    else if (called && instruction->op == IR_MAP)
        lower_map(draft, *called, operands, count, results);
    else
        number_from(results,
                    called ? draft_call(draft, *called, instruction->call.iterations, operands)
                           : draft_step(draft, plain_kind(draft, instruction), operands, count),
                    instruction->result_count);
    return true;
}

static Callee lower_function(ShapeLowering *lowering, const IrFunction *function, bool is_entry) {
    Draft draft = draft_open(lowering, function->input_count);
    g_autofree uint32_t *numbers = g_new(uint32_t, function->value_count + function->output_count);
    uint32_t *outputs = numbers + function->value_count;
    number_from(numbers, 0, function->input_count);
    lower_instructions(&draft, function, numbers);
    ir_gather(outputs, numbers, sizeof *numbers, function->outputs, function->output_count);
    link_quantized(&draft, outputs, function->output_count, is_entry);
    return draft_close(&draft, outputs, function->output_count);
}

// Marks the function's callees, and counts the uses of its maps.
static void note_uses(ShapeLowering *lowering, const IrFunction *function, bool *called) {
    for (size_t i = 0; i < function->instruction_count; i++) {
        const IrInstruction *instruction = function->instructions + i;
        if (ir_callee(instruction))
            called[instruction->call.callee->index] = true;
        if (instruction->op != IR_DENSE)
            continue;
        MapState *state = g_hash_table_lookup(lowering->maps, instruction->dense.map);
        if (!state) {
            state = ARENA_NEW(lowering->arena, MapState, 1);
            g_hash_table_insert(lowering->maps, (void *)instruction->dense.map, state);
        }
        state->uses++;
    }
}

uint32_t lower_program(Arena *arena, Arena *scratch, Schedule *schedule, const IrProgram *program,
                       const Plan *plan) {
    size_t count = program->function_count;
    ShapeLowering lowering = {.arena = arena,
                              .scratch = scratch,
                              .schedule = schedule,
                              .plan = plan,
                              .shapes = draft_shape_table(arena),
                              .maps = arena_hash_table(arena, NULL, NULL),
                              .dense_sizes = arena_hash_table(arena, NULL, NULL),
                              .callees = ARENA_NEW(arena, Callee, count)};
    bool *called = ARENA_NEW(arena, bool, count);
    called[count - 1] = true;
    for (size_t i = count; i-- > 0;)
        if (called[i])
            note_uses(&lowering, program->functions[i], called);
    if (plan->wide)
        lowering.callees[count - 1] = lower_wide_entry(&lowering, program, plan);
    for (size_t i = 0; i < count && !plan->wide; i++)
        if (called[i])
            lowering.callees[i] = lower_function(&lowering, program->functions[i], i + 1 == count);
    schedule->dense_sizes = g_hash_table_size(lowering.dense_sizes);
    schedule->entry = lowering.callees[count - 1].shape;
    return lowering.callees[count - 1].function;
}
