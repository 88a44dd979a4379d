// Sums, products and pieces of long numbers, and the rounding of their constants.
//
// A sum is taken in units of `shift` limbs below its result's last place. Its weights are rounded
// so finely that together they cost a quarter of that place. Rounding the result costs a half, or
// else rounding the bias does. The products below the guard columns cost less than the quarter
// left.
#include <math.h>

#include "codegen/schedule/long_values.h"
#include "numeric/exact.h"

enum {
    // Each product left out below two guard columns costs one unit of the upper one.
    MOST_DROPPED_PRODUCTS = 1 << (WIDE_LIMB_BITS - 3),
    // Keeps every length of a step within its field.
    MOST_MOVED_SCALE = 1 << 15,
    MOST_MODERATE_SCALE = 900,
    MOST_MODERATE_LIMBS = 6,
    MOST_HEAD_BITS = 50,
    LEAST_SHARING_TERMS = 4,
    LEAST_WINDOWED_TERMS = 8,
};

// The integer nearest to value * 2^exponent.
static void scaled_integer(fmpz_t result, const fmpq *value, slong exponent) {
    g_auto(Integer) denominator = INTEGER_ZERO;
    fmpz_mul_2exp(result, fmpq_numref(value), MAX(exponent, 0) + 1);
    fmpz_mul_2exp(denominator, fmpq_denref(value), MAX(-exponent, 0));
    fmpz_fdiv_q(result, result, denominator);
    fmpz_cdiv_q_2exp(result, result, 1);
}

// The weights of one step, each for its operand.
typedef struct {
    LongLengths lengths;
    LongValue result;
    fmpz *scaled;
    slong count;
} LongWeights;

static void weights_clear(LongWeights *weights) {
    _fmpz_vec_clear(weights->scaled, weights->count + 1);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LongWeights, weights_clear)

// The bits below the result that one of `terms` needs: to be exact, or else close enough.
static slong shift_of_term(LongValue result, LongValue operand, const fmpq *weight, size_t terms) {
    slong bits =
        CLAMP(operand.format.top + operand.format.scale, 0, WIDE_LIMB_BITS * operand.limbs);
    slong shift = bits + g_bit_storage(terms) + 1;
    if (rational_digits(weight) == WORD_MAX)
        return shift;
    slong lowest = (slong)fmpz_val2(fmpq_numref(weight)) - (slong)fmpz_val2(fmpq_denref(weight));
    return MIN(shift, operand.format.scale - result.format.scale - lowest);
}

// In a sum each weight has an operand of its own. Else all are for the first, and one is chosen.
static LongWeights scale_weights(LongValue result, const LongValue *operands, const fmpq *weights,
                                 size_t count, bool summed) {
    size_t terms = summed ? count : 1;
    slong bits = -(slong)WIDE_LIMB_BITS * (result.limbs - 1);
    for (size_t i = 0; i < count; i++)
        if (!fmpq_is_zero(weights + i))
            bits = MAX(bits, shift_of_term(result, operands[summed * i], weights + i, terms));
    int shift = wide_limbs_above(bits), limbs = 1;
    LongWeights all = {.result = result, _fmpz_vec_init((slong)count + 1), (slong)count};
    for (size_t i = 0; i < count; i++) {
        scaled_integer(all.scaled + i, weights + i,
                       WIDE_LIMB_BITS * shift + result.format.scale -
                           operands[summed * i].format.scale);
        slong length =
            MIN(fmpz_bits(all.scaled + i), (ulong)WIDE_LIMB_BITS * (result.limbs + shift));
        limbs = MAX(limbs, wide_limbs_above(length));
    }
    int guard = terms * limbs <= MOST_DROPPED_PRODUCTS ? 2 : 3;
    all.lengths = (LongLengths){.weight = (int16_t)limbs,
                                .shift = (int16_t)shift,
                                .guard = (int16_t)CLAMP(shift, 0, guard)};
    return all;
}

// With half a last place, so that the result is rounded to nearest.
static void add_bias(GArray *table, LongValue result, int guard, const fmpq *bias) {
    g_auto(Integer) scaled = INTEGER_ZERO;
    g_auto(Integer) half = INTEGER_ZERO;
    scaled_integer(scaled, bias, (slong)WIDE_LIMB_BITS * guard + result.format.scale);
    fmpz_one_2exp(half, (ulong)WIDE_LIMB_BITS * guard);
    fmpz_fdiv_q_2exp(half, half, 1);
    fmpz_add(scaled, scaled, half);
    long_table_add_number(table, scaled, guard + result.limbs);
}

// Each term adds `products` to a column.
static uint16_t sum_flags(const Draft *draft, size_t terms, int products) {
    bool windowed = terms >= LEAST_WINDOWED_TERMS && products > 1 &&
                    products <= LONG_MOST_PENDING && !draft->lowering->schedule->frugal;
    return (terms * products > LONG_MOST_PENDING ? STEP_CARRIES_BETWEEN : 0) |
           (windowed ? STEP_WINDOWED : 0);
}

