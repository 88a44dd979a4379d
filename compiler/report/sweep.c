// Each value is bound in turn, and the member that it gives is measured as any closed network is.
#include "report/sweep.h"

#include <string.h>

#include "driver/check_claims.h"
#include "driver/limits.h"
#include "elaborate/constant.h"
#include "numeric/decimal.h"
#include "report/architecture.h"
#include "support/stop.h"
#include "symbolic/interval.h"

enum { CELL_DIGITS = 15 };
// Once members are too many to build, a claim that stays open takes the prover's whole budget.
enum { MOST_OPEN_UNBUILT = 2 };

static int compare_rationals(const void *a, const void *b) {
    return fmpq_cmp(a, b);
}

bool sweep_read(Job *job, const char *text, SweepValues *sweep) {
    const char *equals = strchr(text, '=');
    const Constant *list = equals ? elaborate_constant(job->elaborator, equals + 1, NULL) : NULL;
    if (equals && !list)
        return false;
    bool valid = list && list->kind == CONSTANT_LIST && list->count >= 2 &&
                 list->count <= LIMIT_SWEEP_VALUES;
    for (size_t i = 0; valid && i < list->count; i++)
        valid = list->items[i].kind == CONSTANT_NUMBER;
    if (!valid) {
        diagnostics_error(job->diagnostics, NO_SPAN,
                          "--sweep takes a parameter and a list of 2 to %d numbers, as in d=2..64 "
                          "or 'eps=[10^-k for k in 1..9]'",
                          LIMIT_SWEEP_VALUES);
        return false;
    }
    sweep->parameter = g_strstrip(arena_printf(job->arena, "%.*s", (int)(equals - text), text));
    sweep->count = list->count;
    sweep->values = arena_rationals(job->arena, list->count);
    for (size_t i = 0; i < list->count; i++)
        fmpq_set(&sweep->values[i], list->items[i].number);
    qsort(sweep->values, sweep->count, sizeof(fmpq), compare_rationals);
    return true;
}

// Whole numbers in full. False if it had to be rounded.
static bool append_cell(GString *out, const fmpq *value, mpfr_rnd_t direction) {
    if (fmpz_is_one(fmpq_denref(value))) {
        char *digits = fmpq_get_str(NULL, 10, value);
        g_string_append(out, digits);
        flint_free(digits);
        return true;
    }
    size_t start = out->len;
    decimal_append_rational(out, value, CELL_DIGITS, direction);
    g_auto(Rational) shown = RATIONAL_ZERO;
    return decimal_parse_exact(shown, out->str + start, out->len - start) &&
           fmpq_equal(shown, value);
}

// The cell stays empty if there is no bound. False unless it holds the exact value.
static bool append_estimate(GString *out, Algebra *algebra, Estimate estimate) {
    g_string_append_c(out, ',');
    const Formula *most = estimate.value && formula_is_closed(estimate.value)
                              ? formula_most(algebra, estimate.value, formula_bool(algebra, true))
                              : NULL;
    return most && append_cell(out, most->number, MPFR_RNDU) && most == estimate.value &&
           estimate.exact;
}

static void append_member(GString *out, Terms *terms, const Family *member) {
    Algebra *algebra = terms_algebra(terms);
    g_autoptr(GString) bounded = g_string_new("");
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        Estimate estimate = term_estimate(terms, member->term, measure, member->assumptions);
        if (!append_estimate(out, algebra, estimate))
            g_string_append_printf(bounded, "%s%s", bounded->len ? " " : "", measure_name(measure));
    }
    append_estimate(out, algebra, (Estimate){member->claim.within, false});
    bool claimed = member->claim.within != NULL;
    g_string_append_printf(out, ",%s,%s,%s\n", claimed ? standing_name(member->claim.standing) : "",
                           claimed ? standing_verdict(member->claim.standing) : "", bounded->str);
}

const char *sweep_table(Job *job, const Target *target, const char *text) {
    SweepValues sweep;
    if (!sweep_read(job, text, &sweep))
        return NULL;
    g_autoptr(GString) out = g_string_new(sweep.parameter);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        g_string_append_printf(out, ",%s", measure_name(measure));
    g_string_append(out, ",error,standing,verdict,bounds\n");
    size_t allowance = CHECK_CLAIMS_ALLOWANCE, open_unbuilt = 0;
    for (size_t i = 0; i < sweep.count; i++) {
        Target bound = *target;
        bound.swept = sweep_binding(&sweep, i);
        const Family *member = architecture_member(job, &bound);
        bool claimed = member && member->claim.within;
        size_t before = allowance;
        if (member && !(claimed && open_unbuilt >= MOST_OPEN_UNBUILT))
            member = check_family_claim(job, member, &allowance);
        if (!member || stop_is_asked(job->arena))
            return NULL;
        open_unbuilt += claimed && allowance == before && member->claim.standing != STANDING_PROVED;
        append_cell(out, &sweep.values[i], MPFR_RNDN);
        append_member(out, elaborator_terms(job->elaborator), member);
    }
    return arena_printf(job->arena, "%s", out->str);
}
