// From a term with no free variables to a graph: generators are unrolled and weights computed.
#pragma once

#include "network/term.h"

// The graph lives in the terms' table of graphs. NULL on failure.
const Graph *term_instantiate(Terms *terms, const Term *term, GError **error);
