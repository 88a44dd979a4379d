// The steps that compute, and the rounding of their constants.
//
// A sum is taken in units of 2^-shift last places. Its weights are rounded so finely that together
// they cost half a place at most; the bias costs another half, and dropping the shift a third.
// Products are unsigned: flipping an operand's top bit adds a constant to it, and flipping all its
// bits negates it and subtracts one. The bias takes both constants back.
#include "codegen/wide/writer.h"

#include "analysis/bounds.h"
#include "numeric/exact.h"

enum { SHIFT_STEP = 32 }; // keeps the routines few

// The integer nearest to value * 2^exponent.
static void scaled_integer(fmpz_t result, const fmpq *value, slong exponent) {
    g_auto(Integer) denominator = INTEGER_ZERO;
    fmpz_mul_2exp(result, fmpq_numref(value), MAX(exponent, 0) + 1);
    fmpz_mul_2exp(denominator, fmpq_denref(value), MAX(-exponent, 0));
    fmpz_fdiv_q(result, result, denominator);
    fmpz_cdiv_q_2exp(result, result, 1);
}

static void put_scaled(GString *table, const fmpq *value, slong exponent, uint32_t words) {
    g_auto(Integer) number = INTEGER_ZERO;
    scaled_integer(number, value, exponent);
    writer_put_number(table, number, words);
}

// Makes the shift fine enough for one of `count` terms: exact, or as close as its operand needs.
static void fit_shift(WideRoutine *routine, WideSlot result, WideSlot operand, const fmpq *weight,
                      size_t count) {
    if (fmpq_is_zero(weight))
        return;
    slong shift = (slong)operand.format.top + operand.format.scale + g_bit_storage(count);
    if (rational_digits(weight) != WORD_MAX) {
        slong lowest =
            (slong)fmpz_val2(fmpq_numref(weight)) - (slong)fmpz_val2(fmpq_denref(weight));
        shift = MIN(shift, operand.format.scale - result.format.scale - lowest);
    }
    if (shift > (slong)routine->shift)
        routine->shift = (shift + SHIFT_STEP - 1) / SHIFT_STEP * SHIFT_STEP;
}

static void scale_weight(fmpz_t scaled, WideRoutine *routine, WideSlot result, WideSlot operand,
                         const fmpq *weight) {
    scaled_integer(scaled, weight,
                   (slong)routine->shift + result.format.scale - operand.format.scale);
    uint32_t words = MIN((fmpz_bits(scaled) + 63) / 64, wide_sum_words(routine));
    routine->weight_words = MAX(routine->weight_words, words);
}

static void put_bias(GString *table, const WideRoutine *routine, WideSlot result, const fmpq *bias,
                     const fmpz *weights, size_t count) {
    g_auto(Integer) total = INTEGER_ZERO;
    g_auto(Integer) flipped = INTEGER_ZERO;
    scaled_integer(total, bias, (slong)routine->shift + result.format.scale);
    for (size_t i = 0; i < count; i++) {
        if (fmpz_sgn(&weights[i]) < 0) {
            fmpz_sub(total, total, &weights[i]);
            fmpz_sub(flipped, flipped, &weights[i]);
        } else {
            fmpz_add(flipped, flipped, &weights[i]);
        }
    }
    fmpz_mul_2exp(flipped, flipped, 64 * (ulong)routine->operand_words - 1);
    fmpz_sub(total, total, flipped);
    fmpz_one_2exp(flipped, routine->shift);
    fmpz_fdiv_q_2exp(flipped, flipped, 1);
    fmpz_add(total, total, flipped); // rounds to nearest
    writer_put_number(table, total, wide_sum_words(routine));
}

static void put_term(GString *table, const WideRoutine *routine, uint32_t offset, fmpz_t weight) {
    writer_put(table, offset + (fmpz_sgn(weight) < 0));
    fmpz_abs(weight, weight);
    writer_put_number(table, weight, routine->weight_words);
}

void write_sum(WideWriter *writer, WideSlot result, const WideSlot *operands, const fmpq *weights,
               size_t count, const fmpq *bias, bool rectified) {
    WideRoutine routine = {WIDE_SUM, 1, result.words, 1, 0, rectified};
    for (size_t i = 0; i < count; i++) {
        routine.operand_words = MAX(routine.operand_words, operands[i].words);
        fit_shift(&routine, result, operands[i], &weights[i], count);
    }
    size_t kept = writer->temporaries->len;
    fmpz *scaled = _fmpz_vec_init((slong)count + 1);
    g_autofree uint32_t *offsets = g_new(uint32_t, count + 1);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = writer_widened(writer, operands[i], routine.operand_words).offset;
        scale_weight(&scaled[i], &routine, result, operands[i], &weights[i]);
    }
    writer_begin_step(writer, routine);
    writer_put(writer->open, result.offset);
    writer_put(writer->open, count);
    put_bias(writer->open, &routine, result, bias, scaled, count);
    for (size_t i = 0; i < count; i++)
        put_term(writer->open, &routine, offsets[i], &scaled[i]);
    _fmpz_vec_clear(scaled, (slong)count + 1);
    writer_release_temporaries(writer, kept);
}

