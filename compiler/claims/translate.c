#include "claims/translate.h"

#include "claims/atoms.h"
#include "symbolic/ball.h"

enum { CONSTANT_BITS = 384, MOST_UNROLLED = 1 << 16 };

static QuantityForm clamped(QuantitySpace *space, QuantityForm u, const fmpq *low,
                            const fmpq *high) {
    u = low ? atoms_scalar(space, SCALAR_MAX, u, quantity_constant(low)) : u;
    return high ? atoms_scalar(space, SCALAR_MIN, u, quantity_constant(high)) : u;
}

// A leaky ReLU is leak * z + (1 - leak) * max(z, 0).
static void run_dense(QuantitySpace *space, const IrInstruction *dense, const QuantityForm *x,
                      QuantityForm *y) {
    for (size_t row = 0; row < dense->result_count && !quantity_exhausted(space); row++) {
        y[row] =
            quantity_tidy(space, quantity_combine(space, affine_row(dense->dense.map, row), x));
        if (!dense->rectified)
            continue;
        QuantityForm ramp = atoms_ramp(space, y[row]);
        y[row] = dense->dense.leaks
                     ? quantity_add(space, ramp, dense->dense.leaks + row,
                                    quantity_add(space, y[row], EXACT_MINUS_ONE, ramp))
                     : ramp;
    }
}

static void run_softmax(QuantitySpace *space, size_t count, const QuantityForm *x,
                        QuantityForm *y) {
    QuantityForm total = quantity_constant(EXACT_ZERO);
    for (size_t i = 0; i < count; i++) {
        y[i] = atoms_scalar(space, SCALAR_EXP, x[i], x[i]);
        total = quantity_add(space, total, EXACT_ONE, y[i]);
    }
    for (size_t i = 0; i < count; i++)
        y[i] = quantity_within(atoms_scalar(space, SCALAR_DIVIDE, y[i], total),
                               interval_closed(EXACT_ZERO, EXACT_ONE));
}

static bool run_call(QuantitySpace *space, const IrInstruction *call, const QuantityForm *x,
                     QuantityForm *y) {
    bool ran = true;
    for (uint64_t i = 0; ran && i < call->call.iterations; i++)
        ran = translate_function(space, call->call.callee, i ? y : x, y);
    return ran;
}

// The operands and the results come in blocks, one for each input or output of the callee.
static bool run_map(QuantitySpace *space, const IrInstruction *map, const QuantityForm *x,
                    QuantityForm *y) {
    const IrFunction *callee = map->call.callee;
    size_t count = map->operand_count / callee->input_count;
    g_autofree QuantityForm *values =
        g_new(QuantityForm, MAX(callee->input_count, callee->output_count));
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < callee->input_count; k++)
            values[k] = x[k * count + i];
        if (!translate_function(space, callee, values, values))
            return false;
        for (size_t k = 0; k < callee->output_count; k++)
            y[k * count + i] = values[k];
    }
    return true;
}

static bool run_curve(QuantitySpace *space, const IrCurve *curve, QuantityForm u, QuantityForm *y) {
    const Polyline *line = curve->line;
    if (curve->periodic &&
        !(fmpq_is_zero(line->slopes) && fmpq_is_zero(line->slopes + line->count)))
        line = polyline_hold(space->arena, line, interval_closed(EXACT_ZERO, EXACT_ONE));
    *y = atoms_apply(space,
                     (AtomRule){.kind = curve->periodic ? ATOM_WAVE : ATOM_CURVE, .line = line}, u);
    return true;
}

