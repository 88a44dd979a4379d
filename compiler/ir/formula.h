// Formulas as functions of the IR. Powers become products, roots or exponentials, and what would
// overflow or cancel as it is spelled takes its stable form. Irrational constants are rounded,
// within 2^-256.
#pragma once

#include "ir/ir.h"
#include "numeric/expression.h"

// With an output for each of the formulas, which are of one table. No function may be open. NULL
// if some operator has no code.
const IrFunction *ir_formulas_function(IrBuilder *builder, const Expression *const *written,
                                       size_t count, uint32_t input_count, GError **error);
// Of one formula, whose inputs go up to the highest that it names; at least one.
const IrFunction *ir_formula_function(IrBuilder *builder, const Expression *formula,
                                      GError **error);
