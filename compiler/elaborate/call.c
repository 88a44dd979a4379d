// A call is evaluated by its body, with whatever is free in its arguments, and is memoized. Only a
// recursion that a free variable controls can't be followed: recursion.c stands in for that.
#include "elaborate/call.h"

#include "elaborate/big_o.h"
#include "elaborate/builtins.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/memo.h"
#include "elaborate/obligation.h"
#include "elaborate/promise.h"
#include "elaborate/recursion.h"
#include "elaborate/verdict.h"

// An error shows this many of the calls that led to it, and the outermost.
enum { NOTED_CALLS = 2 };

// Whether the condition speaks only of variables that the call passes on as they are.
static bool is_inherited(Evaluator *ev, const Formula *condition, const Call *call) {
    const Variables *rest = condition->variables;
    for (size_t i = 0; i < call->count; i++) {
        Value argument = call->arguments[i].value;
        if (argument.kind == VALUE_NUMBER && argument.formula->kind == FORMULA_VARIABLE &&
            !is_index(ev, argument.formula))
            rest = variables_without(ev->algebra, rest, argument.formula);
    }
    return rest->count == 0;
}

// Messages name the function that the user called, not the library's helper.
static const char *public_name(const Evaluator *ev, const Call *call) {
    const Node *node = ev->user_node;
    if (!call->node->span.source->builtin || !node || node->kind != NODE_CALL)
        return call->name;
    return node->children[0]->kind == NODE_NAME ? node->children[0]->name : call->name;
}

static bool meet_requirement(Evaluator *ev, const Node *node, const Scope *scope,
                             const Call *call) {
    const Formula *condition = as_condition(ev, evaluate_operand(ev, node, scope));
    if (!condition) {
        // Each use will check it, and it may rule out any values that a warning would name.
        ev->context.warns = false;
        ev->context.doubted |= call != NULL;
        return failed_for_parameter(ev);
    }
    Compliance compliance =
        call ? guards_require(ev, condition, call->node->span, is_inherited(ev, condition, call))
             : (Compliance){.met = true};
    if (!compliance.met) {
        const char *reason = compliance.witness ? explain_warning(ev, node, scope)
                                                : explain_condition(ev, node, scope);
        const char *name = is_private(call->name) ? public_name(ev, call) : call->name;
        const char *comment = requirement_comment(ev, node);
        bool goes_on = complain_here(ev, compliance, call->node->span, "'%s' requires %s%s", name,
                                     comment ? comment : node_text(ev, node), reason);
        add_note(ev, node->span, "required here");
        if (!goes_on)
            return false;
    }
    if (!call && condition->kind == FORMULA_FALSE)
        return fail_here(ev, node->span, "this is required, and can't hold%s",
                         explain_condition(ev, node, scope));
    if (!condition->opaque || !call)
        ev->context.assumptions = formula_and(ev->algebra, ev->context.assumptions, condition);
    return true;
}

bool meet_requirements(Evaluator *ev, const Definition *definition, const Scope *scope,
                       const Call *call) {
    const Node *clauses = definition->node->children[PART_CLAUSES];
    for (size_t i = 0; i < clauses->count; i++) {
        const Node *clause = clauses->children[i];
        for (size_t j = 0; clause->kind == NODE_REQUIRES && j < clause->count; j++)
            if (!meet_requirement(ev, clause->children[j], scope, call))
                return false;
    }
    return true;
}

const Scope *scope_of_result(Evaluator *ev, const Scope *scope, Value result) {
    return result.kind == VALUE_NETWORK || value_kind_is_open(result)
               ? scope_bind(ev->arena, scope, THIS_NETWORK, result)
               : scope;
}

G_GNUC_NO_INLINE
static Value dress_result(Evaluator *ev, const Definition *definition, const Scope *scope,
                          Value value) {
    const Node *node = definition->node;
    if (node->kind == NODE_VALUE && !has_promise(node))
        return value;
    const Term *network = as_network(ev, operand_of(value, node->children[PART_BODY]));
    if (!network && node->kind == NODE_NET && value.kind != VALUE_FUNCTION)
        add_note(ev, NO_SPAN, "define other values with 'let'");
    const Node *shape = node->children[PART_SHAPE];
    if (!network || (shape && !check_shape(ev, shape, scope, network, node->name, shape->span)))
        return NO_VALUE;
    return value_of(VALUE_NETWORK, promise_attach(ev, node, scope, network));
}

