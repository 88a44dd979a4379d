// What the rounding analysis and wide arithmetic refuse.
#pragma once

// Of one value in wide arithmetic.
#define LIMIT_WIDE_BITS 12288

// Of a precision that the user forces.
#define LIMIT_LEAST_FORCED_BITS 8
#define LIMIT_FORCED_BITS 8192

// Weights and knots that one pass of the analysis visits, counting each call and iteration that it
// cannot skip. Past it, nothing is proved.
#define LIMIT_ANALYSIS_WORK 2000000000

// Of a program with its calls and loops unrolled. Past it, only plain intervals bound the program.
#define LIMIT_UNROLLED_VALUES 1000000

// Of the inputs that vary over a box. With more, the box is bounded once and never split.
#define LIMIT_SPLIT_INPUTS 64