static bool run_instruction(QuantitySpace *space, const IrInstruction *instruction,
                            const QuantityForm *x, QuantityForm *y) {
    ScalarOp op = ir_operation(instruction->op)->scalar;
    switch (instruction->op) {
    case IR_LINEAR:
        *y = quantity_tidy(space, quantity_combine(space,
                                                   (LinearForm){instruction->operand_count, NULL,
                                                                instruction->linear.weights,
                                                                instruction->linear.bias},
                                                   x));
        return true;
    case IR_CLAMP:
        *y = clamped(space, *x, instruction->clamp.low, instruction->clamp.high);
        return true;
    case IR_TRIANGLE:
        *y = atoms_triangle(space, *x);
        return true;
    case IR_CHORD:
        *y = atoms_chord(space, *x, instruction->chord.grid, instruction->chord.limit);
        return true;
    case IR_CURVE:
        return run_curve(space, instruction->curve, *x, y);
    case IR_SOFTMAX:
        run_softmax(space, instruction->operand_count, x, y);
        return true;
    case IR_DENSE:
        run_dense(space, instruction, x, y);
        return true;
    case IR_CALL:
        return run_call(space, instruction, x, y);
    case IR_MAP:
        return run_map(space, instruction, x, y);
    default:
        if (op != SCALAR_INPUT)
            *y = op == SCALAR_SELECT
                     ? atoms_select(space, x[0], x[1], x[2])
                     : atoms_scalar(space, op, x[0], x[instruction->operand_count - 1]);
        return op != SCALAR_INPUT;
    }
}

static bool visit_instruction(void *data, const IrInstruction *instruction, void *operands,
                              void *results) {
    return run_instruction(data, instruction, operands, results) && !quantity_exhausted(data);
}

bool translate_function(QuantitySpace *space, const IrFunction *function,
                        const QuantityForm *inputs, QuantityForm *outputs) {
    g_autofree QuantityForm *values = g_new(QuantityForm, function->value_count);
    for (size_t i = 0; i < function->input_count; i++)
        values[i] = inputs[i];
    space->work->spent += 1 + function->input_count / 16;
    if (function->rounded || quantity_exhausted(space) ||
        !ir_walk(function, values, sizeof *values, visit_instruction, space))
        return false;
    ir_gather(outputs, values, sizeof *values, function->outputs, function->output_count);
    return true;
}

typedef struct {
    QuantitySpace *space;
    Algebra *algebra;
    GHashTable *known;
} FormulaTranslation;

static bool translate(FormulaTranslation *walk, const Formula *f, QuantityForm *result);

// By halves, so that a long sum or product takes n log n steps. A condition is 0 or 1.
static bool translate_fold(FormulaTranslation *walk, ScalarOp op, const Formula *const *operands,
                           size_t count, QuantityForm *result) {
    if (count == 1)
        return translate(walk, operands[0], result);
    QuantityForm left, right;
    if (!translate_fold(walk, op, operands, count / 2, &left) ||
        !translate_fold(walk, op, operands + count / 2, count - count / 2, &right))
        return false;
    *result = atoms_scalar(walk->space, op, left, right);
    return true;
}

static bool translate_over(FormulaTranslation *walk, const Formula *over, QuantityForm *result) {
    IndexRange range;
    const Formula *body = formula_open(walk->algebra, over, &range);
    slong low = 0, count = 0;
    if (!formula_get_integer(range.low, &low) ||
        !formula_get_integer(range_count(walk->algebra, range), &count) || count < 1 ||
        count > MOST_UNROLLED)
        return false;
    g_autofree const Formula **items = g_new(const Formula *, count);
    for (slong i = 0; i < count; i++) {
        walk->space->work->spent += 16;
        if (quantity_exhausted(walk->space))
            return false;
        items[i] = formula_replace(walk->algebra, body, range.index,
                                   formula_offset(walk->algebra, range.low, i));
    }
    ScalarOp op = over->kind == FORMULA_SUM_OVER   ? SCALAR_ADD
                  : over->kind == FORMULA_MAX_OVER ? SCALAR_MAX
                                                   : SCALAR_MULTIPLY;
    return translate_fold(walk, op, items, (size_t)count, result);
}

static bool translate_choice(FormulaTranslation *walk, const Formula *f, QuantityForm condition,
                             QuantityForm *result) {
    if (condition.terms.count == 0)
        return translate(walk, f->args[fmpq_is_zero(condition.terms.bias) ? 2 : 1], result);
    QuantityForm then, otherwise;
    if (!translate(walk, f->args[1], &then) || !translate(walk, f->args[2], &otherwise))
        return false;
    QuantityForm gain = quantity_add(walk->space, then, EXACT_MINUS_ONE, otherwise);
    *result = quantity_add(walk->space, otherwise, EXACT_ONE,
                           quantity_multiply(walk->space, condition, gain));
    return true;
}

