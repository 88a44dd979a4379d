#include "report/editor.h"

enum { SHOWN_ERROR = 1, SHOWN_WARNING, SHOWN_INFORMATION, SHOWN_HINT };

static size_t units_of(const char *character) {
    return 1 + (g_utf8_get_char(character) > 0xFFFF);
}

size_t editor_offset(const char *text, const json_t *position) {
    const char *at = text;
    for (json_int_t line = json_integer_value(json_object_get(position, "line")); line > 0 && *at;
         line--) {
        at += strcspn(at, "\r\n");
        at += g_str_has_prefix(at, "\r\n") ? 2 : *at != 0;
    }
    json_int_t units = json_integer_value(json_object_get(position, "character"));
    for (; units > 0 && *at && *at != '\r' && *at != '\n'; at = g_utf8_next_char(at))
        units -= (json_int_t)units_of(at);
    return (size_t)(at - text);
}

static json_t *position_of(const Source *source, size_t offset) {
    Position position = span_position((Span){source, offset, offset});
    g_autofree char *before = g_utf8_make_valid(source->text + position.whole_line.start,
                                                offset - position.whole_line.start);
    json_int_t units = 0;
    for (const char *at = before; *at; at = g_utf8_next_char(at))
        units += (json_int_t)units_of(at);
    return json_pack("{sIsI}", "line", (json_int_t)position.line - 1, "character", units);
}

json_t *editor_range(Span span) {
    return json_pack("{soso}", "start", position_of(span.source, span.start), "end",
                     position_of(span.source, span.end));
}

static void add_shown(json_t *shown, Span span, int severity, const char *message) {
    json_array_append_new(shown, json_pack("{sosissss}", "range", editor_range(span), "severity",
                                           severity, "source", "nnc", "message", message));
}

// Notes join the message before them. One from another file is shown at its first note in this
// one, or else at the top.
static void add_messages(json_t *shown, const GArray *list, const Source *source) {
    const Diagnostic *all = (const Diagnostic *)list->data;
    for (guint first = 0, end = 0; first < list->len; first = end) {
        g_autoptr(GString) text = g_string_new(NULL);
        Span span = NO_SPAN;
        for (; end < list->len && (end == first || all[end].severity == SEVERITY_NOTE); end++) {
            bool here = g_strcmp0(all[end].file, source->name) == 0;
            if (here && !span.source)
                span = (Span){source, MIN(all[end].start, source->length),
                              MIN(all[end].end, source->length)};
            g_string_append(text, end == first ? "" : "\n");
            if (all[end].file && !here)
                g_string_append_printf(text, "%s: ", all[end].file);
            g_string_append(text, all[end].message);
        }
        span.source = source;
        add_shown(shown, span, all[first].severity == SEVERITY_ERROR ? SHOWN_ERROR : SHOWN_WARNING,
                  text->str);
    }
}

json_t *editor_diagnostics(const Job *job, const Target *file, const GArray *clauses) {
    json_t *shown = json_array();
    add_messages(shown, diagnostics_list(job->diagnostics),
                 source_from_text(job->arena, file->path, file->text, strlen(file->text)));
    for (guint i = 0; clauses && i < clauses->len; i++) {
        const ClauseReport *clause = &g_array_index(clauses, ClauseReport, i);
        const char *verdict = clause_standing_name(clause->standing);
        if (clause->standing != CLAUSE_REFUTED) // which is among the errors
            add_shown(shown, clause->span,
                      clause_is_proved(clause->standing) ? SHOWN_HINT : SHOWN_INFORMATION,
                      clause->reason ? arena_printf(job->arena, "%s: %s", verdict, clause->reason)
                                     : verdict);
    }
    return shown;
}

json_t *editor_completions(const GArray *names) {
    enum { FUNCTION = 3, VARIABLE = 6 };
    json_t *items = json_array();
    for (guint i = 0; i < names->len; i++) {
        const VisibleName *name = &g_array_index(names, VisibleName, i);
        json_array_append_new(items, json_pack("{sssiss}", "label", name->name, "kind",
                                               strchr(name->signature, '(') ? FUNCTION : VARIABLE,
                                               "detail", name->signature));
    }
    return items;
}

static bool is_in_word(char character) {
    return g_ascii_isalnum(character) || character == '_' || (character & 0x80);
}

const VisibleName *editor_name_at(const GArray *names, const char *text, size_t offset) {
    size_t start = offset, end = offset;
    while (start > 0 && is_in_word(text[start - 1]))
        start--;
    while (is_in_word(text[end]))
        end++;
    g_autofree char *word = g_strndup(text + start, end - start);
    for (guint i = 0; i < names->len; i++)
        if (g_str_equal(g_array_index(names, VisibleName, i).name, word))
            return &g_array_index(names, VisibleName, i);
    return NULL;
}

// The comment lines just above a definition.
static void append_comment(GString *out, Span definition) {
    size_t end = span_position(definition).whole_line.start, start = end;
    const char *text = definition.source->text;
    while (start > 0) {
        size_t above =
            span_position((Span){definition.source, start - 1, start - 1}).whole_line.start;
        if (above == start || text[above] != '#')
            break;
        start = above;
    }
    g_string_append_len(out, text + start, (gssize)(end - start));
}

// Plain text, so that nothing in a comment is taken for markup.
json_t *editor_hover(const VisibleName *name, const char *costs) {
    g_autoptr(GString) text = g_string_new(costs ? costs : name->signature);
    g_string_append_c(text, '\n');
    if (name->kind == VISIBLE_VALUE || name->kind == VISIBLE_NETWORK)
        append_comment(text, name->span);
    g_autofree char *valid = g_utf8_make_valid(g_strchomp(text->str), -1);
    return json_pack("{s{ssss}}", "contents", "kind", "plaintext", "value", valid);
}
