// The range of each operation over random intervals, against its values at points inside them.
#include "support/testing.h"

#include "numeric/interval.h"

enum { BITS = 64, POINT_BITS = 256, ROUNDS = 1500 };

static const fmpq *quarters(Arena *arena, slong count) {
    return exact_shift(arena, exact_integer(arena, count), -2);
}

// Ends are often 0, 1, equal, open or infinite, and *point is often an end that is closed.
static Interval random_around(Arena *arena, GRand *random, const fmpq **point) {
    slong at = g_rand_boolean(random) ? 4 * g_rand_int_range(random, -2, 4)
                                      : g_rand_int_range(random, -12, 20);
    slong below = g_rand_int_range(random, 0, 3) ? g_rand_int_range(random, 1, 9) : 0;
    slong above = g_rand_int_range(random, 0, 3) ? g_rand_int_range(random, 1, 9) : 0;
    *point = quarters(arena, at);
    return (Interval){below == 7 ? NULL : quarters(arena, at - below),
                      above == 7 ? NULL : quarters(arena, at + above),
                      below > 0 && g_rand_boolean(random), above > 0 && g_rand_boolean(random)};
}

static bool is_beyond(const arb_t value, const fmpq *end, bool open, int side) {
    if (!end)
        return false;
    g_auto(Ball) excess = BALL_ZERO;
    arb_set_fmpq(excess, end, POINT_BITS);
    arb_sub(excess, value, excess, POINT_BITS);
    arb_mul_si(excess, excess, side, POINT_BITS);
    return open ? arb_is_nonnegative(excess) : arb_is_positive(excess);
}

static void ranges_hold_the_values(G_GNUC_UNUSED void **state) {
#define OPERATION(NAME, ...) SCALAR_##NAME,
    static const ScalarOp operations[] = {SCALAR_OPERATIONS(OPERATION)};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(Ball) value = BALL_ZERO, second = BALL_ZERO;
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        g_autoptr(Arena) arena = arena_new();
        size_t bounded = 0;
        for (int round = 0; round < ROUNDS; round++) {
            const fmpq *x = NULL, *y = NULL;
            Interval a = random_around(arena, random, &x), b = random_around(arena, random, &y);
            Interval range = interval_apply(arena, operations[i], a, b, BITS);
            arb_set_fmpq(value, x, POINT_BITS);
            arb_set_fmpq(second, y, POINT_BITS);
            scalar_enclose(operations[i], value, value, second, POINT_BITS);
            if (!arb_is_finite(value))
                continue;
            if (is_beyond(value, range.low, range.low_open, -1) ||
                is_beyond(value, range.high, range.high_open, 1))
                fail_msg("`%s` leaves its range in round %d", scalar_name(operations[i]), round);
            bounded += interval_is_bounded(range);
        }
        assert_true(bounded > ROUNDS / 8);
    }
}

static void assert_ends(Interval x, fmpq low, fmpq high) {
    assert_true(interval_is_bounded(x) && fmpq_equal(x.low, &low) && fmpq_equal(x.high, &high));
}

static void rational_ends_are_exact(G_GNUC_UNUSED void **state) {
    g_autoptr(Arena) arena = arena_new();
    static const fmpq ninth = {1, 9}, four = {4, 1}, minus_two = {-2, 1}, three = {3, 1};
    Interval x = interval_closed(&ninth, &four), y = interval_closed(&minus_two, &three);
    Interval above_one = {EXACT_ONE, &four, true, false};
    assert_ends(interval_apply(arena, SCALAR_SQRT, x, x, BITS), (fmpq){1, 3}, (fmpq){2, 1});
    assert_ends(interval_apply(arena, SCALAR_DIVIDE, y, x, BITS), (fmpq){-18, 1}, (fmpq){27, 1});
    assert_ends(interval_apply(arena, SCALAR_POWER, y, interval_point(&three), BITS), (fmpq){-8, 1},
                (fmpq){27, 1});
    assert_ends(interval_apply(arena, SCALAR_SIN, y, y, BITS), (fmpq){-1, 1}, (fmpq){1, 1});
    Interval logarithm = interval_apply(arena, SCALAR_LOG2, above_one, above_one, BITS);
    assert_ends(logarithm, (fmpq){0, 1}, (fmpq){2, 1});
    assert_true(interval_is_positive(logarithm));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_hold_the_values),
                                       cmocka_unit_test(rational_ends_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
