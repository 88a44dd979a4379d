// The .nnet reader on a network small enough to work out: 10 * (3 * relu(u - v) + 1) + 5, where
// u = (clip(x, 0, 4) - 2) / 2 and v = clip(y, -1, 1).
#include <string.h>

#include "formats/nnet/nnet.h"
#include "graph/evaluate.h"
#include "support/testing.h"

#define COUNTS "2,2,1,2,\n2,1,1,\n0,\n"
#define LIMITS "0,-1,\n4,1,\n"
#define SCALING "2,0,5,\n2,1,10,\n"
#define LAYERS "1,-1,\n0,\n3,\n1,\n"

static const Graph *read_text(Arena *arena, const char *text, bool raw, GError **error) {
    return nnet_read(graphs_new(arena), source_from_text(arena, "a.nnet", text, strlen(text)), raw,
                     ARENA_NEW(arena, Label, 1), error);
}

static void check_value(const char *text, bool raw, slong expected) {
    g_autoptr(Arena) arena = arena_new();
    const Graph *graph = read_text(arena, text, raw, NULL);
    assert_non_null(graph);
    g_auto(Rational) y = RATIONAL_ZERO;
    assert_true(graph_evaluate(graph, y, (const fmpq[]){{7, 1}, {-1, 2}}, NULL, NULL));
    fmpq_mul_2exp(y, y, 1);
    assert_true(fmpq_equal_si(y, expected));
}

static void clipping_and_scaling_apply_unless_raw(void **state) {
    (void)state;
    check_value("// comment\n" COUNTS LIMITS SCALING LAYERS, false, 120);
    check_value(COUNTS LIMITS SCALING LAYERS, true, 47);
    check_value(COUNTS "0\n0\n0\n0\n" LAYERS, false, 47);
    check_value("\xEF\xBB\xBF"
                "2, 2, 1, 2\r\n2, 1, 1, 1 \r\n\r\n0\r0\t-1\r\n4 1\n,,\n" SCALING
                "1.0E+00,-1.\n0\n+3\n1",
                false, 120);
}

static void faults_have_a_position(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "a.nnet:1:1: *ends before its header*"},
        {COUNTS LIMITS SCALING "1,-1,\n0,\n3,", "a.nnet:10:3: *ends before*layer 2*"},
        {COUNTS LIMITS SCALING "1,nan,\n", "a.nnet:8:3: *not a finite number*"},
        {COUNTS LIMITS SCALING "1,\n", "a.nnet:8:1: *has 1 weights*says 2*"},
        {COUNTS LIMITS SCALING LAYERS "1,\n", "a.nnet:12:1: *after the last layer*"},
        {COUNTS "5,-1,\n4,1,\n" SCALING LAYERS, "a.nnet:5:1: *below its minimum*"},
        {COUNTS LIMITS "2,0,5,\n2,0,10,\n" LAYERS, "a.nnet:7:1: *range of input 2 is zero*"},
        {"2,2,1,2,\n3,1,1,\n", "a.nnet:2:1: *from 3 to 1*"},
        {"1,1e6,1e6,1e6\n1e6,1e6\n0\n0\n0\n0\n0\n", "a.nnet:2:1: *limit*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GError) error = NULL;
        assert_null(read_text(arena, cases[i][0], false, &error));
        if (!g_pattern_match_simple(cases[i][1], error->message))
            fail_msg("%s", error->message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clipping_and_scaling_apply_unless_raw),
        cmocka_unit_test(faults_have_a_position),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