void write_pair(WideWriter *writer, WideSlot result, WideSlot a, int sign, WideSlot b,
                bool rectified) {
    const fmpq weights[] = {{1, 1}, {sign, 1}};
    write_sum(writer, result, (WideSlot[]){a, b}, weights, 2, EXACT_ZERO, rectified);
}

// The least operand that reaches the piece. False if the slot holds none.
static bool put_threshold(GString *table, WideSlot operand, const fmpq *start) {
    g_auto(Rational) scaled = RATIONAL_ZERO;
    g_auto(Integer) threshold = INTEGER_ZERO;
    if (start) {
        rational_shift(scaled, start, operand.format.scale);
        fmpz_cdiv_q(threshold, fmpq_numref(scaled), fmpq_denref(scaled));
    }
    if (fmpz_bits(threshold) >= 64 * (ulong)operand.words) {
        if (fmpz_sgn(threshold) > 0)
            return false;
        fmpz_one_2exp(threshold, 64 * (ulong)operand.words - 1); // the most negative
    }
    writer_put_number(table, threshold, operand.words);
    return true;
}

void write_pieces(WideWriter *writer, WideSlot result, WideSlot operand, const Polyline *line,
                  bool periodic) {
    size_t count = line->count + 1;
    g_auto(Rational) intercept = RATIONAL_ZERO;
    g_auto(Integer) mask = INTEGER_ZERO;
    if (periodic) {
        operand.format.top = 0;
        operand = writer_widened(writer, operand, wide_words(operand.format));
        fmpz_one_2exp(mask, MAX(operand.format.scale, 0));
    }
    fmpz_sub_ui(mask, mask, 1);

    WideRoutine routine = {WIDE_PIECES, operand.words, result.words, 1, 0, false};
    fmpz *slopes = _fmpz_vec_init((slong)count);
    for (size_t i = 0; i < count; i++)
        fit_shift(&routine, result, operand, line->slopes + i, 1);
    for (size_t i = 0; i < count; i++)
        scale_weight(&slopes[i], &routine, result, operand, line->slopes + i);
    g_autoptr(GString) data = g_string_new(NULL);
    size_t reached = 0;
    for (; reached < count &&
           put_threshold(data, operand, reached ? line->knots + reached - 1 : NULL);
         reached++) {
        polyline_piece_value(intercept, line, reached, EXACT_ZERO);
        put_bias(data, &routine, result, intercept, &slopes[reached], 1);
        put_term(data, &routine, 0, &slopes[reached]);
    }
    _fmpz_vec_clear(slopes, (slong)count);

    writer_begin_step(writer, routine);
    writer_put(writer->open, result.offset);
    writer_put(writer->open, operand.offset);
    writer_put(writer->open, writer_share_data(writer, data));
    writer_put(writer->open, reached);
    writer_put_number(writer->open, mask, operand.words);
}

// In units of the limit, operand and result have one scale, and the chord over the cell with middle
// m is m (2a - m) + h^2 / 4. Where the cells are finer than the last place, that is a^2.
WideSlot write_chords(WideWriter *writer, WideFormat format, WideSlot operand, slong grid,
                      slong limit_exponent) {
    int32_t scale = format.scale + (int32_t)limit_exponent;
    if (operand.format.scale != scale) {
        WideSlot converted =
            writer_temporary(writer, (WideFormat){scale, MAX(operand.format.top, 1 - scale) + 1});
        write_convert(writer, converted, operand);
        operand = converted;
    }
    uint32_t point = MAX(scale + limit_exponent, 0), inner_words = (point + 2) / 64 + 1;
    operand = writer_widened(writer, operand, inner_words);
    WideSlot result = writer_slot(
        writer, (WideFormat){format.scale, 64 * (int32_t)operand.words - 1 - format.scale});
    result.format = format;

    writer_begin_step(
        writer, (WideRoutine){WIDE_CHORD, operand.words, operand.words, inner_words, point, false});
    writer_put(writer->open, result.offset);
    writer_put(writer->open, operand.offset);
    slong cell = MAX(scale + grid, 0);
    put_scaled(writer->open, EXACT_MINUS_ONE, cell, inner_words);
    put_scaled(writer->open, cell ? EXACT_ONE : EXACT_ZERO, cell - 1, inner_words);
    put_scaled(writer->open, cell ? EXACT_ONE : EXACT_ZERO, 2 * cell - 2 - point, inner_words);
    return result;
}

void write_product(WideWriter *writer, WideSlot result, WideSlot a, WideSlot b,
                   const fmpq *addend) {
    writer_begin_step(writer, (WideRoutine){WIDE_PRODUCT, result.words, result.words, result.words,
                                            result.format.scale, false});
    writer_put(writer->open, result.offset);
    writer_put(writer->open, a.offset);
    writer_put(writer->open, b.offset);
    put_scaled(writer->open, addend, result.format.scale, result.words);
}
