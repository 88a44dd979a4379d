// Random rates, evaluated in long doubles on a grid from small to far, against their envelopes and
// against the verdicts on inequalities whose constant is just too small or a little generous.
#include <math.h>

#include "support/testing.h"
#include "symbolic/binomials.h"
#include "symbolic/envelope.h"
#include "symbolic/order.h"
#include "symbolic/print.h"
#include "symbolic/rates.h"

enum { RATE_N, RATE_M, RATE_EPS, RATE_X, RATE_INDEX, RATE_VARIABLES };
enum { GRID_POINTS = 160, ENVELOPE_SEEDS = 700, CLAIM_SEEDS = 220, PROOF_STEPS = 6000 };

static const long double SLACK = 1e-9L;

// A variable, a number, or a kind of formula over its operands.
typedef struct Rate Rate;
struct Rate {
    FormulaKind kind;
    int variable, numerator, denominator;
    const Rate *a, *b, *c;
};

typedef struct {
    Arena *arena;
    Algebra *algebra;
    GRand *random;
    const Formula *variables[RATE_VARIABLES], *assumptions;
    bool related; // eps < x, and m <= n
    long double values[RATE_VARIABLES];
} RateWorld;

static int roll(RateWorld *world, int count) {
    return g_rand_int_range(world->random, 0, count);
}

static const Rate *rate(RateWorld *world, Rate node) {
    return arena_copy(world->arena, &node, 1, sizeof node);
}

static const Rate *number(RateWorld *world, int numerator, int denominator) {
    return rate(world, (Rate){FORMULA_NUMBER, .numerator = numerator, .denominator = denominator});
}

static const Rate *variable(RateWorld *world, int which) {
    return rate(world, (Rate){FORMULA_VARIABLE, .variable = which});
}

static const Rate *apply(RateWorld *world, FormulaKind kind, const Rate *a, const Rate *b) {
    return rate(world, (Rate){kind, .a = a, .b = b});
}

static const Rate *inverse(RateWorld *world, const Rate *a) {
    return apply(world, FORMULA_POWER, a, number(world, -1, 1));
}

static const Rate *random_leaf(RateWorld *world, bool inside) {
    int choice = roll(world, inside ? 14 : 8);
    if (choice >= 8)
        return variable(world, RATE_INDEX);
    if (choice == 4)
        return number(world, 1 + roll(world, 5), 1 + roll(world, 3));
    const Rate *leaf = variable(world, choice < 4 ? choice : choice == 5 ? RATE_EPS : RATE_N);
    return leaf->variable == RATE_EPS && roll(world, 4) ? inverse(world, leaf) : leaf;
}

// A geometric factor times a power or a logarithm of the index, for which the sum has no closed
// form.
static const Rate *random_summand(RateWorld *world) {
    const Rate *index = variable(world, RATE_INDEX);
    const Rate *shifted = apply(world, FORMULA_ADD, index, number(world, roll(world, 3), 1));
    const Rate *slow =
        roll(world, 3) ? apply(world, FORMULA_POWER, shifted, number(world, roll(world, 7) - 4, 2))
                       : apply(world, FORMULA_LOG2, shifted, NULL);
    const Rate *ratio = number(world, 1 + roll(world, 4), 2);
    return apply(world, FORMULA_MULTIPLY, slow, apply(world, FORMULA_POWER, ratio, index));
}

