#include "ir/terms.h"

// A factor within 2^±this is moved out of a product, at little risk of overflow.
enum { MOVED_EXPONENT = 8 };

struct IrTerms {
    IrBuilder *builder;
    Arena *arena;
    uint32_t input_count;
    GPtrArray *instructions;
    GPtrArray *sources; // by value
    GHashTable *known;
};

static guint instruction_hash(gconstpointer key) {
    const IrInstruction *instruction = key;
    guint hash = instruction->op;
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        hash = hash_combine(hash, instruction->operands[i]);
    if (instruction->op != IR_LINEAR)
        return hash;
    for (uint32_t i = 0; i < instruction->operand_count; i++)
        hash = hash_combine(hash, rational_hash(instruction->linear.weights + i));
    return hash_combine(hash, rational_hash(instruction->linear.bias));
}

static gboolean instruction_equal(gconstpointer left, gconstpointer right) {
    const IrInstruction *a = left, *b = right;
    if (a->op != b->op || a->operand_count != b->operand_count)
        return false;
    for (uint32_t i = 0; i < a->operand_count; i++)
        if (a->operands[i] != b->operands[i] ||
            (a->op == IR_LINEAR && !fmpq_equal(a->linear.weights + i, b->linear.weights + i)))
            return false;
    if (a->op == IR_LINEAR)
        return fmpq_equal(a->linear.bias, b->linear.bias);
    return !ir_operation(a->op)->same || ir_operation(a->op)->same(a, b);
}

IrTerms *ir_terms_open(IrBuilder *builder, uint32_t input_count) {
    Arena *arena = ir_builder_arena(builder);
    IrTerms terms = {builder,
                     arena,
                     input_count,
                     arena_pointer_array(arena),
                     arena_pointer_array(arena),
                     arena_hash_table(arena, instruction_hash, instruction_equal)};
    g_ptr_array_set_size(terms.sources, (gint)input_count);
    return arena_copy(arena, &terms, 1, sizeof terms);
}

Arena *ir_terms_arena(const IrTerms *terms) {
    return terms->arena;
}

bool ir_terms_are_zero(const IrTerm *terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!ir_term_is_zero(terms[i]))
            return false;
    return true;
}

static IrValue intern(IrTerms *terms, IrInstruction key) {
    const IrInstruction *known = g_hash_table_lookup(terms->known, &key);
    if (known)
        return known->result;
    key.operands = arena_copy(terms->arena, key.operands, key.operand_count, sizeof(IrValue));
    key.result = terms->sources->len;
    key.result_count = ir_result_count(&key);
    IrInstruction *made = arena_copy(terms->arena, &key, 1, sizeof key);
    for (uint32_t i = 0; i < key.result_count; i++)
        g_ptr_array_add(terms->sources, made);
    g_ptr_array_add(terms->instructions, made);
    g_hash_table_add(terms->known, made);
    return key.result;
}

const IrInstruction *ir_term_source(const IrTerms *terms, IrTerm term) {
    return ir_term_is_constant(term) ? NULL : terms->sources->pdata[term.value];
}

IrValue ir_term_value(IrTerms *terms, IrTerm term) {
    if (fmpq_is_one(term.weight) && fmpq_is_zero(term.bias))
        return term.value;
    return intern(terms, (IrInstruction){.op = IR_LINEAR,
                                         .operand_count = !ir_term_is_constant(term),
                                         .operands = &term.value,
                                         .linear = {term.weight, term.bias}});
}

IrValue ir_terms_append(IrTerms *terms, IrInstruction instruction, const IrTerm *operands) {
    g_autofree IrValue *values = g_new(IrValue, instruction.operand_count + 1);
    for (uint32_t i = 0; i < instruction.operand_count; i++)
        values[i] = ir_term_value(terms, operands[i]);
    instruction.operands = values;
    return intern(terms, instruction);
}

// An offset is applied before anything else is: x - 1000 is exact near 1000, and w x - 1000 w
// isn't.
static IrTerm without_bias(IrTerms *terms, IrTerm term) {
    return fmpq_is_zero(term.bias) ? term : ir_term_of(ir_term_value(terms, term));
}

