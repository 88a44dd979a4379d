// Kinds are checked as values meet their uses, in a family as in a single network.
#include "elaborate/coerce.h"

#include "elaborate/describe.h"
#include "elaborate/lists.h"
#include "elaborate/module.h"
#include "elaborate/obligation.h"

bool fail_kind(Evaluator *ev, Operand operand, const char *wanted) {
    Value value = operand.value;
    if (value.kind == VALUE_NONE)
        return false;
    if (value.kind == VALUE_UNKNOWN)
        return needs(ev, operand.span, value.formula);
    const char *kind = value_kind_name(value.kind);
    if (!operand.node)
        return fail(ev, operand.span, "expected %s, but found %s", wanted, kind);
    const char *text = node_text(ev, operand.node);
    fail(ev, operand.span, "expected %s, but '%s' is %s", wanted, text, kind);
    if (value.kind == VALUE_FUNCTION && operand.node->kind == NODE_NAME)
        note(ev, NO_SPAN, "give it its arguments: %s%s", text,
             parameters_text(ev->arena, value.function));
    return false;
}

const Formula *as_number(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_NUMBER || operand.value.kind == VALUE_UNKNOWN)
        return operand.value.formula;
    if (operand.value.kind != VALUE_TRACE) {
        fail_kind(ev, operand, "a number");
        return NULL;
    }
    fail(ev, operand.span, "approx can't follow this use of its function's input");
    note(ev, NO_SPAN,
         "it follows + - * / ^, abs, min, max, sqrt, exp, ln, log2, sin, cos, tanh, "
         "sum and prod, but no comparison, rounding or indexing");
    return NULL;
}

const Formula *as_whole(Evaluator *ev, Operand operand, const char *what) {
    const Formula *number = as_number(ev, operand);
    if (!number || formula_has_integer_sort(number))
        return number;
    bool whole = DEMAND(ev, formula_is_whole(ev->algebra, number), operand.span,
                        operand.value.kind == VALUE_UNKNOWN, "%s must be a whole number, not %s",
                        what, number_text(ev, number));
    return whole ? number : NULL;
}

const Formula *as_condition(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_BOOL)
        return operand.value.formula;
    fail_kind(ev, operand, "a condition");
    return NULL;
}

// Arithmetic on an unknown took it for a number, so the result can't name a network or a list.
static bool names_object(Value value) {
    return value.kind == VALUE_UNKNOWN &&
           (value.formula->kind == FORMULA_VARIABLE || value.formula->kind == FORMULA_INDEX ||
            value.formula->kind == FORMULA_CALL);
}

const Term *as_network(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_NETWORK)
        return operand.value.term;
    if (names_object(operand.value))
        return term_opaque(ev->terms, operand.value.formula, NULL, NULL, NULL);
    fail_kind(ev, operand, "a network");
    return NULL;
}

List *as_list(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_LIST)
        return operand.value.list;
    if (names_object(operand.value)) {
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
        if (arguments[i].name && !needs(ev, arguments[i].span, head))
            return NULL;
        objects[i] = as_object(ev, arguments[i]);
    }
    return formula_call(ev->algebra, sort, head, objects, count);
}
