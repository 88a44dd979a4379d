// The entry points.
#include "elaborate/elaborate.h"

#include <string.h>

#include "elaborate/check.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/ensured.h"
#include "elaborate/estimate.h"
#include "elaborate/external.h"
#include "elaborate/family.h"
#include "elaborate/induction.h"
#include "elaborate/memo.h"
#include "elaborate/obligation.h"
#include "elaborate/promise.h"
#include "elaborate/subject.h"
#include "elaborate/verdict.h"
#include "symbolic/print.h"

Elaborator *elaborator_new(Graphs *graphs, Diagnostics *diagnostics) {
    Arena *arena = graphs_arena(graphs);
    Evaluator *ev = ARENA_NEW(arena, Evaluator, 1);
    *ev = (Evaluator){.arena = arena, .diagnostics = diagnostics, .graphs = graphs};
    ev->algebra = algebra_new(arena);
    ev->terms = terms_new(ev->algebra, graphs);
    ev->expressions = expressions_new(arena);
    ev->differences = arena_hash_table(arena, NULL, NULL);
    ev->modules = arena_pointer_array(arena);
    ev->files = arena_pointer_array(arena);
    ev->memo = memo_table_new(arena);
    ev->callees = arena_hash_table(arena, NULL, NULL);
    ev->named_networks = arena_hash_table(arena, NULL, NULL);
    ev->externals = arena_hash_table(arena, g_str_hash, g_str_equal);
    ev->reported = arena_hash_table(arena, g_str_hash, g_str_equal);
    ev->orders = arena_hash_table(arena, NULL, NULL);
    ev->findings = arena_hash_table(arena, NULL, NULL);
    start_run(ev);
    return ev;
}

const GPtrArray *elaborator_files(const Elaborator *ev) {
    return ev->files;
}

Terms *elaborator_terms(Elaborator *ev) {
    return ev->terms;
}

Target target_from_argument(Arena *arena, const char *argument, const char *const *bindings) {
    Target target = {.kind = TARGET_FILE, .text = argument, .bindings = bindings};
    const char *colon = strrchr(argument, ':');
    if (colon && colon - argument >= 3 && g_ascii_strncasecmp(colon - 3, ".nn", 3) == 0 &&
        !strchr(colon, '/')) {
        target.text = arena_printf(arena, "%.*s", (int)(colon - argument), argument);
        target.definition = colon + 1;
    }
    return target;
}

static Span span_of(const Subject *subject) {
    return subject->node ? subject->node->span : NO_SPAN;
}

// The subject's network with every parameter bound.
static const Term *closed_network(Evaluator *ev, const Subject *subject) {
    if (!subject->definition)
        return subject->network;
    const Node *unbound = first_unbound(subject->definition, subject->bound);
    if (unbound) {
        fail_here(ev, unbound->span, "'%s' needs a value for '%s': pass -D %s=VALUE%s",
                  subject->name, unbound->name, unbound->name,
                  unbound->span.source->builtin ? "" : ", or give it a default");
        return NULL;
    }
    Value value = family_member(ev, subject->definition, subject->bound);
    if (!value.kind)
        failure_report(ev);
    return as_network(ev, operand_of(value, subject->node));
}

const GArray *elaborate_networks(Elaborator *ev, const Target *target) {
    start_run(ev);
    const GArray *subjects = subjects_of(ev, target);
    GArray *networks = arena_array(ev->arena, sizeof(NamedNetwork));
    for (guint i = 0; subjects && i < subjects->len; i++) {
        const Subject *subject = &g_array_index(subjects, Subject, i);
        ev->user_node = subject->node;
        const Term *term = closed_network(ev, subject);
        NamedNetwork network = {target->kind == TARGET_EXPRESSION ? "net" : subject->name,
                                term ? instantiate_term(ev, term, span_of(subject)) : NULL,
                                span_of(subject)};
        if (network.graph)
            g_array_append_val(networks, network);
    }
    return subjects && networks->len == subjects->len ? networks : NULL;
}

// "(N: nat, R = 2)"; with `all_bound`, the defaults stand for the parameters left.
static const char *heading_parameters(Evaluator *ev, const Subject *subject, bool all_bound) {
    const Node *parameters = subject->definition ? subject->definition->function.parameters : NULL;
    if (!parameters)
        return "";
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < parameters->count; i++) {
        const Node *parameter = parameters->children[i];
        Operand given = subject->bound[i];
        const Node *type = given.value.kind || all_bound ? NULL : parameter->children[0];
        const Node *written = given.value.kind ? given.node : parameter->children[1];
        const char *value = written            ? node_text(ev, written)
                            : given.value.kind ? value_text(ev, given.value)
                                               : NULL;
        g_string_append_printf(text, "%s%s%s%s%s%s", i ? ", " : "", parameter->name,
                               type ? ": " : "", type ? node_text(ev, type) : "",
                               value ? " = " : "", value ? value : "");
    }
    return arena_printf(ev->arena, "(%s)", text->str);
}

static const char *requirements_text(Evaluator *ev, const Definition *definition) {
    g_autoptr(GString) text = g_string_new("");
    const Node *clauses = definition->node->children[PART_CLAUSES];
    for (size_t i = 0; i < clauses->count; i++) {
        const Node *clause = clauses->children[i];
        for (size_t j = 0; clause->kind == NODE_REQUIRES && j < clause->count; j++) {
            const char *comment = requirement_comment(ev, clause->children[j]);
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   comment ? comment
                                           : span_text(ev->arena, clause->children[j]->span));
        }
    }
    return text->len ? arena_printf(ev->arena, "%s", text->str) : NULL;
}

