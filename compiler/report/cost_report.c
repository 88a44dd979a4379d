// Fills in the cost sheets: each measure is derived from the family's term and then polished.
#include "report/cost_report.h"

#include "driver/check_claims.h"
#include "report/cost_sheet.h"
#include "symbolic/envelope.h"
#include "symbolic/interval.h"
#include "symbolic/polish.h"
#include "symbolic/print.h"

enum { FORMULA_MAX_BYTES = 20000, SHOWN_MAX_BYTES = 120, BRIEF_MAX_BYTES = 240 };

// The whole-number arguments that a recursive call changes, or else all that a call is given.
static const Variables *steering_variables(Algebra *algebra, const Formula *call,
                                           const Variables *free) {
    const Variables *steering = variables_none(algebra);
    for (size_t i = 1; i < call->count; i++) {
        const Formula *argument = call->args[i];
        bool changed = !variables_contain(free, argument);
        if (changed && formula_has_integer_sort(argument) && argument->kind != FORMULA_LIST)
            steering = variables_union(algebra, steering, argument->variables);
    }
    return steering->count ? steering : call->variables;
}

// Gathers the variables behind networks that have no name a reader could paste: recursive calls,
// and those whose weights would be needed. True if there is such a network.
static bool find_unnamed(Algebra *algebra, const Formula *x, const Variables *free,
                         const Variables **variables, GHashTable *seen) {
    if (!x->opaque || !g_hash_table_add(seen, (gpointer)x))
        return false;
    if (x->kind == FORMULA_CALL && x->sort == SORT_OBJECT) {
        *variables = variables_union(algebra, *variables, steering_variables(algebra, x, free));
        return true;
    }
    bool found = false;
    for (size_t i = 0; i < (x->kind == FORMULA_BOUNDED ? 1 : x->count); i++)
        found |= find_unnamed(algebra, x->args[i], free, variables, seen);
    if (formula_binds(x) && variables_contain(*variables, x->args[0]))
        *variables = variables_union(algebra, *variables, x->args[2]->variables);
    return found;
}

static const char *ask_for_values(Arena *arena, const Family *family, const Variables *variables) {
    g_autoptr(GString) text = g_string_new("no formula: needs");
    size_t asked = 0;
    for (size_t pass = 0; pass < 2 && asked == 0; pass++) {
        for (size_t i = 0; i < family->free_count; i++) {
            bool involved = pass == 1;
            for (size_t j = 0; j < variables->count; j++)
                involved |= g_str_equal(variables->items[j]->name, family->free_names[i]);
            if (involved)
                g_string_append_printf(text, "%s -D %s", asked++ ? "," : "", family->free_names[i]);
        }
    }
    return arena_printf(arena, "%s", text->str);
}

static Estimate estimate_row(Terms *terms, const Family *family, size_t row) {
    if (!family || !family->term)
        return (Estimate){NULL, false};
    if (row == COST_ERROR)
        return (Estimate){family->claim.within, false};
    if (family->solved && family->solved[row].value)
        return family->solved[row];
    return term_estimate(terms, family->term, (Measure)row, family->assumptions);
}

static void fill_formula(Terms *terms, const Family *family, size_t index, CostRow *row) {
    Algebra *algebra = terms_algebra(terms);
    Estimate estimate = estimate_row(terms, family, index);
    if (!estimate.value) {
        row->obstacle = family->obstacle;
        return;
    }
    bool unsolved = family->solved && index < MEASURE_COUNT && !family->solved[index].value;
    if (index == MEASURE_SIZE && !estimate.exact && !unsolved)
        estimate.value = formula_polish_bound(algebra, estimate.value, family->assumptions);
    const Variables *unnamed = variables_none(algebra);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t length = FORMULA_MAX_BYTES;
    if (!find_unnamed(algebra, estimate.value, estimate.value->variables, &unnamed, seen)) {
        estimate.value = formula_polish(algebra, estimate.value, family->assumptions);
        length = formula_text_length(algebra, estimate.value, FORMULA_MAX_BYTES);
    }
    if (length == FORMULA_MAX_BYTES || estimate.value->kind == FORMULA_UNDEFINED) {
        row->obstacle = ask_for_values(algebra_arena(algebra), family, unnamed);
        return;
    }
    row->formula = estimate;
    if (length > FORMULA_LONG_BYTES && index < MEASURE_SIZE)
        row->growth = formula_growth(algebra, estimate.value, family->assumptions);
    if (row->growth && 2 * formula_text_length(algebra, row->growth, length) > length)
        row->growth = NULL;
}

// Its length, if that is below `limit` and it names no network that a reader could not; else
// `limit`.
static size_t shown_length(Algebra *algebra, const Formula *x, size_t limit) {
    const Variables *unnamed = variables_none(algebra);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    if (!x || x->kind == FORMULA_UNDEFINED ||
        find_unnamed(algebra, x, x->variables, &unnamed, seen))
        return limit;
    return formula_text_length(algebra, x, limit);
}

// The bound by parts if it is short, and else its envelope; or NULL.
static const Formula *brief_bound(const CostSheet *sheet, size_t index) {
    Algebra *algebra = terms_algebra(sheet->terms);
    const Family *family = sheet->family;
    const Formula *bound =
        family->solved || index >= MEASURE_NONZEROS
            ? sheet->rows[index].formula.value
            : term_bracket(sheet->terms, family->term, (Measure)index, family->assumptions).high;
    if (!bound || shown_length(algebra, bound, SHOWN_MAX_BYTES) < SHOWN_MAX_BYTES)
        return bound;
    const Formula *envelope = formula_envelope(algebra, bound, family->assumptions, SIDE_UPPER);
    return shown_length(algebra, envelope, FORMULA_MAX_BYTES) < FORMULA_MAX_BYTES ? envelope : NULL;
}

