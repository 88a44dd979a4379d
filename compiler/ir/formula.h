// A formula of one value as a function of the IR, operation by operation as it is written.
#pragma once

#include "ir/ir.h"
#include "numeric/expression.h"

// No function may be open.  NULL if some operator has no code.
const IrFunction *ir_formula_function(IrBuilder *builder, const Expression *formula,
                                      GError **error);
