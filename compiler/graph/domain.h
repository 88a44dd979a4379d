// The domain that a network's labels give it.
#pragma once

#include "graph/graph.h"

// The name of the label that holds a user's --domain.
#define DOMAIN_OPTION_LABEL "--domain"

// The network's own; else what the parts that read its input share, pulled back through selections
// and diagonal maps; else [-1, 1]. `source` says which, for the report.
const Box *domain_settle(Arena *arena, const Graph *graph, const char **source);
// For each input, whether its interval is only the default, which nobody chose.
const bool *domain_defaults(Arena *arena, const Graph *graph);

// "[-2, 2]", "[-2, 2]^8" or "[0, 1] x [-1, 1]", cut short if there are many different intervals.
// Ends with many digits are rounded inward, so what holds on the domain holds on what is shown.
const char *domain_text(Arena *arena, const Box *domain);
// "(1.5, -2)", likewise.
const char *domain_point_text(Arena *arena, const fmpq *x, size_t count);
// "[3/2, -2]": exact and in full, as .nn text.
const char *domain_point_source(Arena *arena, const fmpq *x, size_t count);
