// One line or one JSON object for each clause.
#include "report/verdicts.h"

void verdicts_count(VerdictCounts *counts, const GArray *reports) {
    for (guint i = 0; i < reports->len; i++) {
        ClauseStanding standing = g_array_index(reports, ClauseReport, i).standing;
        if (clause_is_proved(standing))
            counts->proved++;
        else if (standing == CLAUSE_REFUTED)
            counts->refuted++;
        else
            counts->open++;
    }
}

void verdicts_write_text(GString *out, const GArray *reports, bool all) {
    for (guint i = 0; i < reports->len; i++) {
        const ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        if (!all && clause_is_proved(report->standing))
            continue;
        g_string_append_printf(out, "%s:%zu: %s %s: %s", report->file, report->line,
                               report->definition, report->text,
                               clause_standing_name(report->standing));
        if (report->witness && *report->witness)
            g_string_append_printf(out, " by %s", report->witness);
        if (report->reason)
            g_string_append_printf(out, " (%s)", report->reason);
        g_string_append_c(out, '\n');
    }
}

// A path or a string literal may hold any bytes.
static json_t *json_of_text(const char *text) {
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

void verdicts_add_json(json_t *array, const GArray *reports) {
    for (guint i = 0; i < reports->len; i++) {
        const ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        json_array_append_new(
            array,
            json_pack("{s:o, s:I, s:o, s:o, s:s, s:o, s:o}", "file", json_of_text(report->file),
                      "line", (json_int_t)report->line, "definition",
                      json_of_text(report->definition), "clause", json_of_text(report->text),
                      "verdict", clause_verdict_name(report->standing), "witness",
                      json_of_text(report->witness), "reason", json_of_text(report->reason)));
    }
}
