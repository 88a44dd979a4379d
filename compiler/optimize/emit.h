// From a finished flow with no curve nodes to an IR function.
#pragma once

#include "optimize/flow.h"

const IrFunction *emit_function(IrBuilder *builder, Arena *program, const Flow *flow);
