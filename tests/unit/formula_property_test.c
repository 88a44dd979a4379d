// Random expressions, evaluated directly on rationals, against everything that formulas do with
// them: normal forms, closed sums, valuations, simplification, intervals and proofs.
#include "support/testing.h"
#include "symbolic/interval.h"
#include "symbolic/polish.h"
#include "symbolic/print.h"
#include "symbolic/prove.h"
#include "symbolic/rates.h"
#include "symbolic/valuation.h"

enum { PARAMETERS = 3, MAX_VARIABLES = 8, POINTS = 8, SEEDS = 10000, ROUNDS = 150 };

// A variable, a number, or a kind of formula over its operands.
typedef struct Tree Tree;
struct Tree {
    FormulaKind kind;
    size_t variable;
    slong numerator, denominator;
    const Tree *operands[3];
};

typedef struct {
    Arena *arena;
    Algebra *algebra;
    GRand *random;
    const Formula *variables[MAX_VARIABLES]; // a nat, an int, a real, then indices
    fmpq *values;
} World;

static int roll(World *world, int count) {
    return g_rand_int_range(world->random, 0, count);
}

static const Tree *node(World *world, Tree tree) {
    return arena_copy(world->arena, &tree, 1, sizeof tree);
}

static const Tree *number(World *world, slong numerator, slong denominator) {
    return node(world, (Tree){FORMULA_NUMBER, 0, numerator, denominator, {NULL}});
}

static const Tree *operation(World *world, FormulaKind kind, const Tree *a, const Tree *b) {
    return node(world, (Tree){.kind = kind, .operands = {a, b}});
}

static const Tree *whole_leaf(World *world, size_t scope) {
    size_t variable = roll(world, (int)scope + 1);
    if (variable == 2 || variable == scope)
        return scope > PARAMETERS && roll(world, 2)
                   ? node(world, (Tree){.kind = FORMULA_VARIABLE, .variable = scope - 1})
                   : number(world, roll(world, 6) - 1, 1);
    return node(world, (Tree){.kind = FORMULA_VARIABLE, .variable = variable});
}

static const Tree *random_number(World *world, size_t scope, int depth);

static const Tree *random_condition(World *world, size_t scope, int depth) {
    int choice = roll(world, depth > 1 ? 6 : 3);
    if (choice < 3)
        return operation(world, FORMULA_IS_ZERO + choice,
                         operation(world, FORMULA_ADD, random_number(world, scope, depth - 1),
                                   operation(world, FORMULA_MULTIPLY, number(world, -1, 1),
                                             whole_leaf(world, scope))),
                         NULL);
    const Tree *first = random_condition(world, scope, depth - 1);
    return operation(world, FORMULA_NOT + choice - 3, first,
                     choice == 3 ? NULL : random_condition(world, scope, depth - 1));
}

static const Tree *random_number(World *world, size_t scope, int depth) {
    static const FormulaKind KINDS[] = {
        FORMULA_ADD,   FORMULA_ADD,      FORMULA_MULTIPLY, FORMULA_MULTIPLY,     FORMULA_POWER,
        FORMULA_POWER, FORMULA_ABS,      FORMULA_FLOOR,    FORMULA_CEIL,         FORMULA_MIN,
        FORMULA_MAX,   FORMULA_MOD,      FORMULA_IF,       FORMULA_SUM_OVER,     FORMULA_SUM_OVER,
        FORMULA_LOG2,  FORMULA_MAX_OVER, FORMULA_NUMBER,   FORMULA_PRODUCT_OVER, FORMULA_VARIABLE};
    FormulaKind kind = KINDS[roll(world, G_N_ELEMENTS(KINDS))];
    if (depth <= 0 || kind == FORMULA_VARIABLE)
        return roll(world, 4) ? whole_leaf(world, scope)
                              : node(world, (Tree){.kind = FORMULA_VARIABLE, .variable = 2});
    if (kind == FORMULA_NUMBER)
        return number(world, roll(world, 13) - 4, 1 + roll(world, 4));
    Tree tree = {.kind = kind, .variable = scope};
    if (kind >= FORMULA_SUM_OVER) {
        tree.operands[0] = whole_leaf(world, scope);
        tree.operands[1] = whole_leaf(world, scope);
        tree.operands[2] = random_number(world, scope + 1, depth - 1);
    } else if (kind == FORMULA_IF) {
        tree.operands[0] = random_condition(world, scope, depth - 1);
        tree.operands[1] = random_number(world, scope, depth - 1);
        tree.operands[2] = random_number(world, scope, depth - 1);
    } else {
        tree.operands[0] = kind == FORMULA_POWER && roll(world, 2)
                               ? number(world, 1 + roll(world, 4), 1 + roll(world, 2))
                               : random_number(world, scope, depth - 1);
        if (kind == FORMULA_POWER)
            tree.operands[1] = whole_leaf(world, scope);
        else if (kind < FORMULA_POWER || (kind >= FORMULA_MIN && kind <= FORMULA_MOD))
            tree.operands[1] = random_number(world, scope, depth - 1);
    }
    return node(world, tree);
}

