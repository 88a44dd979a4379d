// Numbers as decimal text, whatever the locale.
#pragma once

#include "numeric/rational.h"
#include "support/arena.h"

enum { DECIMAL_BYTES = 32, DECIMAL_EXACT_DIGITS = 40, DECIMAL_MAX_EXPONENT = 100000 };

// The shortest text that reads back as `value` in `type`: "0.1", "1e-07", "nan". Gives its length.
size_t decimal_format(char text[DECIMAL_BYTES], double value, FloatType type);

// Appends `value` rounded to `digits` significant digits, without trailing zeros.
void decimal_append_rational(GString *out, const fmpq *value, int digits, mpfr_rnd_t direction);
const char *decimal_text(Arena *arena, const fmpq *value, int digits, mpfr_rnd_t direction);

// Appends every digit, if there is a last one; else nothing, and it is false.
bool decimal_append_exact(GString *out, const fmpq *value);

// Reads all of `text` as [+-] digits [. digits] [e [+-] digits], exactly. False if it is not that,
// or if its exponent is past DECIMAL_MAX_EXPONENT.
bool decimal_parse_exact(fmpq *value, const char *text, size_t length);
// The same, rounded once to `type`; "nan" and "inf" are numbers too.
bool decimal_parse(double *value, const char *text, size_t length, FloatType type);