Value definition_value(Evaluator *ev, const Definition *definition, const Scope *scope) {
    Frame frame = {definition, ev->context.guard, ev->context.frame};
    ev->context.frame = &frame;
    Value value = evaluate_node(ev, definition->function.body, scope);
    if (value.kind)
        value = dress_result(ev, definition, scope, value);
    ev->context.frame = frame.outer;
    return value;
}

// Checks a proved clause at a use, if that is cheap, so that a fault in a proof can't pass unseen.
static bool audit(Evaluator *ev, const Definition *definition, const Node *node,
                  const Scope *scope) {
    if (ev->auditing || ev->audits == BUDGET_AUDITS || !context_is_closed(ev) ||
        ev->steps + BUDGET_AUDIT_STEPS > ev->step_ceiling)
        return true;
    size_t steps = ev->steps;
    Attempt attempt = attempt_begin(ev, BUDGET_AUDIT_STEPS, true);
    ev->audits++;
    ev->auditing = true;
    Value truth = evaluate_node(ev, node, scope);
    ev->auditing = false;
    attempt_end(ev, attempt);
    ev->steps = steps;
    if (truth.kind != VALUE_BOOL || truth.formula->kind != FORMULA_FALSE)
        return true;
    fail_here(ev, node->span, "'%s' ensures %s%s", definition->node->name, node_text(ev, node),
              explain_condition(ev, node, scope));
    add_note(ev, NO_SPAN, "nnc had taken this clause for proved, which is a fault in nnc");
    return false;
}

static bool meet_open_guarantee(Evaluator *ev, const Definition *definition, Guarantee *guarantee,
                                const Scope *scope) {
    const Node *node = guarantee->condition;
    const Formula *condition = as_condition(ev, evaluate_operand(ev, node, scope));
    if (!condition || big_o_waits(guarantee, condition) ||
        guards_require(ev, condition, node->span, false).met)
        return condition != NULL;
    if (condition->opaque)
        return fail_needing(ev, node->span, condition);
    if (!ev->thorough || ev->excuse.kind != FAILURE_REPORTED)
        return fail_here(ev, node->span, "'%s' ensures %s%s", definition->node->name,
                         node_text(ev, node), explain_condition(ev, node, scope));
    verdict_refute(ev, definition, guarantee, verdict_arguments(ev, definition, scope), scope);
    return true;
}

G_GNUC_NO_INLINE
static bool meet_guarantees(Evaluator *ev, const Definition *definition, const Scope *scope,
                            Value result) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        Guarantee *guarantee = &definition->guarantees[i];
        const Scope *inner = scope_of_result(ev, scope, result);
        bool met = clause_is_proved(guarantee->standing)
                       ? audit(ev, definition, guarantee->condition, inner)
                       : guarantee->standing == CLAUSE_REFUTED ||
                             meet_open_guarantee(ev, definition, guarantee, inner);
        if (!met)
            return false;
    }
    return true;
}

G_GNUC_NO_INLINE
static void note_call(Evaluator *ev, const Call *call, const Scope *scope) {
    if (!ev->noting || call->node->span.source->builtin || call->count == 0 ||
        call->function->body->span.source->builtin)
        return;
    if (ev->call_notes++ >= NOTED_CALLS && ev->calls > 1)
        return;
    add_note(ev, call->node->span, "in '%s' with %s", call->name,
             verdict_arguments(ev, call->function->definition, scope));
}

static bool enter_call(Evaluator *ev, const Call *call) {
    if (ev->calls == LIMIT_RECURSION)
        return refuse_recursion(
            ev, call->node->span,
            arena_printf(ev->arena, "recursion is past the limit of %d calls", LIMIT_RECURSION));
    ev->calls++;
    return true;
}

// The running call in whose body this one is written. A lazy list or a function may be evaluated
// inside other calls, which have no part in what it calls.
static const Frame *frame_around(const Evaluator *ev, const Call *call) {
    Span span = call->node->span;
    for (const Frame *frame = ev->context.frame; frame; frame = frame->outer) {
        Span body = frame->definition->function.body->span;
        if (body.source == span.source && body.start <= span.start && span.end <= body.end)
            return frame;
    }
    return ev->context.frame;
}

static Value run_definition(Evaluator *ev, const Call *call) {
    const Definition *definition = call->function->definition;
    const Scope *scope = bind_parameters(ev, call);
    const Formula *assumed = ev->context.assumptions;
    if (!scope || !meet_requirements(ev, definition, scope, call))
        return NO_VALUE;
    const Formula *control = recursion_control(ev, definition, assumed);
    if (control)
        return recursion_stand_in(ev, call, scope, control);
    Value value = definition_value(ev, definition, scope);
    bool checked = !ev->context.family && !(ev->context.sample && call->count > 0);
    if (value.kind && checked && !meet_guarantees(ev, definition, scope, value))
        value = NO_VALUE;
    if (!value.kind)
        note_call(ev, call, scope);
    return value;
}

