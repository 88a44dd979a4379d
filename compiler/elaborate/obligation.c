// Judging conditions. With nothing free but the indexes of generators, a condition is tried at
// every index. In a family it is an error if false for all parameters, a warning if some values
// are found that break it, and otherwise left to each use, where everything is a number.
#include "elaborate/obligation.h"

#include <stdarg.h>

#include "elaborate/describe.h"
#include "elaborate/limits.h"
#include "symbolic/prove.h"

static void push_guard(Evaluator *ev, Guard *guard, const Formula *assumption) {
    Context *context = &ev->context;
    guard->outer = context->guard;
    guard->load =
        (guard->outer ? guard->outer->load : 0) + (guard->range.index ? GUARDS_AN_INDEX : 1);
    guard->outer_assumptions = context->assumptions;
    guard->outer_excuse = ev->excuse;
    context->guard = guard;
    context->assumptions = formula_and(ev->algebra, context->assumptions, assumption);
    if (ev->excuse.kind != FAILURE_REPORTED)
        return;
    // A branch of a callee may be wrong for these arguments, and yet never be taken with them.
    const Variables *variables = guard->condition->variables;
    if (variables->count == 0 && guard->range.index)
        ev->excuse = (Failure){.kind = FAILURE_NEEDS_VALUE, .needed = guard->range.index};
    else if (variables->count > 0 && context->frame && context->frame->outer)
        ev->excuse = (Failure){.kind = FAILURE_NEEDS_VALUE, .needed = variables->items[0]};
}

void guard_open(Evaluator *ev, Guard *guard, const Formula *condition) {
    *guard = (Guard){.condition = condition};
    push_guard(ev, guard, condition);
}

void guard_open_range(Evaluator *ev, Guard *guard, const char *name, const Formula *low,
                      const Formula *high) {
    Algebra *algebra = ev->algebra;
    const Formula *index = formula_variable(algebra, name, SORT_INT);
    *guard = (Guard){.condition = formula_at_most(algebra, low, high), .range = {index, low, high}};
    // The body of an empty composition still gives its dimension, so assume nothing absurd.
    push_guard(ev, guard,
               guard->condition->kind == FORMULA_FALSE
                   ? formula_at_most(algebra, low, index)
                   : formula_between(algebra, low, index, high));
}

void guard_close(Evaluator *ev, const Guard *guard) {
    ev->context.guard = guard->outer;
    ev->context.assumptions = guard->outer_assumptions;
    ev->excuse = guard->outer_excuse;
}

bool is_index(const Evaluator *ev, const Formula *variable) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer)
        if (guard->range.index == variable)
            return true;
    return false;
}

const Variables *parameters_behind(const Evaluator *ev, const Formula *formula) {
    const Variables *variables = formula->variables;
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer) {
        if (guard->range.index && variables_contain(variables, guard->range.index)) {
            variables = variables_without(ev->algebra, variables, guard->range.index);
            variables = variables_union(ev->algebra, variables, guard->condition->variables);
        }
    }
    return variables;
}

bool is_enumerable(const Evaluator *ev, const Formula *formula) {
    return !ev->context.family || parameters_behind(ev, formula)->count == 0;
}

bool failed_for_parameter(const Evaluator *ev) {
    return ev->failure.kind == FAILURE_NEEDS_VALUE && !is_enumerable(ev, ev->failure.needed);
}

void collect_indexes(const Evaluator *ev, GPtrArray *indexes) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer)
        if (guard->range.index)
            formulas_add(indexes, guard->range.index);
}

const Formula *opaque_formula(Evaluator *ev, Sort sort, const char *name) {
    g_autoptr(GPtrArray) indexes = g_ptr_array_new();
    collect_indexes(ev, indexes);
    const Formula *head = formula_variable(ev->algebra, name, SORT_OBJECT);
    if (indexes->len == 0 && sort == SORT_OBJECT)
        return head;
    return formula_call(ev->algebra, sort, head, (const Formula *const *)indexes->pdata,
                        indexes->len);
}

const Formula *guards_known(const Evaluator *ev) {
    return formula_and(ev->algebra, ev->context.assumptions, ev->context.facts);
}

const Formula *guards_simplify(const Evaluator *ev, const Formula *formula) {
    return formula_is_closed(formula) ? formula
                                      : formula_simplify(ev->algebra, formula, guards_known(ev));
}

static bool is_provable(const Evaluator *ev, const Formula *goal) {
    return formula_prove(ev->algebra, goal, guards_known(ev), NULL) == VERDICT_PROVED;
}

const Formula *guards_decide(const Evaluator *ev, const Formula *condition) {
    condition = guards_simplify(ev, condition);
    if (formula_is_closed(condition) || condition->opaque || !ev->context.subject)
        return condition;
    if (is_provable(ev, condition))
        return formula_bool(ev->algebra, true);
    if (is_provable(ev, formula_not(ev->algebra, condition)))
        return formula_bool(ev->algebra, false);
    return condition;
}

