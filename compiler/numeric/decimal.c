#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for strtod_l and strtof_l
#include "numeric/decimal.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// `text` ends with a NUL. Gives where the number ends.
static const char *read_float(double *value, const char *text, FloatType type) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end = NULL;
    *value = type == FLOAT_F32 ? strtof_l(text, &end, plain) : strtod_l(text, &end, plain);
    freelocale(plain);
    return end;
}

// Numbers of usual size take 128-bit integers, which are as exact as libc and ten times as fast.
typedef unsigned __int128 TwoWords;
enum { MOST_FIVES = 27, WORD_DIGITS = 19 }; // in one word

static uint64_t word_power(uint64_t base, int exponent) {
    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2, base *= base)
        power *= exponent % 2 ? base : 1;
    return power;
}

// As "%.*g" does, for `digits` whose first stands for 10^exponent.
static size_t lay_out(char *text, bool negative, const char *digits, int length, int precision,
                      int exponent) {
    bool scientific = exponent < -4 || exponent >= precision;
    int point = scientific ? 0 : exponent;
    char *at = text;
    if (negative)
        *at++ = '-';
    while (length > 1 && digits[length - 1] == '0')
        length--;
    for (int i = MIN(point, 0); i < MAX(length, point + 1); i++) {
        if (i == point + 1)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < length ? digits[i] : '0');
    }
    *at = '\0';
    return (size_t)(at - text) + (scientific ? (size_t)sprintf(at, "e%+03d", exponent) : 0);
}

// The value times 10^places is `scaled` / 2^shift, and has `most` digits before the point. In the
// same units the next number of the type is `fives` away. Gives 0 for a number of unusual size.
static size_t format_usual(char *text, double value, FloatType type) {
    int bits = type == FLOAT_F32 ? FLT_MANT_DIG : DBL_MANT_DIG, octave = 0;
    int least = type == FLOAT_F32 ? FLT_DIG : DBL_DIG,
        most = type == FLOAT_F32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    uint64_t mantissa = (uint64_t)(frexp(fabs(value), &octave) * (double)(1L << bits)), fives = 0;
    int places = most - (int)floor((octave - 1) * (G_LN2 / G_LN10)), shift = 0;
    TwoWords scaled = 0;
    do {
        shift = bits - octave - --places;
        if (places < 0 || places > MOST_FIVES || shift < 0)
            return 0;
        fives = word_power(5, places);
        scaled = (TwoWords)mantissa * fives;
    } while (scaled >> shift >= word_power(10, most));
    for (int precision = least;; precision++) {
        uint64_t unit = word_power(10, most - precision), kept = (uint64_t)(scaled >> shift) / unit;
        TwoWords below = scaled - ((TwoWords)(kept * unit) << shift),
                 above = ((TwoWords)unit << shift) - below;
        bool up = above < below || (above == below && kept % 2);
        // Below a power of two the numbers lie twice as close. Since `fives` is odd, there is no
        // tie.
        TwoWords gap = up ? 2 * above : (mantissa & (mantissa - 1) ? 2 : 4) * below;
        if (gap > fives && precision < most)
            continue;
        char digits[WORD_DIGITS], *first = digits + WORD_DIGITS;
        for (kept += up; kept > 0; kept /= 10)
            *--first = (char)('0' + kept % 10);
        int length = (int)(digits + WORD_DIGITS - first);
        return lay_out(text, value < 0, first, length, precision,
                       most - 1 - places + length - precision);
    }
}

size_t decimal_format(char text[DECIMAL_BYTES], double value, FloatType type) {
    if (value == 0)
        return g_strlcpy(text, signbit(value) ? "-0" : "0", DECIMAL_BYTES);
    bool of_type = isfinite(value) && (type == FLOAT_F64 || (float)value == value);
    size_t length = of_type ? format_usual(text, value, type) : 0;
    if (length > 0)
        return length;
    if (isnan(value))
        return g_strlcpy(text, "nan", DECIMAL_BYTES);
    // With the digits that every number keeps, trailing zeros are dropped, so fewer need no try.
    static const char *const formats[][4] = {
        [FLOAT_F64] = {"%.15g", "%.16g", "%.17g"}, [FLOAT_F32] = {"%.6g", "%.7g", "%.8g", "%.9g"}};
    for (size_t i = 0;; i++) {
        double back = 0;
        g_ascii_formatd(text, DECIMAL_BYTES, formats[type][i], value);
        if (i == (type == FLOAT_F32 ? 3 : 2) || (read_float(&back, text, type) && back == value))
            return strlen(text);
    }
}

void decimal_append_rational(GString *out, const fmpq *value, int digits, mpfr_rnd_t direction) {
    if (fmpq_is_zero(value)) {
        g_string_append_c(out, '0');
        return;
    }
    // Scaled to an integer of `digits` digits; the first guess at the exponent may be one short.
    slong exponent = (slong)floor((double)rational_floor_log2(value) * log10(2) - 1e-6);
    g_auto(Rational) scaled = RATIONAL_ZERO;
    g_auto(Integer) whole = INTEGER_ZERO;
    g_autofree char *text = g_malloc(digits + 8);
    for (;; exponent++) {
        fmpq_set_si(scaled, 10, 1);
        fmpq_pow_si(scaled, scaled, digits - 1 - exponent);
        fmpq_mul(scaled, scaled, value);
        if (direction == MPFR_RNDN) {
            const fmpq half = {fmpq_sgn(value), 2};
            fmpq_add(scaled, scaled, &half);
        }
        (direction == MPFR_RNDU   ? fmpz_cdiv_q
         : direction == MPFR_RNDD ? fmpz_fdiv_q
                                  : fmpz_tdiv_q)(whole, fmpq_numref(scaled), fmpq_denref(scaled));
        fmpz_abs(whole, whole);
        if (strlen(fmpz_get_str(text, 10, whole)) <= (size_t)digits)
            break;
    }
    g_autofree char *shown = g_malloc(digits + DECIMAL_BYTES);
    lay_out(shown, fmpq_sgn(value) < 0, text, digits, digits, (int)exponent);
    g_string_append(out, shown);
}