IrTerm ir_term_scale(IrTerms *terms, const fmpq *factor, IrTerm term) {
    if (fmpq_is_zero(factor) || ir_term_is_zero(term))
        return ir_term_constant(EXACT_ZERO);
    if (fmpq_is_one(factor))
        return term;
    if (!ir_term_is_constant(term) && rational_digits(factor) > 1)
        term = without_bias(terms, term);
    return (IrTerm){term.value, exact_mul(terms->arena, factor, term.weight),
                    exact_mul(terms->arena, factor, term.bias)};
}

IrTerm ir_term_negate(IrTerms *terms, IrTerm term) {
    return ir_term_scale(terms, EXACT_MINUS_ONE, term);
}

IrTerm ir_term_add(IrTerms *terms, IrTerm a, IrTerm b) {
    if (ir_term_is_zero(a) || ir_term_is_zero(b))
        return ir_term_is_zero(a) ? b : a;
    if (ir_term_is_constant(a) || ir_term_is_constant(b) || a.value == b.value)
        return (IrTerm){ir_term_is_constant(a) ? b.value : a.value,
                        exact_add(terms->arena, a.weight, b.weight),
                        exact_add(terms->arena, a.bias, b.bias)};
    a = without_bias(terms, a);
    b = without_bias(terms, b);
    fmpq *weights = arena_rationals(terms->arena, 2);
    fmpq_set(weights, a.weight);
    fmpq_set(weights + 1, b.weight);
    return ir_term_of(intern(terms, (IrInstruction){.op = IR_LINEAR,
                                                    .operand_count = 2,
                                                    .operands = (IrValue[]){a.value, b.value},
                                                    .linear = {weights, EXACT_ZERO}}));
}

IrTerm ir_term_subtract(IrTerms *terms, IrTerm a, IrTerm b) {
    return ir_term_add(terms, a, ir_term_negate(terms, b));
}

IrTerm ir_term_sum(IrTerms *terms, const fmpq *weights, const IrTerm *operands, size_t count) {
    size_t varying = 0;
    IrTerm sum = ir_term_constant(EXACT_ZERO);
    for (size_t i = 0; i < count; i++) {
        if (ir_term_is_constant(operands[i]))
            sum = ir_term_add(terms, sum, ir_term_scale(terms, weights + i, operands[i]));
        varying += !ir_term_is_constant(operands[i]) && !fmpq_is_zero(weights + i);
    }
    if (varying == 0)
        return sum;
    g_autofree IrValue *values = g_new(IrValue, varying);
    fmpq *factors = arena_rationals(terms->arena, varying);
    for (size_t i = 0, k = 0; i < count; i++) {
        if (ir_term_is_constant(operands[i]) || fmpq_is_zero(weights + i))
            continue;
        IrTerm term = without_bias(terms, operands[i]);
        values[k] = term.value;
        fmpq_mul(factors + k++, weights + i, term.weight);
    }
    if (varying == 1)
        return (IrTerm){values[0], factors, sum.bias};
    return ir_term_of(intern(terms, (IrInstruction){.op = IR_LINEAR,
                                                    .operand_count = varying,
                                                    .operands = values,
                                                    .linear = {factors, sum.bias}}));
}

// An instruction of one result, or its value if that is defined and its operands are constants.
static IrTerm folded(IrTerms *terms, IrInstruction instruction, const IrTerm *operands) {
    fmpq x[2];
    uint32_t constants = 0;
    for (; constants < instruction.operand_count && ir_term_is_constant(operands[constants]);
         constants++)
        x[constants] = *operands[constants].bias;
    if (constants == instruction.operand_count) {
        fmpq *y = arena_rationals(terms->arena, 1);
        ir_operation(instruction.op)->value(&instruction, y, x);
        if (ir_operation(instruction.op)->smooth)
            ir_note_rounding(terms->builder);
        if (!ir_is_undefined(y))
            return ir_term_constant(y);
    }
    return ir_term_of(ir_terms_append(terms, instruction, operands));
}

// A term whose factor may be applied after a product or a quotient.
static IrTerm as_factor(IrTerms *terms, IrTerm term) {
    bool movable = !ir_term_is_constant(term) && fmpq_is_zero(term.bias) &&
                   labs(rational_floor_log2(term.weight)) <= MOVED_EXPONENT;
    return movable ? term : ir_term_of(ir_term_value(terms, term));
}

static IrTerm of_factors(IrTerms *terms, IrOp op, IrTerm a, IrTerm b) {
    a = as_factor(terms, a);
    b = as_factor(terms, b);
    bool swapped = op == IR_MULTIPLY && a.value > b.value;
    IrValue operands[] = {swapped ? b.value : a.value, swapped ? a.value : b.value};
    return (IrTerm){
        intern(terms, (IrInstruction){.op = op, .operand_count = 2, .operands = operands}),
        (op == IR_MULTIPLY ? exact_mul : exact_div)(terms->arena, a.weight, b.weight), EXACT_ZERO};
}

