// Softmax from sums and products, and sigmoid and tanh as a softmax of two.
//
// exp(-a) is Taylor's polynomial at t = a / 2^k, squared k times. With t at most 1/2 the polynomial
// is within 8 last places, and each squaring doubles the error and adds 2, so the result is within
// 2^(k + 5). The reciprocal of the total is Newton's iteration, which forgets its own roundings.
#include "codegen/wide/writer.h"

#include <math.h>

#include "numeric/exact.h"

// Subroutines for one working format.
typedef struct {
    WideFormat format;
    int cap_bits;            // a is capped at 2^cap_bits, where exp(-a) is below the last place
    int halvings;            // k
    WideSlot reduced, power; // -t, and exp(-a)
    WideSlot total, inverse; // the total is negated
    WideSequence exponential, reciprocal;
} Softmax;

static Softmax choose_format(int count_bits, int accuracy) {
    for (int words = 1;; words++) {
        Softmax softmax = {.format.top = count_bits + 2};
        int scale = softmax.format.scale = 64 * words - 1 - softmax.format.top;
        softmax.cap_bits = (int)g_bit_storage(scale);
        softmax.halvings = softmax.cap_bits + (int)sqrt(scale);
        if (scale - softmax.halvings - 5 >= accuracy)
            return softmax;
    }
}

static void write_constant(WideWriter *writer, WideSlot result, const fmpq *value) {
    write_sum(writer, result, NULL, NULL, 0, value, false);
}

static void write_exponential(WideWriter *writer, Softmax *softmax) {
    WideSlot power = softmax->power;
    GString *outer = writer_open(writer);
    write_product(writer, power, power, power, EXACT_ZERO);
    WideSequence squaring = writer_close(writer, outer);

    outer = writer_open(writer);
    ulong degree = softmax->format.scale / (softmax->halvings - softmax->cap_bits);
    g_auto(Rational) coefficient = RATIONAL_ZERO;
    fmpq_one(coefficient);
    fmpz_fac_ui(fmpq_denref(coefficient), degree);
    write_constant(writer, power, coefficient);
    while (degree-- > 0) {
        fmpz_fac_ui(fmpq_denref(coefficient), degree);
        write_product(writer, power, power, softmax->reduced, coefficient);
    }
    write_runs(writer, squaring, softmax->halvings);
    softmax->exponential = writer_close(writer, outer);
}

// The total is from 1 to 2^count_bits. From the reciprocal of the latter, count_bits + 1 turns
// bring the residual below 1/2, and each further one doubles its digits.
static void write_reciprocal(WideWriter *writer, Softmax *softmax, int count_bits) {
    WideSlot correction = writer_fresh_slot(writer, softmax->format);
    GString *outer = writer_open(writer);
    write_product(writer, correction, softmax->total, softmax->inverse,
                  exact_integer(writer->arena, 2));
    write_product(writer, softmax->inverse, softmax->inverse, correction, EXACT_ZERO);
    WideSequence turn = writer_close(writer, outer);

    outer = writer_open(writer);
    write_constant(writer, softmax->inverse, exact_shift(writer->arena, EXACT_ONE, -count_bits));
    write_runs(writer, turn, count_bits + 1 + softmax->cap_bits);
    softmax->reciprocal = writer_close(writer, outer);
}

static const Softmax *subroutines(WideWriter *writer, int count_bits, int accuracy) {
    Softmax chosen = choose_format(count_bits, accuracy);
    void *key = GINT_TO_POINTER(chosen.format.scale); // it tells count_bits too
    Softmax *softmax = g_hash_table_lookup(writer->softmaxes, key);
    if (softmax)
        return softmax;
    softmax = arena_copy(writer->arena, &chosen, 1, sizeof chosen);
    softmax->reduced = writer_fresh_slot(writer, chosen.format);
    softmax->power = writer_fresh_slot(writer, chosen.format);
    softmax->total = writer_fresh_slot(writer, chosen.format);
    softmax->inverse = writer_fresh_slot(writer, chosen.format);
    write_exponential(writer, softmax);
    write_reciprocal(writer, softmax, count_bits);
    g_hash_table_insert(writer->softmaxes, key, softmax);
    return softmax;
}

