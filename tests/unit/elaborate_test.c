// The front end's interface: targets, bindings, labels and families.
#include <string.h>

#include "elaborate/constant.h"
#include "graph/evaluate.h"
#include "support/language.h"
#include "support/testing.h"
#include "symbolic/print.h"
#include "term/measure.h"

#define BINDINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const GArray *networks(Language *language, const char *source, const char *const *bindings) {
    Target target = {.kind = TARGET_SOURCE, .text = source, .bindings = bindings};
    return elaborate_networks(language->elaborator, &target);
}

static const Label *label_of(Language *language, const char *source) {
    const GArray *found = networks(language, source, NULL);
    language_expect(language, "");
    const Graph *graph = g_array_index(found, NamedNetwork, 0).graph;
    return graph->kind == GRAPH_LABEL ? graph->label : NULL;
}

static void assert_rational(Language *language, const fmpq *value, const char *text) {
    assert_true(fmpq_equal(value, testing_rational(language->arena, text)));
}

// The claim's first output at one input, to 50 bits; or the error.
static double target_at(const Claim *claim, const fmpq *x, GError **error) {
    arb_t y;
    arb_init(y);
    double value =
        claim->target(claim->data, y, x, 64, error) ? arf_get_d(arb_midref(y), ARF_RND_NEAR) : 0;
    arb_clear(y);
    return value;
}

static void exports_take_bindings_and_defaults(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const char *source =
        "let two = 2 net helper = eye(1)\n"
        "export net a(d: nat, e: nat = d + 1) = affine([[1 for j in 1..d] for i in 1..e])\n"
        "export net b = helper";
    const GArray *found = networks(&language, source, BINDINGS("d=two^2"));
    assert_int_equal(found->len, 2);
    assert_string_equal(g_array_index(found, NamedNetwork, 1).name, "b");
    assert_int_equal(g_array_index(found, NamedNetwork, 0).graph->outputs, 5);

    assert_null(networks(&language, source, NULL));
    language_expect(&language, "'a' needs a value for 'd': pass -D d=VALUE");
    assert_null(networks(&language, source, BINDINGS("d=1", "dd=1")));
    language_expect(&language, "unknown parameter 'dd'");
    assert_null(networks(&language, source, BINDINGS("d=-1")));
    language_expect(&language, "<-D>:1:3: error: 'd' of 'a' must be a whole number from 0 up");
    assert_null(networks(&language, "net f = eye(1)", NULL));
    language_expect(&language, "write 'export net f'");
}

static void arguments_name_a_file_and_a_network(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    Target target = target_from_argument(arena, "a:b/c.nn:f", NULL);
    assert_string_equal(target.text, "a:b/c.nn");
    assert_string_equal(target.definition, "f");
    assert_null(target_from_argument(arena, "a.nn:b/c.nn", NULL).definition);
    assert_null(target_from_argument(arena, "c:model.onnx", NULL).definition);
}

static void claims_keep_their_standing(void **state) {
    (void)state;
    static const struct {
        const char *source;
        Standing standing;
    } cases[] = {
        {"export net f = square(2, 3)", STANDING_LEMMA},
        {"export net f = unit_size(extend(square(2, 3), 20))", STANDING_LEMMA},
        {"export net f on [0, 3] = square(2, 3)", STANDING_LEMMA},
        {"export net f keeps square(2, 3) = eye(1) @ square(2, 3)", STANDING_CLAIMED},
        {"export net f approximates x => x^2 on [0, 3] within 9/64 = square(2, 3)",
         STANDING_CLAIMED},
        {"export net f = extend(approx(x => x^2, [[0, 3]], 0.5), 30)", STANDING_PROVED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Language) language = language_open();
        const Label *label = label_of(&language, cases[i].source);
        assert_int_equal(label->claim->standing, cases[i].standing);
        assert_string_equal(label->claim->text, "x^2");
        assert_rational(&language, label->domain->sides->high, "3");
        if (cases[i].standing != STANDING_PROVED)
            assert_rational(&language, label->claim->within, "9/64");
        assert_true(target_at(label->claim, testing_rational(language.arena, "3/2"), NULL) == 2.25);
    }
}

static void exact_claims_speak_of_the_rounded_weights(void **state) {
    (void)state;
    static const char *const sources[] = {"export net f = sawtooth(3, pi)",
                                          "export net f = takagi([pi, 1 / sqrt(2)])"};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        g_auto(Language) language = language_open();
        const Graph *graph =
            g_array_index(networks(&language, sources[i], NULL), NamedNetwork, 0).graph;
        const fmpq *x = testing_rational(language.arena, "3/10");
        fmpq *y = arena_rationals(language.arena, 1);
        assert_true(graph_evaluate(graph, y, x, NULL, NULL));
        arb_t target;
        arb_init(target);
        assert_true(graph->label->claim->target(graph->label->claim->data, target, x, 1024, NULL));
        assert_true(arb_contains_fmpq(target, y) && arb_rel_accuracy_bits(target) > 512);
        arb_clear(target);
    }
}

static void a_claim_does_not_spread_past_its_domain(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const Label *label = label_of(&language, "export net f on [-1, pi] = square(2, 3)");
    assert_null(label->claim);
    assert_true(fmpq_cmp(label->domain->sides->high,
                         testing_rational(language.arena,
                                          "314159265358979323846/100000000000000000000")) > 0);
    assert_null(label_of(&language, "export net f = 2 * square(2, 3)"));
}

