// Known answers: exact decisions, closed sums, printing, growth and proofs.
#include <string.h>

#include "support/testing.h"
#include "symbolic/algebra.h"
#include "symbolic/polish.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/solver.h"
#include "symbolic/valuation.h"

typedef struct {
    Arena *arena;
    Algebra *algebra;
    GHashTable *names;
} Desk;

static const struct {
    const char *word;
    FormulaKind kind;
    size_t count;
} OPERATIONS[] = {
    {"+", FORMULA_ADD, 2},        {"*", FORMULA_MULTIPLY, 2},
    {"^", FORMULA_POWER, 2},      {"ceil", FORMULA_CEIL, 1},
    {"floor", FORMULA_FLOOR, 1},  {"log2", FORMULA_LOG2, 1},
    {"ln", FORMULA_LN, 1},        {"sin", FORMULA_SIN, 1},
    {"cos", FORMULA_COS, 1},      {"exp", FORMULA_EXP, 1},
    {"max", FORMULA_MAX, 2},      {"if", FORMULA_IF, 3},
    {"sum", FORMULA_SUM_OVER, 4}, {"and", FORMULA_AND, 2},
    {"all", FORMULA_ALL_OVER, 4}, {"rational", FORMULA_RATIONAL, 2},
};

static const struct {
    const char *word;
    const Formula *(*make)(Algebra *, const Formula *, const Formula *);
} SHORTHANDS[] = {{"-", formula_subtract},
                  {"/", formula_divide},
                  {"==", formula_equal},
                  {"<", formula_less},
                  {"<=", formula_at_most}};

static void read_word(Desk *desk, GPtrArray *stack, const char *word) {
    const Formula *const *top = (const Formula *const *)stack->pdata + stack->len;
    const Formula *result = g_hash_table_lookup(desk->names, word);
    size_t taken = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(OPERATIONS); i++)
        if (g_str_equal(word, OPERATIONS[i].word)) {
            taken = OPERATIONS[i].count;
            result = formula_apply(desk->algebra, OPERATIONS[i].kind, top - taken, taken);
        }
    for (size_t i = 0; i < G_N_ELEMENTS(SHORTHANDS); i++)
        if (g_str_equal(word, SHORTHANDS[i].word)) {
            taken = 2;
            result = SHORTHANDS[i].make(desk->algebra, top[-2], top[-1]);
        }
    g_ptr_array_set_size(stack, (gint)(stack->len - taken));
    formulas_add(stack, result
                            ? result
                            : formula_number(desk->algebra, testing_rational(desk->arena, word)));
}

// Reads reverse Polish notation.
static const Formula *read_formula(Desk *desk, const char *text) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(GPtrArray) stack = g_ptr_array_sized_new(1);
    for (size_t i = 0; words[i]; i++)
        read_word(desk, stack, words[i]);
    assert_int_equal(stack->len, 1);
    return stack->pdata[0];
}

static int set_up(void **state) {
    static const char *const NAMES[] = {"d", "N", "n", "k", "i", "j", "R", "eps", "x"};
    Arena *arena = arena_new();
    Desk *desk = ARENA_NEW(arena, Desk, 1);
    *desk = (Desk){arena, algebra_new(arena), arena_hash_table(arena, g_str_hash, g_str_equal)};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        g_hash_table_insert(desk->names, (gpointer)NAMES[i],
                            (gpointer)formula_variable(desk->algebra, NAMES[i],
                                                       i < 4   ? SORT_NAT
                                                       : i < 6 ? SORT_INT
                                                               : SORT_REAL));
    g_hash_table_insert(desk->names, "pi", (gpointer)formula_pi(desk->algebra));
    *state = desk;
    return 0;
}

static int tear_down(void **state) {
    arena_free(((Desk *)*state)->arena);
    return 0;
}

static const Formula *usual_assumptions(Desk *desk) {
    return read_formula(desk, "1 d <= 1 N <= and 1 k <= and 1 R < and 0 eps < and eps 1 < and");
}

