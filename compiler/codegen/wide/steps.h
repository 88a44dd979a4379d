// Wide code is a table of steps over slots of the scratch memory, and a small set of routines that
// carry them out. Scales are folded into the steps' constants, so a routine depends on little more
// than the lengths of its numbers: code and compile time stay small however long the program is.
//
// All arithmetic is modulo the length of the result. It is right because the analysis has proved
// that every true result fits.
#pragma once

#include "analysis/wide_plan.h"

// A step is its routine's index and then the fields listed here. Numbers are whole words, least
// first; every other field is 32 bits, and a slot is an offset in bytes.
typedef enum {
    WIDE_STOP,
    WIDE_CALL,    // start, frame, count (one word): runs a sequence that many times
    WIDE_RETURN,  // start, frame: ends a sequence
    WIDE_INPUT,   // result, index, scale
    WIDE_OUTPUT,  // operand, index, scale
    WIDE_COPY,    // result, operand
    WIDE_SUM,     // result, count, bias, and for each term: operand + is-negative, |weight|
    WIDE_PIECES,  // result, operand, data, count, mask; for each piece the data has a threshold,
                  // then a bias, is-negative and |weight|
    WIDE_CHORD,   // result, operand, and in `weight_words`: cell mask, half a cell, excess
    WIDE_PRODUCT, // result, operand, operand, addend
} WideKind;

// Equal routines have equal bytes.
typedef struct {
    uint32_t kind; // a WideKind
    uint32_t operand_words, result_words, weight_words;
    uint32_t shift; // the bits dropped from the products
    uint32_t rectified;
} WideRoutine;

// Of the sums in WIDE_SUM and WIDE_PIECES, and so of their biases.
static inline uint32_t wide_sum_words(const WideRoutine *routine) {
    return routine->result_words + (routine->shift + 63) / 64;
}

// A sequence's frame is the step to return to, and the runs that remain.
enum { WIDE_FRAME_RETURN = 0, WIDE_FRAME_COUNT = 8, WIDE_FRAME_WORDS = 2 };

typedef struct {
    GArray *routines; // WideRoutine
    GString *steps, *data;
    size_t start; // in `steps`
    size_t work_bytes;
} WideTables;

// The tables live in `arena`.
WideTables wide_lower(Arena *arena, const IrProgram *program, const WidePlan *plan);
