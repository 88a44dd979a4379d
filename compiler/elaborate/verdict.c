// An `ensures` keeps its verdict in its Guarantee, and any other clause in a table of findings.
#include "elaborate/verdict.h"

#include <string.h>

#include "elaborate/describe.h"

const char *clause_verdict_name(ClauseStanding standing) {
    return clause_is_proved(standing) ? "proved" : standing == CLAUSE_REFUTED ? "refuted" : "open";
}

const char *clause_standing_name(ClauseStanding standing) {
    return standing == CLAUSE_PROVED_BY_INDUCTION ? "proved by induction"
                                                  : clause_verdict_name(standing);
}

void verdict_record(Evaluator *ev, const Node *clause, ClauseStanding standing, const char *witness,
                    const char *reason) {
    const ClauseReport *earlier = g_hash_table_lookup(ev->findings, clause);
    if (earlier && earlier->standing == CLAUSE_REFUTED)
        return;
    ClauseReport finding = {.standing = standing, .witness = witness, .reason = reason};
    g_hash_table_insert(ev->findings, (gpointer)clause,
                        arena_copy(ev->arena, &finding, 1, sizeof finding));
}

void verdict_refute(Evaluator *ev, const Definition *definition, Guarantee *guarantee,
                    const char *witness, const Scope *scope) {
    const Node *condition = guarantee->condition;
    const char *values = explain_warning(ev, condition, scope);
    guarantee->standing = CLAUSE_REFUTED;
    guarantee->assumed = false;
    guarantee->witness = witness;
    guarantee->reason = *values ? values + strlen(", but ") : "it is false";
    fail_here(ev, condition->span, "%s'%s' ensures %s, but %s",
              *witness ? arena_printf(ev->arena, "for %s: ", witness) : "", definition->node->name,
              node_text(ev, condition), *values ? guarantee->reason : "that is false");
    failure_take(ev);
}

const char *verdict_arguments(Evaluator *ev, const Definition *definition, const Scope *scope) {
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < parameter_count(&definition->function); i++) {
        const char *name = definition->function.parameters->children[i]->name;
        g_string_append_printf(text, "%s%s = %s", i ? ", " : "", name,
                               value_text(ev, scope_find(scope, name)->value));
    }
    return arena_printf(ev->arena, "%s", text->str);
}

// The clause's source on one line, without its comments.
static const char *clause_text(Evaluator *ev, const char *keyword, Span span) {
    g_autoptr(GRegex) breaks =
        g_regex_new("[ \\t]*((#[^\"\\r\\n]*)?[\\r\\n]\\s*)+", G_REGEX_RAW, 0, NULL);
    g_autofree char *text =
        g_regex_replace_literal(breaks, span_text(ev->arena, span), -1, 0, " ", 0, NULL);
    return arena_printf(ev->arena, "%s%s", keyword, text ? text : span_text(ev->arena, span));
}

static void add_report(Evaluator *ev, GArray *reports, const Definition *definition,
                       const Node *node, ClauseReport report) {
    report.definition = definition->node->name;
    report.text = clause_text(ev, report.kind == CLAUSE_ENSURES ? "ensures " : "", node->span);
    report.span = node->span;
    report.file = node->span.source->name;
    report.line = span_position(node->span).line;
    report.owner = definition;
    report.node = node;
    if (report.standing == CLAUSE_OPEN && (definition->broken || !report.reason))
        report.reason = "an error stopped its check; mend that first";
    g_array_append_val(reports, report);
}

static ClauseReport finding_of(const Evaluator *ev, const Node *clause) {
    const ClauseReport *found = g_hash_table_lookup(ev->findings, clause);
    ClauseReport report = {.standing = CLAUSE_OPEN, .reason = "only tested at sample points"};
    if (found)
        report = *found;
    else if (clause->span.source->builtin)
        report = (ClauseReport){.standing = CLAUSE_LEMMA,
                                .reason = "a paper's lemma, not proved by nnc"};
    report.kind = clause->kind == NODE_CLAIM   ? CLAUSE_APPROXIMATES
                  : clause->kind == NODE_KEEPS ? CLAUSE_KEEPS
                                               : CLAUSE_SATISFIES;
    return report;
}

static void report_definition(Evaluator *ev, GArray *reports, const Definition *definition) {
    const Node *clauses = definition->node->children[PART_CLAUSES];
    const Guarantee *guarantee = definition->guarantees;
    for (size_t i = 0; i < clauses->count; i++) {
        const Node *clause = clauses->children[i];
        for (size_t j = 0; clause->kind == NODE_ENSURES && j < clause->count; j++, guarantee++)
            add_report(ev, reports, definition, guarantee->condition,
                       (ClauseReport){.kind = CLAUSE_ENSURES,
                                      .standing = guarantee->standing,
                                      .witness = guarantee->witness,
                                      .reason = guarantee->reason});
        if (clause->kind == NODE_CLAIM || clause->kind == NODE_KEEPS ||
            clause->kind == NODE_SATISFIES)
            add_report(ev, reports, definition, clause, finding_of(ev, clause));
    }
}

GArray *verdict_reports(Evaluator *ev, const Module *module) {
    GArray *reports = arena_array(ev->arena, sizeof(ClauseReport));
    for (guint i = 0; module && i < module->definitions->len; i++)
        report_definition(ev, reports, module->definitions->pdata[i]);
    return reports;
}
