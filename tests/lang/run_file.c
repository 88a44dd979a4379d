// Checks a .nn file against the expectations in its comments:
//   # error: TEXT, # warning: TEXT   a message about this line contains TEXT
//   # note: TEXT                     some note contains TEXT
//   # standing: TEXT                 each `ensures` on this line has this standing, or is "not
//   proved"
// An error or a warning that is not expected fails the test too.
#include <string.h>

#include "elaborate/elaborate.h"

typedef struct {
    const char *path;
    char **messages; // the lines of the diagnostics; a matched one is emptied
    const GArray *reports;
} Outcome;

static bool take_message(const Outcome *outcome, size_t line, const char *severity,
                         const char *text) {
    g_autofree char *place = g_strdup_printf("%s:%zu:", outcome->path, line);
    for (char **message = outcome->messages; *message; message++) {
        const char *body = strstr(*message, severity);
        bool placed = g_str_equal(severity, "note:") || g_str_has_prefix(*message, place);
        if (body && placed && !g_str_has_prefix(*message, " ") && strstr(body, text)) {
            **message = '\0';
            return true;
        }
    }
    return false;
}

static bool has_standing(const Outcome *outcome, size_t line, const char *text) {
    size_t found = 0;
    for (guint i = 0; i < outcome->reports->len; i++) {
        const ClauseReport *report = &g_array_index(outcome->reports, ClauseReport, i);
        if (report->line != line)
            continue;
        if (g_str_equal(text, "not proved")
                ? clause_is_proved(report->standing)
                : !g_str_equal(text, clause_standing_name(report->standing)))
            return false;
        if (report->standing == CLAUSE_REFUTED && !take_message(outcome, line, "error:", "ensures"))
            return false;
        found++;
    }
    return found > 0;
}

static bool meets(const Outcome *outcome, size_t line, char *source_line) {
    static const char *const kinds[] = {"error:", "warning:", "note:", "standing:"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *marker = g_strconcat("# ", kinds[i], NULL);
        char *comment = strstr(source_line, marker);
        if (!comment)
            continue;
        const char *text = g_strstrip(comment + strlen(marker));
        return *kinds[i] == 's' ? has_standing(outcome, line, text)
                                : take_message(outcome, line, kinds[i], text);
    }
    return true;
}

int main(int count, char **arguments) {
    g_autofree char *text = NULL;
    if (count != 2 || !g_file_get_contents(arguments[1], &text, NULL, NULL))
        return 2;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Diagnostics) diagnostics = diagnostics_new();
    Target target = {.kind = TARGET_FILE, .text = arguments[1]};
    const GArray *reports =
        elaborate_check(elaborator_new(graphs_new(arena), diagnostics), &target);
    g_auto(GStrv) messages = g_strsplit(diagnostics_text(diagnostics), "\n", 0);
    Outcome outcome = {target.text, messages, reports};

    bool passed = true;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (size_t i = 0; lines[i]; i++) {
        if (!meets(&outcome, i + 1, lines[i])) {
            printf("%s:%zu: not met: %s\n", target.text, i + 1, lines[i]);
            passed = false;
        }
    }
    for (char **message = messages; *message; message++) {
        if (**message != ' ' && (strstr(*message, "error:") || strstr(*message, "warning:"))) {
            printf("not expected: %s\n", *message);
            passed = false;
        }
    }
    return !passed;
}