G_GNUC_NO_INLINE
static Value refuse_cycle(Evaluator *ev, const Call *call) {
    refuse_recursion(
        ev, call->node->span,
        arena_printf(ev->arena,
                     call->count ? "endless recursion: '%s' calls itself with the same arguments"
                                 : "endless recursion: '%s' is defined in terms of itself",
                     call->name));
    return NO_VALUE;
}

static Value call_definition(Evaluator *ev, const Call *call) {
    const Definition *definition = call->function->definition;
    if (definition->broken)
        return value_failed(ev, call->node->span, FAILURE_REPORTED);
    bool closed = true;
    for (size_t i = 0; i < call->count; i++)
        closed = closed && value_is_closed(call->arguments[i].value);
    Memo *memo = memo_entry(ev, definition, call->arguments, call->count, closed);
    if (memo->result.kind && (!memo->trial || memo->trial == ev->context.trial))
        return memo->result;
    if (memo->running)
        return refuse_cycle(ev, call);

    Context outer = closed ? context_enter(ev) : ev->context;
    ev->context.frame = frame_around(ev, call);
    memo->running = true;
    memo->result = run_definition(ev, call);
    memo->running = false;
    memo->trial = ev->context.trial;
    if (closed)
        ev->context = outer;
    ev->context.assumptions = outer.assumptions;
    ev->context.frame = outer.frame;
    return memo->result;
}

static Value call_lambda(Evaluator *ev, const Call *call) {
    const Scope *scope = bind_parameters(ev, call);
    return scope ? evaluate_node(ev, call->function->body, scope) : NO_VALUE;
}

Call call_of_definition(const Definition *definition, const Operand *arguments) {
    const Function *function = &definition->function;
    return (Call){function, definition->node->name, definition->node, parameter_count(function),
                  arguments};
}

Value definition_member(Evaluator *ev, const Definition *definition, const Scope *scope) {
    Call call = call_of_definition(definition, NULL);
    call.count = 0; // the arguments are in `scope`
    return meet_requirements(ev, definition, scope, &call) ? definition_value(ev, definition, scope)
                                                           : NO_VALUE;
}

Value call_function(Evaluator *ev, const Call *call) {
    const Builtin *builtin = call->function->builtin;
    if (builtin && builtin->variadic)
        return builtin->run(ev, call, builtin->variant);
    Call matched = *call;
    g_autofree Operand *places = match_arguments(ev, call, &matched.count);
    matched.arguments = places;
    if (!places)
        return NO_VALUE;
    if (builtin)
        return builtin->run(ev, &matched, builtin->variant);
    if (!enter_call(ev, call))
        return NO_VALUE;
    Value value =
        call->function->definition ? call_definition(ev, &matched) : call_lambda(ev, &matched);
    ev->calls--;
    return value;
}

G_GNUC_NO_INLINE
static Value call_other(Evaluator *ev, const Operand *callee, const Operand *arguments,
                        size_t count) {
    if (callee->value.kind == VALUE_UNKNOWN && callee->value.formula->kind == FORMULA_VARIABLE)
        return value_of(VALUE_UNKNOWN,
                        opaque_call(ev, SORT_REAL, callee->value.formula, arguments, count));
    fail_kind(ev, *callee, "a function");
    if (callee->value.kind == VALUE_NETWORK)
        add_note(ev, NO_SPAN,
                 "compose networks with 'f @ g', and evaluate one with 'realize(f, [x])'");
    else if (callee->value.kind == VALUE_LIST)
        add_note(ev, NO_SPAN, "an item of a list is written 'list[i]'");
    return NO_VALUE;
}

Value call_value(Evaluator *ev, Operand callee, const Operand *arguments, size_t count,
                 const Node *node) {
    if (callee.value.kind != VALUE_FUNCTION)
        return call_other(ev, &callee, arguments, count);
    const Function *function = callee.value.function;
    const char *name = function->builtin      ? function->builtin->name
                       : function->definition ? function->definition->node->name
                       : callee.node && callee.node->kind == NODE_NAME ? callee.node->name
                                                                       : "this function";
    return call_function(ev, &(Call){function, name, node, count, arguments});
}
