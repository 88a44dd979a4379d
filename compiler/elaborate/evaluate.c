// The walk over expressions. A condition that is not settled takes both branches.
#include "elaborate/evaluate.h"

#include "elaborate/activation.h"
#include "elaborate/builtins.h"
#include "elaborate/call.h"
#include "elaborate/chain.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/lists.h"
#include "elaborate/module.h"
#include "elaborate/obligation.h"
#include "numeric/decimal.h"

Operand evaluate_operand(Evaluator *ev, const Node *node, const Scope *scope) {
    return operand_of(evaluate_node(ev, node, scope), node);
}

static Value evaluate_number(Evaluator *ev, const Node *node, const Scope *scope G_GNUC_UNUSED) {
    Span span = node->span;
    g_auto(Rational) number = RATIONAL_ZERO;
    if (!decimal_parse_exact(number, span.source->text + span.start, span.end - span.start)) {
        fail_here(ev, span, "this number's exponent is past the limit of %d", DECIMAL_MAX_EXPONENT);
        return NO_VALUE;
    }
    return value_of(VALUE_NUMBER,
                    require_defined(ev, formula_number(ev->algebra, number), NULL, 0, span));
}

static Value evaluate_global(Evaluator *ev, const Node *node, const Scope *scope) {
    const Definition *definition = module_find(ev, scope->module, node->name, NULL);
    const Function *function =
        definition ? &definition->function : builtin_function(ev, builtin_find(node->name, true));
    if (definition ? function->parameters != NULL : builtin_arity(function->builtin) > 0)
        return value_of(VALUE_FUNCTION, function);
    return call_function(ev, &(Call){function, node->name, node, 0, NULL});
}

static Value evaluate_name(Evaluator *ev, const Node *node, const Scope *scope) {
    const Scope *local = scope_find(scope, node->name);
    if (local)
        return local->value;
    Measurement measurement;
    if (measures_this_network(node, scope, &measurement))
        return measure_network(ev, measurement, node->span);
    return evaluate_global(ev, node, scope);
}

G_GNUC_NO_INLINE
static Value join_branches(Evaluator *ev, const Formula *condition, const Value sides[2],
                           Span span) {
    bool open[] = {value_kind_is_open(sides[0]), value_kind_is_open(sides[1])};
    ValueKind kind = sides[open[0]].kind;
    Operand then = operand_inside(sides[0], span);
    Operand otherwise = operand_inside(sides[1], span);
    if (value_same(sides[0], sides[1]))
        return sides[0];
    if (kind != VALUE_BOOL && activation_decides(ev, condition))
        return activation_choose(ev, condition, sides, span);
    if (sides[1].kind != kind && !open[1])
        kind = VALUE_NONE;
    if ((open[0] && open[1]) || ((open[0] || open[1]) && kind == VALUE_NUMBER)) {
        kind = VALUE_MAYBE_NUMBER;
        as_possible_number(ev, then);
        as_possible_number(ev, otherwise);
    }
    if (kind == VALUE_NUMBER || kind == VALUE_MAYBE_NUMBER ||
        (kind == VALUE_BOOL && sides[0].kind == sides[1].kind)) {
        const Formula *joined =
            formula_if(ev->algebra, condition, sides[0].formula, sides[1].formula);
        return value_of(kind, require_defined(ev, joined, &condition, 1, span));
    }
    if (kind == VALUE_NETWORK) {
        const Term *a = open[0] ? as_network(ev, then) : sides[0].term;
        const Term *b = open[1] ? as_network(ev, otherwise) : sides[1].term;
        return value_of(kind, a && b ? term_if(ev->terms, condition, a, b) : NULL);
    }
    if (kind == VALUE_LIST) {
        List *a = as_list(ev, then);
        List *b = a ? as_list(ev, otherwise) : NULL;
        return value_of(kind, b ? list_choice(ev, condition, a, b, span) : NULL);
    }
    return value_needing(ev, span, condition);
}

Value choose_branch(Evaluator *ev, const Formula *condition, Branch *branch, const void *data,
                    Span span) {
    condition = guards_decide(ev, condition);
    if (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE)
        return branch(ev, data, condition->kind == FORMULA_FALSE);
    if (condition->variables->count == 0)
        return value_needing(ev, span, condition);
    Value sides[2];
    for (size_t side = 0; side < 2; side++) {
        Guard guard;
        guard_open(ev, &guard, side ? formula_not(ev->algebra, condition) : condition);
        sides[side] = branch(ev, data, side);
        guard_close(ev, &guard);
        if (!sides[side].kind)
            return NO_VALUE;
    }
    return join_branches(ev, condition, sides, span);
}

typedef struct {
    const Node *node;
    const Scope *scope;
} Conditional;

static Value evaluate_branch(Evaluator *ev, const void *data, size_t side) {
    const Conditional *conditional = data;
    return evaluate_node(ev, conditional->node->children[1 + side], conditional->scope);
}

