// The proved clauses of the definitions that a family calls.
#pragma once

#include "elaborate/family.h"

// Whether the goal is proved with their help.
bool lemmas_prove(Evaluator *ev, const OpenFamily *family, const Formula *goal);