// The formulas divide, so that the inverse of an irrational period is one constant.
static bool translate_mod(FormulaTranslation *walk, const Formula *mod, QuantityForm *result) {
    QuantityForm period, turns;
    if (!translate(walk, mod->args[1], &period) ||
        !translate(walk, formula_divide(walk->algebra, mod->args[0], mod->args[1]), &turns))
        return false;
    QuantityForm part = atoms_apply(walk->space, (AtomRule){.kind = ATOM_FRACTION}, turns);
    *result = quantity_multiply(walk->space, period, part);
    return true;
}

// Those that start from their first operand, `u`.
static bool translate_from(FormulaTranslation *walk, const Formula *f, QuantityForm u,
                           QuantityForm *result) {
    QuantitySpace *space = walk->space;
    ScalarOp op = formula_operation(f->kind);
    if (f->kind == FORMULA_IF)
        return translate_choice(walk, f, u, result);
    if (f->kind == FORMULA_IS_NONNEGATIVE)
        u = atoms_step(space, quantity_affine(space, EXACT_MINUS_ONE, u, EXACT_ZERO));
    if (f->kind == FORMULA_IS_NONNEGATIVE || f->kind == FORMULA_NOT)
        *result = quantity_affine(space, EXACT_MINUS_ONE, u, EXACT_ONE);
    else if (f->kind == FORMULA_IS_POSITIVE)
        *result = atoms_step(space, u);
    else if (f->kind == FORMULA_IS_ZERO)
        *result = atoms_scalar(space, SCALAR_EQUAL, u, quantity_constant(EXACT_ZERO));
    else if (op != SCALAR_INPUT)
        *result = atoms_scalar(space, op, u, u);
    else
        return false;
    return true;
}

static bool translate_anew(FormulaTranslation *walk, const Formula *f, QuantityForm *result) {
    if (f->kind == FORMULA_NUMBER || f->kind == FORMULA_TRUE || f->kind == FORMULA_FALSE) {
        *result = quantity_constant(f->kind == FORMULA_NUMBER ? f->number
                                    : f->kind == FORMULA_TRUE ? EXACT_ONE
                                                              : EXACT_ZERO);
        return true;
    }
    if (formula_is_closed(f)) {
        g_auto(Ball) ball = BALL_ZERO;
        formula_ball(ball, f, MAX(CONSTANT_BITS, walk->space->bits), NULL, NULL);
        *result = quantity_of_ball(walk->space, ball);
        return arb_is_finite(ball);
    }
    if (f->opaque || f->count == 0)
        return false;
    if (formula_binds(f))
        return translate_over(walk, f, result);
    if (f->kind == FORMULA_MOD)
        return translate_mod(walk, f, result);
    ScalarOp op = f->kind == FORMULA_AND  ? SCALAR_MIN
                  : f->kind == FORMULA_OR ? SCALAR_MAX
                                          : formula_operation(f->kind);
    if (op != SCALAR_INPUT && scalar_arity(op) == 2)
        return translate_fold(walk, op, f->args, f->count, result);
    QuantityForm first;
    return translate(walk, f->args[0], &first) && translate_from(walk, f, first, result);
}

static bool translate(FormulaTranslation *walk, const Formula *f, QuantityForm *result) {
    const QuantityForm *known = g_hash_table_lookup(walk->known, f);
    if (known) {
        *result = *known;
        return true;
    }
    if (!translate_anew(walk, f, result) || quantity_exhausted(walk->space))
        return false;
    g_hash_table_insert(walk->known, (gpointer)f,
                        arena_copy(walk->space->arena, result, 1, sizeof *result));
    return true;
}

bool translate_statement(QuantitySpace *space, ClaimStatement statement, const Graph *graph,
                         const QuantityForm *inputs, QuantityForm *outputs) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    FormulaTranslation walk = {space, statement.algebra, known};
    bool translated = statement.outputs != NULL;
    for (size_t i = 0; translated && i < graph->inputs; i++)
        g_hash_table_insert(known, (gpointer)statement.inputs[i], (gpointer)(inputs + i));
    for (size_t i = 0; translated && i < graph->outputs; i++)
        translated = translate(&walk, statement.outputs[i], outputs + i);
    return translated;
}
