#include "support/testing.h"

const fmpq *testing_rational(Arena *arena, const char *text) {
    fmpq *value = arena_rationals(arena, 1);
    assert_int_equal(fmpq_set_str(value, text, 10), 0);
    fmpq_canonicalise(value);
    return value;
}
