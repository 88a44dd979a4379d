// How messages are laid out.
#include <string.h>

#include "support/diagnostics.h"
#include "support/testing.h"

static Span span_of(Arena *arena, const char *text, const char *part) {
    const Source *source = source_from_text(arena, "a.nn", text, strlen(text));
    size_t start = strstr(source->text, part) - source->text;
    return (Span){source, start, start + strlen(part)};
}

static void carets_line_up_however_the_file_was_saved(void **state) {
    (void)state;
    static const char *const texts[] = {"one\n\tf • bad x\n", "one\r\n\tf • bad x\r\n",
                                        "one\r\tf • bad x", "\xEF\xBB\xBFone\n\tf • bad x"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(Diagnostics) diagnostics = diagnostics_new();
        diagnostics_error(diagnostics, span_of(arena, texts[i], "bad"), "it is %s", "wrong");
        diagnostics_note(diagnostics, NO_SPAN, "mend it");
        assert_string_equal(diagnostics_text(diagnostics), "a.nn:2:6: error: it is wrong\n"
                                                           "    2 |  f • bad x\n"
                                                           "      |      ^~~\n"
                                                           "note: mend it\n");
    }
}

static void long_lines_are_cut_and_control_bytes_are_blanked(void **state) {
    (void)state;
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *filler = g_strnfill(5000, 'x');
    g_autoptr(GError) error = NULL;
    fail_at(&error,
            span_of(arena, arena_printf(arena, "%s\033[2J\xFF bad%s", filler, filler), "bad"),
            "no");
    assert_true(error_has_position(error));
    assert_true(g_str_has_prefix(error->message, "a.nn:1:5007: error: no\n    1 | ...x"));
    assert_true(strlen(error->message) < 400);
    assert_true(g_utf8_validate(error->message, -1, NULL));
    assert_null(strchr(error->message, '\033'));
}

static void repeats_and_floods_are_dropped_with_their_notes(void **state) {
    (void)state;
    g_autoptr(Diagnostics) diagnostics = diagnostics_new();
    for (int i = 0; i < 2 * (DIAGNOSTICS_LIMIT + 5); i++) {
        diagnostics_error(diagnostics, NO_SPAN, "number %d", i / 2);
        diagnostics_note(diagnostics, NO_SPAN, "about it");
    }
    g_auto(GStrv) lines = g_strsplit(diagnostics_text(diagnostics), "\n", 0);
    assert_int_equal(g_strv_length(lines), 2 * DIAGNOSTICS_LIMIT + 2);
    assert_string_equal(lines[2 * DIAGNOSTICS_LIMIT], "note: further errors are not shown");
    assert_int_equal(diagnostics_error_count(diagnostics), 2 * (DIAGNOSTICS_LIMIT + 5));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(carets_line_up_however_the_file_was_saved),
        cmocka_unit_test(long_lines_are_cut_and_control_bytes_are_blanked),
        cmocka_unit_test(repeats_and_floods_are_dropped_with_their_notes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