static const Rate *random_rate(RateWorld *world, int depth, bool inside) {
    static const FormulaKind UNARY[] = {FORMULA_CEIL, FORMULA_CEIL, FORMULA_FLOOR, FORMULA_LOG2,
                                        FORMULA_LOG2, FORMULA_LN,   FORMULA_ABS,   FORMULA_BOUNDED};
    static const FormulaKind BINARY[] = {FORMULA_ADD,      FORMULA_ADD, FORMULA_MULTIPLY,
                                         FORMULA_MULTIPLY, FORMULA_MAX, FORMULA_MIN};
    static const FormulaKind OVER[] = {FORMULA_SUM_OVER, FORMULA_SUM_OVER, FORMULA_SUM_OVER,
                                       FORMULA_MAX_OVER, FORMULA_PRODUCT_OVER};
    if (depth == 0)
        return random_leaf(world, inside);
    int choice = roll(world, 17);
    if (choice >= 14 && !inside)
        return rate(world, (Rate){OVER[roll(world, 5)], .a = number(world, roll(world, 3), 1),
                                  .b = variable(world, roll(world, 2)),
                                  .c = roll(world, 3) ? random_rate(world, MAX(depth - 1, 2), true)
                                                      : random_summand(world)});
    const Rate *a = random_rate(world, depth - 1, inside);
    const Rate *b = random_rate(world, roll(world, depth), inside);
    switch (choice) {
    case 0:
        return apply(world, FORMULA_POWER, a,
                     number(world, roll(world, 7) - 2, 1 + roll(world, 3)));
    case 1:
        return apply(world, FORMULA_POWER, number(world, 1 + roll(world, 4), 1 + roll(world, 2)),
                     a);
    case 2:
        return apply(world, FORMULA_POWER, a,
                     roll(world, 2) ? inverse(world, variable(world, RATE_N)) : b);
    case 5: // (1 + a/n)^n
        a = apply(world, FORMULA_MULTIPLY, a, inverse(world, variable(world, RATE_N)));
        return apply(world, FORMULA_POWER, apply(world, FORMULA_ADD, number(world, 1, 1), a),
                     variable(world, RATE_N));
    case 6: // -1 / log2(1 - eps)
        if (roll(world, 2))
            return apply(world, FORMULA_CEIL, a, NULL);
        b = apply(world, FORMULA_MULTIPLY, number(world, -1, 1 + roll(world, 2)),
                  variable(world, RATE_EPS));
        b = apply(world, FORMULA_LOG2, apply(world, FORMULA_ADD, number(world, 1, 1), b), NULL);
        return apply(world, FORMULA_MULTIPLY,
                     apply(world, FORMULA_MULTIPLY, number(world, -1, 1), a), inverse(world, b));
    case 3:
        return apply(world, FORMULA_ADD, a,
                     apply(world, FORMULA_MULTIPLY, number(world, -1, 1 + roll(world, 3)), b));
    case 4:
        return roll(world, 2) ? apply(world, FORMULA_MOD, a, b)
                              : rate(world, (Rate){FORMULA_IF, .a = a, .b = b,
                                                   .c = random_leaf(world, inside)});
    default:
        return choice < 10 ? apply(world, UNARY[roll(world, 8)], a, NULL)
                           : apply(world, BINARY[roll(world, 6)], a, b);
    }
}

// An `if` tests whether its third operand is above 2. A bounded part hides its operand.
static const Formula *build(RateWorld *world, const Rate *node) {
    Algebra *algebra = world->algebra;
    if (node->kind == FORMULA_VARIABLE)
        return world->variables[node->variable];
    if (node->kind == FORMULA_NUMBER)
        return formula_divide(algebra, formula_integer(algebra, node->numerator),
                              formula_integer(algebra, node->denominator));
    const Formula *a = build(world, node->a), *b = node->b ? build(world, node->b) : NULL;
    if (node->kind == FORMULA_IF)
        return formula_if(algebra,
                          formula_less(algebra, formula_integer(algebra, 2), build(world, node->c)),
                          a, b);
    if (node->kind == FORMULA_BOUNDED) {
        const Formula *args[] = {
            formula_call(algebra, SORT_REAL, formula_symbol(algebra, "itself"), &a, 1),
            formula_unary(algebra, FORMULA_FLOOR, a), formula_unary(algebra, FORMULA_CEIL, a)};
        return formula_apply(algebra, FORMULA_BOUNDED, args, G_N_ELEMENTS(args));
    }
    if (node->c)
        return formula_over(algebra, node->kind, (IndexRange){world->variables[RATE_INDEX], a, b},
                            build(world, node->c));
    return b ? formula_binary(algebra, node->kind, a, b) : formula_unary(algebra, node->kind, a);
}

// NAN where it has no value, or where rounding errors could move it by a jump.
static long double combine(FormulaKind kind, long double a, long double b) {
    bool near_jump = a != roundl(a) && fabsl(a - roundl(a)) < SLACK * fmaxl(1, fabsl(a));
    switch (kind) {
    case FORMULA_ADD:
    case FORMULA_SUM_OVER:
        return (a != -b || fabsl(a) > 1e3L) && fabsl(a + b) < 1e-6L * fabsl(a) ? NAN : a + b;
    case FORMULA_MULTIPLY:
    case FORMULA_PRODUCT_OVER:
        return a * b;
    case FORMULA_POWER:
        if (a == 0)
            return b > 0 ? 0 : NAN;
        return powl(a, b) == 0 ? NAN : powl(a, b);
    case FORMULA_MIN:
        return fminl(a, b);
    case FORMULA_CEIL:
        return near_jump ? NAN : ceill(a);
    case FORMULA_FLOOR:
        return near_jump ? NAN : floorl(a);
    case FORMULA_MOD:
        return a != roundl(a) || b != roundl(b) || fabsl(a) > 1e15L ? NAN : a - b * floorl(a / b);
    case FORMULA_LOG2:
        return log2l(a);
    case FORMULA_LN:
        return logl(a);
    case FORMULA_BOUNDED:
        return a;
    case FORMULA_ABS:
        return fabsl(a);
    default:
        return fmaxl(a, b);
    }
}

