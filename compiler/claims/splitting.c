// The difference as one program, for the engine of properties. Only operators that the IR computes
// exactly are used, and an irrational constant is a further input, in a range that holds it.
#include "claims/problem.h"
#include "ir/terms.h"
#include "support/stop.h"
#include "symbolic/ball.h"
#include "verify/decide.h"

enum { MOST_CONSTANTS = 16, MOST_EXPONENT = 64 };

typedef struct {
    IrBuilder *builder;
    IrTerms *terms;
    GHashTable *known; // formulas -> IrTerm
    GArray *sides;     // of the inputs, and then of the constants
    size_t most_sides;
} DifferenceWriter;

// Its functions join the builder's, with their calls redirected. Gives the last.
static const IrFunction *copy_program(IrBuilder *builder, const IrProgram *program) {
    g_autofree const IrFunction **copies = g_new(const IrFunction *, program->function_count);
    const IrFunction *last = NULL;
    for (size_t i = 0; i < program->function_count; i++) {
        const IrFunction *function = program->functions[i];
        ir_begin_function(builder, function->input_count);
        for (size_t j = 0; j < function->instruction_count; j++) {
            IrInstruction instruction = function->instructions[j];
            if (ir_callee(&instruction))
                instruction.call.callee = copies[instruction.call.callee->index];
            ir_append(builder, instruction);
        }
        last = copies[i] = ir_end_function(builder, function->outputs, function->output_count);
    }
    return last;
}

static IrValue write_call(DifferenceWriter *writer, const IrProgram *program) {
    const IrFunction *callee = copy_program(writer->builder, program);
    g_autofree IrTerm *inputs = g_new(IrTerm, callee->input_count);
    for (IrValue i = 0; i < callee->input_count; i++)
        inputs[i] = ir_term_of(i);
    return ir_terms_append(
        writer->terms,
        (IrInstruction){.op = IR_CALL, .operand_count = callee->input_count, .call = {callee, 1}},
        inputs);
}

static bool write_power(IrTerms *terms, IrTerm *base, const Formula *exponent) {
    static const fmpq half = {1, 2};
    slong n = 0;
    if (exponent->kind == FORMULA_NUMBER && fmpq_equal(exponent->number, &half)) {
        *base = ir_term_apply(terms, IR_SQRT, *base);
        return true;
    }
    if (!formula_get_integer(exponent, &n) || n < -MOST_EXPONENT || n > MOST_EXPONENT)
        return false;
    IrTerm one = ir_term_constant(EXACT_ONE), power = one;
    for (int bit = (int)g_bit_storage((gulong)labs(n)); bit-- > 0;) {
        power = ir_term_multiply(terms, power, power);
        power = labs(n) >> bit & 1 ? ir_term_multiply(terms, power, *base) : power;
    }
    *base = n < 0 ? ir_term_divide(terms, one, power) : power;
    return true;
}

static bool write_formula(DifferenceWriter *writer, const Formula *f, IrTerm *term);

static bool write_operation(DifferenceWriter *writer, const Formula *f, IrTerm *term) {
    IrTerms *terms = writer->terms;
    ScalarOp scalar = formula_operation(f->kind);
    if (scalar == SCALAR_INPUT || !write_formula(writer, f->args[0], term))
        return false;
    if (scalar == SCALAR_POWER)
        return write_power(terms, term, f->args[1]);
    IrOp op = 0;
    while (op < IR_OP_COUNT && ir_operation(op)->scalar != scalar)
        op++;
    if (op == IR_OP_COUNT && scalar != SCALAR_ADD)
        return false;
    if (scalar_arity(scalar) == 1)
        *term = ir_term_apply(terms, op, *term);
    for (size_t i = 1; i < f->count; i++) {
        IrTerm next;
        if (!write_formula(writer, f->args[i], &next))
            return false;
        *term = scalar == SCALAR_ADD        ? ir_term_add(terms, *term, next)
                : scalar == SCALAR_MULTIPLY ? ir_term_multiply(terms, *term, next)
                                            : ir_term_extreme(terms, op, *term, next);
    }
    return true;
}

static void remember(DifferenceWriter *writer, const Formula *f, IrTerm term) {
    g_hash_table_insert(writer->known, (gpointer)f,
                        arena_copy(ir_builder_arena(writer->builder), &term, 1, sizeof term));
}

