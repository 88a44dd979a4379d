// The derivative of each operation on single values, as the tangent of its result.
//
// At a kink it is the slope on the left of the operand, and of two equal operands the maximum
// follows the second and the minimum the first. A select follows the branch that it takes.
#pragma once

#include "ir/terms.h"

typedef struct {
    IrTerms *terms;
    const IrInstruction *instruction;
    const IrTerm *v, *dv; // the operands and their tangents
    IrTerm y;
    IrTerm *shared; // starts zeroed, and is kept from one direction to the next
} IrTangentSite;

// False for the operations on blocks, which ir/jacobian.c takes itself.
bool ir_has_tangent(IrOp op);
// Linear in `dv`. What does not depend on that is shared between directions.
IrTerm ir_tangent(const IrTangentSite *site);