static long double finite_or_nan(long double x) {
    return x == 0 || (fabsl(x) < 1e300L && fabsl(x) > 1e-300L) ? x : NAN;
}

static long double evaluate(RateWorld *world, const Rate *node) {
    if (node->kind == FORMULA_VARIABLE)
        return world->values[node->variable];
    if (node->kind == FORMULA_NUMBER)
        return (long double)node->numerator / node->denominator;
    long double a = evaluate(world, node->a), b = node->b ? evaluate(world, node->b) : 0;
    if (isnan(a) || isnan(b))
        return NAN;
    if (node->kind == FORMULA_IF)
        return evaluate(world, node->c) > 2 ? a : b;
    if (!node->c)
        return finite_or_nan(combine(node->kind, a, b));
    if (b > 100 || (node->kind == FORMULA_MAX_OVER && a > b))
        return NAN;
    long double total = node->kind == FORMULA_MAX_OVER ? -INFINITY : node->kind != FORMULA_SUM_OVER;
    for (int i = (int)a; i <= (int)b && !isnan(total); i++) {
        world->values[RATE_INDEX] = i;
        long double term = evaluate(world, node->c);
        total = isnan(term) ? NAN : finite_or_nan(combine(node->kind, total, term));
    }
    return total;
}

static RateWorld new_world(Arena *arena, guint32 seed) {
    static const char *const NAMES[] = {"n", "m", "eps", "x", "i"};
    static const Sort SORTS[] = {SORT_NAT, SORT_NAT, SORT_REAL, SORT_REAL, SORT_INT};
    RateWorld world = {arena, algebra_new(arena), g_rand_new_with_seed(seed),
                       .related = seed % 4 == 0};
    arena_defer(arena, (GDestroyNotify)g_rand_free, world.random);
    Algebra *algebra = world.algebra;
    const Formula **v = world.variables;
    for (size_t i = 0; i < RATE_VARIABLES; i++)
        v[i] = formula_variable(algebra, NAMES[i], SORTS[i]);
    const Formula *zero = formula_integer(algebra, 0), *one = formula_integer(algebra, 1);
    const Formula *facts[] = {formula_at_most(algebra, one, v[RATE_N]),
                              formula_less(algebra, zero, v[RATE_EPS]),
                              formula_less(algebra, v[RATE_EPS], one),
                              formula_less(algebra, zero, v[RATE_X]),
                              formula_less(algebra, v[RATE_EPS], v[RATE_X]),
                              formula_at_most(algebra, v[RATE_M], v[RATE_N])};
    world.assumptions = formula_apply(algebra, FORMULA_AND, facts, world.related ? 6 : 4);
    return world;
}

static void move_to_random_point(RateWorld *world) {
    static const long double WHOLE[] = {0, 1, 1,  2,  2,   3,    4,          5,
                                        8, 9, 17, 33, 100, 1025, 0x1p30L + 1};
    static const long double SHARES[] = {0x1p-40L, 0x1p-9L, 0.125L,     0.25L,
                                         0.375L,   0.5L,    1 - 0x1p-9L};
    long double *v = world->values;
    do {
        v[RATE_N] = WHOLE[1 + roll(world, G_N_ELEMENTS(WHOLE) - 1)];
        v[RATE_M] = WHOLE[roll(world, G_N_ELEMENTS(WHOLE))];
        v[RATE_EPS] = SHARES[roll(world, G_N_ELEMENTS(SHARES))];
        v[RATE_X] = SHARES[roll(world, G_N_ELEMENTS(SHARES))] * (roll(world, 2) ? 8 : 4096);
    } while (world->related && (v[RATE_EPS] >= v[RATE_X] || v[RATE_M] > v[RATE_N]));
}

