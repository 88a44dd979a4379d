// Properties that are met with equality, which bounds in floating point cannot settle.
#pragma once

#include "verify/decide.h"

// As decide_property. If a short turn of that leaves a small program's property open, the exact
// rules for claims try each hazard, and the splitter goes on with the rest.
Decision ties_decide_property(Arena *arena, const IrProgram *program, const Property *property,
                              const DecideOptions *options);
