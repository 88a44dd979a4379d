// Lines are read one at a time, so that any of them can be split again with another separator.
#include "formats/points/csv_line.h"

#include "formats/points/limits.h"
#include "support/diagnostics.h"

void csv_line_init(CsvLine *line, PointInput input) {
    *line = (CsvLine){.input = input,
                      .text = g_string_new(""),
                      .cells = g_string_new(""),
                      .row = g_array_new(FALSE, FALSE, sizeof(size_t))};
    csv_init(&line->parser, CSV_APPEND_NULL);
}

void csv_line_clear(CsvLine *line) {
    csv_free(&line->parser);
    g_string_free(line->text, TRUE);
    g_string_free(line->cells, TRUE);
    g_array_unref(line->row);
}

// Lines end with LF, CRLF or CR.
bool csv_line_read(CsvLine *line) {
    GString *text = g_string_truncate(line->text, 0);
    int byte = getc_unlocked(line->input.stream);
    if (byte == '\n' && line->after_return)
        byte = getc_unlocked(line->input.stream);
    while (byte != EOF && byte != '\n' && byte != '\r' && text->len <= CSV_MAX_LINE_BYTES) {
        g_string_append_c(text, (char)byte);
        byte = byte ? getc_unlocked(line->input.stream) : '\n';
    }
    line->after_return = byte == '\r';
    if (line->number++ == 0 && g_str_has_prefix(text->str, "\xEF\xBB\xBF"))
        g_string_erase(text, 0, 3);
    g_string_replace(text, "\u2212", "-", 0); // the typeset minus
    return byte != EOF || text->len;
}

static void add_cell(void *text, size_t length, void *data) {
    CsvLine *line = data;
    if (length == 0 && csv_get_delim(&line->parser) == ' ')
        return;
    g_array_append_val(line->row, line->cells->len);
    g_string_append_len(line->cells, text, length);
    g_string_append_c(line->cells, 0);
}

char *csv_line_cell(const CsvLine *line, size_t index) {
    return line->cells->str + g_array_index(line->row, size_t, index);
}

// A line with no quotes and no blanks needs no parser.
static bool split_plain(CsvLine *line, char separator) {
    size_t length = line->text->len;
    if (length == 0 || separator == ' ' || strcspn(line->text->str, "\" \t") < length)
        return false;
    char *cells = g_string_append_len(line->cells, line->text->str, (gssize)length + 1)->str;
    for (size_t start = 0; start <= length;) {
        g_array_append_val(line->row, start);
        const char *next = memchr(cells + start, separator, length - start);
        start = next ? (size_t)(next - cells) : length;
        cells[start++] = '\0';
    }
    return true;
}

void csv_line_split(CsvLine *line, char separator) {
    g_string_truncate(line->cells, 0);
    g_array_set_size(line->row, 0);
    if (separator == ' ')
        g_strdelimit(line->text->str, "\t", ' ');
    csv_set_delim(&line->parser, separator);
    if (!split_plain(line, separator)) {
        csv_parse(&line->parser, line->text->str, line->text->len, add_cell, NULL, line);
        csv_fini(&line->parser, add_cell, NULL, line);
    }
    for (line->end = line->row->len; line->end && !*csv_line_cell(line, line->end - 1);)
        line->end--;
    for (line->first = 0; line->first < line->end && !*csv_line_cell(line, line->first);)
        line->first++;
}

bool csv_line_fail(const CsvLine *line, size_t cell, GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *whole = line->text->str;
    Source source = {.name = line->input.name,
                     .text = whole,
                     .length = line->text->len,
                     .lines_before = line->number - 1};
    Span span = {&source, 0, cell < line->row->len ? 0 : source.length};
    for (size_t i = 0; cell < line->row->len && i <= cell; i++) {
        const char *text = csv_line_cell(line, i);
        const char *found = *text ? strstr(whole + span.end, text) : whole + span.end + (i > 0);
        span.start = found ? MIN((size_t)(found - whole), source.length) : span.end;
        span.end = span.start + (found ? strlen(text) : 0);
    }
    return fail_at(error, span, "%s", message);
}

bool csv_is_missing(const char *cell) {
    static const char *const marks[] = {"",     "NA",   "N/A",  "n/a", "#N/A", "<NA>",
                                        "NULL", "null", "None", "?",   NULL};
    return g_strv_contains(marks, cell);
}

bool csv_is_spreadsheet_error(const char *text) {
    return *text == '#' && g_regex_match_simple("^#(N/?[ADV]|[^ ,;\\t|a-z]+[!?])([,;\\t|]|$)", text,
                                                G_REGEX_RAW, 0);
}
