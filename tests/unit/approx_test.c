// Networks from `approx`, evaluated exactly, against their formulas in ball arithmetic.
#include "support/testing.h"

#include <math.h>

#include "approx/approx.h"
#include "graph/evaluate.h"
#include "graph/layers.h"
#include "numeric/rational.h"

enum { BITS = 2000, MOST_INPUTS = 32 };

typedef struct {
    Arena *arena;
    Graphs *graphs;
    Expressions *table;
    Box domain;
    ApproxRequest request;
    ApproxResult result;
    GError *error;
} Case;

static void case_clear(Case *c) {
    g_clear_error(&c->error);
    arena_free(c->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Case, case_clear)

static const Expression *leaf(Case *c, const char *word) {
    if (word[0] == 'x')
        return expression_input(c->table, g_ascii_strtoull(word + 1, NULL, 10));
    if (!g_str_equal(word, "pi"))
        return expression_rational(c->table, testing_rational(c->arena, word));
    arb_t pi;
    arb_init(pi);
    arb_const_pi(pi, EXPRESSION_CONSTANT_BITS);
    const Expression *constant = expression_ball(c->table, pi);
    arb_clear(pi);
    return constant;
}

// Postfix, as in "x0 x1 + sin". What is left on the stack is the outputs, and the origin of an
// operation is its name.
static void parse(Case *c, const char *postfix) {
    g_auto(GStrv) words = g_strsplit_set(postfix, " ", 0);
    const Expression **stack = ARENA_NEW(c->arena, const Expression *, g_strv_length(words));
    size_t top = 0;
    for (char **word = words; *word; word++) {
        ScalarOp kind = SCALAR_ADD;
        while (kind <= SCALAR_TANH &&
               !g_str_equal(kind == SCALAR_NEGATE ? "neg" : scalar_name(kind), *word))
            kind++;
        if (kind > SCALAR_TANH) {
            stack[top++] = leaf(c, *word);
            continue;
        }
        const Expression *right = kind < SCALAR_NEGATE ? stack[--top] : NULL;
        stack[top - 1] = expression_apply(c->table, kind, stack[top - 1], right, scalar_name(kind));
    }
    c->request.outputs = stack;
    c->request.output_count = top;
}

// `ends` is "low high" for each input; eps is 10^-digits, or 0 for negative digits.
static bool build(Case *c, const char *postfix, const char *ends, int digits) {
    *c = (Case){.arena = arena_new()};
    c->graphs = graphs_new(c->arena);
    c->table = expressions_new(c->arena);
    parse(c, postfix);
    g_auto(GStrv) words = g_strsplit(ends, " ", 0);
    size_t inputs = g_strv_length(words) / 2;
    fmpq *low = arena_rationals(c->arena, inputs), *high = arena_rationals(c->arena, inputs);
    for (size_t i = 0; i < inputs; i++) {
        fmpq_set(&low[i], testing_rational(c->arena, words[2 * i]));
        fmpq_set(&high[i], testing_rational(c->arena, words[2 * i + 1]));
    }
    fmpq *eps = arena_rationals(c->arena, 1);
    if (digits >= 0)
        fmpq_pow_si(eps, &(fmpq){10, 1}, -digits);
    c->domain = *box_between(c->arena, inputs, low, high);
    c->request.domain = &c->domain;
    c->request.eps = eps;
    return approx_build(c->graphs, &c->request, &c->result, &c->error);
}

static void enclose(arb_t y, const Expression *e, const fmpq *x) {
    static void (*const binary[])(arb_ptr, arb_srcptr, arb_srcptr, slong) = {
        [SCALAR_ADD] = arb_add,      [SCALAR_SUBTRACT] = arb_sub, [SCALAR_DIVIDE] = arb_div,
        [SCALAR_MULTIPLY] = arb_mul, [SCALAR_POWER] = arb_pow,    [SCALAR_MIN] = arb_min,
        [SCALAR_MAX] = arb_max};
    static void (*const unary[])(arb_ptr, arb_srcptr, slong) = {
        [SCALAR_NEGATE] = arb_neg_round, [SCALAR_SQRT] = arb_sqrtpos, [SCALAR_EXP] = arb_exp,
        [SCALAR_LN] = arb_log,           [SCALAR_SIN] = arb_sin,      [SCALAR_COS] = arb_cos,
        [SCALAR_TANH] = arb_tanh};
    if (!e->operand[0]) {
        arb_set_fmpq(y, e->kind == SCALAR_INPUT ? &x[e->input] : e->value, BITS);
        return;
    }
    enclose(y, e->operand[0], x);
    if (e->kind == SCALAR_POWER && e->operand[1]->value && fmpq_is_zero(e->operand[1]->radius)) {
        arb_pow_fmpq(y, y, e->operand[1]->value, BITS); // arb_pow fails on a ball about 0
    } else if (e->operand[1]) {
        arb_t right;
        arb_init(right);
        enclose(right, e->operand[1], x);
        binary[e->kind](y, y, right, BITS);
        arb_clear(right);
    } else if (e->kind == SCALAR_ABS) {
        arb_abs(y, y);
    } else if (e->kind == SCALAR_LOG2) {
        arb_log_base_ui(y, y, 2, BITS);
    } else {
        unary[e->kind](y, y, BITS);
    }
}

// Ends, points very near them, and points anywhere.
static void pick_point(fmpq *x, const Box *domain, GRand *random) {
    g_auto(Rational) part = RATIONAL_ZERO;
    for (size_t i = 0; i < domain->count; i++) {
        int style = g_rand_int_range(random, 0, 8);
        fmpq_set_si(part, style == 0 ? 0 : g_rand_int_range(random, 0, 1 << 24), 1 << 24);
        rational_shift(part, part, style == 1 ? -g_rand_int_range(random, 0, 40) : 0);
        bool from_low = g_rand_boolean(random);
        fmpq_set(&x[i], from_low ? domain->sides[i].low : domain->sides[i].high);
        fmpq_sub(&x[MOST_INPUTS], from_low ? domain->sides[i].high : domain->sides[i].low, &x[i]);
        fmpq_addmul(&x[i], part, &x[MOST_INPUTS]);
    }
}

// Fails if a point is past the claim. Gives the largest error seen, as a part of eps.
static double check_claim(Case *c, const char *postfix, size_t points) {
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    fmpq *x = arena_rationals(c->arena, MOST_INPUTS + 1);
    fmpq *y = arena_rationals(c->arena, c->request.output_count);
    double within = fmpq_get_d(c->result.within), eps = fmpq_get_d(c->request.eps), worst = 0;
    assert_true(within <= 0.99 * eps * (1 + 1e-12));
    arb_t truth, output;
    arb_init(truth);
    arb_init(output);
    for (size_t point = 0; point < points; point++) {
        pick_point(x, &c->domain, random);
        assert_true(graph_evaluate(c->result.graph, y, x, NULL, NULL));
        for (size_t i = 0; i < c->request.output_count; i++) {
            enclose(truth, c->request.outputs[i], x);
            arb_set_fmpq(output, &y[i], BITS);
            arb_sub(truth, truth, output, BITS);
            if (mag_cmp_2exp_si(arb_radref(truth), -200) > 0)
                fail_msg("%s: the formula has no sharp value", postfix);
            worst = MAX(worst, fabs(arf_get_d(arb_midref(truth), ARF_RND_DOWN)));
        }
    }
    arb_clear(truth);
    arb_clear(output);
    if (worst > within + 0x1p-200)
        fail_msg("%s: off by %g, but claims %g", postfix, worst, within);
    return eps > 0 ? worst / eps : 0;
}

typedef struct {
    size_t depth, neurons, params;
} Size;

static Size size_of(const Case *c) {
    const Layers *layers = graph_layers(c->arena, c->result.graph, SIZE_MAX, NULL);
    Size size = {.depth = layers->count};
    for (size_t i = 0; i < layers->count; i++) {
        const Affine *map = layers->layers[i].map;
        size.neurons += i > 0 ? map->columns : 0;
        size.params += map->rows * (map->columns + 1);
    }
    return size;
}

static Size checked_size(const char *postfix, const char *ends, int digits) {
    g_auto(Case) c;
    if (!build(&c, postfix, ends, digits))
        fail_msg("%s: %s", postfix, c.error->message);
    Size size = size_of(&c);
    check_claim(&c, postfix, CLAMP(10000 / (size.neurons + 1), 6, 300));
    return size;
}

static Size product_size(size_t count, const char *then, const char *ends, int digits) {
    g_autoptr(GString) postfix = g_string_new("x0"), domain = g_string_new(ends);
    for (size_t i = 1; i < count; i++) {
        g_string_append_printf(postfix, " x%zu *", i);
        g_string_append_printf(domain, " %s", ends);
    }
    g_string_append(postfix, then);
    return checked_size(postfix->str, domain->str, digits);
}

// The paper's networks have 50,225, 1,587,905 and 1,953,836 parameters.
static void products_are_smaller_than_the_papers(void **state) {
    (void)state;
    assert_in_range(product_size(8, "", "-2 2", 3).params, 1, 50225 / 8);
    assert_in_range(product_size(32, "", "-2 2", 3).params, 1, 1587905 / 7);
    assert_in_range(product_size(4, " sin", "-7/2 7/2", 1).params, 1, 1953836 / 1000);
}

static void tables_and_polynomials_are_small(void **state) {
    (void)state;
    Size pendulum = checked_size("x1 x0 sin neg 1/10 x1 * - x2 +", "-22/7 22/7 -8 8 -2 2", 3);
    assert_in_range(pendulum.neurons, 1, 50);
    assert_in_range(checked_size("x0 exp", "0 1", 10).neurons, 1, 600);
    assert_in_range(checked_size("x0 exp", "0 1", 40).neurons, 1, 8000);
    assert_in_range(checked_size("x0 sqrt", "0 1", 3).neurons, 1, 22);
    assert_in_range(checked_size("x0 sin", "-1000000 1000000", 3).neurons, 1, 70);
    // Three squarings; and one table for a whole function of one value.
    assert_in_range(checked_size("x0 x1 + 8 ^", "-1 1 -1 1", 6).neurons, 1, 130);
    assert_int_equal(checked_size("x0 x0 neg exp * x0 sin +", "0 3", 2).depth, 2);
}

static void a_shared_subterm_is_built_once(void **state) {
    (void)state;
    size_t one = checked_size("x0 x1 * tanh", "-2 2 -2 2", 3).neurons;
    size_t three =
        checked_size("x0 x1 * tanh x1 x0 * tanh neg 1 x0 x1 * tanh -", "-2 2 -2 2", 3).neurons;
    assert_int_equal(three, one);
}

static void piecewise_linear_formulas_are_exact(void **state) {
    (void)state;
    assert_int_equal(checked_size("x0 3 * x1 1/3 * - 1 + 5", "-1 1 0 2", -1).depth, 1);
    assert_int_equal(checked_size("x0 1/10 - abs", "1/10 1", -1).depth, 1);
    assert_int_equal(checked_size("x0 0 max", "-1 1", -1).neurons, 1);
    assert_int_equal(checked_size("x0 x1 max x2 max x3 max", "-1 1 -1 2 -3 1 0 1", -1).depth, 3);
    checked_size("x0 x1 - abs x2 min 1/2 max x0 + x1 abs", "-1 1 -2 2 0 3", -1);
    checked_size("x0 x1 * x1 +", "3 3 -1 1", -1);
    g_auto(Case) c, fine;
    assert_true(build(&fine, "x0 abs", "-1 1", 20));
    assert_false(fmpq_is_zero(fine.result.within));
    assert_true(build(&c, "x0 abs", "-1 1", 3));
    assert_true(fmpq_is_zero(c.result.within));
}

static void hard_formulas_keep_their_claims(void **state) {
    (void)state;
    static const struct {
        const char *postfix, *ends;
        int digits;
    } cases[] = {
        {"x0 x0 * x1 x1 * + sqrt", "-1 1 -1 1", 3},
        {"1 x0 2 ^ - sqrt", "-1 1", 3},
        {"x0 x0 3 ^ - sqrt", "0 1", 2},
        {"x0 1/10 - sqrt sqrt", "1/10 1", 2},
        {"x0 sqrt", "0 1", 6},
        {"x0 1/3 ^ x0 pi ^", "0 8", 3},
        {"1 x0 /", "1/1000 1", 7},
        {"x0 -3 ^", "-2 -1/2", 8},
        {"x0 x1 /", "-1 1 1/2 3", 4},
        {"1 x0 x0 * x0 - 3/10 + /", "-2 2", 3},
        {"x0 ln x0 log2", "1/1000000 1000000", 3},
        {"x0 tanh", "-50 50", 9},
        {"x0 cos", "-100 1000", 12},
        {"x0 pi * sin x0 abs *", "-2 2", 3},
        {"x0 x1 ^ 2 x1 ^", "1/2 2 -1 3", 3},
        {"x0 exp", "-700 60", 2},
        {"x0 exp x0 exp x1 exp + /", "-2 2 -2 2", 3},
        {"x0 x1 *", "1000000 1000001 -1/1000000 0", 12},
        {"x0 x1 * sin x0 x1 - cos max", "-3 3 -3 3", 0},
        {"x0 sin 2 ^ x0 cos 2 ^ +", "-3 3", 3},
        {"pi x0 * pi +", "-1 1", 20},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        checked_size(cases[i].postfix, cases[i].ends, cases[i].digits);
}

// A bound that is far too cautious would pass every other test.
static void the_bound_is_nearly_attained(void **state) {
    (void)state;
    g_auto(Case) c;
    assert_true(build(&c, "x0 exp x1 sin +", "0 2 0 3", 3));
    assert_true(check_claim(&c, "", 500) > 0.8);
}

static void refusals_blame_the_subexpression(void **state) {
    (void)state;
    static const struct {
        const char *postfix, *ends;
        int digits;
        const char *blame, *message;
    } cases[] = {
        {"x0 ln sin", "0 1", 3, "ln", "undefined on part of the domain"},
        {"1 x0 / 2 *", "-1 1", 3, "/", "the divisor must not be 0"},
        {"x0 sin x0 /", "-1 2", 3, "/", "undefined"},
        {"x0 x0 3 ^ - sqrt 0 *", "0 101/100", 3, "sqrt", "undefined"},
        {"x0 sqrt", "-1 10000000000000000000000000000000000000000", 3, "sqrt", "undefined"},
        {"x0 1/2 ^ 1 +", "-1 1", 3, "^", "fractional power"},
        {"x0 x0 * x0 - ln", "1/2 2", 3, "ln", "values from -0.25 to 2"},
        {"x0 0 /", "0 1", 3, "/", "divisor"},
        {"x0 x0 * 2 x0 * - 1 + sqrt", "0 3", 3, "sqrt", "cannot prove"},
        {"x0 exp exp 1 +", "0 10", 3, "exp", "too large"},
        {"x0 x0 * 1 +", "0 1", -1, "*", "eps must be positive"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Case) c;
        assert_false(build(&c, cases[i].postfix, cases[i].ends, cases[i].digits));
        assert_string_equal(c.result.blame, cases[i].blame);
        if (!strstr(c.error->message, cases[i].message))
            fail_msg("%s: %s", cases[i].postfix, c.error->message);
    }
}

static void eps_has_a_limit(void **state) {
    (void)state;
    g_auto(Case) inside, outside;
    assert_true(build(&inside, "x0 x0 *", "0 1", 120));
    assert_false(build(&outside, "x0 x0 *", "0 1", 121));
}

static void a_long_chain_needs_no_recursion(void **state) {
    (void)state;
    g_autoptr(GString) postfix = g_string_new("x0");
    for (size_t i = 0; i < 100000; i++)
        g_string_append(postfix, i % 2 ? " x0 +" : " x1 -");
    g_auto(Case) c;
    assert_true(build(&c, postfix->str, "0 1 0 1", -1));
    fmpq *y = arena_rationals(c.arena, 1);
    assert_true(graph_evaluate(c.result.graph, y, (fmpq[]){{1, 1}, {1, 2}}, NULL, NULL));
    assert_true(fmpq_equal(y, &(fmpq){25001, 1}));
}

static void append_random(GString *postfix, GRand *random, int inputs, int depth) {
    static const char *const unary[] = {"sin",          "cos",          "tanh", "abs",
                                        "neg",          "2 ^",          "3 ^",  "abs sqrt",
                                        "tanh 2 * exp", "abs 1/4 + ln", "pi *", "2 ^ 1/2 + -1 ^"};
    static const char *const binary[] = {"+", "-", "*", "*", "min", "max", "cos 3/2 + /"};
    int choice = g_rand_int_range(random, depth == 0 ? 0 : 3, depth == 0 ? 5 : 16);
    if (choice < 4) {
        g_string_append_printf(postfix, "x%d ", g_rand_int_range(random, 0, inputs));
    } else if (choice == 4) {
        g_string_append_printf(postfix, "%d/7 ", 1 + 7 * g_rand_int_range(random, -2, 3));
    } else {
        append_random(postfix, random, inputs, depth - 1);
        if (choice >= 10)
            append_random(postfix, random, inputs, depth - 1);
        g_string_append_printf(postfix, "%s ",
                               choice < 10 ? unary[g_rand_int(random) % G_N_ELEMENTS(unary)]
                                           : binary[g_rand_int(random) % G_N_ELEMENTS(binary)]);
    }
}

static void random_formulas_keep_their_claims(void **state) {
    (void)state;
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) postfix = g_string_new(""), ends = g_string_new("");
        int inputs = g_rand_int_range(random, 1, 4);
        for (int outputs = g_rand_int_range(random, 1, 3); outputs > 0; outputs--)
            append_random(postfix, random, inputs, g_rand_int_range(random, 2, 5));
        for (int i = 0; i < inputs; i++) {
            int low = g_rand_int_range(random, -3, 2);
            g_string_append_printf(ends, "%d %d/5 ", low,
                                   5 * (low + g_rand_int_range(random, 0, 5)) + 2);
        }
        int digits = seed % 8 == 0 ? 5 : g_rand_int_range(random, 0, 4);
        g_auto(Case) again;
        checked_size(g_strchomp(postfix->str), g_strchomp(ends->str), digits);
        assert_true(build(&again, postfix->str, ends->str, MIN(digits, 1)));
        const Graph *first = again.result.graph;
        assert_true(approx_build(again.graphs, &again.request, &again.result, NULL));
        assert_ptr_equal(again.result.graph, first);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_smaller_than_the_papers),
        cmocka_unit_test(tables_and_polynomials_are_small),
        cmocka_unit_test(a_shared_subterm_is_built_once),
        cmocka_unit_test(piecewise_linear_formulas_are_exact),
        cmocka_unit_test(hard_formulas_keep_their_claims),
        cmocka_unit_test(the_bound_is_nearly_attained),
        cmocka_unit_test(refusals_blame_the_subexpression),
        cmocka_unit_test(eps_has_a_limit),
        cmocka_unit_test(a_long_chain_needs_no_recursion),
        cmocka_unit_test(random_formulas_keep_their_claims),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
