// Wide code at its edges: the rounding of outputs, the guard, long numbers, loops.
#include <float.h>
#include <math.h>

#include "numeric/exact.h"
#include "support/judge.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

// 2^first_exponent * x + 2^second_exponent * y
static const IrProgram *weighted_pair(Arena *arena, slong first_exponent, slong second_exponent) {
    static const IrValue operands[] = {0, 1};
    fmpq *weights = arena_rationals(arena, 2);
    rational_shift(&weights[0], EXACT_ONE, first_exponent);
    rational_shift(&weights[1], EXACT_ONE, second_exponent);
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 2);
    IrValue sum = ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                                     .operand_count = 2,
                                                     .operands = operands,
                                                     .linear = {weights, EXACT_ZERO}});
    ir_end_function(builder, &sum, 1);
    return ir_finish(builder);
}

static double evaluate_pair(const struct nn_info *info, double a, double b) {
    double x[2], y[1];
    native_set(info, x, 0, a);
    native_set(info, x, 1, b);
    assert_int_equal(info->point(x, y), 0);
    return native_get(info, y, 0);
}

// With bits for every number of the type the sum is exact, so the output is the machine's own sum.
static void outputs_are_correctly_rounded(void **state) {
    (void)state;
    for (int single = 0; single < 2; single++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GRand) rand = g_rand_new_with_seed(4);
        double largest = single ? FLT_MAX : DBL_MAX;
        int least = single ? -149 : -1074, most = single ? 127 : 1023, digits = single ? 24 : 53;
        const IrProgram *program = weighted_pair(arena, 0, 0);
        const Plan *plan = judge_plan(arena, program, judge_box(arena, 2, -largest, largest),
                                      single ? FLOAT_F32 : FLOAT_F64, single ? "300" : "2120", 1);
        assert_true(plan->output_may_overflow);
        const struct nn_info *info = judge_load(arena, program, plan, NULL);
        for (int turn = 0; turn < 20000; turn++) {
            int place = turn % 5 == 0   ? most
                        : turn % 5 == 1 ? least + turn % 60
                                        : g_rand_int_range(rand, least, most);
            double a = ldexp(g_rand_double_range(rand, -1.99, 1.99), place);
            // Every other `b` is half a unit in the last place of `a`, or of a neighbour: a tie.
            double b = turn % 2 ? ldexp(turn % 4 == 1 ? 1 : -1, place - digits - turn % 3)
                                : ldexp(g_rand_double_range(rand, -1.99, 1.99), place - turn % 70);
            double expected = single ? (double)((float)a + (float)b) : a + b;
            double y = evaluate_pair(info, a, b);
            if (y != expected)
                fail_msg("%a + %a gave %a, not %a", a, b, y, expected);
        }
    }
}

static void outputs_beyond_the_type_saturate(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = weighted_pair(arena, 3000, -1074);
    const Plan *plan = judge_plan(arena, program, judge_box(arena, 2, -1, 1), FLOAT_F64, "4200", 1);
    const struct nn_info *info = judge_load(arena, program, plan, NULL);
    assert_true(evaluate_pair(info, 1, 0) == INFINITY);
    assert_true(evaluate_pair(info, -1e-300, 1) == -INFINITY);
    assert_true(evaluate_pair(info, 0, 0.75) == 0x1p-1074);
    assert_true(evaluate_pair(info, 0, 0.5) == 0);
    assert_true(evaluate_pair(info, 0, 1.5) == 0x1p-1073);
    assert_true(evaluate_pair(info, 0, 1e-30) == 0);
}

// Up to the guard's limit nothing wraps, and past it the row is NaN.
static void far_points_are_right_or_nan(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 6; seed++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = random_ir_program(arena, seed,
                                                     (RandomIr){.inputs = 2,
                                                                .outputs = 1,
                                                                .instructions = 12,
                                                                .widest = 4,
                                                                .shapes = 1,
                                                                .smooth = true});
        const Plan *plan =
            judge_plan(arena, program, judge_box(arena, 2, 0, 1), FLOAT_F64, "auto", 1e-18);
        assert_int_equal(plan->arithmetic, ARITHMETIC_WIDE);
        const struct nn_info *info = judge_load(arena, program, plan, NULL);
        double limit = plan->input_limit;
        assert_true(limit >= 1e6);
        assert_true(judge_domain(info, program, judge_box(arena, 2, -limit, limit), 40) < 1e-15);
        assert_true(isnan(evaluate_pair(info, 0, nextafter(limit, INFINITY))));
        assert_true(isnan(evaluate_pair(info, -1e300, 0)));
        assert_true(isnan(evaluate_pair(info, NAN, 0)));
    }
}