// Replaces each operand by its distance below the largest, all at one scale and so exactly.
static void write_gaps(WideWriter *writer, WideSlot *slots, size_t count, int scale) {
    WideFormat format = {scale, 0};
    for (size_t i = 0; i < count; i++)
        format.top = MAX(format.top, slots[i].format.top);
    format.top += 2;
    WideSlot largest = writer_temporary(writer, format), excess = writer_temporary(writer, format);
    for (size_t i = 0; i < count; i++) {
        WideSlot operand = slots[i];
        slots[i] = writer_temporary(writer, format);
        write_convert(writer, slots[i], operand);
        if (i == 0) {
            write_convert(writer, largest, slots[i]);
        } else {
            write_pair(writer, excess, slots[i], -1, largest, true);
            write_pair(writer, largest, largest, 1, excess, false);
        }
    }
    for (size_t i = 0; i < count; i++)
        write_pair(writer, slots[i], largest, -1, slots[i], false);
}

// Replaces each operand by a temporary with its share, within 2^-(scale + 2).
static void write_shares(WideWriter *writer, WideSlot *slots, size_t count, int scale) {
    g_autoptr(Arena) arena = arena_new();
    int count_bits = (int)g_bit_storage(MAX(count, 2) - 1);
    scale = MAX(scale, 0);
    const Softmax *softmax = subroutines(writer, count_bits, scale + count_bits + 6);
    write_gaps(writer, slots, count, scale + 4);

    const Polyline *capped =
        polyline_clamp(arena, (Interval){.high = exact_shift(arena, EXACT_ONE, softmax->cap_bits)});
    const Polyline *reduction = polyline_scale(
        arena, capped, exact_shift(arena, EXACT_MINUS_ONE, -softmax->halvings), EXACT_ZERO);
    fmpq *minus_ones = arena_rationals(arena, count);
    for (size_t i = 0; i < count; i++) {
        write_pieces(writer, softmax->reduced, slots[i], reduction, false);
        write_runs(writer, softmax->exponential, 1);
        slots[i] = writer_temporary(writer, softmax->format);
        write_convert(writer, slots[i], softmax->power);
        fmpq_set(&minus_ones[i], EXACT_MINUS_ONE);
    }
    write_sum(writer, softmax->total, slots, minus_ones, count, EXACT_ZERO, false);
    write_runs(writer, softmax->reciprocal, 1);
    for (size_t i = 0; i < count; i++)
        write_product(writer, slots[i], slots[i], softmax->inverse, EXACT_ZERO);
}

void write_softmax_of(WideWriter *writer, const WideSlot *results, const WideSlot *operands,
                      size_t count) {
    g_autofree WideSlot *slots = g_memdup2(operands, count * sizeof *operands);
    int scale = 0;
    for (size_t i = 0; i < count; i++)
        scale = MAX(scale, results[i].format.scale);
    write_shares(writer, slots, count, scale);
    for (size_t i = 0; i < count; i++)
        write_convert(writer, results[i], slots[i]);
}

void write_sigmoid_of(WideWriter *writer, WideSlot result, WideSlot operand) {
    WideSlot slots[] = {operand, writer_temporary(writer, (WideFormat){0, 0})};
    write_constant(writer, slots[1], EXACT_ZERO);
    write_shares(writer, slots, 2, result.format.scale);
    write_convert(writer, result, slots[0]);
}

void write_tanh_of(WideWriter *writer, WideSlot result, WideSlot operand) {
    WideSlot slots[] = {operand, writer_temporary(writer, operand.format)};
    write_sum(writer, slots[1], &operand, EXACT_MINUS_ONE, 1, EXACT_ZERO, false);
    write_shares(writer, slots, 2, result.format.scale);
    write_pair(writer, result, slots[0], -1, slots[1], false);
}
