// Every digit of wide arithmetic. An output holds only 53 of them, so each program here is folded
// to bring up digits that lie far down. NNC_TEST_ROUNDS multiplies the number of programs.
#include <math.h>

#include "analysis/wide_plan.h"
#include "numeric/exact.h"
#include "support/harsh_ir.h"
#include "support/judge.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

static const char *const variants[] = {"avx512", "avx2", "sse2"};

static unsigned turns(unsigned usual) {
    const char *text = g_getenv("NNC_TEST_ROUNDS");
    return usual * (text ? (unsigned)g_ascii_strtoull(text, NULL, 10) : 1);
}

// Gives the plan, whose bound holds on the domain.
static const Plan *check(Arena *arena, const IrProgram *program, double radius, double tolerance,
                         unsigned turn) {
    const Box *domain = judge_box(arena, ir_entry(program)->input_count, -radius, radius);
    const Plan *plan = judge_plan(arena, program, domain, FLOAT_F64, "auto", tolerance);
    const struct nn_info *info = judge_load(arena, program, plan, variants[turn % 3]);
    double worst = judge_domain(info, program, domain, 45);
    if (!(worst <= plan->rounding_bound && plan->rounding_bound <= tolerance))
        fail_msg("turn %u in %s: error %g, bound %g", turn, plan_arithmetic_name(arena, plan),
                 worst, plan->rounding_bound);
    return plan;
}

static const IrProgram *random_program(Arena *arena, unsigned turn, bool smooth, bool floating) {
    return random_ir_program(arena, turn,
                             (RandomIr){.inputs = 1 + turn % 3,
                                        .outputs = 1 + turn % 2,
                                        .instructions = 2 + turn % 11,
                                        .widest = turn % 4 ? 0 : 7,
                                        .shapes = turn / 2 % 2,
                                        .smooth = smooth,
                                        .floating = floating});
}

// The exact interpreter has 256 bits of a smooth operation.
static void low_digits_are_right(void **state) {
    (void)state;
    for (unsigned turn = 0; turn < turns(14); turn++) {
        g_autoptr(Arena) arena = arena_new();
        bool smooth = turn % 2;
        int bits = 40 + (int)turn * 37 % (smooth ? 150 : 1300);
        const IrProgram *program = random_program(arena, turn, smooth, false);
        assert_non_null(
            check(arena, harsh_ir_folded(arena, program, 0, bits), 2, 1e-6, turn)->wide);
    }
}

// Near the error of f64 itself, only some of the values after the fold may keep it.
static void formats_mix(void **state) {
    (void)state;
    unsigned mixed = 0;
    for (unsigned turn = 0; turn < turns(14); turn++) {
        g_autoptr(Arena) arena = arena_new();
        bool floating = turn % 3 == 0;
        const IrProgram *program =
            harsh_ir_folded(arena, random_program(arena, turn, true, floating), 60, 0);
        double tolerance = floating ? 1e-7 : ldexp(1, -38 - (int)turn % 13);
        const Plan *plan = check(arena, program, 2, tolerance, turn / 3);
        mixed += plan->wide && plan->wide->has_floats;
    }
    assert_true(mixed > turns(14) / 2);
}

static IrValue append_sum(IrBuilder *builder, const IrValue *operands, const fmpq *weights,
                          uint32_t count, const fmpq *bias) {
    weights = arena_copy_rationals(ir_builder_arena(builder), weights, count);
    return ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                              .operand_count = count,
                                              .operands = operands,
                                              .linear = {weights, bias}});
}

// factor * (chord(a + b) - chord(a) - chord(b)) + bias, with a = x / 3 and b = y / 5.
static const IrProgram *chord_product(Arena *arena, slong grid, slong limit, fmpq factor,
                                      const fmpq *bias) {
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 2);
    IrValue v[3] = {append_sum(builder, &(IrValue){0}, &(fmpq){1, 3}, 1, EXACT_ZERO),
                    append_sum(builder, &(IrValue){1}, &(fmpq){1, 5}, 1, EXACT_ZERO)};
    v[2] = append_sum(builder, v, (fmpq[]){{1, 1}, {1, 1}}, 2, EXACT_ZERO);
    for (size_t i = 0; i < 3; i++)
        v[i] = ir_append(builder,
                         (IrInstruction){.op = IR_CHORD,
                                         .operand_count = 1,
                                         .operands = v + i,
                                         .chord = {grid, exact_shift(arena, EXACT_ONE, limit)}});
    fmpq opposite = {-factor.num, factor.den};
    IrValue sum = append_sum(builder, v, (fmpq[]){opposite, opposite, factor}, 3, bias);
    ir_end_function(builder, &sum, 1);
    return ir_finish(builder);
}