const char *decimal_text(Arena *arena, const fmpq *value, int digits, mpfr_rnd_t direction) {
    g_autoptr(GString) text = g_string_new(NULL);
    decimal_append_rational(text, value, digits, direction);
    return arena_printf(arena, "%s", text->str);
}

bool decimal_append_exact(GString *out, const fmpq *value) {
    g_auto(Integer) rest = INTEGER_ZERO;
    slong places = fmpz_remove(rest, fmpq_denref(value), &(fmpz){2});
    places += fmpz_remove(rest, rest, &(fmpz){5});
    if (!fmpz_is_one(rest))
        return false;
    slong digits = (slong)fmpz_sizeinbase(fmpq_numref(value), 10) + places;
    decimal_append_rational(out, value, (int)MAX(digits, DBL_DECIMAL_DIG), MPFR_RNDN);
    return true;
}

bool decimal_parse_exact(fmpq *value, const char *text, size_t length) {
    g_autofree char *copy = g_strndup(text, length);
    g_autoptr(GString) digits = g_string_new(*copy == '-' ? "-0" : "0");
    const char *at = copy + (*copy == '-' || *copy == '+');
    size_t before = strspn(at, "0123456789");
    g_string_append_len(digits, at, before);
    at += before;
    size_t after = *at == '.' ? strspn(++at, "0123456789") : 0;
    g_string_append_len(digits, at, after);
    at += after;
    gint64 exponent = 0;
    bool has_exponent = *at == 'e' || *at == 'E';
    if (before + after == 0 || strlen(copy) != length ||
        (has_exponent ? !g_ascii_string_to_signed(at + 1, 10, -DECIMAL_MAX_EXPONENT,
                                                  DECIMAL_MAX_EXPONENT, &exponent, NULL)
                      : *at != '\0'))
        return false;
    g_auto(Integer) mantissa = INTEGER_ZERO;
    fmpz_set_str(mantissa, digits->str, 10);
    fmpq_set_si(value, 10, 1);
    fmpq_pow_si(value, value, exponent - (slong)after);
    fmpq_mul_fmpz(value, value, mantissa);
    return true;
}

// Appends the digits at `*at` to `number`, and counts them; -1 if they are too many for a word.
static int take_digits(uint64_t *number, const char **at, const char *end) {
    int count = 0;
    for (; *at < end && **at >= '0' && **at <= '9'; ++*at, count++) {
        if (*number > UINT64_MAX / 10 - 1 || count > MOST_FIVES)
            return -1;
        *number = 10 * *number + (uint64_t)(**at - '0');
    }
    return count;
}

static bool take(char wanted, const char **at, const char *end) {
    bool found = *at < end && **at == wanted;
    *at += found;
    return found;
}

// True for a minus.
static bool take_sign(const char **at, const char *end) {
    return !take('+', at, end) && take('-', at, end);
}

// The quotient has bits to spare and is odd unless it is exact, so it rounds as the number does.
static bool parse_usual(double *value, const char *at, const char *end, FloatType type) {
    uint64_t digits = 0, exponent = 0;
    bool negative = take_sign(&at, end), small = false;
    int before = take_digits(&digits, &at, end), after = 0;
    if (before >= 0 && take('.', &at, end))
        after = take_digits(&digits, &at, end);
    if (before < 0 || after < 0 || before + after == 0)
        return false;
    if (take('e', &at, end) || take('E', &at, end)) {
        small = take_sign(&at, end);
        if (take_digits(&exponent, &at, end) <= 0 || exponent > MOST_FIVES)
            return false;
    }
    int places = after + (small ? 1 : -1) * (int)exponent;
    if (at < end || places < 0 || places > MOST_FIVES)
        return false;
    uint64_t fives = word_power(5, places);
    int shift = 61 + __builtin_clzl(digits | 1) - __builtin_clzl(fives);
    if (shift < 0)
        return false;
    TwoWords scaled = (TwoWords)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / fives);
    int64_t odd = (int64_t)(quotient | ((TwoWords)quotient * fives != scaled));
    *value =
        ldexp(type == FLOAT_F32 ? (float)odd : (double)odd, -shift - places) * (negative ? -1 : 1);
    return true;
}

bool decimal_parse(double *value, const char *text, size_t length, FloatType type) {
    if (parse_usual(value, text, text + length, type))
        return true;
    char usual[64];
    g_autofree char *unusual = length < sizeof usual ? NULL : g_malloc(length + 1);
    char *copy = memcpy(unusual ? unusual : usual, text, length);
    copy[length] = '\0';
    // strtod would also take leading blanks and hexadecimal.
    return length > 0 && !g_ascii_isspace(*copy) && !strpbrk(copy, "xX") &&
           read_float(value, copy, type) == copy + length;
}
