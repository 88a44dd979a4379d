// What the parser refuses.
#pragma once

enum {
    LIMIT_SOURCE_BYTES = 16 << 20, // of one .nn file
    LIMIT_NESTING = 500,           // expressions inside one another
};
