// Reporting, and counting toward the limits. What goes wrong inside the library is reported at
// the user's call.
#include "elaborate/evaluator.h"

#include <stdarg.h>

#include "elaborate/limits.h"
#include "support/error.h"
#include "support/stop.h"
#include "symbolic/print.h"

void start_run(Evaluator *ev) {
    context_enter(ev);
    ev->steps = 0;
    ev->audits = 0;
    ev->thorough = false;
    ev->step_ceiling = LIMIT_STEPS;
    failure_take(ev);
    ev->user_node = NULL;
    g_hash_table_remove_all(ev->reported);
}

bool context_is_closed(const Evaluator *ev) {
    return !ev->context.family && !ev->context.guard;
}

Context context_enter(Evaluator *ev) {
    Context outer = ev->context;
    const Formula *truth = formula_bool(ev->algebra, true);
    ev->context =
        (Context){.assumptions = truth, .facts = truth, .numbers = variables_none(ev->algebra)};
    ev->context.sample = outer.sample;
    return outer;
}

static bool is_library(Span span) {
    return span.source && span.source->builtin;
}

static Span users_span(const Evaluator *ev, Span span) {
    return ev->user_node && (!span.source || is_library(span)) ? ev->user_node->span : span;
}

// Whether this is the first message of its severity about that place.
static bool claim_place(Evaluator *ev, Severity severity, Span span) {
    g_autofree char *key =
        g_strdup_printf("%d %p %zu %zu", severity, (const void *)span.source, span.start, span.end);
    ev->call_notes = 0;
    ev->noting = !span.source || !g_hash_table_contains(ev->reported, key);
    if (ev->noting)
        g_hash_table_add(ev->reported, arena_printf(ev->arena, "%s", key));
    return ev->noting;
}

static void report(Evaluator *ev, Severity severity, Span span, const char *message) {
    if (ev->refusal && !*ev->refusal && severity == SEVERITY_ERROR)
        g_set_error_literal(ev->refusal, NNC_ERROR, ERROR_INPUT, message);
    Span place = users_span(ev, span);
    if (ev->refusal || !claim_place(ev, severity, place))
        return;
    diagnostics_add(ev->diagnostics, severity, place, "%s", message);
    if (is_library(span) && !is_library(place))
        add_note(ev, span, "in the library, here");
}

static void record(Evaluator *ev, Span span, FailureKind kind, const Formula *needed) {
    ev->failure = (Failure){kind, needed, users_span(ev, span)};
    ev->noting = false;
}

// Records an error, and tells whether it gets a message.
static bool record_error(Evaluator *ev, Span span) {
    record(ev, span, ev->excuse.kind, ev->excuse.needed);
    return ev->excuse.kind == FAILURE_REPORTED;
}

bool fail_here(Evaluator *ev, Span span, const char *format, ...) {
    if (!record_error(ev, span))
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    report(ev, SEVERITY_ERROR, span, message);
    return false;
}

bool fail_with(Evaluator *ev, Span span, const GError *error) {
    if (!error_has_position(error))
        return fail_here(ev, span, "%s", error->message);
    if (record_error(ev, span) && claim_place(ev, SEVERITY_ERROR, span)) {
        diagnostics_add_gerror(ev->diagnostics, span, error);
        if (span.source)
            add_note(ev, span, "read from here");
    }
    return false;
}

bool fail_needing(Evaluator *ev, Span span, const Formula *formula) {
    // The oldest variable is the outermost, and the others may well depend on it.
    record(ev, span, FAILURE_NEEDS_VALUE,
           formula->variables->count > 0 ? formula->variables->items[0] : formula);
    return false;
}

Value value_failed(Evaluator *ev, Span span, FailureKind kind) {
    record(ev, span, kind, NULL);
    return NO_VALUE;
}

Value value_needing(Evaluator *ev, Span span, const Formula *formula) {
    fail_needing(ev, span, formula);
    return NO_VALUE;
}

const Formula *require_closed(Evaluator *ev, Span span, const Formula *formula) {
    if (!formula || formula_is_closed(formula))
        return formula;
    fail_needing(ev, span, formula);
    return NULL;
}

