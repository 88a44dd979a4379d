// The steps of fixed-point values. Such a value is a long number over 2^scale, and a long number is
// consecutive slots, each a 64-bit integer that holds WIDE_LIMB_BITS of it, least first. The last
// limb is signed and the others are not. A frugal schedule has two limbs of 32 bits in each slot.
//
// Scales are folded into a step's table, so its code depends on little more than the lengths of its
// numbers. Products of limbs are summed in columns, and no number is ever shifted but by whole
// limbs. Arithmetic is modulo the result's length: the analysis has proved that each result fits.
#pragma once

#include "ir/operations.h"

// They are numbered after the operations of the IR. Each has one table of 32-bit integers, in which
// the limbs of a weight or a bias all have its sign.
typedef enum {
    // From an f64, within one last place. Table: the scale.
    LONG_FROM_FLOAT = IR_OP_COUNT,
    // The same for a short number at a scale far inside the range of f64. The table goes on with
    // a zero, and 2^scale as an f64.
    LONG_FROM_MODERATE_FLOAT,
    // To the nearest f64. Table: the scale.
    LONG_TO_FLOAT,
    // To an f64 that is exact or odd, and so rounds to the nearest f32.
    LONG_TO_ODD_FLOAT,
    // Table: a bias of one limb a column, and a weight for each operand. One of no limbs is 1.
    LONG_SUM,
    // Table: a bias.
    LONG_PRODUCT,
    // The low bits of the operand. Table: the mask of the last limb.
    LONG_FRACTION,
    // Table: the number of pieces, and for each its least operand, bias and weight.
    LONG_PIECES,
    // IR_CHORD. Table: the bit of h in limb `grid`, and that of the limit in limb `inner` - 1.
    LONG_CHORD,
    // Half of chord(a + b) - chord(a) - chord(b). It has the chord's table.
    LONG_CHORD_PRODUCT,
} LongOp;

// The most columns that one point's code takes in a vector.
enum { LONG_WINDOW = 8 };

// The most limbs of an unrolled step's operand or weight.
enum { LONG_MOST_UNROLLED = 32 };

// A column of 64 bits holds 127 products. It is carried past this many, which leaves room for those
// of one more unrolled term.
enum { LONG_MOST_PENDING = 126 - LONG_MOST_UNROLLED };

// In limbs.
typedef struct {
    int16_t operand, weight, result;
    int16_t shift; // the result starts at this limb of the exact products; it may be negative
    int16_t guard; // columns below the result; what lies below those is left out
    int16_t grid, inner;
    int16_t unrolled; // its loops over limbs are written out, and its numbers are in registers
} LongLengths;

static inline int long_columns(const LongLengths *lengths) {
    return lengths->guard + lengths->result;
}

static inline int long_slots(int limbs, bool frugal) {
    return frugal ? (limbs + 1) / 2 : limbs;
}

// What a step needs for the numbers that are not in registers. A product past its limit has a sum
// and two columns more than a chord.
static inline int long_spare_slots(int op, const LongLengths *lengths) {
    int slots = long_columns(lengths) + lengths->operand + 5 * lengths->inner;
    return op == LONG_CHORD_PRODUCT ? slots + 2 : lengths->unrolled ? 0 : slots;
}
