// Limits of exact arithmetic and of reasoning about formulas.
#pragma once

enum {
    // Past these a formula is undefined.
    NUMBER_MAX_BITS = 1 << 26,        // of a numerator and denominator together
    FORMULA_MAX_HEIGHT = 1000,        // nested operations
    FORMULA_MAX_BINDERS = 8,          // nested sums, products and maxima that have no closed form
    ENUMERATION_MAX_STEPS = 30000000, // for one operation, or for a sum worked out term by term
    ARITHMETIC_MAX_STEPS = 80000000,  // for all long ones together
    DECISION_MAX_BITS = 1 << 14,      // of precision, beyond the size of the numbers compared
    BROWNIAN_MAX_OCTAVES = 1000,      // |log2(t)|

    // Past these a formula stays as it is written.
    EXPANSION_MAX_TERMS = 600,
    UNROLLING_MAX_TERMS = 64, // of a sum whose terms hold variables
    SUM_MAX_DEGREE = 40,
    PERFECT_POWER_MAX_BITS = 4096,
    SPLIT_EXPONENT_MAX_BITS = 14, // of the c in b^(n + c), which otherwise becomes b^c * b^n

    WEIGHT_BITS = 256,               // to which an irrational weight is rounded
    INTERVAL_END_BITS = 64,          // likewise, the end of an interval
    INTERVAL_END_MAX_BITS = 1 << 20, // a longer end is dropped

    // Past these a statement is neither proved nor refuted.
    SIMPLIFY_MAX_STEPS = 4000, // intervals worked out for one formula, before only plain ones are
    SEARCH_MAX_POINTS = 400,
    SOLVER_MAX_STEPS = 2000000, // for one problem; a step is about one product of short numbers
    SOLVER_FAILURES_A_CUT = 8,  // after k times this many ran out of steps, the next gets 1/(k+1)
    SOLVER_MAX_NODES = 3000,
    RATES_MAX_STEPS = 300000,  // new formulas and intervals, for one statement
    RATES_BRIEF_STEPS = 10000, // likewise, where verdicts are not what is asked for
    RATES_MAX_WORK = 10000000, // of arithmetic on long numbers
    RATES_MAX_SPLITS = 28,     // of the parameters' ranges, one inside another
    ENVELOPE_MAX_STEPS = 60000,
};
