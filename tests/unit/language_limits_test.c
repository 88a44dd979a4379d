// Each limit of the language, from both sides, and runaway input.
#include <glib/gstdio.h>

#include "elaborate/limits.h"
#include "support/language.h"
#include "support/testing.h"
#include "syntax/limits.h"

G_GNUC_PRINTF(2, 3)
static void check(const char *expected, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *source = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    language_check(source, expected);
}

static char *repeated(Arena *arena, const char *text, int count) {
    g_autoptr(GString) all = g_string_new("");
    for (int i = 0; i < count; i++)
        g_string_append(all, text);
    return arena_printf(arena, "%s", all->str);
}

static void nesting(void **state) {
    (void)state;
    static const char *const wrappers[][2] = {{"(", ")"},
                                              {"[", "]"},
                                              {"abs(", ")"},
                                              {"-", ""},
                                              {"let x = 1 in ", ""},
                                              {"if false then 0 else ", ""},
                                              {"1^", ""},
                                              {"let f(x) = x in ", ""}};
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        const int depths[] = {LIMIT_NESTING - 4, LIMIT_NESTING, 200000};
        for (size_t j = 0; j < G_N_ELEMENTS(depths); j++)
            check(j ? "nest past the limit" : "", "let a = %s 1 %s",
                  repeated(arena, wrappers[i][0], depths[j]),
                  repeated(arena, wrappers[i][1], depths[j]));
    }
    check("nest past the limit", "let a = [1]%s", repeated(arena, "[1]", 200000));
}

static void long_chains_are_flat(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    check("", "assert 0%s == 50000", repeated(arena, " + 1", 50000));
    check("", "assert depth(eye(1)%s) == 20001", repeated(arena, " @ relu(1)", 20000));
    check("past the limit", "let a = [1 %s]", repeated(arena, "for i in [1] ", 50000));

    g_autoptr(GString) chain = g_string_new("");
    for (int i = 20000; i > 0; i--)
        g_string_append_printf(chain, "let a%d = a%d + 1\n", i, i - 1);
    check("", "assert a20000 == 20000\n%slet a0 = 0", chain->str);
}

static void recursion(void **state) {
    (void)state;
    const char *count = "let f(n: nat) = if n == 0 then 0 else 1 + f(n - 1)";
    check("", "%s assert f(%d) > 0", count, LIMIT_RECURSION - 1);
    check("recursion is past the limit", "%s assert f(%d) > 0", count, LIMIT_RECURSION);
    check("", "net f(n: nat) = if n == 0 then eye(1) else relu(1) @ f(n - 1)\n"
              "assert params(f(1400)) == 2802 and realize(f(1400), [1]) == [1]");
    check("recursion is past the limit", "let a = (f => f(f))(f => f(f))");
    check("endless recursion", "net a = b @ eye(1) net b = a");
    check("past the limit", "let f(n) = sum(f(n + i) for i in 1..2) let a = f(0)");
    check("past the limit",
          "net f(n) = compose([g for g in [f(n + 1)]] ++ [eye(1) for i in 1..2]) net a = f(0)");
    check("past the limit", "let f(n) = [f(n + 1)[i] for i in 1..2] assert f(0)[1] == 0");
    check("past the limit",
          "let f(n) = [[f(n + 1) for j in 1..2] for i in 1..2] assert f(0) == f(0)");
    check("past the limit",
          "net f(n) = affine([[depth(f(n + 1)) for j in 1..2] for i in 1..2]) net a = f(0)");
    check("past the limit",
          "net f(n) approximates x => depth(f(n + 1)) within 1 = eye(1) net a = f(0)");
    check("past the limit", "let f(n) = n < 0 or (n > 0 and f(n + 1) == true) let a = f(1)");
    check("past the limit", "net f(n) = relu(if size(f(n + 1)) <= 1 then 1 else 2) net a = f(0)");
    check("past the limit", "net f(n) = approx(x => depth(f(n + 1)), [0, 1], 1) net a = f(0)");
    check("past the limit", "let f(n) requires f(n + 1) = true let a = f(0)");
    check("past the limit", "let f(n, m = f(n + 1)) = 1 let a = f(0)");
}