// FORMULA_LOG2 stands for floor(log2(x)), which is rational.
static const Formula *build(World *world, const Tree *tree) {
    Algebra *algebra = world->algebra;
    if (tree->kind == FORMULA_VARIABLE)
        return world->variables[tree->variable];
    if (tree->kind == FORMULA_NUMBER)
        return formula_divide(algebra, formula_integer(algebra, tree->numerator),
                              formula_integer(algebra, tree->denominator));
    const Formula *args[4] = {world->variables[tree->variable]};
    size_t count = tree->kind >= FORMULA_SUM_OVER;
    for (size_t i = 0; i < 3 && tree->operands[i]; i++)
        args[count++] = build(world, tree->operands[i]);
    const Formula *result = formula_apply(algebra, tree->kind, args, count);
    return tree->kind == FORMULA_LOG2 ? formula_unary(algebra, FORMULA_FLOOR, result) : result;
}

static bool evaluate(World *world, fmpq *result, const Tree *tree);

static bool evaluate_over(World *world, fmpq *result, const Tree *tree, slong low, slong high) {
    g_auto(Rational) term = RATIONAL_ZERO;
    fmpq_set_si(result, tree->kind == FORMULA_PRODUCT_OVER, 1);
    for (slong i = low; i <= high; i++) {
        fmpq_set_si(world->values + tree->variable, i, 1);
        if (!evaluate(world, term, tree->operands[2]))
            return false;
        if (tree->kind != FORMULA_MAX_OVER)
            (tree->kind == FORMULA_SUM_OVER ? fmpq_add : fmpq_mul)(result, result, term);
        else if (i == low || fmpq_cmp(term, result) > 0)
            fmpq_set(result, term);
    }
    return tree->kind != FORMULA_MAX_OVER || low <= high;
}

static void round_down(fmpq *x) {
    fmpz_fdiv_q(fmpq_numref(x), fmpq_numref(x), fmpq_denref(x));
    fmpz_one(fmpq_denref(x));
}

static bool evaluate_unary(fmpq *x, FormulaKind kind) {
    int sign = fmpq_sgn(x);
    slong exponent = 0;
    if (kind == FORMULA_ABS) {
        fmpq_abs(x, x);
    } else if (kind == FORMULA_FLOOR) {
        round_down(x);
    } else if (kind == FORMULA_CEIL) {
        fmpq_neg(x, x);
        round_down(x);
        fmpq_neg(x, x);
    } else if (kind == FORMULA_LOG2) {
        for (; sign > 0 && fmpq_cmp_ui(x, 1) < 0; exponent--)
            fmpq_mul_2exp(x, x, 1);
        for (; fmpq_cmp_ui(x, 2) >= 0; exponent++)
            fmpq_div_2exp(x, x, 1);
        fmpq_set_si(x, exponent, 1);
    } else {
        fmpq_set_si(x,
                    kind == FORMULA_IS_POSITIVE      ? sign > 0
                    : kind == FORMULA_IS_NONNEGATIVE ? sign >= 0
                                                     : sign == 0,
                    1);
    }
    return kind != FORMULA_LOG2 || sign > 0;
}