static LongValue sum_step(Draft *draft, LongValue result, const LongValue *operands,
                          const fmpq *weights, size_t count, const fmpq *bias, bool rectified) {
    int limbs = 1;
    for (size_t i = 0; i < count; i++)
        limbs = MAX(limbs, operands[i].limbs);
    g_autofree LongValue *terms = g_new0(LongValue, count + 1);
    for (size_t i = 0; i < count; i++)
        terms[i] = long_widen(draft, operands[i], limbs);

    g_auto(LongWeights) all = scale_weights(result, terms, weights, count, true);
    bool plain = true;
    for (size_t i = 0; i < count; i++)
        plain &= fmpz_is_one(all.scaled + i);
    all.lengths.weight = (int16_t)(plain ? 0 : all.lengths.weight);
    g_autoptr(GArray) table = long_table_new();
    add_bias(table, result, all.lengths.guard, bias);
    StepKind kind = {.op = LONG_SUM, .lengths = all.lengths};
    kind.flags =
        (rectified ? STEP_RECTIFIED : 0) | sum_flags(draft, count, MIN(limbs, all.lengths.weight));
    int padding = kind.flags & STEP_WINDOWED ? LONG_WINDOW : 0;
    long_table_add_number(table, fmpq_numref(EXACT_ZERO), padding);
    for (size_t i = 0; i < count; i++)
        long_table_add_number(table, all.scaled + i, all.lengths.weight);
    long_table_add_number(table, fmpq_numref(EXACT_ZERO), padding);
    return long_step(draft, kind, result, terms, count, table);
}

// Whether many terms of one scale have a weight of several limbs in common, but for its sign.
static bool share_long_weight(const LongValue *operands, const fmpq *weights, size_t count) {
    bool shared = count >= LEAST_SHARING_TERMS && rational_digits(weights) > WIDE_LIMB_BITS;
    for (size_t i = 1; shared && i < count; i++)
        shared = operands[i].format.scale == operands->format.scale &&
                 fmpz_cmpabs(fmpq_numref(weights + i), fmpq_numref(weights)) == 0 &&
                 fmpz_equal(fmpq_denref(weights + i), fmpq_denref(weights));
    return shared;
}

// A shared weight is applied once, to a total that is exact.
LongValue long_sum(Draft *draft, LongValue result, const LongValue *operands, const fmpq *weights,
                   size_t count, const fmpq *bias, bool rectified) {
    if (!share_long_weight(operands, weights, count))
        return sum_step(draft, result, operands, weights, count, bias, rectified);
    g_autofree fmpq *signs = g_new(fmpq, count);
    WideFormat format = operands->format;
    for (size_t i = 0; i < count; i++) {
        signs[i] = (fmpq){(slong)fmpq_sgn(weights + i) * fmpq_sgn(weights), 1};
        format.top = MAX(format.top, operands[i].format.top);
    }
    format.top += (int32_t)g_bit_storage(count - 1);
    LongValue total =
        sum_step(draft, long_value(format), operands, signs, count, EXACT_ZERO, false);
    return sum_step(draft, result, &total, weights, 1, bias, rectified);
}

LongValue long_pair(Draft *draft, LongValue result, LongValue a, int sign, LongValue b,
                    bool rectified) {
    const fmpq weights[] = {{1, 1}, {sign, 1}};
    return long_sum(draft, result, (LongValue[]){a, b}, weights, 2, EXACT_ZERO, rectified);
}

LongValue long_affine(Draft *draft, WideFormat format, LongValue v, const fmpq *weight,
                      const fmpq *bias) {
    LongValue result = long_value(format);
    if (fmpq_is_zero(bias) && fmpq_sgn(weight) > 0 && rational_digits(weight) == 1 &&
        v.limbs <= result.limbs + 1) {
        slong exponent = rational_floor_log2(weight), scale = v.format.scale - exponent;
        if (ABS(scale) <= MOST_MOVED_SCALE) {
            v.format.scale = (int32_t)scale;
            v.format.top = (int32_t)MIN(v.format.top + exponent, format.top);
            return v;
        }
    }
    return long_sum(draft, result, &v, weight, 1, bias, false);
}

static LongValue transfer(Draft *draft, LongOp op, LongValue result, LongValue v, int32_t scale) {
    g_autoptr(GArray) table = long_table_new();
    long_table_add(table, scale);
    StepKind kind = {.op = op};
    if (op == LONG_FROM_MODERATE_FLOAT) {
        int head = wide_bits(result.format) - WIDE_LIMB_BITS * (result.limbs - 2);
        kind.flags = result.limbs >= 2 && head <= MOST_HEAD_BITS ? STEP_SHORT_HEAD : 0;
        long_table_add(table, 0);
        g_array_append_vals(table, &(double){ldexp(1, scale)}, 2);
    }
    return long_step(draft, kind, result, &v, 1, table);
}