static void evaluation_depth(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *wrap = repeated(arena, "-", 98); // with the `if` and the call, 100 levels a call
    const char *format = "let f(n: nat) = if n == 0 then 0 else ";
    check("", "%s%sf(n - 1) let a = f(%d)", format, wrap, LIMIT_EVALUATION_DEPTH / 100 - 1);
    check("nests past the limit", "%s%sf(n - 1) let a = f(%d)", format, wrap,
          LIMIT_EVALUATION_DEPTH / 100 + 1);
}

static void steps(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    const char *ones = repeated(arena, "1, ", 2000); // joining it to itself takes 2000 steps
    const char *loop = "length([i for i in 1..n if length(xs ++ xs) < -i])";
    check("", "let xs = [%s] let n = %d assert %s == 0", ones, LIMIT_STEPS / 20000, loop);
    check("limit of 10000000 steps", "let xs = [%s] let n = %d assert %s == 0", ones,
          LIMIT_STEPS / 2000, loop);
    check("bits", "let f(x, n) = if n == 0 then x else f(x * x, n - 1) let a = f(3, 100)");
    check("past the limit",
          "let f(xs, n) = if n == 0 then xs else f(xs ++ xs, n - 1) let a = f([1], 100)");
}

static void long_numbers(void **state) {
    (void)state;
    check("", "assert 12.09 < sum(1/i for i in 1..10^5) and sum(1/i for i in 1..10^5) < 12.091");
    check("", "assert floor(log2(prod(i for i in 1..10^5))) == 1516704");
    check("past the limit", "assert sum(mod(2^(3*10^7), i) for i in 1..10^4) > 0");
    check("long numbers is past the limit",
          "let a = rational(sin(1) + sin(2) + sin(3) + sin(4), 4*10^6)");
    check("long numbers is past the limit", "let a = (2^(3*10^7) + 1) / (2^(3*10^7 - 9) + 3)");
}

static void weights(void **state) {
    (void)state;
    check("MB to build",
          "assert size(affine([[1/(i+j) for i in 1..6000] for j in 1..6000])) == 1/2");
    check("MB to build",
          "assert nonzeros(affine([[i*3^9000 + j for i in 1..600] for j in 1..600])) == 7");
}

static void list_items(void **state) {
    (void)state;
    const char *grow = "let f(xs: list, n: nat) = if n == 0 then xs else f(xs ++ xs, n - 1)";
    g_autoptr(Arena) arena = arena_new();
    const char *seed = repeated(arena, "1, ", LIMIT_LIST_ITEMS >> 7);
    check("", "%s assert length(f([%s], 7)) == %d", grow, seed, LIMIT_LIST_ITEMS);
    check("limit of 2000000 items", "%s let a = f([%s], 7) ++ [1]", grow, seed);
    check("past the limit", "let a = uniform(0, 1..10^12)");
}

static void check_file(const char *path, const char *expected) {
    g_auto(Language) language = language_open();
    elaborate_check(language.elaborator, &(Target){.kind = TARGET_FILE, .text = path});
    language_expect(&language, expected);
}

static void files(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *folder = g_dir_make_tmp("nnc-XXXXXX", NULL);
    const char *paths[LIMIT_FILES + 1];
    for (int i = 0; i <= LIMIT_FILES; i++) {
        paths[i] = arena_printf(arena, "%s/%d.nn", folder, i);
        const char *text = i ? arena_printf(arena, "import \"%d.nn\"", i - 1) : "";
        assert_true(
            g_file_set_contents_full(paths[i], text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    check_file(paths[LIMIT_FILES - 1], "");
    check_file(paths[LIMIT_FILES], "limit of 1000 files");

    g_autofree char *blank = g_strnfill(LIMIT_SOURCE_BYTES + 1, ' ');
    for (int extra = 0; extra <= 1; extra++) {
        assert_true(g_file_set_contents_full(paths[0], blank, LIMIT_SOURCE_BYTES + extra,
                                             G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        check_file(paths[0], extra ? "bytes a file" : "");
    }
    check_file(folder, "cannot read");
    for (int i = 0; i <= LIMIT_FILES; i++)
        assert_int_equal(g_remove(paths[i]), 0);
    assert_int_equal(g_rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nesting),   cmocka_unit_test(long_chains_are_flat),
        cmocka_unit_test(recursion), cmocka_unit_test(evaluation_depth),
        cmocka_unit_test(steps),     cmocka_unit_test(list_items),
        cmocka_unit_test(files),     cmocka_unit_test(long_numbers),
        cmocka_unit_test(weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
