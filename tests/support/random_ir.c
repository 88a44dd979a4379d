#include "support/random_ir.h"

#include <math.h>

#include "numeric/exact.h"

// Wiring and constants have a generator each, so that a shape can be made twice.
typedef struct {
    Arena *arena;
    IrBuilder *builder;
    GRand *wiring, *constants;
    RandomIr options;
    GPtrArray *callees;
    const Affine *shared_map;
    GArray *used; // for each value of the open function
    const IrFunction *activation;
} Maker;

static uint32_t below(GRand *rand, uint32_t end) {
    return g_rand_int_range(rand, 0, (gint32)end);
}

static const fmpq *fraction(Arena *arena, slong numerator, ulong denominator) {
    fmpq *value = arena_rationals(arena, 1);
    fmpq_set_si(value, numerator, denominator);
    return value;
}

// In [-1, 1], and mostly no machine number.
static const fmpq *some_number(const Maker *maker) {
    return fraction(maker->arena, g_rand_int_range(maker->constants, -21, 22), 21);
}

static IrValue *some_values(Maker *maker, uint32_t count) {
    uint32_t known = maker->used->len;
    IrValue *values = ARENA_NEW(maker->arena, IrValue, count);
    bool consecutive = count <= known && below(maker->wiring, 2);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t reach = below(maker->wiring, 3) ? known : MIN(known, 4);
        values[i] = consecutive ? known - count + i : known - 1 - below(maker->wiring, reach);
        g_array_index(maker->used, bool, values[i]) = true;
    }
    return values;
}

const Affine *random_ir_map(Arena *arena, GRand *rand, size_t rows, size_t columns, int percent) {
    AffineBuilder *builder = affine_builder_new(columns);
    ulong denominator = (ulong)512 << g_bit_storage((gulong)sqrt((double)columns * percent / 100));
    g_auto(Rational) entry = RATIONAL_ZERO;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            fmpq_set_si(entry, g_rand_int_range(rand, -1500, 1501), denominator);
            if ((int)below(rand, 100) < percent)
                affine_builder_add(builder, column, entry);
        }
        fmpq_set_si(entry, g_rand_int_range(rand, -8, 9), 16);
        affine_builder_end_row(builder, entry);
    }
    return affine_builder_finish(builder, arena);
}

static const fmpq *some_leaks(Arena *arena, GRand *rand, size_t rows) {
    fmpq *leaks = arena_rationals(arena, rows);
    for (size_t row = 0; row < rows; row++)
        fmpq_set_si(leaks + row, g_rand_int_range(rand, -10, 11), 10);
    return leaks;
}

static void make_linear(Maker *maker, IrInstruction *linear) {
    uint32_t count = below(maker->wiring, below(maker->wiring, 4) ? 4 : 16);
    fmpq *weights = arena_rationals(maker->arena, count);
    for (uint32_t i = 0; i < count; i++) {
        if (count < 3 && below(maker->wiring, 3) == 0)
            fmpq_set_si(weights + i, below(maker->wiring, 2) ? 1 : -1, 1);
        else
            fmpq_set(weights + i, exact_shift(maker->arena, some_number(maker), -(slong)count / 6));
    }
    linear->operand_count = count;
    linear->linear.weights = weights;
    linear->linear.bias = below(maker->wiring, 2) ? some_number(maker) : EXACT_ZERO;
}

static const IrCurve *some_curve(Maker *maker) {
    Arena *arena = maker->arena;
    IrCurveForm form = below(maker->wiring, 3);
    bool periodic = below(maker->wiring, 3) == 0;
    size_t count = 2 + below(maker->wiring, form == IR_CURVE_HINGES ? 5 : 20);
    fmpq *knots = arena_rationals(arena, count), *values = arena_rationals(arena, count);
    for (size_t i = 0; i < count; i++) {
        bool even = form == IR_CURVE_TABLE || i == 0 || i == count - 1;
        fmpq_set_si(knots + i, (slong)(3 * i + (even ? 0 : below(maker->constants, 2))),
                    3 * (count - 1));
        if (!periodic && form != IR_CURVE_TABLE)
            fmpq_set(knots + i,
                     exact_mul_add(arena, knots + i, exact_integer(arena, 3), EXACT_MINUS_ONE));
        fmpq_set(values + i,
                 exact_div(arena, some_number(maker), exact_integer(arena, (slong)count)));
    }
    if (periodic)
        fmpq_set(values + count - 1, values);
    const fmpq *left = !periodic && below(maker->wiring, 2) ? some_number(maker) : EXACT_ZERO;
    const fmpq *right = !periodic && below(maker->wiring, 2) ? some_number(maker) : EXACT_ZERO;
    return ir_curve_new(arena, form, periodic,
                        polyline_through(arena, count, knots, values, left, right));
}

