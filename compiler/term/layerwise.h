// Measures worked out operator by operator, without lining the layers up.
#pragma once

#include "term/measure.h"

// The neurons exactly, or a bound on the width or the parameters. NULL for the other measures.
Estimate term_estimate_layerwise(Terms *terms, const Term *term, Measure measure,
                                 const Formula *assumptions);

// A short bound on the params of many networks side by side; NULL for any other term.
const Formula *term_params_by_copies(Terms *terms, const Term *term, const Formula *assumptions);
