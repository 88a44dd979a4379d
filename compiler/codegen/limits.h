// Limits of the code generator. docs/limits.md lists every stage's.
#pragma once

enum {
    // Position-independent code reaches its tables by signed 32-bit offsets.
    LIMIT_TABLE_BYTES = 2000000000,
    LIMIT_WORK_BYTES = 2000000000,
};
