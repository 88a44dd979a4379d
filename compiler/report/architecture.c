// Reads widths and measures off closed terms.
#include "report/architecture.h"

#include <math.h>

#include "driver/limits.h"
#include "numeric/decimal.h"
#include "symbolic/valuation.h"

static const Formula *no_assumptions(Terms *terms) {
    return formula_bool(terms_algebra(terms), true);
}

const fmpq *architecture_measure(Job *job, const Term *term, Measure measure) {
    Terms *terms = elaborator_terms(job->elaborator);
    Estimate estimate = term_estimate(terms, term, measure, no_assumptions(terms));
    g_autoptr(Valuation) valuation = valuation_new(terms_algebra(terms));
    g_autoptr(GError) error = NULL;
    const fmpq *value = valuation_rational(valuation, estimate.value, &error);
    if (value)
        return arena_copy_rationals(job->arena, value, 1);
    diagnostics_error(job->diagnostics, NO_SPAN, "cannot find the network's %s: %s",
                      measure_name(measure), error->message);
    return NULL;
}

const fmpq *architecture_hidden_layers(Job *job, const Term *term) {
    const fmpq *depth = architecture_measure(job, term, MEASURE_DEPTH);
    if (!depth)
        return NULL;
    fmpq *hidden = arena_rationals(job->arena, 1);
    fmpq_sub_si(hidden, depth, 1);
    return hidden;
}

static bool find_runs(Job *job, Architecture *architecture) {
    Terms *terms = elaborator_terms(job->elaborator);
    const GArray *found = term_layer_runs(terms, architecture->term, no_assumptions(terms),
                                          LIMIT_ARCHITECTURE_LAYERS);
    size_t count = found ? found->len : 0;
    NumberedRun *runs = ARENA_NEW(job->arena, NumberedRun, count);
    for (size_t i = 0; found && i < count; i++) {
        LayerRun run = g_array_index(found, LayerRun, i);
        if (run.width->kind != FORMULA_NUMBER || run.count->kind != FORMULA_NUMBER)
            found = NULL;
        else
            runs[i] = (NumberedRun){run.width->number, run.count->number};
    }
    if (!found)
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "the layers of %s can't be listed in %d runs of equal width",
                          architecture->name, LIMIT_ARCHITECTURE_LAYERS);
    architecture->runs = runs;
    architecture->run_count = count;
    return found != NULL;
}

static const Family *closed_family(Job *job, const Family *family) {
    const Family *closed = family->at_defaults;
    if (closed && closed->term)
        return closed;
    if (closed)
        diagnostics_error(job->diagnostics, NO_SPAN, "%s: %s", family->name, closed->obstacle);
    else
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "%s needs a -D for each parameter that has no default", family->heading);
    return NULL;
}

static const GPtrArray *families_of(Job *job, const Target *target) {
    const GPtrArray *families = elaborate_families(job->elaborator, target);
    const GPtrArray *files = elaborator_files(job->elaborator);
    for (size_t i = 0; i < files->len; i++)
        outputs_protect(job->outputs, files->pdata[i]);
    return families;
}

static bool describe(Job *job, const Family *family, Architecture *architecture) {
    const Family *closed = closed_family(job, family);
    if (!closed)
        return false;
    *architecture = (Architecture){.name = family->name, .term = closed->term};
    return find_runs(job, architecture);
}

const GArray *architectures_of(Job *job, const Target *target) {
    const GPtrArray *families = families_of(job, target);
    if (!families)
        return NULL;
    GArray *architectures = arena_array(job->arena, sizeof(Architecture));
    g_array_set_size(architectures, families->len);
    for (size_t i = 0; i < families->len; i++)
        if (!describe(job, families->pdata[i], &g_array_index(architectures, Architecture, i)))
            return NULL;
    return architectures;
}

const Family *architecture_member(Job *job, const Target *target) {
    const GPtrArray *families = families_of(job, target);
    if (!families)
        return NULL;
    const Family *first = families->pdata[0];
    if (families->len == 1)
        return closed_family(job, first);
    diagnostics_error(job->diagnostics, NO_SPAN,
                      "this takes one network, but %u are exported: choose one, as in %s:%s",
                      families->len, target->text, first->name);
    return NULL;
}

const Architecture *architecture_of(Job *job, const Target *target) {
    const Family *member = architecture_member(job, target);
    Architecture *architecture = ARENA_NEW(job->arena, Architecture, 1);
    return member && describe(job, member, architecture) ? architecture : NULL;
}

const char *figure_text(Arena *arena, const fmpq *value, mpfr_rnd_t direction) {
    double size = fabs(rational_to_float(value, FLOAT_F64, MPFR_RNDZ));
    int digits = size >= 1e4 && size < 1e15 ? (int)log10(size) + 1 : 4;
    return decimal_text(arena, value, digits, direction);
}

const char *architecture_text(Arena *arena, const Architecture *architecture) {
    enum { SHOWN_AT_EACH_END = 5 };
    g_autoptr(GString) text = g_string_new("");
    size_t count = architecture->run_count;
    for (size_t i = 0; i < count; i++) {
        if (i == SHOWN_AT_EACH_END && count > 2 * SHOWN_AT_EACH_END + 2) {
            g_string_append(text, ", ...");
            i = count - SHOWN_AT_EACH_END;
        }
        const NumberedRun *run = &architecture->runs[i];
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               figure_text(arena, run->width, MPFR_RNDN));
        if (!fmpq_is_one(run->count))
            g_string_append_printf(text, " x %s", figure_text(arena, run->count, MPFR_RNDN));
    }
    return arena_printf(arena, "%s", text->str);
}
