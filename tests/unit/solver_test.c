// The solver alone: its verdicts on random conditions, against a search of a grid.
#include "support/testing.h"
#include "symbolic/algebra.h"
#include "symbolic/print.h"
#include "symbolic/solver.h"
#include "symbolic/valuation.h"

enum { ROUNDS = 240, VARIABLES = 3, RADIUS = 3, SIDE = 2 * RADIUS + 1 };

typedef struct {
    Algebra *algebra;
    GRand *random;
    const Formula *variables[VARIABLES];
    bool linear;
} World;

static int pick(World *world, int low, int high) {
    return g_rand_int_range(world->random, low, high + 1);
}

static const Formula *random_number(World *world, int depth) {
    static const FormulaKind KINDS[] = {FORMULA_FLOOR, FORMULA_CEIL, FORMULA_ABS,      FORMULA_MAX,
                                        FORMULA_MIN,   FORMULA_ADD,  FORMULA_MULTIPLY, FORMULA_MOD};
    Algebra *algebra = world->algebra;
    if (depth == 0)
        return formula_offset(algebra,
                              formula_multiply(algebra,
                                               formula_integer(algebra, pick(world, -3, 3)),
                                               world->variables[pick(world, 0, VARIABLES - 1)]),
                              pick(world, -2, 2));
    FormulaKind kind = KINDS[pick(world, 0, world->linear ? 5 : 7)];
    const Formula *x = random_number(world, depth - 1);
    if (kind >= FORMULA_ABS && kind <= FORMULA_CEIL)
        return formula_unary(
            algebra, kind, formula_divide(algebra, x, formula_integer(algebra, pick(world, 1, 3))));
    return formula_binary(algebra, kind, x, random_number(world, depth - 1));
}

static const Formula *random_condition(World *world, int depth) {
    if (depth == 0) {
        FormulaKind kind = pick(world, FORMULA_IS_ZERO, FORMULA_IS_NONNEGATIVE);
        return formula_unary(world->algebra, kind, random_number(world, 2));
    }
    const Formula *x = random_condition(world, depth - 1), *y = random_condition(world, depth - 1);
    return pick(world, 0, 2) ? formula_and(world->algebra, x, y)
                             : formula_implies(world->algebra, x, y);
}

// Real variables move in halves.
static bool holds_on_grid(World *world, const Formula *condition) {
    g_autoptr(Valuation) valuation = valuation_new(world->algebra);
    g_auto(Rational) value = RATIONAL_ZERO;
    for (int point = 0; point < SIDE * SIDE * SIDE; point++) {
        for (int i = 0, rest = point; i < VARIABLES; i++, rest /= SIDE) {
            fmpq_set_si(value, rest % SIDE - RADIUS, 1 + (world->variables[i]->sort == SORT_REAL));
            valuation_bind(valuation, world->variables[i], value);
        }
        const fmpq *truth = valuation_exact(valuation, condition);
        if (truth && fmpq_is_one(truth))
            return true;
    }
    return false;
}

// Nothing with a solution is excluded. On linear problems over the grid alone, all else is.
static void verdicts_agree_with_a_grid(void **state) {
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    int exclusions[2] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Arena) arena = arena_new();
        Algebra *algebra = algebra_new(arena);
        World world = {algebra, random, {0}, round % 2};
        const Formula *box = algebra->truth, *radius = formula_integer(algebra, RADIUS);
        for (int i = 0; i < VARIABLES; i++) {
            const Formula *x = world.variables[i] = formula_variable(
                algebra, "x", world.linear || pick(&world, 0, 1) ? SORT_INT : SORT_REAL);
            if (world.linear || pick(&world, 0, 1))
                box = formula_and(
                    algebra, box,
                    formula_between(algebra, formula_negate(algebra, radius), x, radius));
        }
        const Formula *claim = random_condition(&world, 2);
        bool excluded = solver_excludes(algebra, claim, box, algebra->no_variables, NULL);
        bool solved = holds_on_grid(&world, claim);
        if (excluded ? solved : !solved && world.linear)
            fail_msg("round %d: excluded is %d for %s", round, excluded,
                     formula_text(algebra, claim));
        exclusions[world.linear] += excluded && !formula_is_closed(claim);
    }
    assert_true(exclusions[0] > ROUNDS / 40 && exclusions[1] > ROUNDS / 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_agree_with_a_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