static void make_dense(Maker *maker, IrInstruction *dense) {
    const Affine *map = maker->shared_map;
    if (below(maker->wiring, 4)) {
        uint32_t rows = 1 + below(maker->wiring, maker->options.widest);
        uint32_t columns = 1 + below(maker->wiring, maker->options.widest);
        int percent = below(maker->wiring, 4) ? 100 : 10;
        map = random_ir_map(maker->arena, maker->constants, rows, columns, percent);
    }
    dense->operand_count = map->columns;
    dense->dense.map = map;
    uint32_t rectifier = below(maker->wiring, 3);
    dense->rectified = rectifier > 0;
    if (rectifier == 2)
        dense->dense.leaks = some_leaks(maker->arena, maker->constants, map->rows);
}

static void make_call(Maker *maker, IrInstruction *call) {
    guint shape = below(maker->wiring, maker->callees->len / 2);
    const IrFunction *callee = maker->callees->pdata[2 * shape + below(maker->constants, 2)];
    call->operand_count = callee->input_count;
    call->call.callee = callee;
    call->call.iterations =
        callee->input_count == callee->output_count ? 1 + below(maker->wiring, 3) : 1;
}

static bool is_allowed(const Maker *maker, IrOp op, bool blocks) {
    if (ir_operation(op)->smooth && !maker->options.smooth)
        return false;
    if (op == IR_SELECT ? !maker->options.jumps
                        : ir_operation(op)->floating && !maker->options.floating)
        return false;
    if (op == IR_MAP && !maker->activation)
        return false;
    if (op == IR_DENSE || op == IR_SOFTMAX || op == IR_MAP)
        return blocks && maker->options.widest > 0;
    return op != IR_CALL || maker->callees->len >= 2;
}

// Keeps an operand moderate, and away from poles.
static IrValue tamed(Maker *maker, IrOp op, IrValue value) {
    static const fmpq third = {1, 3}, high = {3, 2};
    bool partial = op == IR_DIVIDE || op == IR_SQRT || op == IR_LN || op == IR_LOG1P;
    IrInstruction clamp = {.op = IR_CLAMP,
                           .operand_count = 1,
                           .operands = &value,
                           .clamp = {partial ? &third : EXACT_MINUS_ONE, &high}};
    value = ir_append(maker->builder, clamp);
    g_array_set_size(maker->used, value + 1);
    g_array_index(maker->used, bool, value) = true;
    return value;
}

static IrInstruction some_instruction(Maker *maker, bool blocks) {
    IrInstruction made = {.operand_count = 1};
    do
        made.op = below(maker->wiring, 4) ? below(maker->wiring, IR_OP_COUNT) : IR_LINEAR;
    while (!is_allowed(maker, made.op, blocks));
    uint32_t choice = below(maker->wiring, 3);
    if (made.op == IR_LINEAR) {
        make_linear(maker, &made);
    } else if (made.op == IR_CLAMP) {
        const fmpq *low = some_number(maker);
        made.clamp.low = choice == 0 ? NULL : low;
        made.clamp.high = choice == 1 ? NULL : exact_add(maker->arena, low, EXACT_ONE);
    } else if (ir_operation(made.op)->arity > 1) {
        made.operand_count = ir_operation(made.op)->arity;
    } else if (made.op == IR_CHORD) {
        made.chord.grid =
            choice == 0 ? -600 : -(slong)below(maker->constants, choice == 1 ? 4 : 70);
        made.chord.limit =
            fraction(maker->arena, 1, made.chord.grid == 0 ? 1 : 1 + below(maker->constants, 2));
    } else if (made.op == IR_CURVE) {
        made.curve = some_curve(maker);
    } else if (made.op == IR_SOFTMAX) {
        made.operand_count = 1 + below(maker->wiring, maker->options.widest);
    } else if (made.op == IR_DENSE) {
        make_dense(maker, &made);
    } else if (made.op == IR_CALL) {
        make_call(maker, &made);
    } else if (made.op == IR_MAP) {
        made.operand_count = 1 + below(maker->wiring, 2 * maker->options.widest);
        made.call.callee = maker->activation;
        made.call.iterations = 1;
        made.operand_count *= maker->activation->input_count;
    }
    IrValue *operands = some_values(maker, made.operand_count);
    if (ir_operation(made.op)->floating && made.op != IR_SELECT)
        operands[made.operand_count - 1] = tamed(maker, made.op, operands[made.operand_count - 1]);
    made.operands = operands;
    return made;
}

