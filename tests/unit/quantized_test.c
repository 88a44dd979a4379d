// Dense layers in 16-bit integers: the kernels, and the choice of layers.
// rounding_test.c has the lemma.
#include <math.h>

#include "analysis/quantized.h"
#include "support/judge.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

static const char *const variants[] = {"scalar", "sse2", "avx2", "avx512", "vnni", "zen"};

static const Plan *plan_on(Arena *arena, const IrProgram *program, FloatType io, double low,
                           double high) {
    const Box *domain = judge_box(arena, ir_entry(program)->input_count, low, high);
    return judge_plan(arena, program, domain, io, "i16", INFINITY);
}

// Odd sizes, several bands and blocks, leaks, and layers in f32 before, between and after.
static void layers_match_the_interpreter(void **state) {
    (void)state;
    static const uint32_t widths[][5] = {
        {33, 131, 53, 97, 34}, {3, 261, 48, 128, 2}, {129, 65, 7, 70, 64}};
    for (unsigned turn = 0; turn < G_N_ELEMENTS(widths); turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = random_ir_layers(arena, turn, widths[turn], 5, turn == 2);
        const Plan *plan = plan_on(arena, program, turn % 2 ? FLOAT_F64 : FLOAT_F32, -2, 2);
        assert_int_equal(plan->quantized->counts[LAYER_QUANTIZED], turn ? 2 : 3);
        Samples samples = native_samples(arena, program, 130);
        for (size_t v = 0; v < G_N_ELEMENTS(variants); v++)
            native_assert_matches(judge_load(arena, program, plan, variants[v]), &samples, 2e-3);
    }
}

// Operands are gathered and shared, and maps recur in calls and in tabled code.
static void programs_match_the_interpreter(void **state) {
    (void)state;
    for (unsigned seed = 0, found = 0; found < 10; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr shape = {3, 2, .instructions = 20, .widest = 110, .shapes = seed % 3};
        const IrProgram *program = random_ir_program(arena, seed, shape);
        const Plan *plan = plan_on(arena, program, FLOAT_F32, -2, 2);
        if (plan->arithmetic != ARITHMETIC_I16)
            continue;
        Samples samples = native_samples(arena, program, 130);
        native_assert_matches(judge_load(arena, program, plan, variants[found++ % 6]), &samples,
                              2e-3);
    }
}

// The neighbours are full, so that points share loads; zero, so that they skip; or not finite.
static void a_row_ignores_its_neighbours(void **state) {
    (void)state;
    enum { INPUTS = 150, OUTPUTS = 70, ROWS = 75 };
    static const float neighbours[] = {1, 0, 1e12F, 1e-40F, FLT_MAX, INFINITY, NAN};
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program =
        random_ir_layers(arena, 1, (uint32_t[]){INPUTS, 140, OUTPUTS}, 3, false);
    const Plan *plan = plan_on(arena, program, FLOAT_F32, -1, 1);
    float *x = ARENA_NEW(arena, float, (size_t)ROWS *INPUTS), alone[OUTPUTS];
    float *y = ARENA_NEW(arena, float, (size_t)ROWS *OUTPUTS);
    for (size_t v = 0; v < G_N_ELEMENTS(variants); v++) {
        const struct nn_info *info = judge_load(arena, program, plan, variants[v]);
        for (size_t turn = 0; turn < G_N_ELEMENTS(neighbours); turn++) {
            for (size_t i = 0; i < (size_t)ROWS * INPUTS; i++)
                x[i] = i / INPUTS % 9 ? neighbours[turn] : sinf((float)i);
            x[0] = 1000; // its integer takes all 16 bits
            assert_int_equal(info->batch(ROWS, x, y), 0);
            for (size_t row = 0; row < ROWS; row++) {
                assert_int_equal(info->point(x + row * INPUTS, alone), 0);
                assert_memory_equal(alone, y + row * OUTPUTS, sizeof alone);
                assert_int_equal(isnan(alone[0]) != 0, row % 9 && !(neighbours[turn] < FLT_MAX));
            }
        }
    }
}

static const IrProgram *maps_side_by_side(Arena *arena, const Affine *const *maps, size_t count) {
    IrBuilder *builder = ir_builder_new(arena);
    IrValue inputs[128], outputs[8];
    for (IrValue i = 0; i < G_N_ELEMENTS(inputs); i++)
        inputs[i] = i;
    ir_begin_function(builder, G_N_ELEMENTS(inputs));
    for (size_t i = 0; i < count; i++)
        outputs[i] = ir_append(builder, (IrInstruction){IR_DENSE, .operand_count = maps[i]->columns,
                                                        inputs + i, .dense = {.map = maps[i]}});
    ir_end_function(builder, outputs, count);
    return ir_finish(builder);
}

static void only_layers_that_gain_are_chosen(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_auto(Rational) huge = RATIONAL_ZERO;
    rational_shift(huge, EXACT_ONE, 90);
    const Affine *slid = random_ir_map(arena, rand, 64, 64, 100);
    const Affine *maps[] = {random_ir_map(arena, rand, 64, 64, 100),
                            random_ir_map(arena, rand, 63, 64, 100),
                            random_ir_map(arena, rand, 200, 31, 100),
                            random_ir_map(arena, rand, 47, 110, 100),
                            random_ir_map(arena, rand, 100, 100, 10),
                            slid,
                            slid,
                            affine_scale(arena, slid, huge, EXACT_ONE)};
    const Plan *plan = plan_on(arena, maps_side_by_side(arena, maps, 8), FLOAT_F32, -1, 1);
    static const size_t counts[] = {[LAYER_QUANTIZED] = 1,
                                    [LAYER_NARROW] = 3,
                                    [LAYER_SPARSE] = 1,
                                    [LAYER_SLIDES] = 1,
                                    [LAYER_EXTREME] = 1};
    assert_memory_equal(plan->quantized->counts, counts, sizeof counts);
    assert_non_null(quantized_map(plan, maps[0]));
    plan = plan_on(arena, maps_side_by_side(arena, maps + 1, 7), FLOAT_F64, -1, 1);
    assert_int_equal(plan->arithmetic, ARITHMETIC_F32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_match_the_interpreter),
        cmocka_unit_test(programs_match_the_interpreter),
        cmocka_unit_test(a_row_ignores_its_neighbours),
        cmocka_unit_test(only_layers_that_gain_are_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
