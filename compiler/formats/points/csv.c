// Rows of numbers as text. The first line that looks like data fixes the separator; titles and
// headers above it are passed over, and from there on every line must be a point.
#include <csv.h>

#include "formats/decimal.h"
#include "formats/points/batch.h"
#include "formats/points/limits.h"
#include "support/diagnostics.h"

// In order of trial. A blank stands for any run of white space.
static const char SEPARATORS[] = ";\t|, ";

typedef struct {
    size_t start, length; // in the reader's `cells`
} Cell;

struct CsvReader {
    PointInput input;
    struct csv_parser parser;
    GString *line, *cells;
    GArray *row; // of Cell
    size_t line_number, text_lines;
    bool after_return;
    char separator; // 0 until the first point
    bool has_index; // the header's first cell is empty, as pandas and R write it
    bool has_header;
    char decimal_mark; // 0 until one is seen
};

CsvReader *csv_reader_new(PointInput input) {
    CsvReader *reader = g_new0(CsvReader, 1);
    reader->input = input;
    csv_init(&reader->parser, CSV_APPEND_NULL);
    reader->line = g_string_new("");
    reader->cells = g_string_new("");
    reader->row = g_array_new(FALSE, FALSE, sizeof(Cell));
    return reader;
}

void csv_reader_free(CsvReader *reader) {
    if (!reader)
        return;
    csv_free(&reader->parser);
    g_string_free(reader->line, TRUE);
    g_string_free(reader->cells, TRUE);
    g_array_unref(reader->row);
    g_free(reader);
}

// Lines end with LF, CRLF or CR. False at the end of the input.
static bool read_line(CsvReader *reader) {
    GString *line = g_string_truncate(reader->line, 0);
    int byte = getc_unlocked(reader->input.stream);
    if (byte == '\n' && reader->after_return)
        byte = getc_unlocked(reader->input.stream);
    while (byte != EOF && byte != '\n' && byte != '\r' && line->len <= CSV_MAX_LINE_BYTES) {
        g_string_append_c(line, (char)byte);
        byte = byte ? getc_unlocked(reader->input.stream) : '\n';
    }
    reader->after_return = byte == '\r';
    if (reader->line_number++ == 0 && g_str_has_prefix(line->str, "\xEF\xBB\xBF"))
        g_string_erase(line, 0, 3);
    g_string_replace(line, "\u2212", "-", 0); // the typeset minus
    return byte != EOF || line->len;
}

static void add_cell(void *text, size_t length, void *data) {
    CsvReader *reader = data;
    if (length == 0 && csv_get_delim(&reader->parser) == ' ')
        return;
    Cell cell = {reader->cells->len, length};
    g_string_append_len(reader->cells, text, length + 1);
    g_array_append_val(reader->row, cell);
}

static char *cell_text(const CsvReader *reader, size_t index) {
    return reader->cells->str + g_array_index(reader->row, Cell, index).start;
}

// Splits the line, and gives the cells between the empty ones at its ends as *first .. *end - 1.
static void split(CsvReader *reader, char separator, size_t *first, size_t *end) {
    g_string_truncate(reader->cells, 0);
    g_array_set_size(reader->row, 0);
    csv_set_delim(&reader->parser, separator);
    csv_parse(&reader->parser, reader->line->str, reader->line->len, add_cell, NULL, reader);
    csv_fini(&reader->parser, add_cell, NULL, reader);
    for (*end = reader->row->len; *end && !*cell_text(reader, *end - 1);)
        --*end;
    for (*first = 0; *first < *end && !*cell_text(reader, *first);)
        ++*first;
}

// An error at a cell, or at the whole line if there is no such cell.
G_GNUC_PRINTF(4, 5)
static bool fail_in_line(const CsvReader *reader, size_t cell, GError **error, const char *format,
                         ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *line = reader->line->str;
    Source source = {.name = reader->input.name,
                     .text = line,
                     .length = reader->line->len,
                     .lines_before = reader->line_number - 1};
    Span span = {&source, 0, cell < reader->row->len ? 0 : source.length};
    for (size_t i = 0; cell < reader->row->len && i <= cell; i++) {
        const char *text = cell_text(reader, i);
        const char *found = *text ? strstr(line + span.end, text) : line + span.end + (i > 0);
        span.start = found ? MIN((size_t)(found - line), source.length) : span.end;
        span.end = span.start + (found ? strlen(text) : 0);
    }
    return fail_at(error, span, "%s", message);
}

static bool starts_like_number(const char *text) {
    text += *text == '-' || *text == '+';
    return g_ascii_isdigit(text[*text == '.' || *text == ',']);
}

// Such as #DIV/0! or #N/A, in any language: a cell that is lost, not a comment.
static bool is_spreadsheet_error(const char *text) {
    return *text == '#' && g_regex_match_simple("^#(N/?[ADV]|[^ ,;\\t|a-z]+[!?])([,;\\t|]|$)", text,
                                                G_REGEX_RAW, 0);
}

// A number, a mangled one, or the mark of a missing one: such a cell is no title.
static bool is_datum(const char *text) {
    static const char *const missing[] = {"na", "n/a", "null", "none", "?", NULL};
    double unused = 0;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return decimal_parse(&unused, text, strlen(text), FLOAT_F64) ||
           g_strv_contains(missing, lower) || is_spreadsheet_error(text) ||
           (starts_like_number(text) && (strlen(text) < 8 || !strchr(text, ' ')));
}