Failure failure_take(Evaluator *ev) {
    Failure failure = ev->failure;
    ev->failure = (Failure){.kind = FAILURE_REPORTED};
    return failure;
}

bool failure_take_need(Evaluator *ev, const Formula *variable) {
    if (ev->failure.needed != variable)
        return false;
    failure_take(ev);
    return true;
}

void failure_report(Evaluator *ev) {
    Failure failure = failure_take(ev);
    if (failure.kind == FAILURE_NEEDS_VALUE)
        fail_here(ev, failure.span, "this needs the exact value of %s, which nnc can't work out",
                  formula_brief(ev->algebra, failure.needed));
    else if (failure.kind != FAILURE_REPORTED)
        fail_here(ev, failure.span, "nnc can't work this out");
}

void add_warning(Evaluator *ev, Span span, const char *message) {
    report(ev, SEVERITY_WARNING, span, message);
}

void add_note(Evaluator *ev, Span span, const char *format, ...) {
    if (!ev->noting)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    diagnostics_note(ev->diagnostics, span, "%s", message);
}

bool spend_steps(Evaluator *ev, Span span, size_t steps) {
    bool reported = ev->steps > LIMIT_STEPS;
    ev->steps += stop_is_asked(ev->arena) ? LIMIT_STEPS + 1 : steps;
    if (ev->steps <= ev->step_ceiling)
        return true;
    bool past_limit = ev->steps > LIMIT_STEPS;
    record(ev, span, past_limit ? FAILURE_REPORTED : FAILURE_TOO_COSTLY, NULL);
    if (past_limit && !reported) {
        report(ev, SEVERITY_ERROR, span,
               arena_printf(ev->arena, "evaluation is past the limit of %d steps", LIMIT_STEPS));
    }
    return false;
}

bool refuse_recursion(Evaluator *ev, Span span, const char *message) {
    // It may be endless only because the test that ends it could not be decided.
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer)
        if (!formula_is_closed(guard->condition))
            return fail_needing(ev, span, guard->condition);
    bool hushed = ev->excuse.kind == FAILURE_HUSHED;
    record(ev, span, hushed ? FAILURE_HUSHED : FAILURE_REPORTED, NULL);
    if (!hushed)
        report(ev, SEVERITY_ERROR, span, message);
    return false;
}

bool depth_enter(Evaluator *ev, Span span) {
    if (ev->depth == LIMIT_EVALUATION_DEPTH) {
        return refuse_recursion(ev, span,
                                arena_printf(ev->arena,
                                             "evaluation nests past the limit of %d levels",
                                             LIMIT_EVALUATION_DEPTH));
    }
    const Guard *guard = ev->context.guard;
    if (guard && guard->load > BUDGET_GUARDS) {
        while (guard->outer)
            guard = guard->outer;
        return fail_needing(ev, span, guard->range.index ? guard->range.index : guard->condition);
    }
    // Work under guards is slower, and takes more memory.
    if (!spend_steps(ev, span, 1 + (guard ? guard->load / GUARDS_AN_INDEX : 0)))
        return false;
    ev->depth++;
    return true;
}

void depth_leave(Evaluator *ev) {
    ev->depth--;
}

Trial trial_begin(Evaluator *ev) {
    Trial outer = {ev->context.trial, ev->context.doubted, ev->context.facts};
    ev->context.trial = ++ev->trials;
    ev->context.doubted = false;
    return outer;
}

bool trial_end(Evaluator *ev, Trial outer) {
    bool has_value = !ev->context.doubted;
    ev->context.trial = outer.trial;
    ev->context.doubted = outer.doubted;
    ev->context.facts = outer.facts;
    return has_value;
}

Attempt attempt_begin(Evaluator *ev, size_t steps, bool quiet) {
    Attempt attempt = {ev->step_ceiling, ev->excuse};
    ev->step_ceiling = MIN(ev->step_ceiling, ev->steps + steps);
    if (quiet)
        ev->excuse = (Failure){.kind = FAILURE_HUSHED};
    return attempt;
}

void attempt_end(Evaluator *ev, Attempt attempt) {
    ev->step_ceiling = attempt.step_ceiling;
    ev->excuse = attempt.excuse;
}