// (x, y) -> (y, |factor * x - 1|), `iterations` times. The outputs include an input.
static const IrProgram *iterated_fold(Arena *arena, const char *factor, uint64_t iterations) {
    static const IrValue inputs[] = {0, 1};
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 2);
    IrValue v = ir_append(
        builder, (IrInstruction){.op = IR_LINEAR,
                                 .operand_count = 1,
                                 .operands = inputs,
                                 .linear = {testing_rational(arena, factor), EXACT_MINUS_ONE}});
    v = ir_append(builder, (IrInstruction){.op = IR_ABS, .operand_count = 1, .operands = &v});
    const IrFunction *step = ir_end_function(builder, (IrValue[]){1, v}, 2);
    ir_begin_function(builder, 2);
    v = ir_append(builder, (IrInstruction){.op = IR_CALL,
                                           .operand_count = 2,
                                           .operands = inputs,
                                           .call = {step, iterations}});
    ir_end_function(builder, (IrValue[]){v, v + 1}, 2);
    return ir_finish(builder);
}

// The map is chaotic: each turn costs most of a bit.
static void a_chaotic_loop_gets_the_bits_it_needs(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IrProgram *program = iterated_fold(arena, "19/10", 601);
    const Box *domain = judge_box(arena, 2, 0, 1);
    const Plan *plan = judge_plan(arena, program, domain, FLOAT_F64, "auto", 1e-9);
    assert_int_equal(plan->arithmetic, ARITHMETIC_WIDE);
    assert_true(judge_domain(judge_load(arena, program, plan, NULL), program, domain, 10) <=
                plan->rounding_bound);
    assert_true(plan->rounding_bound <= 1e-9);
    plan = judge_plan(arena, program, domain, FLOAT_F64, "f64", 1e-9);
    double worst = judge_domain(judge_load(arena, program, plan, NULL), program, domain, 10);
    assert_true(1e-3 < worst && worst <= plan->rounding_bound);
}

static void a_contracting_loop_is_bounded_whatever_its_count(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const Box *domain = judge_box(arena, 2, 0, 1);
    const Plan *plan = judge_plan(arena, iterated_fold(arena, "9/10", UINT64_MAX), domain,
                                  FLOAT_F64, "auto", 1e-12);
    assert_int_equal(plan->arithmetic, ARITHMETIC_F64);
    const IrProgram *shorter = iterated_fold(arena, "9/10", 1000);
    double worst = judge_domain(judge_load(arena, shorter, plan, NULL), shorter, domain, 10);
    assert_true(0 < worst && worst <= plan->rounding_bound);
}

static void what_cannot_be_bounded_is_refused(void **state) {
    (void)state;
    static const struct {
        const char *factor;
        uint64_t iterations;
        const char *cause;
    } cases[] = {{"2", 26000, "more than 12288 bits"},
                 {"2", 1000000, "more than 12288 bits"},
                 {"1", (uint64_t)1 << 40, "too many steps"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) error = NULL;
        const IrProgram *program = iterated_fold(arena, cases[i].factor, cases[i].iterations);
        assert_null(plan_choose(arena, program, judge_box(arena, 2, 0, 1), FLOAT_F64,
                                (Precision){0}, 1e-9, &error));
        assert_non_null(strstr(error->message, cases[i].cause));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_are_correctly_rounded),
        cmocka_unit_test(outputs_beyond_the_type_saturate),
        cmocka_unit_test(far_points_are_right_or_nan),
        cmocka_unit_test(a_chaotic_loop_gets_the_bits_it_needs),
        cmocka_unit_test(a_contracting_loop_is_bounded_whatever_its_count),
        cmocka_unit_test(what_cannot_be_bounded_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
