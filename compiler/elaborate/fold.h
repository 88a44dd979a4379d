// The operations of many operands: sum, parallel, all and their kin.
#pragma once

#include "elaborate/evaluator.h"

typedef enum {
    FOLD_SUM, // of numbers or of networks
    FOLD_PRODUCT,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_ALL,
    FOLD_ANY,
    FOLD_COMPOSE,
    FOLD_PARALLEL,
    FOLD_MERGE,
} Fold;

// At least one operand.
Value fold_operands(Evaluator *ev, Fold fold, const Operand *operands, size_t count, Span span);
// Over the items of a list. A generator stays one node unless its body needs a number.
Value fold_list(Evaluator *ev, Fold fold, Operand list, Span span);