static Family *family_new(Evaluator *ev, const Subject *subject, const Term *term, bool all_bound) {
    Family *family = ARENA_NEW(ev->arena, Family, 1);
    *family = (Family){.name = subject->name, .term = term, .assumptions = guards_known(ev)};
    family->heading =
        arena_printf(ev->arena, "%s%s", subject->name, heading_parameters(ev, subject, all_bound));
    family->at_defaults = all_bound ? family : NULL;
    if (!term)
        return family;
    family->heading = arena_printf(ev->arena, "%s: %s -> %s", family->heading,
                                   formula_text(ev->algebra, guards_simplify(ev, term->inputs)),
                                   formula_text(ev->algebra, guards_simplify(ev, term->outputs)));
    Promise promise = promise_of(ev, term);
    if (promise.goal) {
        family->claim.within = promise.within;
        family->claim.target = goal_text(ev, promise.goal);
        family->claim.domain = intervals_text(ev, promise.domain);
        family->claim.standing = promise.standing;
        family->claim.assumes = promise.assumes;
    }
    return family;
}

static const char *obstacle_text(Evaluator *ev, const Family *family, Failure failure) {
    const char *wanted =
        failure.needed && failure.needed->kind == FORMULA_VARIABLE ? failure.needed->name : "";
    for (size_t i = 0; i < family->free_count; i++) {
        const char *name = family->free_names[i];
        if (g_str_equal(wanted, name) ||
            g_str_has_suffix(wanted, arena_printf(ev->arena, "(%s)", name)))
            return arena_printf(ev->arena,
                                "there is no formula in '%s'; give it a value with -D %s=VALUE",
                                name, name);
    }
    return arena_printf(ev->arena,
                        "there is no formula with '%s' free; give the parameters values with -D",
                        family->free_names[0]);
}

static const Estimate *solved_measures(Evaluator *ev, const OpenFamily *open) {
    Estimate *estimates = ARENA_NEW(ev->arena, Estimate, MEASURE_COUNT);
    for (Measure i = 0; i < MEASURE_COUNT; i++)
        estimates[i] = estimate_best(ev, open, i);
    return estimates;
}

static Family *open_family(Evaluator *ev, const Subject *subject, const GPtrArray *free_names) {
    bool recursive = induction_solve(ev, subject->definition->function.definition, QUANTITIES_ALL);
    OpenFamily open = family_open(ev, subject->definition, subject->bound);
    const Term *term = as_network(ev, operand_of(open.value, subject->node));
    Failure failure = failure_take(ev);
    Family *family =
        term || failure.kind != FAILURE_REPORTED ? family_new(ev, subject, term, false) : NULL;
    if (family) {
        family->requirements = requirements_text(ev, subject->definition);
        family->free_count = free_names->len;
        family->free_names = (const char *const *)free_names->pdata;
        family->obstacle = term ? NULL : obstacle_text(ev, family, failure);
    }
    if (family && term && recursive)
        family->solved = solved_measures(ev, &open);
    if (family && term)
        family->ensured = ensured_bounds(ev, &open);
    family_close(ev, &open);
    return family;
}

static const Family *family_of(Evaluator *ev, const Subject *subject) {
    GPtrArray *free_names = arena_pointer_array(ev->arena);
    const Function *function = subject->definition ? &subject->definition->function : NULL;
    for (size_t i = 0; function && i < parameter_count(function); i++)
        if (!subject->bound[i].value.kind)
            g_ptr_array_add(free_names, (gpointer)function->parameters->children[i]->name);

    const Family *member = NULL;
    if (!function || !first_unbound(subject->definition, subject->bound)) {
        const Term *term = closed_network(ev, subject);
        member = term ? family_new(ev, subject, term, true) : NULL;
        if (!member || free_names->len == 0)
            return member;
    }
    Family *family = open_family(ev, subject, free_names);
    if (family)
        family->at_defaults = member;
    return family;
}

const GPtrArray *elaborate_families(Elaborator *ev, const Target *target) {
    start_run(ev);
    const GArray *subjects = subjects_of(ev, target);
    GPtrArray *families = arena_pointer_array(ev->arena);
    for (guint i = 0; subjects && i < subjects->len; i++) {
        ev->user_node = g_array_index(subjects, Subject, i).node;
        const Family *family = family_of(ev, &g_array_index(subjects, Subject, i));
        if (family)
            g_ptr_array_add(families, (gpointer)family);
    }
    return subjects && families->len == subjects->len ? families : NULL;
}

GArray *elaborate_check(Elaborator *ev, const Target *target) {
    start_run(ev);
    if (target->kind == TARGET_EXPRESSION ||
        (target->kind == TARGET_FILE && model_is_file_name(target->text))) {
        subjects_of(ev, target);
        return verdict_reports(ev, NULL);
    }
    ev->thorough = true;
    Module *module = module_of_target(ev, target);
    if (module) {
        check_module(ev, module);
        check_exports(ev, module);
    }
    return verdict_reports(ev, module);
}

GArray *elaborate_check_library(Elaborator *ev) {
    start_run(ev);
    ev->checking_library = ev->thorough = true;
    check_module(ev, module_of_library(ev));
    ev->checking_library = false;
    return verdict_reports(ev, ev->library);
}

const Graph *elaborate_clause_network(Elaborator *ev, const ClauseReport *report, bool *only) {
    const Definition *definition = report->owner;
    *only = parameter_count(&definition->function) == 0;
    if (definition->broken || first_unbound(definition, NULL))
        return NULL;
    start_run(ev);
    ev->thorough = true;
    ev->user_node = definition->node;
    Subject subject = {definition->node->name, definition->node, definition, NULL, NULL};
    const Term *term = closed_network(ev, &subject);
    return term ? instantiate_term(ev, term, definition->node->span) : NULL;
}
