// Measures worked out operator by operator, without lining the layers up.
#pragma once

#include "term/measure.h"

// The neurons exactly, or a bound on the width or the parameters. NULL for the other measures.
Estimate term_estimate_layerwise(Terms *terms, const Term *term, Measure measure,
                                 const Formula *assumptions);
