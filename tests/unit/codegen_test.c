// Generated code against the exact interpreter, for each variant and each pair of types. A variant
// that this machine lacks runs with its own vector width and tiling in this machine's instructions.
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

enum { SAMPLE_COUNT = 5 };

static const char *const variants[] = {"sse2", "avx2", "avx512"};

// Twelve consecutive turns cover every variant with every pair of types.
static void check_samples(Arena *arena, const IrProgram *program, const Samples *samples,
                          unsigned turn) {
    FloatType arithmetic = turn % 2 ? FLOAT_F32 : FLOAT_F64;
    FloatType io = turn % 4 == 0 || turn % 4 == 3 ? FLOAT_F64 : FLOAT_F32;
    CodegenNetwork network =
        native_network(arena, arena_printf(arena, "turn_%u", turn), program, io, arithmetic);
    const struct nn_info *info =
        native_load(arena, &network, (CodegenOptions){.emulated_variant = variants[turn % 3]});
    native_assert_matches(info, samples, native_tolerance(&network));
}

static void check_program(Arena *arena, const IrProgram *program, unsigned turn) {
    Samples samples = native_samples(arena, program, SAMPLE_COUNT);
    check_samples(arena, program, &samples, turn);
}

static void check_random_programs(RandomIr options, unsigned turns) {
    for (unsigned turn = 0; turn < turns; turn++) {
        g_autoptr(Arena) arena = arena_new();
        options.inputs = 1 + turn % 5;
        options.outputs = 1 + turn % 7;
        check_program(arena, random_ir_program(arena, options.instructions + turn, options), turn);
    }
}

static void short_programs(void **state) {
    (void)state;
    check_random_programs((RandomIr){.instructions = 14, .shapes = 2, .smooth = true}, 24);
}

static void programs_with_blocks(void **state) {
    (void)state;
    check_random_programs(
        (RandomIr){.instructions = 10, .widest = 24, .shapes = 2, .smooth = true, .floating = true},
        12);
}

static void programs_of_several_epochs(void **state) {
    (void)state;
    check_random_programs((RandomIr){.instructions = 90}, 3);
}

static void tabled_programs(void **state) {
    (void)state;
    check_random_programs((RandomIr){.instructions = 450, .shapes = 2}, 2);
    check_random_programs(
        (RandomIr){
            .instructions = 120, .widest = 12, .shapes = 3, .smooth = true, .floating = true},
        3);
}

// A small stack gets all but the shortest functions tabled, so that runners call runners.
static void frugal_programs(void **state) {
    (void)state;
    for (unsigned seed = 0; seed < 3; seed++) {
        g_autoptr(Arena) arena = arena_new();
        const RandomIr options = {.inputs = 2,
                                  .outputs = 3,
                                  .instructions = 40,
                                  .widest = 6,
                                  .shapes = 8,
                                  .smooth = true};
        const IrProgram *program = random_ir_program(arena, seed, options);
        CodegenNetwork network = native_network(arena, "frugal", program, FLOAT_F64, FLOAT_F64);
        Samples samples = native_samples(arena, program, 2);
        native_assert_matches(
            native_load(arena, &network,
                        (CodegenOptions){.host_variant_only = true, .max_stack = 1500}),
            &samples, native_tolerance(&network));
    }
}

static void dense_layers_of_odd_widths(void **state) {
    (void)state;
    static const uint32_t widths[][4] = {
        {5, 50, 50, 5}, {3, 129, 17, 1}, {600, 19, 7, 33}, {70, 200, 97, 2}, {1, 64, 1, 65}};
    for (unsigned turn = 0; turn < 15; turn++) {
        g_autoptr(Arena) arena = arena_new();
        check_program(arena, random_ir_layers(arena, turn, widths[turn % 5], 4, turn >= 10), turn);
    }
}

// These are unrolled, and every count of rows that is left over folds in a way of its own.
static void tiny_layers(void **state) {
    (void)state;
    for (unsigned turn = 0; turn < 24; turn++) {
        g_autoptr(Arena) arena = arena_new();
        const uint32_t widths[] = {7 + turn, 17 + turn % 9, 1 + turn / 3};
        check_program(arena, random_ir_layers(arena, turn, widths, 3, false), turn);
    }
}

// Sums of the last block, of one value, and of the inputs and that block by turns. Any constant may
// differ between places.
static IrValue append_sums(Arena *arena, IrBuilder *builder, GRand *rand, IrValue block,
                           uint32_t length, uint32_t count) {
    IrValue shared =
        ir_append(builder, (IrInstruction){.op = IR_ABS, .operand_count = 1, .operands = &block});
    IrValue *operands = ARENA_NEW(arena, IrValue, count);
    uint32_t varying = g_rand_int(rand);
    for (uint32_t place = 0; place < length; place++) {
        fmpq *constants = arena_rationals(arena, count + 1);
        for (uint32_t k = 0; k <= count; k++)
            fmpq_set_si(constants + k, varying >> k % 32 & 1 ? g_rand_int_range(rand, -7, 8) : 7,
                        MAX(count, 7));
        for (uint32_t k = 0; k < count; k++)
            operands[k] = k == 1 ? shared : k % 3 ? place : block + place;
        ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                           .operand_count = count,
                                           .operands = operands,
                                           .linear = {constants + 1, constants}});
    }
    return shared + 1;
}

