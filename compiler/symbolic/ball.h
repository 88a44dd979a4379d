// Ball arithmetic on formulas.
#pragma once

#include "numeric/interval.h"
#include "symbolic/formula.h"

// The value of a variable or of a part that isn't a continuous function of its arguments: in
// *number if it is rational, else as a formula that is simpler. Neither is set if it has none.
typedef void PartResolver(void *data, const Formula *part, const fmpq **number,
                          const Formula **simpler);

// An enclosure, which is not finite where the formula is undefined or `bits` are too few.
// `resolve` may be NULL for a closed formula.
// Gives its work, in products at that precision.
double formula_ball(arb_t result, const Formula *formula, slong bits, PartResolver *resolve,
                    void *data);

// Encloses a formula that has no variables.
Interval formula_closed_interval(Arena *arena, const Formula *closed);
