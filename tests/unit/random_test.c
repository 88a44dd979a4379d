// The distributions of `uniform` and `brownian`. Each tolerance is five standard errors.
#include <math.h>

#include "support/testing.h"
#include "symbolic/random.h"

enum { SAMPLES = 20000 };

static double draw(FormulaKind kind, const fmpq *t, slong coordinate, slong seed, slong key) {
    const fmpq numbers[] = {{coordinate, 1}, {seed, 1}, {key, 1}};
    const fmpq *args[] = {t, numbers, numbers + 1, numbers + 2};
    size_t skipped = kind == FORMULA_UNIFORM ? 2 : 0;
    g_auto(Rational) value = RATIONAL_ZERO;
    assert_null(random_draw(value, kind, args + skipped, G_N_ELEMENTS(args) - skipped));
    return fmpq_get_d(value);
}

static void assert_mean(double sum, double expected, double variance) {
    if (fabs(sum / SAMPLES - expected) > 5 * sqrt(variance / SAMPLES))
        fail_msg("a mean is %g, not %g", sum / SAMPLES, expected);
}

static void uniform_is_uniform(G_GNUC_UNUSED void **state) {
    double sum = 0, low = 0, with_next_key = 0, with_next_seed = 0;
    for (slong i = 0; i < SAMPLES; i++) {
        double u = draw(FORMULA_UNIFORM, NULL, 0, 7, i);
        assert_true(0 < u && u < 1);
        sum += u;
        low += u < 0.1;
        with_next_key += (u - 0.5) * (draw(FORMULA_UNIFORM, NULL, 0, 7, i + 1) - 0.5);
        with_next_seed += (u - 0.5) * (draw(FORMULA_UNIFORM, NULL, 0, 8, i) - 0.5);
    }
    assert_mean(sum, 0.5, 1.0 / 12);
    assert_mean(low, 0.1, 0.09);
    assert_mean(with_next_key, 0, 1.0 / 144);
    assert_mean(with_next_seed, 0, 1.0 / 144);
}

// Times from different grids, across powers of two, and on very different scales.
static void increments_are_independent_normals(G_GNUC_UNUSED void **state) {
    static const char *const TIMES[] = {"0",   "1/1000000000000", "1/27", "1/4",
                                        "1/3", "1000001/3000000", "3/4",  "1",
                                        "7/5", "1000/7"};
    enum { COUNT = G_N_ELEMENTS(TIMES) };
    g_autoptr(Arena) arena = arena_new();
    const fmpq *times[COUNT];
    for (size_t k = 0; k < COUNT; k++)
        times[k] = testing_rational(arena, TIMES[k]);
    double sums[COUNT] = {0}, tails[COUNT] = {0}, products[COUNT][COUNT] = {{0}};
    for (slong key = 0; key < SAMPLES; key++) {
        double steps[COUNT], before = draw(FORMULA_BROWNIAN, times[0], 1, 0, key);
        assert_true(before == 0);
        for (size_t k = 1; k < COUNT; k++) {
            double now = draw(FORMULA_BROWNIAN, times[k], 1, 0, key);
            steps[k] = (now - before) / sqrt(fmpq_get_d(times[k]) - fmpq_get_d(times[k - 1]));
            before = now;
            sums[k] += steps[k];
            tails[k] += fabs(steps[k]) > 1.959964;
            for (size_t j = 1; j <= k; j++)
                products[k][j] += steps[k] * steps[j];
        }
    }
    for (size_t k = 1; k < COUNT; k++) {
        assert_mean(sums[k], 0, 1);
        assert_mean(tails[k], 0.05, 0.05 * 0.95);
        for (size_t j = 1; j <= k; j++)
            assert_mean(products[k][j], j == k, j == k ? 2 : 1);
    }
}

static void coordinates_are_independent(G_GNUC_UNUSED void **state) {
    const fmpq one = {1, 1};
    double sum = 0;
    for (slong key = 0; key < SAMPLES; key++)
        sum += draw(FORMULA_BROWNIAN, &one, 1, 0, key) * draw(FORMULA_BROWNIAN, &one, 2, 0, key);
    assert_mean(sum, 0, 1);
}

// Networks built from a seed depend on these exact values, so they must never change.
static void draws_are_the_same_everywhere(G_GNUC_UNUSED void **state) {
    assert_int_equal((slong)ldexp(draw(FORMULA_UNIFORM, NULL, 0, 1, 2), 33), 6971297487);
    assert_int_equal((slong)ldexp(draw(FORMULA_BROWNIAN, &(fmpq){1, 3}, 1, 1, 2), 33), -4683729446);
}

static void draws_wait_for_their_arguments(G_GNUC_UNUSED void **state) {
    g_autoptr(Arena) arena = arena_new();
    Algebra *algebra = algebra_new(arena);
    const Formula *key = formula_variable(algebra, "k", SORT_INT),
                  *one = formula_integer(algebra, 1);
    const Formula *lazy = formula_binary(algebra, FORMULA_UNIFORM, one, key);
    assert_true(lazy->random);
    const Formula *drawn = formula_replace(algebra, lazy, key, formula_integer(algebra, 2));
    assert_true(fmpq_get_d(drawn->number) == draw(FORMULA_UNIFORM, NULL, 0, 1, 2));
    const Formula *past[] = {formula_integer(algebra, -1), one, one};
    assert_int_equal(formula_apply(algebra, FORMULA_BROWNIAN, past, 3)->kind, FORMULA_UNDEFINED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uniform_is_uniform),
        cmocka_unit_test(increments_are_independent_normals),
        cmocka_unit_test(coordinates_are_independent),
        cmocka_unit_test(draws_are_the_same_everywhere),
        cmocka_unit_test(draws_wait_for_their_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