static void summarize(CostSheet *sheet, size_t index) {
    Algebra *algebra = terms_algebra(sheet->terms);
    const Family *family = sheet->family;
    CostRow *row = &sheet->rows[index];
    size_t length = shown_length(algebra, row->formula.value, BRIEF_MAX_BYTES);
    const Formula *ensured = family->ensured[index];
    if (length >= SHOWN_MAX_BYTES &&
        shown_length(algebra, ensured, BRIEF_MAX_BYTES) < BRIEF_MAX_BYTES)
        row->ensured = ensured;
    if (length < SHOWN_MAX_BYTES || sheet->in_full)
        return;
    row->brief = brief_bound(sheet, index);
    if (row->brief && !row->growth && index < MEASURE_SIZE)
        row->growth = formula_growth(algebra, row->brief, family->assumptions);
    if (shown_length(algebra, row->brief, BRIEF_MAX_BYTES) >= length)
        row->brief = NULL;
    if (shown_length(algebra, row->growth, BRIEF_MAX_BYTES) == BRIEF_MAX_BYTES)
        row->growth = NULL;
    row->withheld = row->formula.value && (row->brief || length == BRIEF_MAX_BYTES);
    if (row->withheld)
        row->obstacle = "a long formula, which --exact prints";
}

size_t cost_row_lines(const CostRow *row, CostLine *lines) {
    const CostLine all[] = {
        {row->formula.exact ? LINE_EXACT : LINE_BOUND, row->withheld ? NULL : row->formula.value},
        {LINE_RATE, row->growth},
        {LINE_BOUND, row->brief},
        {LINE_ENSURED, row->ensured}};
    size_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].formula && count < COST_MAX_LINES)
            lines[count++] = all[i];
    return count;
}

static bool fill_sheet(Job *job, CostSheet *sheet) {
    const Family *family = sheet->family;
    for (size_t i = 0; i < COST_ROW_COUNT; i++) {
        CostRow *row = &sheet->rows[i];
        row->name = i == COST_ERROR ? "error" : measure_name((Measure)i);
        row->number = estimate_row(sheet->terms, family->at_defaults, i);
        const Formula *number = row->number.value;
        if (number && !formula_is_closed(number))
            row->number.value = NULL;
        if (number && number->kind == FORMULA_UNDEFINED) {
            if (row->number.exact) {
                diagnostics_error(job->diagnostics, NO_SPAN, "can't work out the %s of '%s': %s",
                                  row->name, sheet->name, number->name);
                return false;
            }
            row->number.value = NULL;
            row->obstacle = arena_printf(job->arena, "no bound: %s", number->name);
        }
        if (family->free_count == 0)
            row->formula = row->number;
        else
            fill_formula(sheet->terms, family, i, row);
    }
    return true;
}

const fmpq *cost_row_value(const CostSheet *sheet, const CostRow *row) {
    const Formula *number = row->number.value;
    Algebra *algebra = terms_algebra(sheet->terms);
    if (number)
        number = formula_most(algebra, number, formula_bool(algebra, true));
    return number ? number->number : NULL;
}

static GArray *fill_sheets(Job *job, const Target *target, const char *name) {
    const GPtrArray *families = elaborate_families(job->elaborator, target);
    if (!families)
        return NULL;
    if (name && families->len > 1) {
        diagnostics_error(job->diagnostics, NO_SPAN, "--name needs one network, but there are %u",
                          families->len);
        return NULL;
    }
    GArray *sheets = arena_array(job->arena, sizeof(CostSheet));
    for (guint i = 0; i < families->len; i++) {
        const Family *family =
            check_family_claim(job, families->pdata[i], &(size_t){CHECK_CLAIMS_ALLOWANCE});
        if (!family)
            return NULL;
        CostSheet sheet = {elaborator_terms(job->elaborator), family,
                           .name = name ? name : family->name};
        if (!fill_sheet(job, &sheet))
            return NULL;
        g_array_append_val(sheets, sheet);
    }
    return sheets;
}

static const char *write_sheets(Arena *arena, const GArray *sheets, CostFormat format) {
    g_autoptr(GString) out = g_string_new(NULL);
    if (format == COST_JSON)
        cost_write_json(out, &g_array_index(sheets, CostSheet, 0), sheets->len);
    for (guint i = 0; format != COST_JSON && i < sheets->len; i++) {
        CostSheet sheet = g_array_index(sheets, CostSheet, i);
        sheet.in_full = format == COST_EXACT_TEXT || format == COST_EXACT_LATEX;
        for (size_t row = MEASURE_DEPTH; sheet.family->ensured && row < MEASURE_COUNT; row++)
            summarize(&sheet, row);
        g_string_append(out, i ? "\n" : "");
        (format == COST_TEXT || format == COST_EXACT_TEXT ? cost_write_text
                                                          : cost_write_latex)(out, &sheet);
    }
    return arena_printf(arena, "%s", out->str);
}

const char *cost_report(Job *job, const Target *target, const char *name, CostFormat format) {
    const GArray *sheets = fill_sheets(job, target, name);
    return sheets ? write_sheets(job->arena, sheets, format) : NULL;
}

const char *cost_report_twice(Job *job, const Target *target, const char *name,
                              const char **latex) {
    const GArray *sheets = fill_sheets(job, target, name);
    if (!sheets)
        return NULL;
    const char *json = write_sheets(job->arena, sheets, COST_JSON);
    *latex = write_sheets(job->arena, sheets, COST_LATEX);
    return json;
}
