// Values whose parts move together, so that intervals alone bound them badly. They are found by
// their arithmetic, however a model spelled them.
#pragma once

#include "analysis/lemmas.h"

typedef struct RelationLength RelationLength;

typedef struct {
    IrValue result;
    enum {
        // value * factor, where 1 / factor is a length of a vector that holds the value
        RELATION_NORMALIZED,
        // (1 - factor) * value + factor * other, as the state of a GRU
        RELATION_BLEND,
    } kind;
    IrValue value, factor, other;
    const RelationLength *length;
    double ceiling;    // of a normalized value's size, wherever it is defined
    const Affine *map; // NULL, or one that the lemma needs to be computed in floating point
} Relation;

// Of Relation, in the order of their results. It lives in `arena`.
const GArray *relations_find(Arena *arena, const IrFunction *function);

// What the values of one normalization share.
typedef struct {
    const RelationLength *length;
    Real error;
} RelationMemo;

// A second lemma, for floating point: it tightens the result among a call's `values`.
void lemma_related(const Rounding *rounding, const Relation *relation, Bounds *values,
                   RelationMemo *memo);