static bool write_formula(DifferenceWriter *writer, const Formula *f, IrTerm *term) {
    const IrTerm *known = g_hash_table_lookup(writer->known, f);
    if (known || f->kind == FORMULA_NUMBER) {
        *term = known ? *known : ir_term_constant(f->number);
        return true;
    }
    if (formula_is_closed(f)) {
        Interval range = formula_closed_interval(ir_builder_arena(writer->builder), f);
        if (!interval_is_bounded(range) || writer->sides->len == writer->most_sides)
            return false;
        *term = ir_term_of(writer->sides->len);
        g_array_append_val(writer->sides, range);
    } else if (!write_operation(writer, f, term)) {
        return false;
    }
    remember(writer, f, *term);
    return true;
}

// False also if the constants need more than the `most_sides` inputs.
static bool write_differences(DifferenceWriter *writer, const ClaimProblem *problem) {
    Arena *arena = ir_builder_arena(writer->builder);
    const ClaimStatement *statement = &problem->statement;
    writer->terms = ir_terms_open(writer->builder, (uint32_t)writer->most_sides);
    IrValue network = write_call(writer, problem->program);
    IrValue kept = problem->kept ? write_call(writer, problem->kept) : 0;
    for (IrValue i = 0; !problem->kept && i < problem->graph->inputs; i++)
        remember(writer, statement->inputs[i], ir_term_of(i));
    IrTerm *outputs = ARENA_NEW(arena, IrTerm, problem->graph->outputs);
    for (IrValue i = 0; i < problem->graph->outputs; i++) {
        IrTerm target = ir_term_of(kept + i);
        if (!problem->kept && !write_formula(writer, statement->outputs[i], &target))
            return false;
        outputs[i] = ir_term_subtract(writer->terms, ir_term_of(network + i), target);
    }
    ir_terms_close(writer->terms, outputs, problem->graph->outputs);
    return true;
}

static DifferenceWriter writer_new(Arena *arena, const Box *box, size_t most_sides) {
    GArray *sides = arena_array(arena, sizeof(Interval));
    g_array_append_vals(sides, box->sides, (guint)box->count);
    return (DifferenceWriter){ir_builder_new(arena), NULL, arena_hash_table(arena, NULL, NULL),
                              sides, most_sides};
}

// The hazards are d - within > 0 and -d - within > 0, for each difference d.
static Property property_of(Arena *arena, const ClaimProblem *problem, const Box *box) {
    size_t count = 2 * problem->graph->outputs;
    PropertyHazard *hazards = ARENA_NEW(arena, PropertyHazard, count);
    PropertyInequality *past = ARENA_NEW(arena, PropertyInequality, count);
    uint32_t *indices = ARENA_NEW(arena, uint32_t, count);
    const fmpq *bias = exact_neg(arena, problem->statement.within);
    for (size_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)(box->count + i / 2);
        past[i] =
            (PropertyInequality){{1, indices + i, i % 2 ? EXACT_MINUS_ONE : EXACT_ONE, bias}, true};
        hazards[i] = (PropertyHazard){box, 1, past + i};
    }
    return (Property){count, hazards};
}

Verdict problem_decide_by_splitting(ClaimProblem *problem, const Box *box, uint64_t steps) {
    g_autoptr(Arena) arena = stop_arena_new(problem->arena);
    // The first writing only counts the constants.
    DifferenceWriter writer = writer_new(arena, box, box->count + MOST_CONSTANTS);
    if (!(problem->kept || problem->statement.outputs) || !write_differences(&writer, problem))
        return VERDICT_UNKNOWN;
    writer = writer_new(arena, box, writer.sides->len);
    write_differences(&writer, problem);
    Box whole = {writer.sides->len, &g_array_index(writer.sides, Interval, 0)};
    Property property = property_of(arena, problem, &whole);
    Decision decision = decide_property(arena, ir_finish(writer.builder), &property,
                                        &(DecideOptions){.most_steps = steps});
    if (decision.kind == DECISION_PROVED)
        return VERDICT_PROVED;
    return decision.kind == DECISION_REFUTED && problem_refuted_at(problem, decision.point)
               ? VERDICT_REFUTED
               : VERDICT_UNKNOWN;
}
