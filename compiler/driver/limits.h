// Limits of the commands. docs/limits.md lists every stage's.
#pragma once

enum {
    LIMIT_BENCH_BYTES = 1 << 30, // of the inputs and outputs of one batch
};
