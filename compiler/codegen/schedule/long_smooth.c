// Softmax and sigmoids from sums and products.
//
// exp(-a) is Taylor's polynomial at t = a / 2^k, squared k times. With t at most 1/2 the polynomial
// is within 8 last places, and each squaring doubles the error and adds 2, so the result is within
// 2^(k + 5). The reciprocal of the total is Newton's iteration, which forgets its own roundings.
#include <math.h>

#include "codegen/schedule/long_values.h"
#include "numeric/exact.h"

// One working format, of whole limbs below the point, so that products keep it.
typedef struct {
    WideFormat format;
    int count_bits;
    int cap_bits; // a is capped at 2^cap_bits, where exp(-a) is below the last place
    int halvings; // k
} Softmax;

static Softmax choose_format(int count_bits, int accuracy) {
    for (int scale = WIDE_LIMB_BITS;; scale += WIDE_LIMB_BITS) {
        Softmax softmax = {.format = {.scale = scale, .top = count_bits + 2},
                           .count_bits = count_bits,
                           .cap_bits = (int)g_bit_storage(scale)};
        softmax.halvings = softmax.cap_bits + (int)sqrt(scale);
        if (scale - softmax.halvings - 5 >= accuracy)
            return softmax;
    }
}

static LongValue constant(Draft *draft, WideFormat format, const fmpq *value) {
    return long_sum(draft, long_value(format), NULL, NULL, 0, value, false);
}

// From -t to exp(-a).
static const LongFunction *exponential(const Draft *caller, const Softmax *softmax) {
    WideFormat format = softmax->format;
    LongKey key = {{IR_SIGMOID, format.scale, format.top}};
    const LongFunction *known = long_subroutine(caller, key);
    if (known)
        return known;
    LongValue reduced = long_value(format);
    Draft draft = long_function_open(caller->lowering, &reduced, 1);
    ulong degree = format.scale / (softmax->halvings - softmax->cap_bits);
    g_auto(Rational) coefficient = RATIONAL_ZERO;
    fmpq_one(coefficient);
    fmpz_fac_ui(fmpq_denref(coefficient), degree);
    LongValue power = constant(&draft, format, coefficient);
    while (degree-- > 0) {
        fmpz_fac_ui(fmpq_denref(coefficient), degree);
        power = long_product(&draft, format, power, reduced, coefficient);
    }
    for (int i = 0; i < softmax->halvings; i++)
        power = long_product(&draft, format, power, power, EXACT_ZERO);
    return long_subroutine_keep(caller, key, long_function_close(&draft, &reduced, 1, &power, 1));
}

// From -total to 1 / total, for a total from 1 to 2^count_bits. From the reciprocal of the latter,
// count_bits turns bring the residual below 1/2, and each further one doubles its digits.
static const LongFunction *reciprocal(const Draft *caller, const Softmax *softmax) {
    static const fmpq two = {2, 1};
    WideFormat format = softmax->format;
    LongKey key = {{IR_SOFTMAX, format.scale, format.top}};
    const LongFunction *known = long_subroutine(caller, key);
    if (known)
        return known;
    LongValue total = long_value(format);
    Draft draft = long_function_open(caller->lowering, &total, 1);
    g_auto(Rational) start = RATIONAL_ZERO;
    rational_shift(start, EXACT_ONE, -softmax->count_bits);
    LongValue r = constant(&draft, format, start);
    for (int i = 0; i < softmax->count_bits + softmax->cap_bits; i++)
        r = long_product(&draft, format, r, long_product(&draft, format, total, r, &two),
                         EXACT_ZERO);
    return long_subroutine_keep(caller, key, long_function_close(&draft, &total, 1, &r, 1));
}

// 1 / (the sum of the powers - less)
static LongValue reciprocal_of_total(Draft *draft, const Softmax *softmax, const LongValue *powers,
                                     size_t count, const fmpq *less) {
    g_autofree fmpq *minus_ones = g_new(fmpq, count);
    for (size_t i = 0; i < count; i++)
        minus_ones[i] = *EXACT_MINUS_ONE;
    LongValue v =
        long_sum(draft, long_value(softmax->format), powers, minus_ones, count, less, false);
    long_call(draft, reciprocal(draft, softmax), 1, &v, &v);
    return v;
}