static void targets_without_a_formula_are_applied_at_each_point(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const Claim *claim =
        label_of(&language, "let halve(x: real) = if x <= 1 then 1 / x else halve(x / 2)\n"
                            "export net f approximates halve within 1 = eye(1)")
            ->claim;
    assert_true(target_at(claim, testing_rational(language.arena, "8"), NULL) == 1);
    g_autoptr(GError) error = NULL;
    target_at(claim, testing_rational(language.arena, "0"), &error);
    assert_non_null(strstr(error->message, "<source>:1:41: error: division by zero"));
    language_expect(&language, "");
}

static void claims_inside_a_generator_know_their_index(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const GArray *found =
        networks(&language,
                 "net g(c: real) approximates x => c * x on [0, c] within 0 = c * eye(1)\n"
                 "export net f = parallel(g(i) for i in 2..3)",
                 NULL);
    const Label *last = g_array_index(found, NamedNetwork, 0).graph->parts[1]->label;
    assert_rational(&language, last->domain->sides->high, "3");
    assert_true(target_at(last->claim, testing_rational(language.arena, "2"), NULL) == 6);
}

static const Family *family(Language *language, const char *text, const char *const *bindings) {
    Target target = {.kind = TARGET_EXPRESSION, .text = text, .bindings = bindings};
    const GPtrArray *found = elaborate_families(language->elaborator, &target);
    return found ? found->pdata[0] : NULL;
}

static void families_leave_unbound_parameters_free(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    Terms *terms = elaborator_terms(language.elaborator);
    const Family *square = family(&language, "square", BINDINGS("R=4"));
    assert_string_equal(square->heading, "square(N: nat, R = 4): 1 -> 1");
    assert_string_equal(square->claim.domain, "[-4, 4]");
    assert_null(square->at_defaults);
    const Formula *params = term_measure(terms, square->term, MEASURE_PARAMS, square->assumptions);
    assert_string_equal(formula_text(terms_algebra(terms), params), "20*N + 27");

    assert_non_null(family(&language, "(d: nat = 2) => identity(d)", NULL)->at_defaults);
    assert_int_equal(family(&language, "identity(n)", BINDINGS("n=3"))->free_count, 0);
    const Family *filtered =
        family(&language, "(n: nat) => merge(eye(1) for i in 1..n if i != 2)", NULL);
    assert_non_null(strstr(filtered->obstacle, "-D n="));
    language_expect(&language, "");
    assert_null(family(&language, "square", BINDINGS("R=1/2")));
    language_expect(&language, "R is 1/2");
}

static void constants_come_back_exact_or_close(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const struct Scope *scope = elaborate_scope(language.elaborator, NULL, BINDINGS("a=2"),
                                                (NumberBinding){"b", &(fmpq){3, 1}});
    const Constant *list =
        elaborate_constant(language.elaborator, "[a / b, sqrt(a), a > 1]", scope);
    assert_int_equal(list->count, 3);
    assert_true(list->items[0].exact && !list->items[1].exact && list->items[2].truth);
    assert_rational(&language, list->items[0].number, "2/3");
    assert_null(elaborate_constant(language.elaborator, "x => x", NULL));
    language_expect(&language, "is a function");
}

static void c_calls_the_library_on_values(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const fmpq widths[] = {{1, 1}, {4, 1}, {6, 1}, {1, 1}};
    Constant items[G_N_ELEMENTS(widths)];
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++)
        items[i] = constant_from_number(&widths[i]);
    const Constant *pieces = ELABORATE_CALL(language.elaborator, "linear_pieces",
                                            constant_from_list(items, G_N_ELEMENTS(items)));
    assert_rational(&language, pieces->number, "35");

    g_autoptr(GError) error = NULL;
    assert_null(elaborate_quietly(language.elaborator, "square(0, 2)", NULL, &error));
    assert_string_equal(error->message, "'square' requires N >= 1, but N is 0");
    assert_string_equal(diagnostics_text(language.diagnostics), "");
    assert_null(ELABORATE_CALL(language.elaborator, "linear_pieces", constant_from_bool(true)));
    language_expect(&language, "expected a list");
}

static void files_are_read_as_editors_save_them(void **state) {
    (void)state;
    language_check("\xEF\xBB\xBF# caf\xE9\r\nlet a = 1 # one\r\n\r\n\tassert a == 1\r\n", "");
    language_check("# old line ends\rassert false", "<source>:2:8: error: assertion failed");
    language_check("", "");
    language_check("\xFF\xFEl", "not UTF-16");
    language_check("let a =\xC2\xA0"
                   "1",
                   "U+00A0");
}

// The library is trusted at run time on the strength of this test.
static void the_library_meets_its_clauses(void **state) {
    (void)state;
    g_auto(Language) language = language_open();
    const GArray *reports = elaborate_check_library(language.elaborator);
    language_expect(&language, "");
    assert_true(reports->len > 50);
    for (guint i = 0; i < reports->len; i++) {
        const ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        if (report->kind == CLAUSE_ENSURES && !clause_is_proved(report->standing))
            fail_msg("not proved: %s %s", report->definition, report->text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exports_take_bindings_and_defaults),
        cmocka_unit_test(arguments_name_a_file_and_a_network),
        cmocka_unit_test(claims_keep_their_standing),
        cmocka_unit_test(exact_claims_speak_of_the_rounded_weights),
        cmocka_unit_test(a_claim_does_not_spread_past_its_domain),
        cmocka_unit_test(targets_without_a_formula_are_applied_at_each_point),
        cmocka_unit_test(claims_inside_a_generator_know_their_index),
        cmocka_unit_test(families_leave_unbound_parameters_free),
        cmocka_unit_test(constants_come_back_exact_or_close),
        cmocka_unit_test(c_calls_the_library_on_values),
        cmocka_unit_test(files_are_read_as_editors_save_them),
        cmocka_unit_test(the_library_meets_its_clauses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