LongValue long_output(Draft *draft, LongValue v, FloatType type) {
    if (v.format.floating)
        return v;
    return transfer(draft, type == FLOAT_F32 ? LONG_TO_ODD_FLOAT : LONG_TO_FLOAT, long_float(0), v,
                    v.format.scale);
}

LongValue long_convert(Draft *draft, LongValue v, LongValue like) {
    if (like.format.floating)
        return long_output(draft, v, FLOAT_F64);
    bool moderate =
        ABS(like.format.scale) <= MOST_MODERATE_SCALE && like.limbs <= MOST_MODERATE_LIMBS;
    if (v.format.floating)
        return transfer(draft, moderate ? LONG_FROM_MODERATE_FLOAT : LONG_FROM_FLOAT, like, v,
                        like.format.scale);
    if (v.limbs == like.limbs && v.format.scale == like.format.scale)
        return v;
    return long_sum(draft, like, &v, EXACT_ONE, 1, EXACT_ZERO, false);
}

LongValue long_widen(Draft *draft, LongValue v, int limbs) {
    return v.limbs >= limbs ? v : long_convert(draft, v, (LongValue){0, limbs, v.format});
}

LongValue long_product(Draft *draft, WideFormat format, LongValue a, LongValue b,
                       const fmpq *addend) {
    LongValue factors[] = {long_widen(draft, a, b.limbs), long_widen(draft, b, a.limbs)};
    int scale = a.format.scale + b.format.scale, shift = -wide_limbs_above(format.scale - scale);
    format.scale = scale - WIDE_LIMB_BITS * shift;
    StepKind kind = {.op = LONG_PRODUCT,
                     .lengths = {.weight = (int16_t)factors->limbs,
                                 .shift = (int16_t)shift,
                                 .guard = (int16_t)CLAMP(shift, 0, 2)}};
    g_autoptr(GArray) table = long_table_new();
    add_bias(table, long_value(format), kind.lengths.guard, addend);
    return long_step(draft, kind, long_value(format), factors, 2, table);
}

LongValue long_fraction(Draft *draft, LongValue v) {
    int32_t scale = MAX(v.format.scale, 0);
    LongValue result = long_value((WideFormat){.scale = scale});
    v = long_widen(draft, v, result.limbs);
    g_autoptr(GArray) table = long_table_new();
    long_table_add(table, (1 << scale % WIDE_LIMB_BITS) - 1);
    return long_step(draft, (StepKind){.op = LONG_FRACTION}, result, &v, 1, table);
}

// The least operand that reaches `start`. False if the limbs hold none.
static bool add_threshold(GArray *table, LongValue v, const fmpq *start) {
    g_auto(Rational) scaled = RATIONAL_ZERO;
    g_auto(Integer) threshold = INTEGER_ZERO;
    ulong bits = (ulong)WIDE_LIMB_BITS * v.limbs - 1;
    rational_shift(scaled, start, v.format.scale);
    fmpz_cdiv_q(threshold, fmpq_numref(scaled), fmpq_denref(scaled));
    if (fmpz_bits(threshold) > bits) {
        if (fmpz_sgn(threshold) > 0)
            return false;
        fmpz_one_2exp(threshold, bits);
        fmpz_neg(threshold, threshold);
    }
    long_table_add_number(table, threshold, v.limbs);
    return true;
}

LongValue long_pieces(Draft *draft, WideFormat format, LongValue v, const Polyline *line) {
    LongValue result = long_value(format);
    g_auto(LongWeights) all = scale_weights(result, &v, line->slopes, line->count + 1, false);
    g_auto(Rational) intercept = RATIONAL_ZERO;
    g_autoptr(GArray) table = long_table_new();
    long_table_add(table, 0);
    for (size_t i = 0;
         i <= line->count && add_threshold(table, v, i ? line->knots + i - 1 : EXACT_ZERO); i++) {
        polyline_piece_value(intercept, line, i, EXACT_ZERO);
        add_bias(table, result, all.lengths.guard, intercept);
        long_table_add_number(table, all.scaled + i, all.lengths.weight);
        g_array_index(table, int32_t, 0)++;
    }
    return long_step(draft, (StepKind){.op = LONG_PIECES, .lengths = all.lengths}, result, &v, 1,
                     table);
}

LongValue long_kink(Draft *draft, WideFormat format, LongValue v, const fmpq *slope) {
    g_autoptr(Arena) arena = arena_new();
    fmpq *weights = arena_rationals(arena, 2);
    fmpq_set(weights, slope);
    fmpq_sub(weights + 1, EXACT_ONE, slope);
    LongValue terms[] = {v, long_sum(draft, v, &v, EXACT_ONE, 1, EXACT_ZERO, true)};
    return long_sum(draft, long_value(format), terms, weights, 2, EXACT_ZERO, false);
}