void guards_learn(Evaluator *ev, const Formula *condition) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer) {
        if (guard->range.index && formula_depends_on(condition, guard->range.index))
            return;
        condition = formula_implies(ev->algebra, guard->condition, condition);
    }
    if (condition->kind != FORMULA_UNDEFINED)
        ev->context.facts = formula_and(ev->algebra, ev->context.facts, condition);
}

// A trial must prove what it needs. A body need not, since a member that breaks it is never built.
static void doubt_unless_proved(Evaluator *ev, const Formula *condition) {
    if (!ev->context.doubted)
        ev->context.doubted = !ev->context.trial || !is_provable(ev, condition);
}

bool guards_are_vacuous(const Evaluator *ev) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer)
        if (guard->range.index && guard->condition->kind == FORMULA_FALSE)
            return true;
    return false;
}

// That it holds in the branches that are open, at each index of the generators.
static const Formula *under_guards(const Evaluator *ev, const Formula *condition) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer) {
        if (!guard->range.index)
            condition = formula_implies(ev->algebra, guard->condition, condition);
        else if (formula_depends_on(condition, guard->range.index))
            condition = formula_over(ev->algebra, FORMULA_ALL_OVER, guard->range, condition);
    }
    return condition;
}

static void note_need(Evaluator *ev, const Formula *condition) {
    if (ev->context.needs && condition->kind != FORMULA_TRUE && !guards_are_vacuous(ev))
        formulas_add(ev->context.needs,
                     ev->context.closes_needs
                         ? under_guards(ev, condition)
                         : formula_implies(ev->algebra, ev->context.assumptions, condition));
}

void rely_on(Evaluator *ev, const Formula *condition) {
    note_need(ev, condition);
    if (!ev->context.subject || guards_are_vacuous(ev))
        return;
    condition = guards_simplify(ev, condition);
    if (condition->kind == FORMULA_TRUE)
        return;
    doubt_unless_proved(ev, condition);
    if (!condition->opaque && !ev->context.trial)
        guards_learn(ev, condition);
}

static bool holds_at_each_index(const Evaluator *ev, const Formula *condition) {
    const Formula *everywhere = under_guards(ev, condition);
    if (everywhere->kind == FORMULA_UNDEFINED && !formula_is_closed(condition))
        return is_provable(ev, condition); // there are too many to try
    return everywhere->kind == FORMULA_TRUE;
}

const char *assignment_text(Evaluator *ev, const Formula *const *variables,
                            const Formula *const *values, size_t count) {
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s = %s", i ? ", " : "", variables[i]->name,
                               number_text(ev, values[i]));
    return arena_printf(ev->arena, "%s", text->str);
}

static Compliance judge_in_family(Evaluator *ev, const Formula *condition, bool inherited) {
    if (ev->refusal && !condition->opaque) // nobody would read what the proofs found
        guards_learn(ev, condition);
    if (ev->refusal || condition->opaque)
        return (Compliance){.met = true};
    if (is_provable(ev, formula_not(ev->algebra, condition)))
        return (Compliance){.met = is_provable(ev, condition)}; // both, where no parameters lead
    Counterexample found = {0};
    Verdict verdict = ev->context.warns && !inherited
                          ? formula_prove(ev->algebra, condition, guards_known(ev), &found)
                          : VERDICT_UNKNOWN;
    if (verdict != VERDICT_PROVED)
        guards_learn(ev, condition);
    if (verdict == VERDICT_REFUTED)
        return (Compliance){.witness =
                                assignment_text(ev, found.variables, found.values, found.count)};
    return (Compliance){.met = true};
}

Compliance guards_require(Evaluator *ev, const Formula *condition, Span span, bool inherited) {
    condition = guards_simplify(ev, condition);
    if (condition->kind == FORMULA_TRUE)
        return (Compliance){.met = true};
    note_need(ev, condition);
    if (!ev->context.family)
        return (Compliance){.met = holds_at_each_index(ev, condition)};
    if (guards_are_vacuous(ev))
        return (Compliance){.met = true};
    if (condition->kind == FORMULA_FALSE)
        return (Compliance){.met = false};
    doubt_unless_proved(ev, condition);
    // The library's own tests check its families.
    bool trusted = span.source && span.source->builtin && !ev->checking_library;
    if (trusted || !ev->context.subject || condition->kind == FORMULA_UNDEFINED)
        return (Compliance){.met = true};
    return judge_in_family(ev, condition, inherited);
}

bool complain_here(Evaluator *ev, Compliance compliance, Span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!compliance.witness)
        return fail_here(ev, span, "%s", message);
    add_warning(ev, span, arena_printf(ev->arena, "for %s: %s", compliance.witness, message));
    return true;
}