// Fixes the separator if the line is data, and else notes what a header tells.
static bool survey_line(CsvReader *reader, GError **error) {
    size_t first = 0, end = 0, data = 0;
    const char *separator = SEPARATORS;
    for (;; separator++) {
        split(reader, *separator, &first, &end);
        if (reader->row->len > 1 || !separator[1])
            break;
    }
    for (size_t i = first; i < end; i++)
        data += is_datum(cell_text(reader, i));
    // Columns without names are headed 0, 1, 2, ...
    bool unnamed = first == 1 && end == reader->input.columns + 1;
    for (size_t i = first; unnamed && data && i < end; i++) {
        g_autofree char *number = g_strdup_printf("%zu", i - first);
        unnamed = g_str_equal(cell_text(reader, i), number);
    }
    if (!unnamed && data && (*separator != ' ' || is_datum(cell_text(reader, first))) &&
        (2 * data >= end - first || is_datum(cell_text(reader, first)))) {
        reader->separator = (char)(reader->row->len > 1 ? *separator : ',');
        return true;
    }
    if (first < end) {
        reader->has_index = unnamed;
        reader->has_header = end - first == reader->input.columns;
    }
    if (++reader->text_lines > CSV_MAX_LINES_BEFORE_DATA)
        return fail_in_line(reader, SIZE_MAX, error, "no row of numbers in the first %d lines",
                            CSV_MAX_LINES_BEFORE_DATA);
    return true;
}

// "1,234" may be a thousand and more, unless the file has shown that its commas are decimal.
static bool may_group_thousands(const CsvReader *reader, const char *text, const char *comma) {
    text += *text == '-' || *text == '+';
    return reader->separator != ';' && reader->decimal_mark != ',' && *text != '0' &&
           comma - text <= 3 && strlen(comma) == 4;
}

static bool read_cell(CsvReader *reader, size_t cell, Batch *batch, size_t index, GError **error) {
    char *text = cell_text(reader, cell), *mark = strpbrk(text, ".,");
    size_t length = g_array_index(reader->row, Cell, cell).length;
    if (length == 0)
        return fail_in_line(reader, cell, error, "a cell is empty");
    char written = (char)(mark ? *mark : 0);
    if (written == ',' && may_group_thousands(reader, text, mark))
        return fail_in_line(reader, cell, error,
                            "the comma in '%s' may mark decimals or thousands; write a decimal "
                            "point, and no thousands separator",
                            text);
    if (written && reader->decimal_mark && written != reader->decimal_mark)
        return fail_in_line(reader, cell, error,
                            "'%.40s' has '%c' where earlier numbers mark decimals with '%c'", text,
                            written, reader->decimal_mark);
    double value = 0;
    if (mark)
        *mark = '.';
    bool parsed = batch->exact ? decimal_parse_exact((fmpq *)batch->values + index, text, length)
                               : decimal_parse(&value, text, length, batch->type);
    if (mark)
        *mark = reader->decimal_mark = written;
    if (!parsed) {
        g_autofree char *shown = g_utf8_make_valid(text, MIN(length, 40));
        return fail_in_line(reader, cell, error, "'%s' is not a %snumber", shown,
                            batch->exact ? "finite decimal " : "");
    }
    if (!batch->exact)
        batch_store(batch, index, value);
    return true;
}

static bool read_row(CsvReader *reader, Batch *batch, GError **error) {
    size_t first = 0, end = 0, columns = reader->input.columns;
    split(reader, reader->separator, &first, &end);
    if (first == end)
        return true;
    first += reader->has_index && first == 0;
    if (end - first != columns) {
        bool decimal_comma = reader->separator == ',' && columns == 1 && end - first == 2;
        return fail_in_line(
            reader, SIZE_MAX, error, "this row has %zu value%s, but the network has %zu input%s%s",
            end - first, end - first == 1 ? "" : "s", columns, columns == 1 ? "" : "s",
            decimal_comma ? "; if the comma marks decimals, write a point" : "");
    }
    for (size_t i = 0; i < columns; i++)
        if (!read_cell(reader, first + i, batch, batch->count * columns + i, error))
            return false;
    batch->count++;
    return true;
}

static bool is_text(const CsvReader *reader, GError **error) {
    if (reader->line->len > CSV_MAX_LINE_BYTES)
        return FAIL(error, ERROR_LIMIT, "%s: line %zu is longer than %d bytes", reader->input.name,
                    reader->line_number, CSV_MAX_LINE_BYTES);
    if (strlen(reader->line->str) < reader->line->len)
        return FAIL(error, ERROR_INPUT,
                    "%s: line %zu has a zero byte, so the file is UTF-16 or binary; save it as CSV "
                    "in UTF-8, or as .npy",
                    reader->input.name, reader->line_number);
    return true;
}

bool csv_reader_read(CsvReader *reader, Batch *batch, GError **error) {
    while (batch->count < batch->capacity && read_line(reader)) {
        if (!is_text(reader, error))
            return false;
        const char *start = reader->line->str + strspn(reader->line->str, " \t");
        if (!*start || (*start == '#' && !is_spreadsheet_error(start)))
            continue;
        if (!reader->separator && !survey_line(reader, error))
            return false;
        if (reader->separator && !read_row(reader, batch, error))
            return false;
    }
    if (!reader->separator && reader->text_lines > (size_t)reader->has_header)
        return FAIL(error, ERROR_INPUT, "%s has no row of numbers", reader->input.name);
    return true;
}