// Replaces each operand by its distance below the largest, all at one scale and so exactly. They
// have room for the cap.
static void take_gaps(Draft *draft, LongValue *values, size_t count, WideFormat format) {
    for (size_t i = 0; i < count; i++)
        format.top = MAX(format.top, values[i].format.top);
    format.top += 2;
    LongValue like = long_value(format), largest = like;
    for (size_t i = 0; i < count; i++) {
        values[i] = long_convert(draft, values[i], like);
        values[i].format = format;
        largest = i == 0 ? values[i]
                         : long_pair(draft, like, largest, 1,
                                     long_pair(draft, like, values[i], -1, largest, true), false);
    }
    for (size_t i = 0; i < count; i++)
        values[i] = long_pair(draft, like, largest, -1, values[i], false);
}

// exp(-gap), which is capped.
static LongValue power_of_gap(Draft *draft, const Softmax *softmax, LongValue gap) {
    g_autoptr(Arena) arena = arena_new();
    const fmpq *cap = exact_shift(arena, EXACT_MINUS_ONE, softmax->cap_bits);
    fmpq *weights = arena_rationals(arena, 2);
    rational_shift(weights, EXACT_MINUS_ONE, -softmax->halvings);
    fmpq_neg(weights + 1, weights);
    LongValue terms[] = {gap, long_sum(draft, gap, &gap, EXACT_ONE, 1, cap, true)};
    LongValue v =
        long_sum(draft, long_value(softmax->format), terms, weights, 2, EXACT_ZERO, false);
    long_call(draft, exponential(draft, softmax), 1, &v, &v);
    return v;
}

void long_shares(Draft *draft, LongValue *values, size_t count, int scale) {
    int count_bits = (int)g_bit_storage(MAX(count, 2) - 1);
    scale = MAX(scale, 0);
    Softmax softmax = choose_format(count_bits, scale + count_bits + 6);
    take_gaps(draft, values, count, (WideFormat){.scale = scale + 4, .top = softmax.cap_bits});
    for (size_t i = 0; i < count; i++)
        values[i] = power_of_gap(draft, &softmax, values[i]);
    LongValue inverse = reciprocal_of_total(draft, &softmax, values, count, EXACT_ZERO);
    for (size_t i = 0; i < count; i++)
        values[i] = long_product(draft, softmax.format, values[i], inverse, EXACT_ZERO);
}

// With k = 1, or 2 for tanh, the value is t = k / (1 + exp(-k |v|)) - k / 2 away from that at zero.
// Since t is at most |v|, holding v from -t to t gives it its sign. Converting v and computing t
// cost a sixteenth of the last place each, the reciprocal less, and the last sum one place.
LongValue long_sigmoid(Draft *draft, WideFormat format, LongValue v, bool odd) {
    int scale = MAX(format.scale, 0), k = 1 + odd;
    Softmax softmax = choose_format(1, scale + 7);
    const fmpq factor = {k, 1}, middle = {!odd, 2 - odd}, less = {-1, 2 - odd};
    const fmpq sizing[] = {{-k, 1}, {2L * k, 1}}, minus_ones[] = {{-1, 1}, {-1, 1}};
    LongValue like = long_value(
        (WideFormat){.scale = scale + 4, .top = MAX(softmax.cap_bits, v.format.top) + 2});
    LongValue terms[3] = {long_convert(draft, v, like)};
    terms->format = like.format;
    terms[1] = long_sum(draft, like, terms, EXACT_ONE, 1, EXACT_ZERO, true);
    LongValue t =
        power_of_gap(draft, &softmax, long_sum(draft, like, terms, sizing, 2, EXACT_ZERO, false));
    t = reciprocal_of_total(draft, &softmax, &t, 1, EXACT_MINUS_ONE);
    t = long_sum(draft, like, &t, &factor, 1, &less, false);
    terms[1] = long_sum(draft, like, (LongValue[]){*terms, t}, minus_ones, 2, EXACT_ZERO, true);
    terms[2] = long_pair(draft, like, *terms, -1, t, true);
    return long_sum(draft, long_value(format), terms, (const fmpq[]){{1, 1}, {1, 1}, {-1, 1}}, 3,
                    &middle, false);
}
