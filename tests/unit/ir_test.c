// The verifier, on programs broken in one place, and the slopes in the table of operations.
#include "numeric/exact.h"
#include "support/testing.h"

#include "ir/ir.h"

enum { ABS, CHORD, CALL, MAP, INSTRUCTION_COUNT };

// A sound program whose parts can be changed.
typedef struct {
    IrProgram program;
    const IrFunction *functions[2];
    IrFunction callee, entry;
    IrInstruction instructions[INSTRUCTION_COUNT];
} Specimen;

static Specimen *specimen_new(Arena *arena) {
    static const IrValue values[] = {0, 1, 2, 3, 4};
    Specimen *s = ARENA_NEW(arena, Specimen, 1);
    *s = (Specimen){{2, s->functions},
                    {&s->callee, &s->entry},
                    {.input_count = 1, .output_count = 1, .value_count = 1, .outputs = values},
                    {1, 1, 1, 5, 1, INSTRUCTION_COUNT, s->instructions, values + 4, false},
                    {{.op = IR_ABS},
                     {.op = IR_CHORD, .chord = {-3, EXACT_ONE}},
                     {.op = IR_CALL, .call = {&s->callee, 2}},
                     {.op = IR_MAP, .call = {&s->callee, 1}}}};
    for (uint32_t i = 0; i < INSTRUCTION_COUNT; i++) {
        s->instructions[i].result = i + 1;
        s->instructions[i].result_count = s->instructions[i].operand_count = 1;
        s->instructions[i].operands = values + i;
    }
    assert_null(ir_verify(&s->program));
    return s;
}

#define ASSERT_CAUGHT(damage, words)                                                               \
    do {                                                                                           \
        Specimen *s = specimen_new(arena);                                                         \
        (damage);                                                                                  \
        const char *fault = ir_verify(&s->program);                                                \
        assert_true(fault &&strstr(fault, words));                                                 \
    } while (0)

static void broken_programs_are_caught(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    ASSERT_CAUGHT(s->instructions[ABS].operands++, "before it is defined");
    ASSERT_CAUGHT(s->instructions[ABS].result++, "not numbered in order");
    ASSERT_CAUGHT(s->instructions[ABS].result_count++, "not numbered in order");
    ASSERT_CAUGHT(s->instructions[ABS].op = IR_MAX, "wrong number of operands");
    ASSERT_CAUGHT(s->instructions[CHORD].chord.grid = 1, "below its grid");
    ASSERT_CAUGHT(s->instructions[CALL].call.callee = &s->entry, "before its caller");
    ASSERT_CAUGHT(s->instructions[CALL].operand_count = 0, "does not fit");
    ASSERT_CAUGHT(s->instructions[CALL].call.iterations = 0, "cannot be iterated");
    ASSERT_CAUGHT(s->instructions[MAP].call.iterations = 2, "does not fit");
    ASSERT_CAUGHT(s->entry.value_count++, "counts are wrong");
    ASSERT_CAUGHT(s->callee.outputs++, "counts are wrong");
}

static void assert_slope_holds(Arena *arena, const IrInstruction *instruction) {
    const IrOperation *operation = ir_operation(instruction->op);
    fmpq *x = arena_rationals(arena, 2), *y = arena_rationals(arena, 4),
         *slope = arena_rationals(arena, 1);
    operation->slope(slope, instruction, 0);
    for (slong step = -40; step < 40; step++) {
        fmpq_set_si(x, step, 8);
        operation->value(instruction, y, x);
        fmpq_set_si(x, step + 1, 8);
        operation->value(instruction, y + 2, x);
        const fmpq *rise = exact_abs(arena, exact_sub(arena, y + 2, y));
        assert_true(fmpq_cmp(exact_shift(arena, rise, 3), slope) <= 0);
    }
}

static void no_operation_is_steeper_than_its_row_says(void **state) {
    (void)state;
    static const fmpq x[] = {{-1, 1}, {2, 1}}, y[] = {{-7, 1}, {3, 1}};
    g_autoptr(Arena) arena = arena_new();
    const Polyline *line = polyline_through(arena, 2, x, y, EXACT_ONE, y);
    IrInstruction instructions[IR_OP_COUNT] = {
        [IR_LINEAR] = {.linear = {y, EXACT_ONE}},
        [IR_CLAMP] = {.clamp = {x, x + 1}},
        [IR_CHORD] = {.chord = {-2, x + 1}},
        [IR_CURVE] = {.curve = ir_curve_new(arena, IR_CURVE_HINGES, false, line)}};
    for (IrOp op = 0; op < IR_OP_COUNT; op++) {
        instructions[op].op = op;
        instructions[op].operand_count = ir_operation(op)->arity == 1 ? 1 : 2;
        if (ir_operation(op)->slope)
            assert_slope_holds(arena, instructions + op);
    }
}

// Lists of operands recur and collide, and each function takes the builder's buffer with it.
static void long_functions_keep_their_operands(void **state) {
    (void)state;
    enum { FUNCTIONS = 2, LENGTH = 70000, INPUTS = 300 };
    g_autoptr(Arena) arena = arena_new();
    IrBuilder *builder = ir_builder_new(arena);
    const IrFunction *functions[FUNCTIONS];
    for (uint32_t f = 0; f < FUNCTIONS; f++) {
        ir_begin_function(builder, INPUTS);
        IrValue last = 0;
        for (uint32_t i = f; i < LENGTH + f; i++) {
            const IrValue operands[] = {i % INPUTS, i / INPUTS};
            last = ir_append(builder, (IrInstruction){.op = i % 7 ? IR_MAX : IR_ABS,
                                                      .operand_count = i % 7 ? 2 : 1,
                                                      .operands = operands});
        }
        functions[f] = ir_end_function(builder, &last, 1);
    }
    for (uint32_t f = 0; f < FUNCTIONS; f++) {
        assert_int_equal(functions[f]->instruction_count, LENGTH);
        for (uint32_t i = f; i < LENGTH + f; i++) {
            const IrValue *operands = functions[f]->instructions[i - f].operands;
            assert_true(operands[0] == i % INPUTS && (i % 7 == 0 || operands[1] == i / INPUTS));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broken_programs_are_caught),
        cmocka_unit_test(long_functions_keep_their_operands),
        cmocka_unit_test(no_operation_is_steeper_than_its_row_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
