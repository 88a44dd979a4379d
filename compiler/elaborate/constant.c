// Turns the evaluator's values into constants, and constants into arguments.
#include "elaborate/constant.h"

#include "elaborate/call.h"
#include "elaborate/coerce.h"
#include "elaborate/lists.h"
#include "elaborate/subject.h"

static bool fill_number(Evaluator *ev, Operand operand, Constant *constant) {
    const Formula *formula = as_number(ev, operand);
    const Formula *near = as_rational(ev, formula, operand.span);
    if (near)
        *constant =
            (Constant){.kind = CONSTANT_NUMBER, .number = near->number, .exact = near == formula};
    return near != NULL;
}

static bool fill_constant(Evaluator *ev, Operand operand, Constant *constant) {
    Value value = operand.value;
    if (value.kind == VALUE_BOOL) {
        *constant = constant_from_bool(value.formula->kind == FORMULA_TRUE);
        return require_closed(ev, operand.span, value.formula) != NULL;
    }
    if (value.kind == VALUE_NETWORK) {
        *constant = (Constant){.kind = CONSTANT_NETWORK, .network = value.term};
        return true;
    }
    if (value.kind != VALUE_LIST)
        return fill_number(ev, operand, constant);
    const List *list = list_written(ev, value.list, operand.span);
    if (!list || !depth_enter(ev, operand.span))
        return false;
    Constant *items = ARENA_NEW(ev->arena, Constant, list->count);
    *constant = constant_from_list(items, list->count);
    bool filled = spend_steps(ev, operand.span, list->count);
    for (size_t i = 0; filled && i < list->count; i++)
        filled = fill_constant(ev, operand_inside(list->items[i], operand.span), &items[i]);
    depth_leave(ev);
    return filled;
}

static const Constant *constant_of(Evaluator *ev, Operand operand) {
    Constant *constant = ARENA_NEW(ev->arena, Constant, 1);
    ev->user_node = operand.node;
    if (operand.value.kind && fill_constant(ev, operand, constant))
        return constant;
    failure_report(ev);
    return NULL;
}

static Value value_of_constant(Evaluator *ev, Constant constant) {
    if (constant.kind == CONSTANT_NUMBER)
        return value_of(VALUE_NUMBER, formula_number(ev->algebra, constant.number));
    if (constant.kind == CONSTANT_BOOL)
        return value_of(VALUE_BOOL, formula_bool(ev->algebra, constant.truth));
    if (constant.kind == CONSTANT_NETWORK)
        return value_of(VALUE_NETWORK, constant.network);
    g_autofree Value *items = g_new(Value, constant.count + 1);
    for (size_t i = 0; i < constant.count; i++)
        items[i] = value_of_constant(ev, constant.items[i]);
    return value_of(VALUE_LIST, list_of(ev, items, constant.count));
}

const Scope *elaborate_scope(Elaborator *ev, const Scope *outer, const char *const *bindings,
                             NumberBinding number) {
    start_run(ev);
    const Scope *scope = outer ? outer : &module_new(ev)->scope;
    return read_bindings(ev, bindings, number, &scope) ? scope : NULL;
}

const Constant *elaborate_constant(Elaborator *ev, const char *expression, const Scope *scope) {
    start_run(ev);
    return constant_of(ev, evaluate_text(ev, "<expression>", expression, scope));
}

const Constant *elaborate_quietly(Elaborator *ev, const char *expression, const Scope *scope,
                                  GError **error) {
    ev->refusal = error;
    const Constant *constant = elaborate_constant(ev, expression, scope);
    ev->refusal = NULL;
    return constant;
}

const Constant *elaborate_call(Elaborator *ev, const char *name, size_t count,
                               const Constant *arguments) {
    start_run(ev);
    const Definition *definition = module_find(ev, module_of_library(ev), name, NULL);
    g_assert(definition);
    Span span = definition->node->span;
    g_autofree Operand *operands = g_new(Operand, count);
    for (size_t i = 0; i < count; i++)
        operands[i] = operand_inside(value_of_constant(ev, arguments[i]), span);
    Call call = {&definition->function, name, definition->node, count, operands};
    return constant_of(ev, operand_inside(call_function(ev, &call), span));
}
