// The curves in use, each kept once, up to a factor and an offset.
#pragma once

#include "optimize/curves/curve.h"

typedef struct {
    Curve curve;
    Interval hull_range; // if it has waves
    size_t size;
    guint hash;
} KeptCurve;

typedef struct CurveTable CurveTable;

CurveTable *curve_table_new(Arena *arena);

// It outlives every flow that uses the table.
const Arena *curve_table_arena(const CurveTable *table);

// The most waves that any kept curve has.
size_t curve_table_most_waves(const CurveTable *table);

// Gives the kept curve for which curve = factor * kept + offset. `curve` must not be affine.
const KeptCurve *curve_table_keep(CurveTable *table, Curve curve, fmpq *factor, fmpq *offset);