// The value of a formula without binders, by the same long doubles.
static long double value_of(RateWorld *world, const Formula *x) {
    if (x->kind == FORMULA_NUMBER)
        return fmpq_get_d(x->number);
    for (size_t i = 0; i < RATE_VARIABLES; i++)
        if (x == world->variables[i])
            return world->values[i];
    if (x->kind < FORMULA_ADD ||
        (x->kind > FORMULA_MOD && x->kind != FORMULA_LOG2 && x->kind != FORMULA_LN))
        return NAN;
    long double total = value_of(world, x->args[0]);
    for (size_t i = x->count > 1; i < x->count && !isnan(total); i++) {
        long double next = value_of(world, x->args[i]);
        total = isnan(next) ? NAN : finite_or_nan(combine(x->kind, total, next));
    }
    return total;
}

static void envelopes_hold(G_GNUC_UNUSED void **state) {
    size_t compared = 0;
    for (guint32 seed = 0; seed < ENVELOPE_SEEDS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RateWorld world = new_world(arena, seed);
        const Rate *node = random_rate(&world, 2 + (int)seed % 3, false);
        const Formula *formula = build(&world, node);
        for (EnvelopeSide side = SIDE_LOWER; side <= SIDE_UPPER; side += 2) {
            const Formula *bound =
                formula_envelope(world.algebra, formula, world.assumptions, side);
            for (int point = 0; bound && point < GRID_POINTS / 4; point++) {
                move_to_random_point(&world);
                long double value = evaluate(&world, node), limit = value_of(&world, bound);
                compared += !isnan(value - limit);
                if (side * (value - limit) > 1e-6L * (fabsl(value) + 1))
                    fail_msg("seed %u: %s is %Lg, past %s = %Lg", seed,
                             formula_text(world.algebra, formula), value,
                             formula_text(world.algebra, bound), limit);
            }
        }
    }
    assert_true(compared > 20 * (size_t)ENVELOPE_SEEDS);
}

// The largest ratio on the grid, among the points where both sides are positive.
static long double largest_ratio(RateWorld *world, const Rate *left, const Rate *right) {
    long double largest = 0;
    for (int point = 0; point < GRID_POINTS; point++) {
        move_to_random_point(world);
        long double a = evaluate(world, left), b = evaluate(world, right);
        if (a > 1e-6L && b > 1e-6L)
            largest = fmaxl(largest, a / b);
    }
    return largest;
}

// The rate with some of its roundings dropped and some parts replaced, so that the two are close.
static const Rate *varied(RateWorld *world, const Rate *node) {
    if (!node || !node->a)
        return node;
    if ((node->kind == FORMULA_CEIL || node->kind == FORMULA_FLOOR) && roll(world, 3))
        return varied(world, node->a);
    if (node->c && node->kind != FORMULA_IF)
        return roll(world, 2)
                   ? random_rate(world, 2, false)
                   : apply(world, FORMULA_POWER, node->b, number(world, roll(world, 6), 2));
    if (roll(world, 6) == 0)
        return random_rate(world, 1, false);
    return rate(world, (Rate){node->kind, .a = varied(world, node->a), .b = varied(world, node->b),
                              .c = node->c});
}

static const Formula *scaled_claim(RateWorld *world, const Formula *left, const Formula *factor,
                                   const Formula *right) {
    return formula_at_most(world->algebra, left, formula_multiply(world->algebra, factor, right));
}

static bool proves_with(RateWorld *world, const Formula *left, long double factor,
                        const Formula *right) {
    Algebra *algebra = world->algebra;
    const char *reason = NULL;
    const Formula *number = formula_divide(
        algebra, formula_integer(algebra, (slong)(factor * 4096)), formula_integer(algebra, 4096));
    return rates_prove(algebra, scaled_claim(world, left, number, right), world->assumptions,
                       PROOF_STEPS, &reason);
}

