// Polylines as the operands of IR_CURVE, each table stored once.
#pragma once

#include "ir/ir.h"
#include "numeric/polyline.h"

// line(x) = height * curve((x - origin) / unit)
typedef struct {
    const IrCurve *curve;
    const fmpq *origin, *unit, *height;
} KnotTableUse;

typedef struct KnotTables KnotTables;

// The curves go to `program`.
KnotTables *knot_tables_new(Arena *arena, Arena *program);

// For a line of at least two knots.
KnotTableUse knot_tables_for_line(KnotTables *tables, Arena *scratch, const Polyline *line);
// For the periodic function that is `cycle` on [0, 1]; the origin is 0 and the unit 1.
KnotTableUse knot_tables_for_cycle(KnotTables *tables, Arena *scratch, const Polyline *cycle);
