// Writes a function of the IR as expressions. A term is a value with a factor and an offset that
// have not been applied yet, so that they fold into the sum that reads it. Equal instructions are
// written once, constants are folded, and what no output needs is dropped.
//
// Any number of these may be open, since the builder is used only when one is closed.
#pragma once

#include "ir/ir.h"

typedef struct IrTerms IrTerms;

// weight * value + bias
typedef struct {
    IrValue value;
    const fmpq *weight, *bias;
} IrTerm;

// It lives in the builder's arena, with the constants that it is given.
IrTerms *ir_terms_open(IrBuilder *builder, uint32_t input_count);
const IrFunction *ir_terms_close(IrTerms *terms, const IrTerm *outputs, size_t count);
Arena *ir_terms_arena(const IrTerms *terms);

static inline IrTerm ir_term_of(IrValue value) {
    return (IrTerm){value, EXACT_ONE, EXACT_ZERO};
}

static inline IrTerm ir_term_constant(const fmpq *number) {
    return (IrTerm){0, EXACT_ZERO, number};
}

static inline bool ir_term_is_constant(IrTerm term) {
    return fmpq_is_zero(term.weight);
}

static inline bool ir_term_is_zero(IrTerm term) {
    return ir_term_is_constant(term) && fmpq_is_zero(term.bias);
}

bool ir_terms_are_zero(const IrTerm *terms, size_t count);

// The term as one value.
IrValue ir_term_value(IrTerms *terms, IrTerm term);
// The instruction that gives the term's value; NULL for an input or a constant.
const IrInstruction *ir_term_source(const IrTerms *terms, IrTerm term);

IrTerm ir_term_scale(IrTerms *terms, const fmpq *factor, IrTerm term);
IrTerm ir_term_negate(IrTerms *terms, IrTerm term);
IrTerm ir_term_add(IrTerms *terms, IrTerm a, IrTerm b);
IrTerm ir_term_subtract(IrTerms *terms, IrTerm a, IrTerm b);
// The sum of weights[i] * operands[i].
IrTerm ir_term_sum(IrTerms *terms, const fmpq *weights, const IrTerm *operands, size_t count);
IrTerm ir_term_multiply(IrTerms *terms, IrTerm a, IrTerm b);
IrTerm ir_term_divide(IrTerms *terms, IrTerm a, IrTerm b);
IrTerm ir_term_select(IrTerms *terms, IrTerm condition, IrTerm yes, IrTerm no);
// An operation of one operand and no constants, and IR_MIN or IR_MAX.
IrTerm ir_term_apply(IrTerms *terms, IrOp op, IrTerm v);
IrTerm ir_term_extreme(IrTerms *terms, IrOp op, IrTerm a, IrTerm b);
// Any instruction, on these operands. Its results are the values from the one given on.
IrValue ir_terms_append(IrTerms *terms, IrInstruction instruction, const IrTerm *operands);