// False where it is undefined.
static bool evaluate(World *world, fmpq *result, const Tree *tree) {
    FormulaKind kind = tree->kind;
    if (kind == FORMULA_VARIABLE)
        fmpq_set(result, world->values + tree->variable);
    if (kind == FORMULA_NUMBER)
        fmpq_set_si(result, tree->numerator, tree->denominator);
    if (!tree->operands[0] || !evaluate(world, result, tree->operands[0]))
        return !tree->operands[0];
    if (kind == FORMULA_IF)
        return evaluate(world, result, tree->operands[fmpq_is_zero(result) ? 2 : 1]);
    if (!tree->operands[1])
        return evaluate_unary(result, kind);
    g_auto(Rational) other = RATIONAL_ZERO;
    g_auto(Rational) quotient = RATIONAL_ZERO;
    if (!evaluate(world, other, tree->operands[1]))
        return false;
    if (kind >= FORMULA_SUM_OVER)
        return evaluate_over(world, result, tree, *fmpq_numref(result), *fmpq_numref(other));
    if ((kind == FORMULA_MOD && fmpq_is_zero(other)) ||
        (kind == FORMULA_POWER && fmpq_is_zero(result) && fmpq_sgn(other) < 0))
        return false;
    if (kind == FORMULA_ADD || kind == FORMULA_MULTIPLY) {
        (kind == FORMULA_ADD ? fmpq_add : fmpq_mul)(result, result, other);
    } else if (kind == FORMULA_POWER) {
        fmpq_pow_si(result, result, *fmpq_numref(other));
    } else if (kind == FORMULA_MOD) {
        fmpq_div(quotient, result, other);
        round_down(quotient);
        fmpq_submul(result, quotient, other);
    } else if ((fmpq_cmp(other, result) > 0) == (kind == FORMULA_MAX || kind == FORMULA_OR)) {
        fmpq_set(result, other);
    }
    return true;
}

static World new_world(Arena *arena, guint32 seed) {
    static const char *const NAMES[MAX_VARIABLES] = {"n", "z", "x", "a", "b", "c", "d", "e"};
    World world = {arena,
                   algebra_new(arena),
                   g_rand_new_with_seed(seed),
                   {NULL},
                   arena_rationals(arena, MAX_VARIABLES)};
    arena_defer(arena, (GDestroyNotify)g_rand_free, world.random);
    for (size_t i = 0; i < MAX_VARIABLES; i++)
        world.variables[i] =
            formula_variable(world.algebra, NAMES[i], i < PARAMETERS ? (Sort)i : SORT_INT);
    return world;
}

static void move_to_random_point(World *world) {
    fmpq_set_si(world->values, roll(world, 5), 1);
    fmpq_set_si(world->values + 1, roll(world, 7) - 2, 1);
    fmpq_set_si(world->values + 2, roll(world, 13) - 4, 1 + roll(world, 3));
}

static bool holds(World *world, const Tree *condition, bool wanted) {
    g_auto(Rational) truth = RATIONAL_ZERO;
    return evaluate(world, truth, condition) && fmpq_is_one(truth) == wanted;
}

static void check_value(World *world, const Formula *formula, const fmpq *expected,
                        const char *what, const Formula *source, guint32 seed) {
    Algebra *algebra = world->algebra;
    g_autoptr(Valuation) valuation = valuation_new(algebra);
    for (size_t i = 0; i < PARAMETERS; i++)
        valuation_bind(valuation, world->variables[i], world->values + i);
    const fmpq *quick = valuation_exact(valuation, formula);
    const Formula *closed = valuation_close(valuation, formula);
    if (!quick || !fmpq_equal(quick, expected) || closed != formula_number(algebra, expected))
        fail_msg("seed %u: %s %s of %s gives %s, not %s, at %g %g %g", seed, what,
                 formula_text(algebra, formula), formula_text(algebra, source),
                 formula_text(algebra, closed),
                 formula_text(algebra, formula_number(algebra, expected)),
                 fmpq_get_d(world->values), fmpq_get_d(world->values + 1),
                 fmpq_get_d(world->values + 2));
}

static bool is_beyond(const fmpq *end, bool open, const fmpq *value, int side) {
    return end && side * fmpq_cmp(value, end) + open > 0;
}

