// What the evaluator refuses, and how long it tries before it gives up on a proof.
#pragma once

enum {
    LIMIT_STEPS = 10000000,        // expressions evaluated; long numbers and lists count for more
    LIMIT_RECURSION = 1500,        // calls inside one another
    LIMIT_EVALUATION_DEPTH = 5000, // expressions inside one another, through all those calls
    LIMIT_LIST_ITEMS = 2000000,    // of a list that has to be written out
    LIMIT_FILES = 1000,            // reached through `import`

    // Unsettled conditions around an expression, with a free index counting for several. Past this
    // it is evaluated with numbers instead.
    BUDGET_GUARDS = 128,
    GUARDS_AN_INDEX = 10,
    BUDGET_FAMILY_STEPS = 500000,     // to evaluate one definition with its parameters free
    BUDGET_SAMPLE_STEPS = 20000,      // to evaluate it at one sample of them
    BUDGET_WITNESS_STEPS = 300000,    // for all the samples of one definition
    BUDGET_INDUCTION_WORK = 20000000, // steps of arithmetic for one recurrence

    // A proved clause is checked again at a use if that takes so many steps, so many times a run.
    BUDGET_AUDIT_STEPS = 2000,
    BUDGET_AUDITS = 1000,
};
