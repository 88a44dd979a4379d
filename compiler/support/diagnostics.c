// Rendering of messages with their source line and caret.
#include "support/diagnostics.h"

#include <string.h>

#include "support/error.h"

#define POSITIONED_ERROR g_quark_from_static_string("nnc-positioned-error")

// A long line is shown only this many bytes to each side of the caret.
enum { EXCERPT_REACH = 100 };

struct Diagnostics {
    GString *text;
    GArray *list;
    GHashTable *seen;
    size_t errors;
    bool dropping; // the last message was dropped, so its notes are too
};

static void clear_diagnostic(void *diagnostic) {
    g_free(((Diagnostic *)diagnostic)->file);
    g_free(((Diagnostic *)diagnostic)->message);
}

Diagnostics *diagnostics_new(void) {
    Diagnostics *diagnostics = g_new0(Diagnostics, 1);
    diagnostics->text = g_string_new("");
    diagnostics->list = g_array_new(FALSE, FALSE, sizeof(Diagnostic));
    g_array_set_clear_func(diagnostics->list, clear_diagnostic);
    diagnostics->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return diagnostics;
}

void diagnostics_free(Diagnostics *diagnostics) {
    g_string_free(diagnostics->text, TRUE);
    g_array_unref(diagnostics->list);
    g_hash_table_unref(diagnostics->seen);
    g_free(diagnostics);
}

// Appends bytes so that they cannot upset a terminal, and returns the columns they take.
static size_t append_printable(GString *out, const char *bytes, size_t length) {
    g_autofree char *valid = g_utf8_make_valid(bytes, length);
    size_t columns = 0;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            character = ' ';
        g_string_append_unichar(out, character);
        columns += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return columns;
}

static void append_excerpt(GString *out, Span span, Position position) {
    const char *text = span.source->text;
    Span line = position.whole_line;
    size_t from = span.start - MIN(span.start - line.start, EXCERPT_REACH);
    size_t to = MIN(line.end, span.start + EXCERPT_REACH);
    size_t marked_end = CLAMP(span.end, span.start, to);

    size_t line_start = out->len;
    g_string_append_printf(out, "%5zu | ", position.line);
    int margin = (int)(out->len - line_start);
    size_t before = from > line.start ? append_printable(out, "...", 3) : 0;
    before += append_printable(out, text + from, span.start - from);
    size_t marked = append_printable(out, text + span.start, marked_end - span.start);
    append_printable(out, text + marked_end, to - marked_end);
    g_string_append_printf(out, "%s\n%*s%*s^", to < line.end ? "..." : "", margin, "| ",
                           (int)before, "");
    for (size_t i = 1; i < marked; i++)
        g_string_append_c(out, '~');
}

static char *render(Severity severity, Span span, const char *message) {
    static const char *const words[] = {"note", "warning", "error"};
    if (!span.source)
        return g_strdup_printf("%s: %s", words[severity], message);
    GString *out = g_string_new("");
    Position position = span_position(span);
    append_printable(out, span.source->name, strlen(span.source->name));
    g_string_append_printf(out, ":%zu:%zu: %s: ", position.line, position.column, words[severity]);
    append_printable(out, message, strlen(message));
    g_string_append_c(out, '\n');
    append_excerpt(out, span, position);
    return g_string_free(out, FALSE);
}

static void add_rendered(Diagnostics *diagnostics, Severity severity, Span span, const char *bare,
                         const char *message) {
    if (severity != SEVERITY_NOTE) {
        diagnostics->errors += severity == SEVERITY_ERROR;
        guint shown = g_hash_table_size(diagnostics->seen);
        bool full = severity == SEVERITY_ERROR && shown >= DIAGNOSTICS_LIMIT;
        diagnostics->dropping = g_hash_table_contains(diagnostics->seen, message) || full;
        if (full && shown == DIAGNOSTICS_LIMIT)
            g_string_append(diagnostics->text, "note: further errors are not shown\n");
        if (shown <= DIAGNOSTICS_LIMIT)
            g_hash_table_add(diagnostics->seen, g_strdup(full ? "" : message));
    }
    if (diagnostics->dropping)
        return;
    g_string_append_printf(diagnostics->text, "%s\n", message);
    Diagnostic parts = {severity, span.source ? g_strdup(span.source->name) : NULL, span.start,
                        span.end, g_utf8_make_valid(bare, -1)};
    g_array_append_val(diagnostics->list, parts);
}

void diagnostics_add(Diagnostics *diagnostics, Severity severity, Span span, const char *format,
                     ...) {
    // Finding a position takes a pass over the source, too much for a flood of unseen errors.
    if (severity == SEVERITY_ERROR && g_hash_table_size(diagnostics->seen) > DIAGNOSTICS_LIMIT)
        span = NO_SPAN;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bare = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = render(severity, span, bare);
    add_rendered(diagnostics, severity, span, bare, message);
}

size_t diagnostics_error_count(const Diagnostics *diagnostics) {
    return diagnostics->errors;
}

const char *diagnostics_text(const Diagnostics *diagnostics) {
    return diagnostics->text->str;
}

const GArray *diagnostics_list(const Diagnostics *diagnostics) {
    return diagnostics->list;
}

bool fail_at(GError **error, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *bare = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = render(SEVERITY_ERROR, span, bare);
    g_set_error_literal(error, POSITIONED_ERROR, ERROR_INPUT, message);
    return false;
}

bool error_has_position(const GError *error) {
    return error->domain == POSITIONED_ERROR;
}

bool diagnostics_to_gerror(const Diagnostics *diagnostics, GError **error) {
    g_autofree char *message = g_strdup(diagnostics->text->str);
    g_set_error_literal(error, POSITIONED_ERROR, ERROR_INPUT, g_strchomp(message));
    return false;
}

void diagnostics_add_gerror(Diagnostics *diagnostics, Span span, const GError *error) {
    if (error_has_position(error))
        add_rendered(diagnostics, SEVERITY_ERROR, span, error->message, error->message);
    else
        diagnostics_error(diagnostics, span, "%s", error->message);
}
