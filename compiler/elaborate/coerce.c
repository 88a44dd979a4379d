// Kinds are checked as values meet their uses, in a family as in a single network.
#include "elaborate/coerce.h"

#include "elaborate/describe.h"
#include "elaborate/lists.h"
#include "elaborate/module.h"
#include "elaborate/obligation.h"
#include "symbolic/valuation.h"

bool fail_kind(Evaluator *ev, Operand operand, const char *wanted) {
    Value value = operand.value;
    if (value.kind == VALUE_NONE)
        return false;
    if (value_kind_is_open(value))
        return fail_needing(ev, operand.span, value.formula);
    const char *kind = value_kind_name(value.kind);
    if (!operand.node)
        return fail_here(ev, operand.span, "expected %s, but found %s", wanted, kind);
    const char *text = node_text(ev, operand.node);
    fail_here(ev, operand.span, "expected %s, but '%s' is %s", wanted, text, kind);
    if (value.kind == VALUE_FUNCTION && operand.node->kind == NODE_NAME)
        add_note(ev, NO_SPAN, "give it its arguments: %s%s", text,
                 parameters_text(ev->arena, value.function));
    return false;
}

// Whether the unknown is a parameter, or an item or result of one, that no body or `requires` has
// used as a number.
static bool may_be_no_number(const Evaluator *ev, const Formula *name) {
    while (name->count > 0)
        name = name->args[0];
    return name->kind == FORMULA_VARIABLE && !variables_contain(ev->context.numbers, name);
}

const Formula *as_possible_number(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_UNKNOWN && ev->context.trial)
        ev->context.doubted |= may_be_no_number(ev, operand.value.formula);
    if (operand.value.kind == VALUE_NUMBER || value_kind_is_open(operand.value))
        return operand.value.formula;
    if (operand.value.kind != VALUE_TRACE) {
        fail_kind(ev, operand, "a number");
        return NULL;
    }
    bool compares = ev->tracing_activation;
    fail_here(ev, operand.span, "%s can't follow this use of its function's input",
              compares ? "activation" : "approx");
    add_note(ev, NO_SPAN,
             "it follows arithmetic, abs, min, max, sum, prod and the smooth functions, but no "
             "%srounding or indexing",
             compares ? "" : "comparison, ");
    return NULL;
}

// Whether each member evaluates it: it is under no `if`, and only an item may be in a generator.
static bool is_always_used(const Evaluator *ev, const Formula *formula) {
    for (const Guard *guard = ev->context.guard; guard; guard = guard->outer)
        if (!guard->range.index || (!formula->opaque && guard->condition->kind != FORMULA_TRUE))
            return false;
    return !formula->forked && !ev->context.trial;
}

const Formula *as_number(Evaluator *ev, Operand operand) {
    const Formula *number = as_possible_number(ev, operand);
    if (value_kind_is_open(operand.value) && is_always_used(ev, number))
        ev->context.numbers = variables_union(ev->algebra, ev->context.numbers, number->variables);
    return number;
}

const Formula *as_whole(Evaluator *ev, Operand operand, const char *what) {
    const Formula *number = as_number(ev, operand);
    if (!number || formula_has_integer_sort(number))
        return number;
    bool whole = DEMAND(ev, formula_is_whole(ev->algebra, number), operand.span,
                        value_kind_is_open(operand.value), "%s must be a whole number, not %s",
                        what, number_text(ev, number));
    return whole ? number : NULL;
}

const Formula *as_rational(Evaluator *ev, const Formula *number, Span span) {
    if (!number || number->kind == FORMULA_NUMBER)
        return number;
    g_autoptr(Valuation) valuation = valuation_new(ev->algebra);
    g_autoptr(GError) error = NULL;
    const fmpq *near = valuation_rational(valuation, number, &error);
    if (!near)
        fail_with(ev, span, error);
    return near ? formula_number(ev->algebra, near) : NULL;
}

const Formula *as_condition(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_BOOL)
        return operand.value.formula;
    fail_kind(ev, operand, "a condition");
    return NULL;
}

// An empty sum is the number 0, so only its use as a network shows that a sum has items.
static const Term *used_as_network(Evaluator *ev, const Term *term) {
    const Term *sum = term;
    while (sum->kind == TERM_SCALE)
        sum = sum->parts[0];
    if (ev->context.subject && sum->kind == TERM_GENERATE && sum->operation == GRAPH_SUM)
        rely_on(ev, formula_at_most(ev->algebra, sum->formulas[1], sum->formulas[2]));
    return term;
}

const Term *as_network(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_NETWORK)
        return used_as_network(ev, operand.value.term);
    if (operand.value.kind == VALUE_UNKNOWN)
        return term_opaque(ev->terms, operand.value.formula, NULL, NULL, NULL);
    fail_kind(ev, operand, "a network");
    return NULL;
}

List *as_list(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_LIST)
        return operand.value.list;
    if (operand.value.kind == VALUE_UNKNOWN) {
        const Formula *object = operand.value.formula;
        const Formula *head = formula_symbol(ev->algebra, "length");
        return list_unknown(ev, object, formula_call(ev->algebra, SORT_NAT, head, &object, 1));
    }
    fail_kind(ev, operand, "a list");
    return NULL;
}

// A formula that stands for any value.
static const Formula *as_object(Evaluator *ev, Operand operand) {
    Value value = operand.value;
    if (value.kind == VALUE_NUMBER || value.kind == VALUE_BOOL || value.kind == VALUE_UNKNOWN)
        return value.formula;
    if (value.kind == VALUE_NETWORK && value.term->kind == TERM_OPAQUE)
        return value.term->formulas[0];
    if (value.kind == VALUE_LIST && list_is_unknown(value.list))
        return value.list->formula;
    return opaque_formula(ev, SORT_OBJECT, operand.node ? node_text(ev, operand.node) : "value");
}

const Formula *opaque_call(Evaluator *ev, Sort sort, const Formula *head, const Operand *arguments,
                           size_t count) {
    g_autofree const Formula **objects = g_new(const Formula *, count);
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].name) {
            fail_needing(ev, arguments[i].span, head);
            return NULL;
        }
        objects[i] = as_object(ev, arguments[i]);
    }
    return formula_call(ev->algebra, sort, head, objects, count);
}