IrTerm ir_term_multiply(IrTerms *terms, IrTerm a, IrTerm b) {
    if (ir_term_is_constant(a))
        return ir_term_scale(terms, a.bias, b);
    return ir_term_is_constant(b) ? ir_term_scale(terms, b.bias, a)
                                  : of_factors(terms, IR_MULTIPLY, a, b);
}

IrTerm ir_term_divide(IrTerms *terms, IrTerm a, IrTerm b) {
    if (ir_term_is_constant(b) && !fmpq_is_zero(b.bias))
        return ir_term_scale(terms, exact_div(terms->arena, EXACT_ONE, b.bias), a);
    return of_factors(terms, IR_DIVIDE, a, b);
}

IrTerm ir_term_select(IrTerms *terms, IrTerm condition, IrTerm yes, IrTerm no) {
    if (ir_term_is_constant(condition))
        return fmpq_sgn(condition.bias) > 0 ? yes : no;
    if (ir_term_is_zero(yes) && ir_term_is_zero(no))
        return yes;
    return ir_term_of(ir_terms_append(terms, (IrInstruction){.op = IR_SELECT, .operand_count = 3},
                                      (IrTerm[]){condition, yes, no}));
}

IrTerm ir_term_apply(IrTerms *terms, IrOp op, IrTerm v) {
    return folded(terms, (IrInstruction){.op = op, .operand_count = 1}, &v);
}

IrTerm ir_term_extreme(IrTerms *terms, IrOp op, IrTerm a, IrTerm b) {
    if (!ir_term_is_constant(a) && !ir_term_is_constant(b))
        return folded(terms, (IrInstruction){.op = op, .operand_count = 2}, (IrTerm[]){a, b});
    const fmpq *end = ir_term_is_constant(a) ? a.bias : b.bias;
    IrInstruction clamp = {.op = IR_CLAMP,
                           .operand_count = 1,
                           .clamp = {op == IR_MAX ? end : NULL, op == IR_MIN ? end : NULL}};
    return folded(terms, clamp, ir_term_is_constant(a) ? &b : &a);
}

// `needed` starts with the outputs' values. The first result then stands for its instruction.
static void mark_needed(const IrTerms *terms, bool *needed) {
    for (guint i = terms->instructions->len; i-- > 0;) {
        const IrInstruction *instruction = terms->instructions->pdata[i];
        for (uint32_t k = 1; k < instruction->result_count; k++)
            needed[instruction->result] |= needed[instruction->result + k];
        for (uint32_t k = 0; needed[instruction->result] && k < instruction->operand_count; k++)
            needed[instruction->operands[k]] = true;
    }
}

static void append_renamed(IrBuilder *builder, IrInstruction instruction, IrValue *names) {
    g_autofree IrValue *operands = g_new(IrValue, instruction.operand_count + 1);
    ir_gather(operands, names, sizeof *names, instruction.operands, instruction.operand_count);
    instruction.operands = operands;
    IrValue first = ir_append(builder, instruction);
    for (uint32_t k = 0; k < instruction.result_count; k++)
        names[instruction.result + k] = first + k;
}

const IrFunction *ir_terms_close(IrTerms *terms, const IrTerm *outputs, size_t count) {
    g_autofree IrValue *values = g_new(IrValue, count + 1);
    for (size_t i = 0; i < count; i++)
        values[i] = ir_term_value(terms, outputs[i]);
    g_autofree bool *needed = g_new0(bool, terms->sources->len + 1);
    g_autofree IrValue *names = g_new0(IrValue, terms->sources->len + 1);
    for (size_t i = 0; i < count; i++)
        needed[values[i]] = true;
    mark_needed(terms, needed);

    ir_begin_function(terms->builder, terms->input_count);
    for (uint32_t i = 0; i < terms->input_count; i++)
        names[i] = i;
    for (guint i = 0; i < terms->instructions->len; i++) {
        const IrInstruction *instruction = terms->instructions->pdata[i];
        if (needed[instruction->result])
            append_renamed(terms->builder, *instruction, names);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = names[values[i]];
    return ir_end_function(terms->builder, values, count);
}
