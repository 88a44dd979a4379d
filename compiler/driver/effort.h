// How long compiled code will run. A short program with a deep `repeat` could take days for a
// point.
#pragma once

#include "ir/ir.h"

// Roughly, the machine operations for one point.
double effort_of_point(const IrProgram *program);
