// Building terms from operands, with the messages for networks that don't fit together.
#pragma once

#include "elaborate/evaluator.h"

const Term *network_combine(Evaluator *ev, GraphKind operation, const Operand *operands,
                            size_t count, Span span);
// `range` is that of the innermost guard.
const Term *network_generate(Evaluator *ev, GraphKind operation, IndexRange range, Operand body);

GArray *obligations_new(void);
// `term`, once the obligations that its constructor listed are met; else NULL. `operands` are its
// networks, and `what` names its dimension or count in a message.
const Term *network_checked(Evaluator *ev, const Term *term, const GArray *obligations,
                            const Operand *operands, const char *what, Span span);

// `bias` may have no value.
const Term *network_affine(Evaluator *ev, Operand weights, Operand bias);
