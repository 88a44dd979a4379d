// From a term with no free variables to a graph: generators are unrolled and weights computed.
#pragma once

#include "term/term.h"

// The graph lives in the terms' table of graphs. NULL on failure.
const Graph *term_instantiate(Terms *terms, const Term *term, GError **error);
// The same, giving up with ERROR_LIMIT once it sees that about `max_bytes` won't be enough.
const Graph *term_instantiate_within(Terms *terms, const Term *term, uint64_t max_bytes,
                                     GError **error);