// On a block and the inputs by turns. So many of them make the program tabled.
static IrValue append_layer(Arena *arena, IrBuilder *builder, GRand *rand, IrValue block,
                            uint32_t length, uint32_t blocks) {
    IrValue *operands = ARENA_NEW(arena, IrValue, (size_t)blocks * length);
    for (uint32_t i = 0; i < blocks * length; i++)
        operands[i] = i % length + (i / length % 2 ? 0 : block);
    IrInstruction dense = {.op = IR_DENSE, .operand_count = blocks * length, .operands = operands};
    dense.dense.map = random_ir_map(arena, rand, length, dense.operand_count, 100);
    return ir_append(builder, dense);
}

static void runs_of_sums_and_joined_blocks(void **state) {
    (void)state;
    static const uint32_t lengths[] = {6, 20, 37, 48, 32};
    for (unsigned turn = 0; turn < 12; turn++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) rand = g_rand_new_with_seed(turn);
        uint32_t length = lengths[turn % 5];
        IrBuilder *builder = ir_builder_new(arena);
        ir_begin_function(builder, length);
        IrValue block = append_layer(arena, builder, rand, 0, length, 1);
        for (uint32_t count = 1; count <= 4; count++)
            block =
                append_sums(arena, builder, rand, block, length, count < 4 ? count : 12 + 2 * turn);
        block = append_layer(arena, builder, rand, block, length, turn < 6 ? 2 : 1700 / length);
        IrValue *outputs = ARENA_NEW(arena, IrValue, length);
        for (uint32_t i = 0; i < length; i++)
            outputs[i] = block + i;
        ir_end_function(builder, outputs, length);
        check_program(arena, ir_finish(builder), turn);
    }
}

// One map at many positions, on four stretches of the inputs. Few rows are woven.
static void sliding_maps(void **state) {
    (void)state;
    enum { POSITIONS = 17 };
    for (unsigned turn = 0; turn < 36; turn++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) rand = g_rand_new_with_seed(turn);
        uint32_t rows = 1 + turn / 2, stretch = 2 + turn % 7, columns = 4 * stretch;
        IrValue *operands = ARENA_NEW(arena, IrValue, columns);
        IrValue *outputs = ARENA_NEW(arena, IrValue, (size_t)POSITIONS * rows);
        IrInstruction dense = {.op = IR_DENSE, .operand_count = columns, .operands = operands};
        dense.dense.map = random_ir_map(arena, rand, rows, columns, 100);
        dense.rectified = turn % 5 == 0;
        IrBuilder *builder = ir_builder_new(arena);
        ir_begin_function(builder, POSITIONS + columns + 3);
        for (uint32_t p = 0; p < POSITIONS; p++) {
            for (uint32_t i = 0; i < columns; i++)
                operands[i] = p + i + i / stretch;
            IrValue first = ir_append(builder, dense);
            for (uint32_t row = 0; row < rows; row++)
                outputs[p * rows + row] = first + row;
        }
        ir_end_function(builder, outputs, POSITIONS * rows);
        // The widest vectors of f32 have the most ways to weave.
        check_program(arena, ir_finish(builder), turn % 2 ? 5 : turn / 2);
    }
}

// A tile runs these as it loads its inputs, and with the widest vectors never transposes those.
static void leading_layers(void **state) {
    (void)state;
    static const uint32_t widths[][3] = {{256, 16, 3}, {259, 33, 1}, {262, 50, 20}, {260, 21, 2}};
    for (unsigned i = 0; i < G_N_ELEMENTS(widths); i++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = random_ir_layers(arena, i, widths[i], 3, false);
        Samples samples = native_samples(arena, program, SAMPLE_COUNT);
        check_samples(arena, program, &samples, 5);
        check_samples(arena, program, &samples, 8 + i);
        check_samples(arena, program, &samples, 11 - i);
    }
}

// Tables too large for the caches get longer tiles, and prefetching.
static void wide_layers(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = random_ir_layers(arena, 1, (uint32_t[]){20, 700, 790, 4}, 4, false);
    Samples samples = native_samples(arena, program, 2);
    for (unsigned turn = 0; turn < 4; turn++)
        check_samples(arena, program, &samples, turn + 1);
}

// The program only reverses its inputs, so this is about the transposes.
static void rows_of_every_small_width(void **state) {
    (void)state;
    static const uint32_t widths[] = {1, 2, 3, 4, 5, 9, 19};
    for (unsigned turn = 0; turn < 6 * G_N_ELEMENTS(widths); turn++) {
        g_autoptr(Arena) arena = arena_new();
        uint32_t width = widths[turn % G_N_ELEMENTS(widths)];
        IrValue *outputs = ARENA_NEW(arena, IrValue, width);
        for (uint32_t i = 0; i < width; i++)
            outputs[i] = width - 1 - i;
        IrBuilder *builder = ir_builder_new(arena);
        ir_begin_function(builder, width);
        ir_end_function(builder, outputs, width);
        check_program(arena, ir_finish(builder), turn);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_of_every_small_width),
        cmocka_unit_test(short_programs),
        cmocka_unit_test(programs_with_blocks),
        cmocka_unit_test(programs_of_several_epochs),
        cmocka_unit_test(tabled_programs),
        cmocka_unit_test(dense_layers_of_odd_widths),
        cmocka_unit_test(tiny_layers),
        cmocka_unit_test(runs_of_sums_and_joined_blocks),
        cmocka_unit_test(sliding_maps),
        cmocka_unit_test(leading_layers),
        cmocka_unit_test(wide_layers),
        cmocka_unit_test(frugal_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