// The grid goes from the limit to below the last place, and the limit from below the last place to
// past the guard's. Where it is 1, a and b stay within it; from 1/2 to 1/16 some lanes do not.
static void products_of_chords_are_right(void **state) {
    (void)state;
    static const slong limits[] = {0, -1, -4, -2, 3, 90, -300};
    static const fmpq factors[] = {{1, 2}, {8, 1}, {-1, 2}, {5, 7}, {1, 64}};
    for (unsigned turn = 0; turn < turns(22); turn++) {
        g_autoptr(Arena) arena = arena_new();
        int bits = turn % 11 == 10 ? 3800 : 30 + (int)turn * 13 % 200;
        slong limit = limits[turn % 7], grid = limit - (slong)turn * 29 % (bits + 50);
        const IrProgram *program = chord_product(arena, grid, limit, factors[turn % 5],
                                                 turn % 4 == 3 ? EXACT_MINUS_ONE : EXACT_ZERO);
        check(arena, harsh_ir_folded(arena, program, 0, bits), 1.8, 1e-6, turn / 2);
    }
}

// A row past the limit of its chords takes other steps, and the rest of its tile must not.
static void a_row_does_not_depend_on_its_neighbours(void **state) {
    (void)state;
    enum { ROWS = 64 };
    for (unsigned turn = 0; turn < 2; turn++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) rand = g_rand_new_with_seed(turn);
        const IrProgram *program = chord_product(arena, -9, 0, (fmpq){1, 2}, EXACT_ZERO);
        const Plan *plan =
            judge_plan(arena, program, judge_box(arena, 2, -1, 1), FLOAT_F64, "31", 1);
        const struct nn_info *info = judge_load(arena, program, plan, variants[turn]);
        double x[ROWS][2], before[ROWS], after[ROWS];
        for (size_t i = 0; i < 2 * (size_t)ROWS; i++)
            x[i / 2][i % 2] = g_rand_double_range(rand, -1, 1);
        assert_int_equal(info->batch(ROWS, x, before), 0);
        for (size_t row = 0; row < ROWS; row += 4)
            x[row][0] = row % 8 ? 100 : NAN;
        assert_int_equal(info->batch(ROWS, x, after), 0);
        for (size_t row = 0; row < ROWS; row++)
            assert_true((before[row] == after[row]) == (row % 4 != 0));
    }
}

// The stack has room neither for a tile nor for malloc, so the schedule is frugal.
static void packed_limbs_are_right(void **state) {
    (void)state;
    enum { SMALL_STACK = 6000 };
    for (unsigned turn = 0; turn < 4; turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *inner = turn % 2 ? chord_product(arena, -40, -1, (fmpq){1, 2}, EXACT_ZERO)
                                          : random_program(arena, turn + 6, true, false);
        const IrProgram *program = harsh_ir_folded(arena, inner, 0, 120 + 28 * (int)(turn / 2));
        const Box *domain = judge_box(arena, ir_entry(program)->input_count, -2, 2);
        CodegenNetwork network = native_network(arena, "packed", program, FLOAT_F64, FLOAT_F64);
        network.plan = judge_plan(arena, program, domain, FLOAT_F64, "auto", 1e-6);
        CodegenOptions options = {.emulated_variant = "avx512", .max_stack = SMALL_STACK};
        const struct nn_info *info = native_load(arena, &network, options);
        assert_true(info->work_bytes < SMALL_STACK);
        assert_true(judge_domain(info, program, domain, 45) <= network.plan->rounding_bound);
    }
}

