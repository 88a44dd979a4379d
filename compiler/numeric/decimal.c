#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for strtod_l and strtof_l
#include "numeric/decimal.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

// `text` ends with a NUL. Gives where the number ends.
static const char *read_float(double *value, const char *text, FloatType type) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end = NULL;
    *value = type == FLOAT_F32 ? strtof_l(text, &end, plain) : strtod_l(text, &end, plain);
    freelocale(plain);
    return end;
}

size_t decimal_format(char text[DECIMAL_BYTES], double value, FloatType type) {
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
    slong length = digits;
    while (length > 1 && text[length - 1] == '0')
        text[--length] = '\0';

    g_string_append(out, fmpq_sgn(value) < 0 ? "-" : "");
    if (exponent < -4 || exponent >= digits) {
        g_string_append_printf(out, "%c%s%se%+03ld", text[0], length > 1 ? "." : "", text + 1,
                               exponent);
    } else if (exponent < 0) {
        g_string_append_printf(out, "0.%.*s%s", (int)(-exponent - 1), "000", text);
    } else {
        for (slong i = 0; i < MAX(length, exponent + 1); i++) {
            g_string_append(out, i == exponent + 1 ? "." : "");
            g_string_append_c(out, i < length ? text[i] : '0');
        }
    }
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

bool decimal_parse(double *value, const char *text, size_t length, FloatType type) {
    char usual[64];
    g_autofree char *unusual = length < sizeof usual ? NULL : g_malloc(length + 1);
    char *copy = memcpy(unusual ? unusual : usual, text, length);
    copy[length] = '\0';
    // strtod would also take leading blanks and hexadecimal.
    return length > 0 && !g_ascii_isspace(*copy) && !strpbrk(copy, "xX") &&
           read_float(value, copy, type) == copy + length;
}
