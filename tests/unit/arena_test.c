#include "support/inner_arena.h"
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

// The later items lie in vast blocks.
static void a_long_list_keeps_its_items_apart(void **state) {
    (void)state;
    enum { ITEMS = 400, BYTES = 100003 };
    g_autoptr(Arena) arena = arena_new();
    unsigned char *items[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        items[i] = arena_alloc(arena, BYTES, 1);
        assert_int_equal(items[i][0] | items[i][BYTES - 1], 0);
        items[i][0] = items[i][BYTES - 1] = i % 255 + 1;
    }
    for (int i = 0; i < ITEMS; i++)
        assert_int_equal(items[i][0] + items[i][BYTES - 1], 2 * (i % 255 + 1));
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

// Lists of these lengths fill blocks, and get blocks of their own.
static void only_constants_that_outlive_an_arena_are_shared(void **state) {
    (void)state;
    enum { MOST = 40000, LISTS = 60 };
    g_autoptr(Arena) outer = arena_new();
    g_autoptr(Arena) inner = inner_arena_new(outer);
    g_autoptr(Arena) innermost = inner_arena_new(inner);
    const fmpq *changing = arena_rationals(outer, MOST), *lists[LISTS];
    size_t counts[LISTS];
    for (size_t i = 0; i < LISTS; i++) {
        counts[i] = i % 7 ? 1 + i * i : MOST;
        lists[i] = arena_constant_rationals(outer, changing, counts[i]);
        assert_ptr_not_equal(lists[i], changing);
    }
    for (size_t i = 0; i < LISTS; i++) {
        const fmpq *last = lists[i] + counts[i] - 1;
        assert_ptr_equal(arena_constant_rationals(outer, lists[i], counts[i]), lists[i]);
        assert_ptr_equal(arena_constant_rationals(innermost, last, 1), last);
    }
    const fmpq *brief = arena_constant_rationals(inner, changing, MOST);
    assert_ptr_not_equal(arena_constant_rationals(outer, brief, 1), brief);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cleanups_run_newest_first),
        cmocka_unit_test(memory_is_zeroed_and_aligned),
        cmocka_unit_test(a_long_list_keeps_its_items_apart),
        cmocka_unit_test(constants_keep_their_values),
        cmocka_unit_test(only_constants_that_outlive_an_arena_are_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
