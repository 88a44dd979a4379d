#include "support/testing.h"

static void append_digit(void *slot) {
    int **digits = slot;
    *digits[0] = *digits[0] * 10 + *digits[1];
}

static void cleanups_run_newest_first(void **state) {
    (void)state;
    int order = 0, one = 1, two = 2;
    int *first[] = {&order, &one}, *second[] = {&order, &two};
    Arena *arena = arena_new();
    arena_defer(arena, append_digit, first);
    arena_defer(arena, append_digit, second);
    arena_free(arena);
    assert_int_equal(order, 21);
}

static void memory_is_zeroed_and_aligned(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    for (size_t size = 1; size < 1000000; size *= 3) {
        const char *bytes = arena_alloc(arena, size, 1);
        assert_int_equal((uintptr_t)bytes % 8, 0);
        assert_int_equal(bytes[0] | bytes[size - 1], 0);
    }
    assert_true(fmpq_is_zero(arena_rationals(arena, 5000) + 4999));
}

// There are enough of them for denominators to be shared, and for some to meet in the table.
static void constants_keep_their_values(void **state) {
    (void)state;
    enum { COUNT = 6000 };
    g_autoptr(Arena) arena = arena_new();
    fmpq *values = arena_rationals(arena, COUNT);
    for (int i = 0; i < COUNT; i++) {
        fmpq_set_si(values + i, i % 2 ? -3 : 5, 2 + 2 * (i % 4));
        fmpq_pow_si(values + i, values + i, i % 701);
    }
    const fmpq *constants = arena_constant_rationals(arena, values, COUNT);
    for (int i = 0; i < COUNT; i++) {
        fmpq_sub(values + i, values + i, constants + i);
        assert_true(fmpq_is_zero(values + i) && fmpq_is_canonical(constants + i));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleanups_run_newest_first),
        cmocka_unit_test(memory_is_zeroed_and_aligned),
        cmocka_unit_test(constants_keep_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
