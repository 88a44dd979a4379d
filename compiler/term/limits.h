// Limits on terms, on their measures and on their instantiation.
#pragma once

#include <stdint.h>

enum {
    TERM_HEIGHT_LIMIT = 2000, // nested operators

    // A generator whose layers depend on its index is written out if it is at most this long, and
    // is otherwise summed as a formula.
    PROFILE_MAX_UNROLLED = 4096,
    PROFILE_MAX_STEPS = 400000, // of all such writing out, and of lining up runs of layers

    PATTERN_MAX_ENTRIES = 1024, // of a map whose nonzeros are followed one by one
    FACTS_MAX_CASES = 24,       // in which a goal is compared with the facts about any network
};

#define GRAPH_MAX_DIMENSION ((uint64_t)1 << 31)
#define GRAPH_MAX_DEPTH ((uint64_t)1 << 62)

// Roughly the bytes that instantiation may fill: for a build, and for the exact size in a report.
// Compiling takes seven to ten times as much.
#define INSTANCE_MAX_BYTES ((uint64_t)400 << 20)
#define INSTANCE_CHEAP_BYTES ((uint64_t)48 << 20)
