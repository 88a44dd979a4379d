// Rows of numbers as text. From the first point on, every line with cells gives one point, from the
// same columns, so that results stay aligned with their rows. A missing value is NaN.
#include <math.h>

#include "formats/points/csv_layout.h"
#include "formats/points/limits.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"

#define HEADER_DOUBT                                                                               \
    "%s: line %zu may be a point, or the header that pandas gives columns without names; say "     \
    "which with --header no or --header yes"

struct CsvReader {
    CsvLine line;
    CsvLayout layout;
    bool waiting;      // the line is a point that has not been read yet
    char decimal_mark; // 0 until one is seen
    size_t rows;
    size_t blank_lines; // since the last line with cells
    bool below_comment; // blank lines there only set it off
};

CsvReader *csv_reader_new(PointInput input) {
    CsvReader *reader = g_new0(CsvReader, 1);
    csv_line_init(&reader->line, input);
    return reader;
}

void csv_reader_free(CsvReader *reader) {
    if (reader)
        csv_line_clear(&reader->line);
    g_free(reader);
}

void csv_reader_set_header(CsvReader *reader, PointHeader header) {
    reader->layout.header = header;
}

// "1,234" may be a thousand and more, unless the file has shown that its commas are decimal.
static bool may_group_thousands(const CsvReader *reader, const char *text, const char *comma) {
    text += *text == '-' || *text == '+';
    return reader->layout.separator != ';' && reader->decimal_mark != ',' && *text != '0' &&
           comma - text <= 3 && strlen(comma) == 4;
}

static bool store_missing(const CsvReader *reader, size_t cell, PointBatch *batch, size_t index,
                          GError **error) {
    if (batch->exact)
        return csv_line_fail(
            &reader->line, cell, error,
            "a value is missing here or just above, and exact arithmetic has no NaN");
    float_store(batch->type, batch->values, index, NAN);
    return true;
}

static bool read_cell(CsvReader *reader, size_t cell, PointBatch *batch, size_t index,
                      GError **error) {
    char *text = csv_line_cell(&reader->line, cell), *mark = strpbrk(text, ".,");
    size_t length = strlen(text);
    if (!g_ascii_isdigit(text[*text == '-']) && csv_is_missing(text))
        return store_missing(reader, cell, batch, index, error);
    char written = (char)(mark ? *mark : 0);
    if (written == ',' && may_group_thousands(reader, text, mark))
        return csv_line_fail(&reader->line, cell, error,
                             "the comma in '%s' may mark decimals or thousands; write a decimal "
                             "point, and no thousands separator",
                             text);
    if (written && reader->decimal_mark && written != reader->decimal_mark)
        return csv_line_fail(&reader->line, cell, error,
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
        return csv_line_fail(&reader->line, cell, error, "'%s' is not a %snumber%s", shown,
                             batch->exact ? "finite decimal " : "",
                             reader->rows == 1 ? "; if this line is no point, start it with #"
                                               : "");
    }
    if (!batch->exact)
        float_store(batch->type, batch->values, index, value);
    return true;
}

static bool mixes_in_blanks(const CsvLine *line) {
    for (size_t i = 0; i < line->end; i++)
        if (strchr(csv_line_cell(line, i), ' '))
            return true;
    return false;
}

static bool check_columns(const CsvReader *reader, GError **error) {
    const CsvLine *line = &reader->line;
    const CsvLayout *layout = &reader->layout;
    size_t columns = line->input.columns, end = layout->first + columns;
    size_t first = MAX(line->first, (size_t)layout->has_index);
    if (line->first == line->end ||
        (first >= layout->first && line->end <= end && line->row->len >= end))
        return true;
    size_t count = line->end - MIN(first, line->end);
    if (count == columns || (count < columns && line->row->len >= end))
        return csv_line_fail(
            line, first < layout->first ? first : line->end - 1, error,
            "this row has a value outside columns %zu to %zu, which hold the inputs",
            layout->first + 1, end);
    bool decimal_comma = layout->separator == ',' && columns == 1 && count == 2;
    return csv_line_fail(line, SIZE_MAX, error,
                         "this row has %zu value%s, but the network has %zu input%s%s", count,
                         count == 1 ? "" : "s", columns, columns == 1 ? "" : "s",
                         decimal_comma ? "; if the comma marks decimals, write a point" : "");
}

