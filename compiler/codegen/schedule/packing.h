// Rounds the constants of curves and dense maps, and lays them out as their code reads them.
#pragma once

#include "codegen/schedule/schedule.h"

// Appends the step's constants, as doubles, and gives its op, flags and size.
StepKind pack_curve(Pool *pool, const IrCurve *curve, GArray *constants);

// The offset of the map's panels.
uint32_t pack_weights(Pool *pool, const Affine *map);
// The offset of one value for each row.
uint32_t pack_row_values(Pool *pool, const fmpq *values, size_t rows);
