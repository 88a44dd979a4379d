#include "support/harsh_ir.h"

#include "numeric/exact.h"
#include "support/random_graph.h"

typedef struct {
    Arena *arena;
    GRand *rand;
    int spread;
} Harsh;

static int some_exponent(const Harsh *harsh) {
    return g_rand_boolean(harsh->rand)
               ? g_rand_int_range(harsh->rand, -2, 3)
               : g_rand_int_range(harsh->rand, -harsh->spread, harsh->spread + 1);
}

static const fmpq *some_size(const Harsh *harsh) {
    fmpq *value = arena_rationals(harsh->arena, 1);
    int kind = g_rand_int_range(harsh->rand, 0, 3);
    fmpq_set_si(value, kind ? g_rand_int_range(harsh->rand, 512, 1024) : 1024,
                kind == 2 ? 999 : 1024);
    rational_shift(value, value, some_exponent(harsh));
    return value;
}

static const fmpq *some_signed(const Harsh *harsh) {
    int kind = g_rand_int_range(harsh->rand, 0, 5);
    return kind == 0  ? EXACT_ZERO
           : kind % 2 ? some_size(harsh)
                      : exact_neg(harsh->arena, some_size(harsh));
}

static const IrCurve *harsh_curve(const Harsh *harsh) {
    Arena *arena = harsh->arena;
    IrCurveForm form = (IrCurveForm)g_rand_int_range(harsh->rand, 0, 3);
    bool periodic = g_rand_int_range(harsh->rand, 0, 3) == 0;
    size_t count = g_rand_int_range(harsh->rand, 2, 7);
    fmpq *knots = arena_rationals(arena, count), *values = arena_rationals(arena, count);
    bool unit = periodic || form == IR_CURVE_TABLE;
    fmpq_set(knots, unit ? EXACT_ZERO : some_signed(harsh));
    fmpq_set(values, some_signed(harsh));
    for (size_t i = 1; i < count; i++) {
        fmpq_add(&knots[i], &knots[i - 1], form == IR_CURVE_TABLE ? EXACT_ONE : some_size(harsh));
        fmpq_set(&values[i], periodic && i + 1 == count ? values : some_signed(harsh));
    }
    for (size_t i = 0; unit && i < count; i++)
        fmpq_div(&knots[i], &knots[i], &knots[count - 1]);
    const fmpq *left = periodic ? EXACT_ZERO : some_signed(harsh);
    const fmpq *right = periodic ? EXACT_ZERO : some_signed(harsh);
    return ir_curve_new(arena, form, periodic,
                        polyline_through(arena, count, knots, values, left, right));
}

static IrInstruction harsh_instruction(const Harsh *harsh) {
    static const IrOp ops[] = {IR_LINEAR, IR_LINEAR, IR_CURVE,   IR_CURVE, IR_CHORD,
                               IR_CLAMP,  IR_MIN,    IR_MAX,     IR_ABS,   IR_TRIANGLE,
                               IR_DENSE,  IR_DENSE,  IR_SIGMOID, IR_TANH};
    Arena *arena = harsh->arena;
    IrInstruction made = {.op = ops[g_rand_int_range(harsh->rand, 0, G_N_ELEMENTS(ops))]};
    fmpq *numbers = arena_rationals(arena, 4);
    for (size_t i = 0; i < 4; i++)
        fmpq_set(&numbers[i], some_signed(harsh));
    made.operand_count =
        made.op == IR_LINEAR || made.op == IR_MIN || made.op == IR_MAX || made.op == IR_DENSE ? 2
                                                                                              : 1;
    if (made.op == IR_LINEAR) {
        made.linear.weights = numbers;
        made.linear.bias = &numbers[2];
    } else if (made.op == IR_DENSE) {
        made.dense.map = affine_from_dense(arena, 1, 2, numbers, &numbers[2]);
        made.rectified = g_rand_boolean(harsh->rand);
        made.dense.leaks = made.rectified && g_rand_boolean(harsh->rand) ? &numbers[3] : NULL;
    } else if (made.op == IR_CLAMP) {
        made.clamp.low = numbers;
        made.clamp.high = exact_add(arena, numbers, some_size(harsh));
    } else if (made.op == IR_CHORD) {
        int exponent = some_exponent(harsh) / 2;
        made.chord.limit = exact_shift(arena, EXACT_ONE, exponent);
        made.chord.grid = exponent - abs(some_exponent(harsh));
    } else if (made.op == IR_CURVE) {
        made.curve = harsh_curve(harsh);
    }
    return made;
}

const IrProgram *harsh_ir_program(Arena *arena, guint32 seed, uint32_t count, int spread) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    const Harsh harsh = {arena, rand, spread};
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, 2);
    IrValue last = 1;
    for (uint32_t i = 0; i < count; i++) {
        const IrValue operands[] = {last, g_rand_int_range(rand, 0, (gint32)i + 2)};
        IrInstruction instruction = harsh_instruction(&harsh);
        instruction.operands = operands;
        last = ir_append(builder, instruction);
    }
    ir_end_function(builder, &last, 1);
    return ir_finish(builder);
}

static void fold_values(IrBuilder *builder, IrValue *values, uint32_t count, int bits) {
    Arena *arena = ir_builder_arena(builder);
    const fmpq *weight = exact_shift(arena, &(fmpq){1, 3}, bits);
    for (IrValue *v = values; bits != 0 && v < values + count; v++) {
        *v = ir_append(builder, (IrInstruction){.op = IR_LINEAR,
                                                .operand_count = 1,
                                                .operands = v,
                                                .linear = {weight, EXACT_ZERO}});
        *v = ir_append(builder,
                       (IrInstruction){.op = IR_TRIANGLE, .operand_count = 1, .operands = v});
    }
}

const IrProgram *harsh_ir_folded(Arena *arena, const IrProgram *program, int input_bits,
                                 int output_bits) {
    const IrFunction *inner = ir_entry(program);
    IrValue *values = ARENA_NEW(arena, IrValue, inner->input_count + inner->output_count);
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, inner->input_count);
    for (IrValue i = 0; i < inner->input_count; i++)
        values[i] = i;
    fold_values(builder, values, inner->input_count, input_bits);
    IrValue first = ir_append(builder, (IrInstruction){.op = IR_CALL,
                                                       .operand_count = inner->input_count,
                                                       .operands = values,
                                                       .call = {inner, 1}});
    for (IrValue i = 0; i < inner->output_count; i++)
        values[i] = first + i;
    fold_values(builder, values, inner->output_count, output_bits);
    IrFunction *entry =
        arena_copy(arena, ir_end_function(builder, values, inner->output_count), 1, sizeof *entry);
    entry->index = program->function_count;
    const IrFunction **functions = ARENA_NEW(arena, const IrFunction *, entry->index + 1);
    for (size_t i = 0; i <= entry->index; i++)
        functions[i] = i < entry->index ? program->functions[i] : entry;
    return arena_copy(arena, &(IrProgram){entry->index + 1, functions}, 1, sizeof(IrProgram));
}