// A sum of all the values that nothing has used, so that a fault in any of them shows.
static IrValue sum_of_the_rest(Maker *maker) {
    GArray *rest = arena_array(maker->arena, sizeof(IrValue));
    for (IrValue value = 0; value < maker->used->len; value++)
        if (!g_array_index(maker->used, bool, value))
            g_array_append_val(rest, value);
    fmpq *weights = arena_rationals(maker->arena, rest->len);
    for (guint i = 0; i < rest->len; i++)
        fmpq_set_si(weights + i, i % 2 ? 1 : -1, 1 + (ulong)sqrt(rest->len) + i % 3);
    return ir_append(maker->builder, (IrInstruction){.op = IR_LINEAR,
                                                     .operand_count = rest->len,
                                                     .operands = (const IrValue *)rest->data,
                                                     .linear = {weights, EXACT_ZERO}});
}

static const IrFunction *some_function(Maker *maker, uint32_t inputs, uint32_t outputs,
                                       uint32_t instructions, bool blocks) {
    ir_begin_function(maker->builder, inputs);
    g_array_set_size(maker->used, 0);
    g_array_set_size(maker->used, inputs);
    for (uint32_t i = 0; i < instructions; i++) {
        IrInstruction instruction = some_instruction(maker, blocks);
        g_array_set_size(maker->used,
                         ir_append(maker->builder, instruction) + ir_result_count(&instruction));
    }
    IrValue *results = some_values(maker, outputs);
    uint32_t summed = below(maker->wiring, outputs);
    g_array_index(maker->used, bool, results[summed]) = false;
    results[summed] = sum_of_the_rest(maker);
    return ir_end_function(maker->builder, results, outputs);
}

const IrProgram *random_ir_program(Arena *arena, guint32 seed, RandomIr options) {
    g_autoptr(GRand) wiring = g_rand_new_with_seed(seed);
    g_autoptr(GRand) constants = g_rand_new_with_seed(~seed);
    g_autoptr(GArray) used = g_array_new(FALSE, TRUE, sizeof(bool));
    Maker maker = {arena,
                   ir_builder_new(arena),
                   wiring,
                   constants,
                   options,
                   arena_pointer_array(arena),
                   random_ir_map(arena, constants, 24, 30, 12),
                   used,
                   NULL};
    uint32_t blocks = options.floating ? 1 + seed % 3 : 1;
    maker.activation =
        some_function(&maker, blocks, blocks > 1 ? 1 + seed % 2 : 1, 1 + below(wiring, 4), false);
    for (uint32_t shape = 0; shape < options.shapes; shape++) {
        guint32 shape_seed = g_rand_int(wiring);
        const IrFunction *twins[2];
        for (size_t i = 0; i < 2; i++) {
            g_rand_set_seed(wiring, shape_seed);
            uint32_t inputs = 1 + below(wiring, below(wiring, 4) ? 3 : 16);
            uint32_t outputs = below(wiring, 2) ? inputs : 1 + below(wiring, 3);
            uint32_t instructions = below(wiring, 8);
            twins[i] = some_function(&maker, inputs, outputs, instructions, below(wiring, 2));
        }
        g_ptr_array_add(maker.callees, (void *)twins[0]);
        g_ptr_array_add(maker.callees, (void *)twins[1]);
    }
    some_function(&maker, options.inputs, options.outputs, options.instructions, true);
    return ir_finish(maker.builder);
}

const IrProgram *random_ir_layers(Arena *arena, guint32 seed, const uint32_t *widths, size_t count,
                                  bool leaky) {
    g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
    IrBuilder *builder = ir_builder_new(arena);
    ir_begin_function(builder, widths[0]);
    IrValue first = 0;
    for (size_t i = 0; i < count; i++) {
        IrValue *values = ARENA_NEW(arena, IrValue, widths[i]);
        for (uint32_t k = 0; k < widths[i]; k++)
            values[k] = first + k;
        if (i + 1 == count) {
            ir_end_function(builder, values, widths[i]);
            break;
        }
        IrInstruction dense = {.op = IR_DENSE, .operand_count = widths[i], .operands = values};
        dense.dense.map = random_ir_map(arena, rand, widths[i + 1], widths[i], 100);
        dense.rectified = i + 2 < count;
        const fmpq *leaks = some_leaks(arena, rand, widths[i + 1]);
        dense.dense.leaks = leaky && dense.rectified ? leaks : NULL;
        first = ir_append(builder, dense);
    }
    return ir_finish(builder);
}