static Value evaluate_if(Evaluator *ev, const Node *node, const Scope *scope) {
    const Formula *condition = as_condition(ev, evaluate_operand(ev, node->children[0], scope));
    if (condition && (condition->kind == FORMULA_TRUE || condition->kind == FORMULA_FALSE))
        return evaluate_node(ev, node->children[condition->kind == FORMULA_TRUE ? 1 : 2], scope);
    return condition ? choose_branch(ev, condition, evaluate_branch, &(Conditional){node, scope},
                                     node->children[0]->span)
                     : NO_VALUE;
}

static Value evaluate_let(Evaluator *ev, const Node *node, const Scope *scope) {
    Value value = evaluate_node(ev, node->children[0], scope);
    return value.kind ? evaluate_node(ev, node->children[1],
                                      scope_bind(ev->arena, scope, node->name, value))
                      : NO_VALUE;
}

static Value evaluate_lambda(Evaluator *ev, const Node *node, const Scope *scope) {
    Function *function = ARENA_NEW(ev->arena, Function, 1);
    *function = (Function){.parameters = node->children[0],
                           .body = node->children[1],
                           .scope = scope,
                           .closed = context_is_closed(ev)};
    return value_of(VALUE_FUNCTION, function);
}

static Value evaluate_list(Evaluator *ev, const Node *node, const Scope *scope) {
    g_autofree Value *items = g_new(Value, node->count);
    for (size_t i = 0; i < node->count; i++) {
        items[i] = evaluate_node(ev, node->children[i], scope);
        if (!items[i].kind)
            return NO_VALUE;
    }
    return value_of(VALUE_LIST, list_of(ev, items, node->count));
}

static Value evaluate_index(Evaluator *ev, const Node *node, const Scope *scope) {
    Operand list = evaluate_operand(ev, node->children[0], scope);
    return list.value.kind ? list_index(ev, list, evaluate_operand(ev, node->children[1], scope))
                           : NO_VALUE;
}

static Value evaluate_not(Evaluator *ev, const Node *node, const Scope *scope) {
    const Formula *condition = as_condition(ev, evaluate_operand(ev, node->children[0], scope));
    return value_of(VALUE_BOOL, condition ? formula_not(ev->algebra, condition) : NULL);
}

static Value evaluate_call(Evaluator *ev, const Node *node, const Scope *scope) {
    const Node *head = node->children[0];
    // The callee, then its arguments.
    g_autofree Operand *operands = g_new(Operand, node->count);
    bool global = head->kind == NODE_NAME && !scope_find(scope, head->name);
    operands[0] = operand_of(
        global ? evaluate_global(ev, head, scope) : evaluate_node(ev, head, scope), head);
    for (size_t i = 1; i < node->count && operands[i - 1].value.kind; i++) {
        const Node *argument = node->children[i];
        bool named = argument->kind == NODE_NAMED;
        operands[i] = evaluate_operand(ev, named ? argument->children[0] : argument, scope);
        operands[i].name = named ? argument->name : NULL;
        if (!operands[i].value.kind)
            return NO_VALUE;
    }
    if (!operands[0].value.kind)
        return NO_VALUE;
    return call_value(ev, operands[0], operands + 1, node->count - 1, node);
}

static Value evaluate_string(Evaluator *ev G_GNUC_UNUSED, const Node *node,
                             const Scope *scope G_GNUC_UNUSED) {
    return value_of(VALUE_STRING, node);
}

static Value evaluate_negation(Evaluator *ev, const Node *node, const Scope *scope) {
    return negate_value(ev, evaluate_operand(ev, node->children[0], scope), node);
}

static Value evaluate_generator(Evaluator *ev, const Node *node, const Scope *scope) {
    return value_of(VALUE_LIST, list_generate(ev, node, scope));
}

// A table, unlike a switch, keeps each rule's locals out of the frames of the others.
static Rule *const rules[] = {
    [NODE_NUMBER] = evaluate_number,
    [NODE_STRING] = evaluate_string,
    [NODE_NAME] = evaluate_name,
    [NODE_NEGATE] = evaluate_negation,
    [NODE_NOT] = evaluate_not,
    [NODE_CHAIN] = evaluate_chain,
    [NODE_IF] = evaluate_if,
    [NODE_LET] = evaluate_let,
    [NODE_LAMBDA] = evaluate_lambda,
    [NODE_CALL] = evaluate_call,
    [NODE_INDEX] = evaluate_index,
    [NODE_LIST] = evaluate_list,
    [NODE_GENERATOR] = evaluate_generator,
};

Value evaluate_node(Evaluator *ev, const Node *node, const Scope *scope) {
    node = node_unwrap(node);
    if (!depth_enter(ev, node->span))
        return NO_VALUE;
    const Node *outer = ev->user_node;
    if (!node->span.source->builtin)
        ev->user_node = node;
    Value value = rules[node->kind](ev, node, scope);
    ev->user_node = outer;
    depth_leave(ev);
    return value;
}
