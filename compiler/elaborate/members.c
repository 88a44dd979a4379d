// They are drawn from a fixed seed, the simplest first.
#include "elaborate/members.h"

#include "elaborate/family.h"
#include "elaborate/limits.h"
#include "elaborate/promise.h"
#include "elaborate/specimen.h"
#include "elaborate/verdict.h"
#include "symbolic/limits.h"
#include "symbolic/work.h"
#include "term/instantiate.h"
#include "term/limits.h"

enum {
    MEMBERS = 16,
    DRAWS = 200,
    DRAWS_A_SPREAD = 4,
    SMALL_BYTES = 1 << 19,
    SMALL_WORK = 1 << 20,
    ALL_STEPS = 1 << 20,
};

bool members_are_many(const ClauseReport *report) {
    return parameter_count(&report->owner->function) > 0;
}

static bool build_member(Evaluator *ev, const ClauseReport *report, const Scope *scope,
                         uint64_t bytes, ClauseMember *member) {
    const Definition *definition = report->owner;
    Value value = definition_member(ev, definition, scope);
    Promise promise;
    const Term *kept = NULL;
    if (value.kind != VALUE_NETWORK ||
        !promise_read_back(ev, definition->node, scope, value.term, &promise, &kept))
        return false;
    member->graph = term_instantiate_within(ev->terms, value.term, bytes, NULL);
    if (!member->graph || report->kind != CLAUSE_KEEPS)
        return member->graph != NULL;
    member->kept = term_instantiate_within(ev->terms, kept, bytes, NULL);
    if (promise.domain.count > 0)
        member->domain = domain_box(ev, promise.domain, member->graph->inputs, NULL);
    return member->kept && (member->domain || promise.domain.count == 0);
}

static bool is_new(const GArray *members, const char *arguments) {
    for (guint i = 0; i < members->len; i++)
        if (g_str_equal(g_array_index(members, ClauseMember, i).arguments, arguments))
            return false;
    return true;
}

static const Scope *bind_defaults(Evaluator *ev, const Definition *definition, GString *text) {
    Call call = call_of_definition(
        definition, ARENA_NEW(ev->arena, Operand, parameter_count(&definition->function)));
    const Scope *scope = bind_parameters(ev, &call);
    if (scope)
        g_string_append(text, verdict_arguments(ev, definition, scope));
    return scope;
}

// With no `specimen` it is the member at the defaults, which may be of any size.
static void add_member(Evaluator *ev, const ClauseReport *report, Specimen *specimen,
                       GArray *members) {
    g_autoptr(GString) text = g_string_new("");
    Context outer = context_enter(ev);
    ev->context.sample = true;
    WorkLoan loan = work_lend(ev->algebra, specimen ? SMALL_WORK : ARITHMETIC_MAX_STEPS);
    Attempt attempt = attempt_begin(ev, specimen ? BUDGET_FAMILY_STEPS / 4 : LIMIT_STEPS, false);
    const Scope *scope = specimen ? specimen_bind(ev, report->owner, specimen, text)
                                  : bind_defaults(ev, report->owner, text);
    ClauseMember member = {.arguments = arena_printf(ev->arena, "%s", text->str)};
    if (scope && is_new(members, text->str) &&
        build_member(ev, report, scope, specimen ? SMALL_BYTES : INSTANCE_MAX_BYTES, &member))
        g_array_append_val(members, member);
    attempt_end(ev, attempt);
    work_repay(ev->algebra, loan);
    failure_take(ev);
    ev->context = outer;
}

const GArray *members_of_clause(Evaluator *ev, const ClauseReport *report) {
    GArray *members = arena_array(ev->arena, sizeof(ClauseMember));
    // Errors are dropped, not hushed: a hushed one would not unroll the generator that it is in.
    Diagnostics *shared = ev->diagnostics;
    g_autoptr(Diagnostics) dropped = diagnostics_new();
    ev->diagnostics = dropped;
    start_run(ev);
    if (!first_unbound(report->owner, NULL))
        add_member(ev, report, NULL, members);
    start_run(ev);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) model = g_array_new(FALSE, FALSE, sizeof(Knob));
    for (int draw = 0; members_are_many(report) && draw < DRAWS && members->len < MEMBERS &&
                       ev->steps < ALL_STEPS;
         draw++) {
        // Every other draw keeps part of the last member, since few may meet the `requires`.
        g_autoptr(GArray) knobs = g_array_new(FALSE, FALSE, sizeof(Knob));
        for (guint i = 0; draw % 2 && i < model->len; i++)
            if (g_rand_int_range(random, 0, 3) > 0)
                g_array_append_vals(knobs, &g_array_index(model, Knob, i), 1);
        guint before = members->len;
        add_member(ev, report, &(Specimen){knobs, random, draw ? 2 + draw / DRAWS_A_SPREAD : 1},
                   members);
        if (members->len > before)
            g_array_append_vals(g_array_set_size(model, 0), knobs->data, knobs->len);
    }
    ev->diagnostics = shared;
    start_run(ev);
    return members;
}
