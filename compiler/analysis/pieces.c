#include "analysis/pieces.h"

typedef struct {
    Real low, high; // of the exact value
    Bounds result;
} RangePiece;

// The computed value is within the error of the exact one, and within the whole range.
static Bounds operand_of(RangePiece piece, Bounds whole) {
    return (Bounds){MAX(real_below(piece.low - whole.error), whole.low),
                    MIN(real_above(piece.high + whole.error), whole.high), whole.error};
}

// Kinks are mostly at zero.
static Real middle_of(RangePiece piece) {
    return piece.low < 0 && piece.high > 0 ? 0 : (piece.low + piece.high) / 2;
}

static RangePiece *worst_of(RangePiece *pieces, size_t count) {
    RangePiece *worst = pieces;
    for (size_t i = 1; i < count; i++)
        worst = pieces[i].result.error > worst->result.error ? pieces + i : worst;
    return worst;
}

Bounds pieces_bound(PieceRule *rule, void *data, Bounds operand, size_t most) {
    Bounds whole = rule(data, operand);
    g_autofree RangePiece *pieces = g_new(RangePiece, MAX(most, 1));
    pieces[0] = (RangePiece){operand.low, operand.high, whole};
    size_t count = 1;
    while (count < most) {
        RangePiece *worst = worst_of(pieces, count), *upper = pieces + count;
        if (!(worst->high - worst->low > operand.error))
            break;
        *upper = *worst;
        upper->low = worst->high = middle_of(*worst);
        worst->result = rule(data, operand_of(*worst, operand));
        upper->result = rule(data, operand_of(*upper, operand));
        count++;
    }
    Bounds all = pieces[0].result;
    for (size_t i = 1; i < count; i++)
        all = bounds_join(all, pieces[i].result);
    return (Bounds){MAX(all.low, whole.low), MIN(all.high, whole.high),
                    MIN(all.error, whole.error)};
}