static void assert_texts(Desk *desk, const char *const (*cases)[2], size_t count) {
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        const Formula *formula = read_formula(desk, cases[i][0]);
        const char *text = formula->kind == FORMULA_UNDEFINED
                               ? formula->name
                               : formula_text(desk->algebra, formula);
        if (!g_str_equal(text, cases[i][1])) {
            print_error("%s is %s, not %s\n", cases[i][0], text, cases[i][1]);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void decisions_are_exact(void **state) {
    static const char *const CASES[][2] = {
        {"8 1/3 ^ ceil", "2"},
        {"1000000000000000000000000000001 1/3 ^ ceil", "10000000001"},
        {"2 100000 ^ 1 + log2 ceil", "100001"},
        {"2 100000 ^ 1 - log2 floor", "99999"},
        {"1/8 log2", "-3"},
        {"6 log2 3 log2 - ceil", "1"},
        {"1000 ln 10 ln /", "3"},
        {"6 ln 2 ln 3 ln + / floor", "1"},
        {"2 1/2 ^ 3 1/2 ^ * 6 1/2 ^ ==", "true"},
        {"2 1/2 ^ 2 ^", "2"},
        {"pi 355/113 <", "true"},
        {"pi 163 1/2 ^ * exp floor", "262537412640768743"},
        {"pi 6 / sin", "1/2"},
        {"pi 10 rational", "3217/1024"},
        {"2 3 log2 ^", "3"},
    };
    assert_texts(*state, CASES, G_N_ELEMENTS(CASES));
}

static void faults_are_named(void **state) {
    static const char *const CASES[][2] = {
        {"1 0 / x +", "division by zero"},
        {"2 2 2 2 2 2 ^ ^ ^ ^ ^", "a power would have more than 67108864 bits"},
        {"0 log2", "only a positive number has a logarithm"},
        {"-1 1/2 ^", "a negative number has no root or fractional power"},
        {"1 sin 2 ^ 1 cos 2 ^ + 1 ==", "can't settle whether sin(1)^2 + cos(1)^2 - 1 is zero"},
        {"i 1 1000000000000 1 i / sum",
         "a sum, product or maximum has no closed form, and is too long to work out term by term"},
        {"1 2 < 3 1 0 / if", "3"},
    };
    assert_texts(*state, CASES, G_N_ELEMENTS(CASES));
}

static void limits_hold_on_both_sides(void **state) {
    Desk *desk = *state;
    Algebra *algebra = desk->algebra;
    const Formula *largest =
        formula_power(algebra, algebra->two, formula_integer(algebra, NUMBER_MAX_BITS - 2));
    assert_int_equal(largest->kind, FORMULA_NUMBER);
    assert_int_equal(formula_add(algebra, largest, largest)->kind, FORMULA_UNDEFINED);
    const Formula *nested = read_formula(desk, "x");
    for (int i = 0; i < FORMULA_MAX_HEIGHT; i++)
        nested = formula_unary(algebra, FORMULA_SIN, nested);
    assert_int_equal(formula_simplify(algebra, nested, algebra->truth)->kind, FORMULA_SIN);
    assert_int_equal(strlen(formula_text(algebra, nested)), 5 * FORMULA_MAX_HEIGHT + 1);
    assert_int_equal(formula_unary(algebra, FORMULA_SIN, nested)->kind, FORMULA_UNDEFINED);
}

static void sums_close(void **state) {
    static const char *const CASES[][2] = {
        {"i 1 n i sum", "(n^2 + n)/2"},
        {"i 1 n i 3 ^ sum", "(n^4 + 2*n^3 + n^2)/4"},
        {"i 0 n 2 i ^ sum", "2^(n + 1) - 1"},
        {"i 1 n i 2 i ^ * sum", "n*2^(n + 1) - 2^(n + 1) + 2"},
        {"i 1 n 4 n i - ^ sum", "(4^n - 1)/3"},
        {"i 1 1000000000000 i sum", "500000000000500000000000"},
        {"i 1 n j 1 i 1 sum sum i 1 n i 0 max sum ==", "true"},
        {"i 1 n 1 i / sum j 1 n 1 j / sum ==", "true"},
        {"j 1 n j R * ceil sum", "sum(ceil(i*R) for i in 1..n)"},
        {"i 1 1000 i 2 ^ 1000000 <= all", "true"},
    };
    assert_texts(*state, CASES, G_N_ELEMENTS(CASES));
}

static void formulas_read_well(void **state) {
    static const char *const CASES[][2] = {
        {"15 R log2 ceil 6 * + N 20 * +", "20*N + 6*ceil(log2(R)) + 15"},
        {"R 2 ^ 4 N 1 + ^ /", "R^2 / 4^(N + 1)"},
        {"3 R 2 ^ * 2 2 N * 1 + ^ /", "3*R^2 / 2^(2*N + 1)"},
        {"d 2 ^ 162 * d 37 * + N d 2 ^ 144 * d 12 * + * + R log2 ceil d 2 ^ 36 * d 6 * + * +",
         "N*(144*d^2 + 12*d) + ceil(log2(R))*(36*d^2 + 6*d) + 162*d^2 + 37*d"},
        {"1 x -", "1 - x"},
        {"1 eps / 1/2 ^", "sqrt(1/eps)"},
        {"-2 n ^", "(-2)^n"},
        {"eps 1 < 1 n 2 * if 1 +", "(if eps < 1 then 1 else 2*n) + 1"},
    };
    Desk *desk = *state;
    assert_texts(desk, CASES, G_N_ELEMENTS(CASES));
    assert_string_equal(formula_latex(desk->algebra, read_formula(desk, "d 2 ^ eps / ceil")),
                        "\\left\\lceil \\frac{d^{2}}{\\varepsilon} \\right\\rceil");
}

static void growth_keeps_the_dominant_terms(void **state) {
    Desk *desk = *state;
    const Formula *cost = read_formula(
        desk, "8 d log2 ceil ^ 4 d log2 ceil ^ 0 eps log2 - ceil * + d 2 ^ d log2 * + 7 +");
    assert_string_equal(
        formula_text(desk->algebra, formula_growth(desk->algebra, cost, usual_assumptions(desk))),
        "d^3 + d^2*log2(1/eps)");
}

static void the_prover_knows_rounding_and_powers(void **state) {
    static const struct {
        const char *goal;
        Verdict verdict;
    } CASES[] = {
        {"d 2 d log2 ceil ^ <=", VERDICT_PROVED},
        {"2 d log2 ceil ^ d 2 * <", VERDICT_PROVED},
        {"R 2 ^ 4 R log2 ceil ^ / 1 <=", VERDICT_PROVED},
        {"k 2 k ^ <", VERDICT_PROVED},
        {"2 d * N * d 2 ^ N 2 ^ + <=", VERDICT_PROVED},
        {"i 1 k 1 2 k 1 - ^ R log2 * eps log2 2 / - 8 k * 5 i * - 4 / + ceil <= all",
         VERDICT_PROVED},
        {"2 d log2 ceil ^ d ==", VERDICT_REFUTED},
        {"N 100000 <", VERDICT_REFUTED},
        {"n 2 ^ 2 n ^ <=", VERDICT_REFUTED},
        {"x sin 2 ^ x cos 2 ^ + 1 ==", VERDICT_UNKNOWN},
    };
    Desk *desk = *state;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        const Formula *goal = read_formula(desk, CASES[i].goal);
        Counterexample point;
        if (formula_prove(desk->algebra, goal, usual_assumptions(desk), &point) != CASES[i].verdict)
            fail_msg("wrong verdict on %s", CASES[i].goal);
        if (CASES[i].verdict == VERDICT_REFUTED)
            assert_int_equal(
                formula_substitute(desk->algebra, goal, point.variables, point.values, point.count)
                    ->kind,
                FORMULA_FALSE);
    }
}

// Only a negative n meets these assumptions.
static void counterexamples_respect_sorts(void **state) {
    Desk *desk = *state;
    const Formula *assumptions = read_formula(desk, "n 1 + i <= x i == and i 0 < and");
    assert_int_equal(formula_prove(desk->algebra, read_formula(desk, "1 n <="), assumptions, NULL),
                     VERDICT_PROVED);
}

// Each needs one of the solver's lemmas, and is given to it alone.
static void the_solver_knows_products_and_whole_numbers(void **state) {
    static const char *const CASES[][2] = {
        {"2 R * x * R R * x x * + <=", "0 0 =="},
        {"R x * x eps * + eps R * + R R * x x * + eps eps * + <=", "0 0 =="},
        {"R eps * x eps * <=", "R x <= 0 eps <= and"},
        {"n k + n k * 1 + <=", "1 n <= 1 k <= and"},
        {"n n n * <=", "0 0 =="},
        {"x x * x * x <=", "0 x <= x 1 <= and"},
        {"R x * 1/4 <=", "R x + 1 =="},
        {"n d * k * N N * N * <=", "n N <= d N <= and k N <= and"},
        {"n 2 / floor n 2 / ceil + n ==", "0 0 =="},
        {"0 1 ==", "i 2 j * == i 2 k * 1 + == and"},
    };
    Desk *desk = *state;
    Algebra *algebra = desk->algebra;
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        if (!solver_excludes(algebra, formula_not(algebra, read_formula(desk, CASES[i][0])),
                             read_formula(desk, CASES[i][1]), algebra->no_variables, NULL))
            fail_msg("not proved: %s", CASES[i][0]);
}

// No search can settle this one, so the steps must end it.
static void the_solver_gives_up(void **state) {
    Desk *desk = *state;
    const Formula *claim = read_formula(desk, "n 5 ^ k 5 ^ + d 5 ^ == 1 n k * <= and");
    assert_int_equal(
        formula_prove(desk->algebra, formula_not(desk->algebra, claim), desk->algebra->truth, NULL),
        VERDICT_UNKNOWN);
    assert_int_equal(desk->algebra->solver_failures, 1);
}

static void irrational_weights_have_256_bits(void **state) {
    Desk *desk = *state;
    g_autoptr(Valuation) valuation = valuation_new(desk->algebra);
    valuation_bind(valuation, read_formula(desk, "x"), testing_rational(desk->arena, "2"));
    const fmpq *root = valuation_rational(valuation, read_formula(desk, "x 1/2 ^"), NULL);
    g_auto(Rational) excess = RATIONAL_ZERO;
    fmpq_mul(excess, root, root);
    fmpq_sub_si(excess, excess, 2);
    assert_true(fmpz_bits(fmpq_numref(root)) <= 256 && rational_floor_log2(excess) <= -254);
}

#define DESK_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        DESK_TEST(decisions_are_exact),
        DESK_TEST(faults_are_named),
        DESK_TEST(limits_hold_on_both_sides),
        DESK_TEST(sums_close),
        DESK_TEST(formulas_read_well),
        DESK_TEST(growth_keeps_the_dominant_terms),
        DESK_TEST(the_prover_knows_rounding_and_powers),
        DESK_TEST(counterexamples_respect_sorts),
        DESK_TEST(the_solver_knows_products_and_whole_numbers),
        DESK_TEST(the_solver_gives_up),
        DESK_TEST(irrational_weights_have_256_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
