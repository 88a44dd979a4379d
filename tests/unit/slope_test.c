// Periods and slopes of random formulas, against their values in floating point.
#include "support/testing.h"

#include <math.h>

#include "approx/period.h"
#include "approx/slope.h"
#include "numeric/rational.h"

typedef struct {
    Algebra *algebra;
    const Formula *x;
    GRand *random;
} WaveMaker;

static const Formula *halves(const WaveMaker *maker, int low, int high) {
    slong count = g_rand_int_range(maker->random, low, high + 1);
    return formula_divide(maker->algebra, formula_integer(maker->algebra, count),
                          formula_integer(maker->algebra, 2));
}

static const Formula *random_formula(const WaveMaker *maker, int depth) {
    static const FormulaKind unary[] = {FORMULA_SIN, FORMULA_COS, FORMULA_ABS, FORMULA_TANH,
                                        FORMULA_EXP};
    static const FormulaKind binary[] = {FORMULA_ADD, FORMULA_MULTIPLY, FORMULA_MIN, FORMULA_MAX};
    Algebra *algebra = maker->algebra;
    if (depth == 0) {
        const Formula *phase =
            formula_add(algebra, halves(maker, -3, 3),
                        formula_multiply(algebra, halves(maker, 1, 4), maker->x));
        int kind = g_rand_int_range(maker->random, 0, 8);
        if (kind == 0)
            return formula_binary(algebra, FORMULA_MOD, phase, formula_pi(algebra));
        return kind == 1 ? phase : formula_unary(algebra, unary[kind % 2], phase);
    }
    const Formula *f = random_formula(maker, depth - 1);
    int kind = g_rand_int_range(maker->random, 0, 12);
    if (kind < 5)
        return formula_unary(algebra, unary[kind], f);
    if (kind < 9)
        return formula_binary(algebra, binary[kind - 5], f, random_formula(maker, depth - 1));
    if (kind == 9)
        return formula_power(algebra, f,
                             formula_integer(algebra, g_rand_int_range(maker->random, 2, 4)));
    f = formula_offset(algebra, formula_unary(algebra, FORMULA_SIN, f), 2);
    return kind == 10 ? formula_unary(algebra, FORMULA_LN, f)
                      : formula_power(algebra, f, halves(maker, -4, 3));
}

static double value_at(const Formula *f, double x) {
    static double (*const unary[])(double) = {
        [FORMULA_ABS] = fabs, [FORMULA_EXP] = exp, [FORMULA_LN] = log,
        [FORMULA_SIN] = sin,  [FORMULA_COS] = cos, [FORMULA_TANH] = tanh};
    if (f->kind == FORMULA_NUMBER)
        return rational_to_float(f->number, FLOAT_F64, MPFR_RNDN);
    if (f->count == 0)
        return f->kind == FORMULA_PI ? G_PI : x;
    double a = value_at(f->args[0], x);
    for (size_t i = 1; i < f->count; i++) {
        double b = value_at(f->args[i], x);
        a = f->kind == FORMULA_ADD        ? a + b
            : f->kind == FORMULA_MULTIPLY ? a * b
            : f->kind == FORMULA_MIN      ? fmin(a, b)
            : f->kind == FORMULA_MAX      ? fmax(a, b)
            : f->kind == FORMULA_POWER    ? pow(a, b)
                                          : a - b * floor(a / b);
    }
    return f->count == 1 ? unary[f->kind](a) : a;
}

static SlopeFinding search(const WaveMaker *maker, const Formula *g, double height, double slope) {
    g_auto(Rational) most_height = RATIONAL_ZERO;
    g_auto(Rational) most_slope = RATIONAL_ZERO;
    rational_set_double(most_height, height);
    rational_set_double(most_slope, slope);
    double where = 0;
    return slope_search(g, maker->x, &(fmpq){6, 1}, most_height, most_slope, &where);
}

static void what_is_proved_holds_at_points(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    WaveMaker maker = {.algebra = algebra_new(arena), .random = random};
    maker.x = formula_variable(maker.algebra, "x", SORT_REAL);
    size_t periodic = 0, bounded = 0;
    for (int trial = 0; trial < 200; trial++) {
        const Formula *g = random_formula(&maker, 1 + trial % 2);
        bool repeats = period_is_two_pi(maker.algebra, g, maker.x);
        double height = 0, slope = 0, step = 0.00299;
        for (int i = 1; i < 2000; i++) {
            double x = i * step, y = value_at(g, x);
            height = fmax(height, fabs(y));
            slope = fmax(slope, fabs(value_at(g, x + step) - y) / step);
            assert_true(!repeats || fabs(value_at(g, x + 2 * G_PI) - y) <= 1e-9 * (1 + fabs(y)));
        }
        periodic += repeats;
        if (slope < 1e-6 || height > 1e3 || !period_wraps_continuously(maker.algebra, g, maker.x))
            continue;
        assert_int_not_equal(search(&maker, g, 0.98 * height, 1e9), SLOPE_WITHIN);
        assert_int_not_equal(search(&maker, g, 1e9, 0.98 * slope), SLOPE_WITHIN);
        SlopeFinding roomy = search(&maker, g, 1.2 * height, 1.2 * slope);
        assert_true(roomy == SLOPE_WITHIN || roomy == SLOPE_UNKNOWN);
        bounded += roomy == SLOPE_WITHIN;
    }
    assert_true(periodic > 40 && bounded > 120);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_proved_holds_at_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