// Every weight and operand has limbs that are nearly full and of one sign, so a column that took
// all their products would overflow.
static void long_sums_are_carried(void **state) {
    (void)state;
    enum { TERMS = 150 };
    for (unsigned turn = 0; turn < 4; turn++) {
        g_autoptr(Arena) arena = arena_new();
        int bits = turn % 2 ? 2000 : 90;
        const fmpq *full = exact_sub(arena, EXACT_ONE, exact_shift(arena, EXACT_ONE, -bits - 40));
        IrBuilder *builder = ir_builder_new(arena);
        ir_begin_function(builder, 1);
        IrValue v[TERMS], term = append_sum(builder, &(IrValue){0}, full, 1, full);
        fmpq *weights = arena_rationals(arena, TERMS);
        for (int i = 0; i < TERMS; i++) {
            v[i] = term;
            fmpq_add_si(weights + i, full, turn < 2 ? i : 0);
        }
        IrValue sum = append_sum(builder, v, weights, TERMS, EXACT_ZERO);
        ir_end_function(builder, &sum, 1);
        check(arena, harsh_ir_folded(arena, ir_finish(builder), 0, bits), 1, 1e-6, turn);
    }
}

// The judge also runs each row with subnormal numbers read as zero.
static void subnormal_inputs_keep_their_digits(void **state) {
    (void)state;
    for (unsigned turn = 0; turn < 4; turn++) {
        g_autoptr(Arena) arena = arena_new();
        int least = turn % 2 ? -149 : -1074;
        IrBuilder *builder = ir_builder_new(arena);
        ir_begin_function(builder, 1);
        ir_end_function(builder, &(IrValue){0}, 1);
        const IrProgram *program = harsh_ir_folded(arena, ir_finish(builder), 0, -least);
        const Plan *plan = judge_plan(arena, program, judge_box(arena, 1, -1, 1),
                                      turn % 2 ? FLOAT_F32 : FLOAT_F64, "auto", 1e-6);
        double x[40];
        for (int i = 0; i < 40; i++)
            x[i] = ldexp((i - 20) * 1001, least);
        const struct nn_info *info = judge_load(arena, program, plan, variants[turn / 2]);
        assert_true(judge_rows(info, program, x, 40) <= 1e-6);
    }
}

static const IrProgram *single(Arena *arena, IrOp op) {
    static const IrValue operands[] = {0, 1};
    uint32_t count = ir_operation(op)->arity;
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, count);
    IrValue y =
        ir_append(builder, (IrInstruction){.op = op, .operand_count = count, .operands = operands});
    ir_end_function(builder, &y, 1);
    return ir_finish(builder);
}

static void products_of_values_are_right(void **state) {
    (void)state;
    for (unsigned turn = 0; turn < 3; turn++) {
        g_autoptr(Arena) arena = arena_new();
        int bits = 50 << 3 * turn;
        check(arena, harsh_ir_folded(arena, single(arena, IR_MULTIPLY), 3, bits), 2, 1e-6, turn);
    }
}

// e^x feeds fixed point, so the guard has to stop short of where that overflows f64.
static void f64_limits_what_has_no_fixed_point_code(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *growing = harsh_ir_folded(arena, single(arena, IR_EXP), 0, 8);
    const Plan *plan = check(arena, growing, 1, 4e-12, 0);
    assert_true(plan->input_limit >= 2 && plan->input_limit < 710);

    g_autoptr(GError) error = NULL;
    assert_null(plan_choose(arena, growing, judge_box(arena, 1, -1, 1), FLOAT_F64, (Precision){0},
                            1e-15, &error));
    assert_non_null(strstr(error->message, "'exp' has no fixed-point code"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(low_digits_are_right),
        cmocka_unit_test(formats_mix),
        cmocka_unit_test(products_of_chords_are_right),
        cmocka_unit_test(a_row_does_not_depend_on_its_neighbours),
        cmocka_unit_test(packed_limbs_are_right),
        cmocka_unit_test(long_sums_are_carried),
        cmocka_unit_test(subnormal_inputs_keep_their_digits),
        cmocka_unit_test(products_of_values_are_right),
        cmocka_unit_test(f64_limits_what_has_no_fixed_point_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