static bool read_missing_row(CsvReader *reader, PointBatch *batch, GError **error) {
    size_t columns = reader->line.input.columns;
    for (size_t i = 0; i < columns; i++)
        if (!store_missing(reader, SIZE_MAX, batch, batch->count * columns + i, error))
            return false;
    batch->count++;
    return true;
}

static bool read_row(CsvReader *reader, PointBatch *batch, GError **error) {
    CsvLine *line = &reader->line;
    const CsvLayout *layout = &reader->layout;
    size_t columns = line->input.columns;
    // A lone 0 starts too many plain lists to be refused; it gets a warning.
    if (reader->rows++ > 0 && layout->doubted_line && columns > 1)
        return FAIL(error, ERROR_INPUT, HEADER_DOUBT, line->input.name, layout->doubted_line);
    csv_line_split(line, layout->separator);
    if (layout->separator == '\t' && layout->first == 0 && mixes_in_blanks(line))
        csv_line_split(line, ' ');
    if (!check_columns(reader, error))
        return false;
    if (line->first == line->end)
        return read_missing_row(reader, batch, error);
    for (size_t i = 0; i < columns; i++)
        if (!read_cell(reader, layout->first + i, batch, batch->count * columns + i, error))
            return false;
    batch->count++;
    return true;
}

static bool is_text(const CsvReader *reader, GError **error) {
    if (reader->line.text->len > CSV_MAX_LINE_BYTES)
        return FAIL(error, ERROR_LIMIT, "%s: line %zu is longer than %d bytes",
                    reader->line.input.name, reader->line.number, CSV_MAX_LINE_BYTES);
    if (strlen(reader->line.text->str) < reader->line.text->len)
        return FAIL(error, ERROR_INPUT,
                    "%s: line %zu has a zero byte, so the file is UTF-16 or binary; save it as CSV "
                    "in UTF-8, or as .npy",
                    reader->line.input.name, reader->line.number);
    return true;
}

// Tabs alone are a row of empty cells, unless something else separates the cells. So is a blank
// line above a point of one column: spreadsheets save an empty cell so.
static bool take_line(CsvReader *reader, GError **error) {
    CsvLayout *layout = &reader->layout;
    const char *text = reader->line.text->str, *start = text + strspn(text, " \t");
    bool has_cells = strchr(text, '\t') && (!layout->separator || layout->separator == '\t');
    if (!*start && !has_cells) {
        reader->blank_lines += reader->line.input.columns == 1 && !reader->below_comment;
        return true;
    }
    reader->below_comment = *start == '#' && !csv_is_spreadsheet_error(start);
    if (reader->below_comment)
        return true;
    layout->empty_rows += reader->blank_lines;
    reader->blank_lines = 0;
    if (!layout->separator && !csv_layout_survey(layout, &reader->line, error))
        return false;
    reader->waiting = layout->separator != 0;
    return true;
}

bool csv_reader_read(CsvReader *reader, PointBatch *batch, GError **error) {
    CsvLayout *layout = &reader->layout;
    bool sound = true, ended = false;
    while (sound && batch->count < batch->capacity) {
        if (layout->empty_rows > 0 && (layout->separator || ended)) {
            layout->empty_rows--;
            sound = read_missing_row(reader, batch, error);
        } else if (reader->waiting) {
            reader->waiting = false;
            sound = read_row(reader, batch, error);
        } else if (ended) {
            break;
        } else {
            ended = !csv_line_read(&reader->line);
            sound = ended || (is_text(reader, error) && take_line(reader, error));
        }
    }
    if (sound && !layout->separator && layout->text_lines > (layout->names.separator ? 1 : 0))
        return FAIL(error, ERROR_INPUT, "%s has no row of numbers", reader->line.input.name);
    return sound;
}

char *csv_reader_doubt(const CsvReader *reader) {
    const PointInput *input = &reader->line.input;
    if (reader->layout.doubted_line && reader->rows > 1)
        return g_strdup_printf(HEADER_DOUBT, input->name, reader->layout.doubted_line);
    return NULL;
}
