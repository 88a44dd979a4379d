// The cost report as LaTeX. A long formula is broken before its signs and keywords, so that it fits
// a page. No line may end between a \left and its \right, so such a formula gets fixed delimiters.
#include <string.h>

#include "report/cost_sheet.h"
#include "symbolic/print.h"

enum { LINE_GLYPHS = 60 };

// How many characters the command at `text` prints, roughly. Its length goes in *length.
static size_t command_glyphs(const char *text, size_t *length) {
    static const char *const SILENT[] = {"\\operatorname", "\\mathrm", "\\text",  "\\bigl",
                                         "\\bigr",         "\\left",   "\\right", "\\frac"};
    *length = 1 + MAX(1, strspn(text + 1, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
    for (size_t i = 0; i < G_N_ELEMENTS(SILENT); i++)
        if (strlen(SILENT[i]) == *length && g_str_has_prefix(text, SILENT[i]))
            return 0;
    bool spelled = g_str_has_prefix(text, "\\log") || g_str_has_prefix(text, "\\m") ||
                   g_str_has_prefix(text, "\\sum");
    return spelled ? 3 : 1;
}

// Up to the next place where a line may end, outside all braces. Adds what it prints to *glyphs.
static size_t next_piece(const char *text, size_t *glyphs) {
    static const char *const STARTS[] = {" + ", " - ", " \\text{", " \\bigl", " \\sum", " \\max"};
    size_t at = 0, nesting = 0;
    while (text[at]) {
        for (size_t i = 0; at > 2 && nesting == 0 && i < G_N_ELEMENTS(STARTS); i++)
            if (g_str_has_prefix(text + at, STARTS[i]) || (text[at] == ' ' && text[at - 1] == ','))
                return at;
        size_t length = 1;
        if (text[at] == '\\' && text[at + 1]) {
            nesting += g_str_has_prefix(text + at, "\\begin");
            nesting -= g_str_has_prefix(text + at, "\\end");
            *glyphs += command_glyphs(text + at, &length);
        } else {
            nesting += text[at] == '{';
            nesting -= text[at] == '}';
            *glyphs += !strchr("{}^_ ", text[at]) + (strchr("+-", text[at]) != NULL);
        }
        at += length;
    }
    return at;
}

static void append_broken(GString *out, const char *latex) {
    size_t used = 0;
    for (const char *rest = latex; *rest;)
        rest += next_piece(rest, &used);
    g_autoptr(GString) text = g_string_new(latex);
    if (used > LINE_GLYPHS) {
        g_string_replace(text, "\\left", "\\bigl", 0);
        g_string_replace(text, "\\right", "\\bigr", 0);
        // Cases are a box that can't be broken, so they become a list.
        g_string_replace(text, "\\begin{cases}", "\\bigl\\{", 0);
        g_string_replace(text, "\\end{cases}", "\\bigr\\}", 0);
        g_string_replace(text, " & ", " \\; ", 0);
        g_string_replace(text, " \\\\ ", ", \\; ", 0);
    }
    used = 0;
    for (const char *rest = text->str; *rest;) {
        size_t glyphs = 0, length = next_piece(rest, &glyphs);
        if (used > 0 && used + glyphs > LINE_GLYPHS) {
            g_string_append(out, " \\\\\n  &\\quad {}");
            used = 0;
        }
        g_string_append_len(out, rest, (gssize)length);
        used += glyphs;
        rest += length;
    }
}

static void write_comment(GString *out, const char *label, const char *text) {
    g_autofree char *line = g_strdelimit(g_strdup(text), "\r\n", ' ');
    g_string_append_printf(out, "%% %s%s\n", label, line);
}

static void write_row(GString *rows, const CostSheet *sheet, const CostRow *row) {
    Algebra *algebra = terms_algebra(sheet->terms);
    CostLine lines[COST_MAX_LINES];
    size_t count = cost_row_lines(row, lines);
    for (size_t i = 0; i < count; i++) {
        g_string_append(rows, rows->len ? " \\\\\n  " : "  ");
        if (i == 0)
            g_string_append_printf(rows, "\\operatorname{%s} ", row->name);
        g_string_append(rows, lines[i].kind <= LINE_RATE ? "&= " : "&\\le ");
        const char *latex = formula_latex(algebra, lines[i].formula);
        append_broken(rows, lines[i].kind == LINE_RATE
                                ? arena_printf(algebra_arena(algebra), "O\\left(%s\\right)", latex)
                                : latex);
    }
    if (count > 0 && row == &sheet->rows[COST_ERROR])
        g_string_append_printf(rows, " \\quad \\text{(%s)}",
                               standing_text(sheet->family->claim.standing));
}

void cost_write_latex(GString *out, const CostSheet *sheet) {
    const Family *family = sheet->family;
    write_comment(out, "", family->heading);
    if (family->requirements)
        write_comment(out, "requires ", family->requirements);
    if (family->claim.assumes)
        write_comment(out, "the error assumes that ", family->claim.assumes);
    g_autoptr(GString) rows = g_string_new(NULL);
    for (size_t i = MEASURE_DEPTH; i < COST_ROW_COUNT; i++) {
        const CostRow *row = &sheet->rows[i];
        g_autofree char *label = g_strdup_printf("%s: ", row->name);
        if (row->obstacle && cost_row_lines(row, (CostLine[COST_MAX_LINES]){0}) == 0)
            write_comment(out, label, row->obstacle);
        write_row(rows, sheet, row);
    }
    if (rows->len)
        g_string_append_printf(out, "\\begin{align*}\n%s\n\\end{align*}\n", rows->str);
}
