#include "symbolic/print.h"

#include "symbolic/interval.h"
#include "symbolic/printer.h"

static GString *render(Algebra *algebra, const Formula *formula, Notation notation, size_t limit) {
    Printer printer = {algebra, notation, g_string_new(NULL), limit, .free = formula->variables};
    printer_write(&printer, formula, LEVEL_ANY);
    return printer.out;
}

static const char *render_kept(Algebra *algebra, const Formula *formula, Notation notation,
                               size_t limit) {
    g_autoptr(GString) text = render(algebra, formula, notation, limit);
    g_autofree char *valid = g_utf8_make_valid(text->str, (gssize)MIN(text->len, limit));
    return arena_printf(algebra->arena, "%s%s", valid, text->len >= limit ? "..." : "");
}

const char *formula_text(Algebra *algebra, const Formula *formula) {
    return render_kept(algebra, formula, NOTATION_TEXT, PRINT_MAX_BYTES);
}

const char *formula_brief(Algebra *algebra, const Formula *formula) {
    return render_kept(algebra, formula, NOTATION_BRIEF, BRIEF_BYTES);
}

const char *formula_latex(Algebra *algebra, const Formula *formula) {
    return render_kept(algebra, formula, NOTATION_LATEX, PRINT_MAX_BYTES);
}

size_t formula_text_length(Algebra *algebra, const Formula *formula, size_t limit) {
    g_autoptr(GString) text = render(algebra, formula, NOTATION_TEXT, limit);
    return MIN(text->len, limit);
}

static size_t measure(Printer *printer, const Formula *formula) {
    printer_write(printer, formula, LEVEL_ANY);
    size_t length = printer->out->len;
    g_string_truncate(printer->out, 0);
    return length;
}

// The rounded part whose name would save the most, if that is enough; else NULL.
static const Formula *best_to_name(Printer *printer, const Formula *formula,
                                   const Formula *assumptions) {
    g_autoptr(GPtrArray) roundings = g_ptr_array_new();
    printer->roundings = roundings;
    measure(printer, formula);
    printer->roundings = NULL;
    const Formula *best = NULL;
    size_t best_saving = LET_MIN_SAVING;
    for (guint i = 0; i < roundings->len; i++) {
        const Formula *part = roundings->pdata[i];
        size_t repeats = 0;
        for (guint j = i + 1; j < roundings->len; j++)
            repeats += roundings->pdata[j] == part;
        bool is_free =
            variables_union(printer->algebra, printer->free, part->variables) == printer->free;
        size_t saving = repeats && is_free ? repeats * measure(printer, part) : 0;
        if (saving > best_saving && surely_defined(printer->algebra, part, assumptions)) {
            best = part;
            best_saving = saving;
        }
    }
    return best;
}

const char *formula_text_with_lets(Algebra *algebra, const Formula *formula,
                                   const Formula *assumptions) {
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Printer printer = {algebra, NOTATION_TEXT, out, PRINT_MAX_BYTES, .free = formula->variables};
    for (size_t i = 0; i < MAX_LETS; i++) {
        const Formula *part = best_to_name(&printer, formula, assumptions);
        if (!part)
            break;
        printer_choose_name(&printer, printer.let_names[i], "kqrs");
        printer_write(&printer, part, LEVEL_ANY);
        g_string_append_printf(text, "let %s = %s in ", printer.let_names[i], out->str);
        g_string_truncate(out, 0);
        printer.named[i] = part;
    }
    printer_write(&printer, formula, LEVEL_ANY);
    return arena_printf(algebra->arena, "%s%s", text->str, out->str);
}
