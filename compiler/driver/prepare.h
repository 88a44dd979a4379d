// From a network and the user's options to everything the code generator needs: the domain and
// tolerance rules, the optimizer, the choice of arithmetic, and the checks that come with a build.
#pragma once

#include "contract/contract.h"
#include "ir/passes.h"

// NULL if the network is past a limit, or if the spot check refutes its claim.
const Prepared *prepare_network(Arena *arena, const Graph *graph, const PrepareOptions *options,
                                PassLog *log, GError **error);

// For reports: three digits, rounded up, or "none" for an infinite bound.
const char *prepare_bound_text(Arena *arena, double bound);