static void formulas_keep_their_values(G_GNUC_UNUSED void **state) {
    size_t checked = 0;
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        World world = new_world(arena, seed);
        Algebra *algebra = world.algebra;
        const Tree *tree = random_number(&world, PARAMETERS, 2 + (int)seed % 3);
        const Tree *premise = random_condition(&world, PARAMETERS, 1 + (int)seed % 2);
        const Formula *formula = build(&world, tree), *assumptions = build(&world, premise);
        g_auto(Rational) expected = RATIONAL_ZERO;
        for (int point = 0; point < POINTS; point++) {
            move_to_random_point(&world);
            if (!evaluate(&world, expected, tree))
                continue;
            check_value(&world, formula, expected, "the normal form", formula, seed);
            if (!holds(&world, premise, true))
                continue;
            check_value(&world, formula_simplify(algebra, formula, assumptions), expected,
                        "the simplification", formula, seed);
            if (seed % 32 == 0)
                check_value(&world, formula_polish(algebra, formula, assumptions), expected,
                            "the polished form", formula, seed);
            Interval values = formula_interval(algebra, formula, assumptions);
            if (is_beyond(values.low, values.low_open, expected, -1) ||
                is_beyond(values.high, values.high_open, expected, 1))
                fail_msg("seed %u: %s leaves its interval", seed, formula_text(algebra, formula));
            if (surely_whole(algebra, formula, assumptions))
                assert_true(fmpz_is_one(fmpq_denref(expected)));
            checked++;
        }
    }
    assert_true(checked > SEEDS);
}

static void verdicts_are_right(G_GNUC_UNUSED void **state) {
    size_t counts[3] = {0};
    g_autoptr(Arena) arena = arena_new();
    World world = new_world(arena, 1);
    Algebra *algebra = world.algebra;
    for (int round = 0; round < ROUNDS; round++) {
        const Tree *goal = random_condition(&world, PARAMETERS, 3);
        const Tree *premise =
            operation(&world, FORMULA_AND, random_condition(&world, PARAMETERS, 2),
                      random_condition(&world, PARAMETERS, 1));
        Counterexample found;
        Verdict verdict =
            formula_prove(algebra, build(&world, goal), build(&world, premise), &found);
        counts[verdict]++;
        for (int point = 0; verdict == VERDICT_PROVED && point < 20 * POINTS; point++) {
            move_to_random_point(&world);
            if (holds(&world, premise, true) && holds(&world, goal, false))
                fail_msg("round %d: proved %s from %s", round,
                         formula_text(algebra, build(&world, goal)),
                         formula_text(algebra, build(&world, premise)));
        }
        for (size_t i = 0; verdict == VERDICT_REFUTED && i < found.count; i++)
            fmpq_set(world.values + found.variables[i]->sort, found.values[i]->number);
        if (verdict == VERDICT_REFUTED)
            assert_false(holds(&world, goal, true) || holds(&world, premise, false));
    }
    assert_true(counts[VERDICT_PROVED] > ROUNDS / 10 && counts[VERDICT_REFUTED] > ROUNDS / 10);
}

// The comparison of rates alone, with no search for counterexamples to shield it.
static void rates_prove_only_what_holds(G_GNUC_UNUSED void **state) {
    enum { STEPS = 2000 };
    size_t proved = 0;
    for (guint32 seed = 0; seed < 4 * ROUNDS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        World world = new_world(arena, seed);
        const Tree *goal = random_condition(&world, PARAMETERS, 3);
        const Tree *premise = random_condition(&world, PARAMETERS, 2);
        const Formula *claim = build(&world, goal), *assumptions = build(&world, premise);
        const char *reason = NULL;
        if (!rates_prove(world.algebra, claim, assumptions, STEPS, &reason))
            continue;
        proved++;
        for (int point = 0; point < 10 * POINTS; point++) {
            move_to_random_point(&world);
            if (holds(&world, premise, true) && holds(&world, goal, false))
                fail_msg("seed %u: proved %s from %s", seed, formula_text(world.algebra, claim),
                         formula_text(world.algebra, assumptions));
        }
    }
    assert_true(proved > ROUNDS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formulas_keep_their_values),
        cmocka_unit_test(verdicts_are_right),
        cmocka_unit_test(rates_prove_only_what_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
