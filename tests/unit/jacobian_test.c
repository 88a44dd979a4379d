// The Jacobian of random programs, against differences of the exact interpreter; and its code,
// against the interpreter of the Jacobian.
#include "ir/interpret.h"
#include "ir/jacobian.h"
#include "support/native.h"
#include "support/random_ir.h"
#include "support/testing.h"

enum { STEP_BITS = 100, AGREED_BITS = 60 };

static const IrProgram *jacobian_of(Arena *arena, const IrProgram *program) {
    const IrProgram *jacobian = ir_jacobian(arena, program, NULL);
    assert_non_null(jacobian);
    assert_null(ir_verify(jacobian));
    return jacobian;
}

// Differences to the left. Gives how many of the derivatives are not zero.
static size_t assert_differences(Arena *arena, const IrProgram *program, const IrProgram *jacobian,
                                 fmpq *x) {
    size_t inputs = ir_entry(program)->input_count, outputs = ir_entry(program)->output_count,
           nonzeros = 0;
    fmpq *both = arena_rationals(arena, outputs * (inputs + 1)),
         *y = arena_rationals(arena, outputs);
    const fmpq *step = exact_shift(arena, EXACT_ONE, -STEP_BITS);
    assert_true(ir_interpret(jacobian, NULL, both, x) && ir_interpret(program, NULL, y, x));
    for (size_t j = 0; j < outputs; j++)
        assert_true(fmpq_equal(both + j, y + j));
    for (size_t i = 0; i < inputs; i++) {
        fmpq_sub(x + i, x + i, step);
        assert_true(ir_interpret(program, NULL, y, x));
        fmpq_add(x + i, x + i, step);
        for (size_t j = 0; j < outputs; j++) {
            const fmpq *slope = both + outputs + j * inputs + i;
            const fmpq *chord = exact_shift(arena, exact_sub(arena, both + j, y + j), STEP_BITS);
            const fmpq *gap = exact_sub(arena, chord, slope);
            if (!fmpq_is_zero(gap) && rational_floor_log2(gap) > -AGREED_BITS)
                fail_msg("dy%zu/dx%zu is %g, not %g", j, i, fmpq_get_d(slope), fmpq_get_d(chord));
            nonzeros += !fmpq_is_zero(slope);
        }
    }
    return nonzeros;
}

static size_t assert_differences_somewhere(Arena *arena, const IrProgram *program, guint32 seed) {
    const IrProgram *jacobian = jacobian_of(arena, program);
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    fmpq *x = arena_rationals(arena, ir_entry(program)->input_count);
    for (size_t i = 0; i < ir_entry(program)->input_count; i++)
        fmpq_set_si(x + i, g_rand_int_range(rand, -2000000, 2000000), 1000003);
    return assert_differences(arena, program, jacobian, x);
}

static void every_operation_has_its_derivative(void **state) {
    (void)state;
    enum { PROGRAMS = 240 };
    size_t nonzeros = 0;
    for (guint32 seed = 0; seed < PROGRAMS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RandomIr shape = {.inputs = 1 + seed % 4,
                          .outputs = 1 + seed / 4 % 3,
                          .instructions = 2 + seed % 17,
                          .widest = seed % 3 ? 12 : 0,
                          .shapes = seed % 5 % 3,
                          .smooth = true,
                          .floating = seed % 7 > 1,
                          .jumps = true};
        nonzeros +=
            assert_differences_somewhere(arena, random_ir_program(arena, seed, shape), seed);
    }
    assert_true(nonzeros > 2 * PROGRAMS);
}

static const IrProgram *single(Arena *arena, IrInstruction instruction) {
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 1);
    instruction.operand_count = 1;
    instruction.operands = &(IrValue){0};
    IrValue result = ir_append(builder, instruction);
    ir_end_function(builder, &result, 1);
    return ir_finish(builder);
}

static const IrCurve *zigzag(Arena *arena, IrCurveForm form, bool periodic, size_t pieces) {
    fmpq *x = arena_rationals(arena, pieces + 1), *y = arena_rationals(arena, pieces + 1);
    for (size_t i = 0; i <= pieces; i++) {
        fmpq_set_ui(x + i, i, pieces);
        fmpq_set_ui(y + i, i * i * (pieces - i) % 7, 3);
    }
    return ir_curve_new(arena, form, periodic,
                        polyline_through(arena, pieces + 1, x, y, periodic ? EXACT_ZERO : EXACT_ONE,
                                         periodic ? EXACT_ZERO : EXACT_MINUS_ONE));
}

static void a_kink_has_the_slope_on_its_left(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const IrInstruction kinked[] = {
        {.op = IR_ABS},
        {.op = IR_TRIANGLE},
        {.op = IR_CLAMP, .clamp = {EXACT_ZERO, EXACT_ONE}},
        {.op = IR_CHORD, .chord = {-2, EXACT_ONE}},
        {.op = IR_CURVE, .curve = zigzag(arena, IR_CURVE_HINGES, false, 4)},
        {.op = IR_CURVE, .curve = zigzag(arena, IR_CURVE_HINGES, true, 4)},
        {.op = IR_CURVE, .curve = zigzag(arena, IR_CURVE_TABLE, true, 16)},
        {.op = IR_CURVE, .curve = zigzag(arena, IR_CURVE_SEARCH, false, 12)}};
    fmpq *x = arena_rationals(arena, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinked); i++) {
        const IrProgram *program = single(arena, kinked[i]),
                        *jacobian = jacobian_of(arena, program);
        for (slong step = -72; step <= 72; step++) {
            fmpq_set_si(x, step, 48);
            assert_differences(arena, program, jacobian, x);
        }
    }
}

static size_t count_of(const IrFunction *function, IrOp op) {
    size_t count = 0;
    for (size_t i = 0; i < function->instruction_count; i++)
        count += function->instructions[i].op == op;
    return count;
}

static void layers_stay_blocks_in_either_direction(void **state) {
    (void)state;
    static const uint32_t widths[][4] = {{3, 24, 20, 9}, {9, 24, 20, 3}};
    for (guint32 turn = 0; turn < 4; turn++) {
        g_autoptr(Arena) arena = arena_new();
        const IrProgram *program = random_ir_layers(arena, turn, widths[turn % 2], 4, turn / 2);
        assert_int_equal(assert_differences_somewhere(arena, program, turn), 27);
        const IrProgram *jacobian = jacobian_of(arena, program);
        // The network's three, the first constants, and two for each of three directions.
        if (turn < 2)
            assert_int_equal(count_of(ir_entry(jacobian), IR_DENSE), 3 + 1 + 2 * 3);
        CodegenNetwork network = native_network(arena, "j", jacobian, FLOAT_F64, FLOAT_F64);
        Samples samples = native_samples(arena, jacobian, 19);
        native_assert_matches(
            native_load(arena, &network, (CodegenOptions){.host_variant_only = true}), &samples,
            native_tolerance(&network));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_has_its_derivative),
        cmocka_unit_test(a_kink_has_the_slope_on_its_left),
        cmocka_unit_test(layers_stay_blocks_in_either_direction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
