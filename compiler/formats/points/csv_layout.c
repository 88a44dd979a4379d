// The first line that looks like data fixes the separator, and it or the header fixes the columns.
// A line is passed over only if it can't be a damaged point: that would shift every result.
#include "formats/points/csv_layout.h"

#include "formats/points/limits.h"
#include "numeric/decimal.h"

// In order of trial.
static const char SEPARATORS[] = ";\t|, ";

static bool starts_like_number(const char *text) {
    text += *text == '-' || *text == '+';
    return g_ascii_isdigit(text[*text == '.' || *text == ',']);
}

// Such as <0.01, (1.5) or $3.
static bool has_digits_without_words(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    bool digits = false;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        bool exponent = at > valid && g_ascii_isdigit(at[-1]) && g_ascii_tolower(*at) == 'e';
        if (g_unichar_isalpha(g_utf8_get_char(at)) && !exponent)
            return false;
        digits |= g_unichar_isdigit(g_utf8_get_char(at));
    }
    return digits;
}

// A number, a mangled one, or the mark of a missing one: such a cell is no title.
static bool is_datum(const char *text) {
    static const char *const lost[] = {"na",    "n.a.", "null", "none", "missing", "true",
                                       "false", "-",    "--",   ".",    NULL};
    double unused = 0;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return decimal_parse(&unused, text, strlen(text), FLOAT_F64) ||
           (*text && csv_is_missing(text)) || g_strv_contains(lost, lower) ||
           csv_is_spreadsheet_error(text) || has_digits_without_words(text) ||
           (starts_like_number(text) && (strlen(text) < 8 || !strchr(text, ' ')));
}

static bool is_numbered(const CsvLine *line) {
    for (size_t i = line->first; i < line->end; i++) {
        g_autofree char *number = g_strdup_printf("%zu", i - line->first);
        if (!g_str_equal(csv_line_cell(line, i), number))
            return false;
    }
    return line->first <= 1 && line->first < line->end;
}

static CsvHeading split_any_way(CsvLine *line) {
    const char *separator = SEPARATORS;
    for (csv_line_split(line, *separator); line->row->len <= 1 && separator[1];)
        csv_line_split(line, *++separator);
    if (line->row->len > 1 && (*separator != ' ' || line->input.columns > 1))
        return (CsvHeading){*separator, line->first, line->end, is_numbered(line)};
    csv_line_split(line, ',');
    return (CsvHeading){',', line->first, line->end, is_numbered(line)};
}

// Below a header, one number is enough, and so is a decimal among words.
static bool looks_like_data(const CsvLayout *layout, const CsvLine *line, CsvHeading shape) {
    const char *start = csv_line_cell(line, line->first);
    if (is_datum(start) || has_digits_without_words(line->text->str))
        return true;
    if (shape.separator == ' ')
        return false;
    if (layout->names.first == 1 && shape.end == 1 && line->row->len == layout->names.end)
        return true; // an index, and missing values
    size_t data = 0;
    for (size_t i = line->first; i < line->end; i++)
        data += is_datum(csv_line_cell(line, i));
    bool below_header =
        layout->names.separator == shape.separator && layout->names.end == shape.end;
    return 2 * data >= line->end - line->first ||
           (below_header &&
            (data > 0 || g_regex_match_simple("^\\D*\\d*\\.\\d+\\D*$", start, G_REGEX_RAW, 0)));
}

// A header that does not fit the network must not pass for a title.
static bool check_header(const CsvLayout *layout, const CsvLine *line, CsvHeading shape,
                         GError **error) {
    size_t columns = line->input.columns;
    CsvHeading last = layout->last;
    if (last.separator != shape.separator || last.end > line->row->len)
        return true;
    if (last.first == 1 && last.end == columns && shape.first == 0)
        return csv_line_fail(
            line, 0, error,
            "the header gives this column no name, so it is an index; that leaves %zu "
            "value%s, but the network has %zu inputs. If it is an input, name it",
            columns - 1, columns == 2 ? "" : "s", columns);
    if (last.end - last.first > columns)
        return csv_line_fail(line, SIZE_MAX, error,
                             "the header names %zu columns, but the network has %zu input%s",
                             last.end - last.first, columns, columns == 1 ? "" : "s");
    return true;
}

static bool settle(CsvLayout *layout, const CsvLine *line, CsvHeading shape, GError **error) {
    CsvHeading names = layout->names;
    size_t columns = line->input.columns;
    layout->separator = shape.separator;
    if (names.separator == shape.separator) {
        if (layout->stray_line && layout->header != POINT_HEADER_YES)
            return FAIL(error, ERROR_INPUT,
                        "%s: line %zu has no number, and may be a damaged point or a header; write "
                        "nan for a missing value, or pass over it with --header yes",
                        line->input.name, layout->stray_line);
        layout->first = names.first;
        layout->has_index = names.first == 1;
        if (names.numbered && layout->header == POINT_HEADER_AUTO && shape.first > 0)
            layout->doubted_line = line->number - 1;
        return true;
    }
    if (line->row->len > columns && shape.end - shape.first == columns)
        layout->first = shape.first;
    if (shape.numbered && layout->header == POINT_HEADER_AUTO && !names.separator)
        layout->doubted_line = line->number;
    if (layout->text_lines > 0 && !names.separator)
        layout->empty_rows = 0; // they only set off a title
    return check_header(layout, line, shape, error);
}

static bool is_point(const CsvLayout *layout, const CsvLine *line, CsvHeading shape) {
    bool full = shape.end - shape.first >= line->input.columns;
    bool headed = layout->last.end - layout->last.first >= line->input.columns;
    if (layout->header == POINT_HEADER_YES && (headed || full))
        return headed && looks_like_data(layout, line, shape);
    if (layout->header == POINT_HEADER_NO)
        return (full && shape.separator != ' ') || looks_like_data(layout, line, shape);
    bool heads_index = shape.numbered && shape.first == 1 && full && !layout->names.separator;
    return !heads_index && looks_like_data(layout, line, shape);
}

bool csv_layout_survey(CsvLayout *layout, CsvLine *line, GError **error) {
    size_t columns = line->input.columns;
    CsvHeading shape = split_any_way(line);
    if (shape.first == shape.end) {
        layout->empty_rows += line->row->len >= columns;
        return true;
    }
    if (is_point(layout, line, shape))
        return settle(layout, line, shape, error);
    layout->last = shape;
    layout->empty_rows = 0;
    bool full = shape.end - shape.first == columns;
    if (full && shape.separator != layout->names.separator)
        layout->stray_line = 0;
    else if (layout->names.separator && !layout->stray_line)
        layout->stray_line = line->number;
    if (full)
        layout->names = shape;
    return ++layout->text_lines <= CSV_MAX_LINES_BEFORE_DATA ||
           csv_line_fail(line, SIZE_MAX, error, "no row of numbers in the first %d lines",
                         CSV_MAX_LINES_BEFORE_DATA);
}
