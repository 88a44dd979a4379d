// What the evaluator refuses, and how long it tries before it gives up on a proof.
#pragma once

enum {
    LIMIT_STEPS = 10000000,        // expressions evaluated; long numbers and lists count for more
    LIMIT_RECURSION = 2000,        // calls inside one another
    LIMIT_EVALUATION_DEPTH = 8000, // expressions inside one another, through all those calls
    LIMIT_LIST_ITEMS = 2000000,    // of a list that has to be written out
    LIMIT_FILES = 1000,            // reached through `import`

    BUDGET_FAMILY_STEPS = 500000, // to evaluate one definition with its parameters free
    BUDGET_SAMPLE_STEPS = 20000,  // to evaluate it at one sample of them
};