static void only_true_constants_are_proved(G_GNUC_UNUSED void **state) {
    size_t proved = 0;
    for (guint32 seed = 0; seed < CLAIM_SEEDS; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RateWorld world = new_world(arena, seed);
        const Rate *a = random_rate(&world, 2 + (int)seed % 2, false);
        const Rate *b =
            apply(&world, FORMULA_ADD, varied(&world, a), number(&world, roll(&world, 2), 1));
        if (seed % 3 == 0) {
            const Rate *swapped = a;
            a = b;
            b = swapped;
        }
        long double ratio = largest_ratio(&world, a, b);
        const Formula *left = build(&world, a), *right = build(&world, b);
        if (ratio < 0.01L || ratio > 1e12L)
            continue;
        if (proves_with(&world, left, ratio * 0.999L, right))
            fail_msg("seed %u: proved %s <= %Lg * (%s)", seed, formula_text(world.algebra, left),
                     ratio * 0.999L, formula_text(world.algebra, right));
        proved += proves_with(&world, left, ratio * 1.5L, right);
    }
    assert_true(proved > CLAIM_SEEDS / 4);
}

// c * n^a * log2(2n)^b / eps^e, whose order among others is known.
static const Formula *monomial(RateWorld *world, const int *halves) {
    Algebra *algebra = world->algebra;
    const Formula *two = formula_integer(algebra, 2), *n = world->variables[RATE_N];
    const Formula *bases[] = {
        n, formula_unary(algebra, FORMULA_LOG2, formula_multiply(algebra, two, n)),
        formula_divide(algebra, two, world->variables[RATE_EPS])};
    const Formula *product = formula_integer(algebra, 1 + roll(world, 1000));
    for (size_t i = 0; i < G_N_ELEMENTS(bases); i++) {
        const Formula *exponent = formula_divide(algebra, formula_integer(algebra, halves[i]), two);
        product = formula_multiply(algebra, product, formula_power(algebra, bases[i], exponent));
    }
    return product;
}

static void orders_follow_the_exponents(G_GNUC_UNUSED void **state) {
    for (guint32 seed = 0; seed < CLAIM_SEEDS / 5; seed++) {
        g_autoptr(Arena) arena = arena_new();
        RateWorld world = new_world(arena, 4 * seed + 1);
        Algebra *algebra = world.algebra;
        int a[] = {roll(&world, 3), roll(&world, 4), roll(&world, 2)};
        int b[] = {roll(&world, 3), roll(&world, 4), roll(&world, 3)};
        bool bounded = a[2] <= b[2] && (a[0] < b[0] || (a[0] == b[0] && a[1] <= b[1]));
        const Formula *constant = formula_variable(algebra, "c", SORT_NAT);
        const Formula *left = formula_unary(algebra, FORMULA_CEIL, monomial(&world, a));
        const Formula *goal = scaled_claim(&world, left, constant, monomial(&world, b));
        OrderVerdict found = order_decide(algebra, goal, world.assumptions, constant,
                                          (ProofQuestion){goal, world.assumptions});
        if (found.verdict != (bounded ? VERDICT_PROVED : VERDICT_REFUTED))
            fail_msg("seed %u: verdict %d on %s", seed, found.verdict, formula_text(algebra, goal));
    }
}

static void binomials_lie_within_their_bounds(G_GNUC_UNUSED void **state) {
    g_autoptr(Arena) arena = arena_new();
    RateWorld world = new_world(arena, 1);
    Algebra *algebra = world.algebra;
    const Formula *const *v = world.variables, *truth = formula_bool(algebra, true);
    IndexRange range = {v[RATE_INDEX], formula_integer(algebra, 1), v[RATE_M]};
    const Formula *top = formula_offset(algebra, formula_add(algebra, v[RATE_N], v[RATE_M]), 1);
    const Formula *binomial =
        formula_divide(algebra,
                       formula_over(algebra, FORMULA_PRODUCT_OVER, range,
                                    formula_subtract(algebra, top, range.index)),
                       formula_over(algebra, FORMULA_PRODUCT_OVER, range, range.index));
    for (int i = 0; i < BINOMIAL_BOUNDS; i++) {
        const Formula *sign = formula_integer(algebra, i < BINOMIAL_BOUNDS / 2 ? -1 : 1);
        const Formula *low =
            binomials_bound(algebra, formula_multiply(algebra, sign, binomial), truth, i);
        for (slong point = 0; point < 144; point++) {
            const Formula *values[] = {formula_integer(algebra, point / 12),
                                       formula_integer(algebra, point % 12)};
            const Formula *holds =
                formula_at_most(algebra, low, formula_multiply(algebra, sign, binomial));
            assert_ptr_equal(formula_substitute(algebra, holds, v, values, 2), truth);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(envelopes_hold),
        cmocka_unit_test(only_true_constants_are_proved),
        cmocka_unit_test(binomials_lie_within_their_bounds),
        cmocka_unit_test(orders_follow_the_exponents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
