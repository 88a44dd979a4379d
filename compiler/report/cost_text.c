// The cost report for people.
#include <string.h>

#include "numeric/decimal.h"
#include "report/cost_sheet.h"
#include "symbolic/print.h"
#include "term/profile.h"

enum { SHOWN_MAX_RUNS = 200, SHOWN_DIGITS = 6, FRACTION_MAX_BYTES = 24, LAYERS_MAX_BYTES = 160 };

static bool is_shown(const CostSheet *sheet, size_t index) {
    const CostRow *row = &sheet->rows[index];
    return row->formula.value || row->number.value ||
           (index != COST_ERROR && sheet->family->term != NULL);
}

static void write_operand(GString *out, Algebra *algebra, const Formula *x) {
    const char *text = formula_text(algebra, x);
    bool loose = x->kind == FORMULA_ADD || x->kind == FORMULA_IF;
    g_string_append_printf(out, "%s%s%s", loose ? "(" : "", text, loose ? ")" : "");
}

static void write_run(GString *out, Algebra *algebra, const Formula *width, const Formula *count) {
    if (formula_is_one(count) && width->kind != FORMULA_IF) {
        g_string_append(out, formula_text(algebra, width));
        return;
    }
    write_operand(out, algebra, width);
    if (!formula_is_one(count)) {
        g_string_append(out, " x ");
        write_operand(out, algebra, count);
    }
}

static void write_opaque(GString *out, Algebra *algebra, const Profile *profile) {
    const char *name = formula_text(algebra, profile->network->formulas[0]);
    const Formula *own =
        formula_variable(algebra,
                         arena_printf(algebra_arena(algebra), "layers(%s)[2..%s]", name,
                                      formula_text(algebra, profile->network->depth)),
                         SORT_NAT);
    const Formula *width =
        formula_add(algebra, formula_multiply(algebra, profile->times, own), profile->width);
    g_string_append(out, formula_text(algebra, width));
}

static void write_profile(GString *out, Algebra *algebra, const Profile *profile) {
    if (profile->kind == PROFILE_RUN && formula_is_zero(profile->length)) {
        g_string_append(out, "nothing");
    } else if (profile->kind == PROFILE_RUN) {
        write_run(out, algebra, profile->width, profile->length);
    } else if (profile->kind == PROFILE_OPAQUE) {
        write_opaque(out, algebra, profile);
    } else if (profile->kind == PROFILE_SEQUENCE) {
        for (size_t i = 0; i < profile->part_count; i++) {
            g_string_append(out, i ? ", " : "");
            write_profile(out, algebra, profile->parts[i]);
        }
    } else if (profile->kind == PROFILE_IF) {
        g_string_append_printf(out, "(if %s then ", formula_text(algebra, profile->condition));
        write_profile(out, algebra, profile->parts[0]);
        g_string_append(out, " else ");
        write_profile(out, algebra, profile->parts[1]);
        g_string_append(out, ")");
    } else {
        g_string_append(out, "(");
        write_profile(out, algebra, profile->parts[0]);
        const IndexRange *range = &profile->range;
        if (profile->kind == PROFILE_REPEAT) {
            g_string_append(out, ") x ");
            write_operand(out, algebra, profile->times);
        } else {
            g_string_append_printf(
                out, " for %s from %s %s %s)", range->index->name,
                formula_text(algebra, profile->descending ? range->high : range->low),
                profile->descending ? "down to" : "to",
                formula_text(algebra, profile->descending ? range->low : range->high));
        }
    }
}

static void write_layers(GString *out, const CostSheet *sheet) {
    const Family *family = sheet->rows[MEASURE_NEURONS].formula.value ? sheet->family : NULL;
    if (!family || family->solved)
        return;
    Algebra *algebra = terms_algebra(sheet->terms);
    const Profile *profile = term_profile(sheet->terms, family->term, family->assumptions);
    size_t most = profile->run_count > SHOWN_MAX_RUNS ? SHOWN_MAX_RUNS : 2 * profile->run_count + 8;
    const GArray *runs = term_layer_runs(sheet->terms, family->term, family->assumptions, most);
    g_string_append(out, "  layers   ");
    size_t start = out->len;
    for (guint i = 0; runs && i < runs->len; i++) {
        LayerRun run = g_array_index(runs, LayerRun, i);
        g_string_append(out, i ? ", " : "");
        write_run(out, algebra, run.width, run.count);
    }
    if (!runs) {
        const Formula *one = formula_integer(algebra, 1);
        write_run(out, algebra, sheet->rows[MEASURE_INPUTS].formula.value, one);
        g_string_append(out, profile->run_count > SHOWN_MAX_RUNS ? ", ..." : ", ");
        if (profile->run_count <= SHOWN_MAX_RUNS)
            write_profile(out, algebra, profile);
        g_string_append(out, ", ");
        write_run(out, algebra, sheet->rows[MEASURE_OUTPUTS].formula.value, one);
    }
    if (!sheet->in_full && family->free_count > 0 && out->len - start > LAYERS_MAX_BYTES) {
        g_string_truncate(out, start);
        g_string_append_printf(out, "%s, ..., %s",
                               formula_text(algebra, sheet->rows[MEASURE_INPUTS].formula.value),
                               formula_text(algebra, sheet->rows[MEASURE_OUTPUTS].formula.value));
    }
    g_string_append(out, "\n");
}

