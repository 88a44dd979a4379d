// Chords of long numbers, and the product that three of them make.
//
// Both are two products of parts of their operands. The result takes the scale of the whole limb
// from which those are kept. With one guard column, each product of limbs that is left out costs a
// last place, so that limb lies a few bits below the scale that was asked for.
#include "codegen/schedule/long_values.h"
#include "numeric/exact.h"

// False where no operand is within the limit but zero, or every one is within the first cell.
static bool bends(LongValue v, LongChords chords) {
    return v.format.scale + chords.limit >= 0 && chords.grid < v.format.top &&
           v.format.top + v.format.scale > 0;
}

// Fills in the kind's lengths and the table, and gives the result. A grid finer than the last place
// is that place, where chords are squares. A limit past the limbs is one that not even the sum of
// two operands passes.
static LongValue lay_out(StepKind *kind, GArray *table, WideFormat format, LongValue v,
                         LongChords chords) {
    slong limit = MIN(v.format.scale + chords.limit, (slong)WIDE_LIMB_BITS * v.limbs);
    int inner = (int)MIN(limit / WIDE_LIMB_BITS + 1, v.limbs);
    slong grid = MAX(v.format.scale + chords.grid, 0);
    long_table_add(table, 1 << grid % WIDE_LIMB_BITS);
    long_table_add(table, 1 << (limit - WIDE_LIMB_BITS * (inner - 1L)));
    LongLengths *lengths = &kind->lengths;
    lengths->grid = (int16_t)(grid / WIDE_LIMB_BITS);
    lengths->inner = (int16_t)inner;

    int dropped = 2 * (lengths->inner - lengths->grid), exact = 2 * v.format.scale;
    int shift = -wide_limbs_above(format.scale + (int)g_bit_storage(dropped + 1) - exact);
    lengths->shift = (int16_t)shift;
    lengths->guard = (int16_t)(shift > 0);
    format.scale = exact - WIDE_LIMB_BITS * shift;
    return long_value(format);
}

LongValue long_chord(Draft *draft, WideFormat format, LongValue v, LongChords chords) {
    if (!bends(v, chords)) {
        g_auto(Rational) slope = RATIONAL_ZERO;
        rational_shift(slope, EXACT_ONE, chords.grid < v.format.top ? chords.limit : chords.grid);
        return long_affine(draft, format, long_kink(draft, v.format, v, EXACT_MINUS_ONE), slope,
                           EXACT_ZERO);
    }
    StepKind kind = {.op = LONG_CHORD};
    g_autoptr(GArray) table = long_table_new();
    LongValue result = lay_out(&kind, table, format, v, chords);
    return long_step(draft, kind, result, &v, 1, table);
}

// Holds a chord of `v` that is within 2^-scale.
static WideFormat chord_format(LongValue v, LongChords chords, int32_t scale) {
    slong slope = MIN(chords.limit, MAX(v.format.top, chords.grid) + 1);
    return (WideFormat){.scale = scale, .top = (int32_t)MAX(v.format.top + slope, -scale) + 1};
}

// The three chords are within half of 2^-scale each, which costs the result three quarters. Its own
// scale is at least two bits finer.
static LongValue three_chords(Draft *draft, LongValue result, int32_t scale,
                              const LongValue *operands, LongChords chords) {
    static const fmpq weights[] = {{-1, 2}, {-1, 2}, {1, 2}};
    WideFormat both = {.scale = operands->format.scale, .top = operands->format.top + 1};
    LongValue v[] = {operands[0], operands[1],
                     long_pair(draft, long_value(both), operands[0], 1, operands[1], false)};
    WideFormat format = chord_format(v[2], chords, scale + 1);
    for (size_t i = 0; i < 3; i++)
        v[i] = long_chord(draft, format, v[i], chords);
    return long_sum(draft, result, v, weights, 3, EXACT_ZERO, false);
}

LongValue long_chord_product(Draft *draft, WideFormat format, LongValue a, LongValue b,
                             LongChords chords) {
    LongValue common = long_value((WideFormat){.scale = MAX(a.format.scale, b.format.scale),
                                               .top = MAX(a.format.top, b.format.top)});
    if (a.format.scale == b.format.scale)
        common.limbs = MAX(a.limbs, b.limbs);
    LongValue operands[] = {long_convert(draft, a, common), long_convert(draft, b, common)};
    operands[0].format = operands[1].format = common.format;
    if (!bends(common, chords)) {
        WideFormat finer = {.scale = format.scale + 2, .top = format.top};
        return three_chords(draft, long_value(finer), format.scale, operands, chords);
    }
    g_autoptr(GArray) table = long_table_new();
    StepKind kind = {.op = LONG_CHORD_PRODUCT};
    LongValue result = lay_out(&kind, table, format, common, chords);
    return long_step(draft, kind, result, operands, 2, table);
}
