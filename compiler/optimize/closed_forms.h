// Chooses the instructions that evaluate each curve.
#pragma once

#include "optimize/flow.h"

typedef struct ClosedForms ClosedForms;

// The instructions' constants go to `program`; the chooser itself lives in `arena`.
ClosedForms *closed_forms_new(Arena *arena, Arena *program);

// A new, finished flow with no curve nodes.
Flow *closed_forms_apply(ClosedForms *forms, const Flow *source);
