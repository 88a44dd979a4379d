// The upper bounds on a family's measures that its proved `ensures` state.
#pragma once

#include "elaborate/family.h"

// By Measure, with NULL where there is none. It lives in the evaluator's arena.
const Formula *const *ensured_bounds(Evaluator *ev, const OpenFamily *family);