// A row's number as it is best read: whole, as a short decimal or fraction, or else rounded up.
static const char *number_text(const CostSheet *sheet, const CostRow *row, bool *exact) {
    Algebra *algebra = terms_algebra(sheet->terms);
    const Formula *number = row->number.value;
    const fmpq *value = cost_row_value(sheet, row);
    *exact = row->number.exact;
    if (!value || (formula_has_integer_sort(number) &&
                   (row->number.exact || fmpz_fits_si(fmpq_numref(value)))))
        return formula_text(algebra, number);
    g_autoptr(GString) decimal = g_string_new(NULL);
    decimal_append_rational(decimal, value, SHOWN_DIGITS, MPFR_RNDU);
    g_auto(Rational) shown = RATIONAL_ZERO;
    bool faithful =
        decimal_parse_exact(shown, decimal->str, decimal->len) && fmpq_equal(shown, value);
    if (!faithful && *exact &&
        formula_text_length(algebra, number, FRACTION_MAX_BYTES) < FRACTION_MAX_BYTES)
        return formula_text(algebra, number);
    *exact &= faithful;
    return arena_printf(algebra_arena(algebra), "%s", decimal->str);
}

static void write_claim(GString *out, const Family *family) {
    g_string_append_printf(
        out, "    from %s%s%s (%s)", family->claim.target, family->claim.domain ? " on " : "",
        family->claim.domain ? family->claim.domain : "", standing_text(family->claim.standing));
    if (family->claim.assumes)
        g_string_append_printf(out, "\n  assumes  %s", family->claim.assumes);
}

static void write_relation(GString *out, const char *name, bool equal) {
    g_string_append_printf(out, equal ? "  %-8s = " : "  %-7s <= ", name);
}

static void write_line(GString *out, const CostSheet *sheet, const char *name, CostLine line) {
    const char *text = formula_text_with_lets(terms_algebra(sheet->terms), line.formula,
                                              sheet->family->assumptions);
    write_relation(out, name, line.kind <= LINE_RATE);
    g_string_append_printf(out,
                           line.kind == LINE_RATE      ? "O(%s)"
                           : line.kind == LINE_ENSURED ? "%s    (ensures, proved)"
                                                       : "%s",
                           text);
}

static void write_row(GString *out, const CostSheet *sheet, size_t index) {
    const Family *family = sheet->family;
    const CostRow *row = &sheet->rows[index];
    bool exact = false, is_number = row->formula.value == row->number.value;
    const char *number = row->number.value ? number_text(sheet, row, &exact) : NULL;
    CostLine lines[COST_MAX_LINES];
    size_t count = number && is_number ? 0 : cost_row_lines(row, lines);
    if (count == 0 && (!number || row->withheld)) {
        g_string_append_printf(out, "  %-8s %s\n", row->name, row->obstacle);
        return;
    }
    for (size_t i = 0; i < count + (number != NULL); i++) {
        const char *name = i ? "" : row->name;
        if (i < count) {
            write_line(out, sheet, name, lines[i]);
        } else {
            write_relation(out, name, exact && (!is_number || row->formula.exact));
            g_string_append_printf(out, "%s%s", number, is_number ? "" : " at the defaults");
        }
        if (i == 0 && index == COST_ERROR)
            write_claim(out, row->formula.value ? family : family->at_defaults);
        g_string_append(out, "\n");
    }
}

void cost_write_text(GString *out, const CostSheet *sheet) {
    const Family *family = sheet->family;
    bool renamed =
        !g_str_equal(sheet->name, family->name) && g_str_has_prefix(family->heading, family->name);
    g_string_append_printf(out, "%s%s%s%s\n", renamed ? sheet->name : "",
                           family->heading + (renamed ? strlen(family->name) : 0),
                           family->requirements ? "    requires " : "",
                           family->requirements ? family->requirements : "");
    if (!family->term)
        g_string_append_printf(out, "  %s\n", family->obstacle);
    write_layers(out, sheet);
    for (size_t i = MEASURE_DEPTH; i < COST_ROW_COUNT; i++)
        if (is_shown(sheet, i))
            write_row(out, sheet, i);
    bool withheld = false;
    for (size_t i = 0; i < COST_ROW_COUNT; i++)
        withheld |= sheet->rows[i].withheld;
    if (withheld)
        g_string_append(out, "  --exact prints the long formulas behind these bounds\n");
}
