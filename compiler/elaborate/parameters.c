// Arguments come by position and then by name. A type is a demand like any other, so in a family
// `f(n - 1)` is judged for every n.
#include "elaborate/parameters.h"

#include "elaborate/builtins.h"
#include "elaborate/coerce.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/obligation.h"
#include "elaborate/resolve.h"

const char *type_name(Type type) {
    static const char *const names[] = {"nat", "int", "real", "bool", "list", "fn", "net", "any"};
    return names[type];
}

Type type_of(const Node *type) {
    if (!type || type->kind == NODE_SHAPE)
        return type ? TYPE_NET : TYPE_ANY;
    Type found = TYPE_NAT;
    while (found < TYPE_ANY && !g_str_equal(type->name, type_name(found)))
        found++;
    return found;
}

bool binds_dimension(const Node *side, const Scope *scope, const Scope *outside) {
    return side->kind == NODE_NAME &&
           scope_find(scope, side->name) == scope_find(outside, side->name);
}

static const char *parameter_name(const Function *function, size_t place) {
    return function->builtin ? function->builtin->parameters[place]
                             : function->parameters->children[place]->name;
}

static bool is_optional(const Function *function, size_t place) {
    return function->builtin ? place >= function->builtin->required
                             : function->parameters->children[place]->children[1] != NULL;
}

// Sets `*place` to the parameter that the call's argument `position` is for.
static bool find_place(Evaluator *ev, const Call *call, size_t position, size_t count,
                       size_t *place) {
    Operand argument = call->arguments[position];
    *place = position;
    if (!argument.name) {
        if (position > 0 && call->arguments[position - 1].name)
            return fail_here(ev, argument.span, "an argument after a named one needs a name too");
        return position < count ||
               fail_here(ev, argument.span, "'%s' takes %zu argument%s, but gets %zu", call->name,
                         count, count == 1 ? "" : "s", call->count);
    }
    for (*place = 0; *place < count; ++*place)
        if (g_str_equal(argument.name, parameter_name(call->function, *place)))
            return true;
    Spelling spelling = spelling_start(argument.name);
    for (size_t i = 0; i < count; i++)
        spelling_offer(&spelling, parameter_name(call->function, i));
    return fail_unknown(ev, argument.span, "parameter", &spelling);
}

static bool fill_places(Evaluator *ev, const Call *call, Operand *places, size_t count) {
    for (size_t i = 0; i < call->count; i++) {
        size_t place = 0;
        if (!find_place(ev, call, i, count, &place))
            return false;
        if (places[place].value.kind)
            return fail_here(ev, call->arguments[i].span, "'%s' is given twice",
                             parameter_name(call->function, place));
        places[place] = call->arguments[i];
    }
    for (size_t i = 0; i < count; i++)
        if (!places[i].value.kind && !is_optional(call->function, i))
            return fail_here(ev, call->node->span, "'%s' needs a value for '%s'", call->name,
                             parameter_name(call->function, i));
    return true;
}

Operand *match_arguments(Evaluator *ev, const Call *call, size_t *count) {
    const Function *function = call->function;
    *count = function->builtin ? builtin_arity(function->builtin) : parameter_count(function);
    g_autofree Operand *places = g_new0(Operand, *count + 1);
    if (fill_places(ev, call, places, *count))
        return g_steal_pointer(&places);
    add_note(ev, NO_SPAN, "it is called as %s%s", call->name, parameters_text(ev->arena, function));
    return NULL;
}

bool check_shape(Evaluator *ev, const Node *shape, const Scope *scope, const Term *network,
                 const char *name, Span span) {
    const Formula *inputs = as_number(ev, evaluate_operand(ev, shape->children[0], scope));
    const Formula *outputs =
        inputs ? as_number(ev, evaluate_operand(ev, shape->children[1], scope)) : NULL;
    if (!outputs)
        return false;
    const Formula *fits =
        formula_and(ev->algebra, formula_equal(ev->algebra, inputs, network->inputs),
                    formula_equal(ev->algebra, outputs, network->outputs));
    return DEMAND(ev, fits, span, false, "'%s' must be %s -> %s, but it is %s -> %s", name,
                  number_text(ev, inputs), number_text(ev, outputs),
                  number_text(ev, network->inputs), number_text(ev, network->outputs));
}

static const Scope *bind_shape(Evaluator *ev, const Call *call, const Node *parameter,
                               Operand argument, const Scope *scope) {
    const Node *shape = parameter->children[0];
    const Term *network = argument.value.term;
    const Formula *dimensions[] = {network->inputs, network->outputs};
    for (size_t i = 0; i < 2; i++)
        if (binds_dimension(shape->children[i], scope, call->function->scope))
            scope = scope_bind(ev->arena, scope, shape->children[i]->name,
                               value_of(VALUE_NUMBER, dimensions[i]));
    if (check_shape(ev, shape, scope, network, parameter->name, argument.span))
        return scope;
    add_note(ev, shape->span, "as '%s' declares here", call->name);
    return NULL;
}

static Value check_number(Evaluator *ev, const Call *call, const Node *parameter, Type type,
                          Operand argument) {
    if (type == TYPE_REAL && argument.value.kind == VALUE_TRACE)
        return argument.value;
    const Formula *number = as_number(ev, argument);
    if (!number || type == TYPE_REAL || number->sort == SORT_NAT)
        return value_of(VALUE_NUMBER, number);
    Algebra *algebra = ev->algebra;
    const Formula *fits = formula_is_whole(algebra, number);
    if (type == TYPE_NAT)
        fits = formula_and(algebra, fits,
                           formula_at_most(algebra, formula_integer(algebra, 0), number));
    bool fitting = DEMAND(
        ev, fits, argument.span, false, "'%s' of '%s' must be a whole number%s, not %s",
        parameter->name, call->name, type == TYPE_NAT ? " from 0 up" : "", number_text(ev, number));
    return fitting ? value_of(VALUE_NUMBER, number) : NO_VALUE;
}

static Value check_type(Evaluator *ev, const Call *call, const Node *parameter, Operand argument) {
    Type type = type_of(parameter->children[0]);
    ValueKind kind = argument.value.kind;
    switch (type) {
    case TYPE_BOOL:
        return value_of(VALUE_BOOL, as_condition(ev, argument));
    case TYPE_LIST:
        return value_of(VALUE_LIST, as_list(ev, argument));
    case TYPE_NET:
        return value_of(VALUE_NETWORK, as_network(ev, argument));
    case TYPE_FN:
        return kind == VALUE_FUNCTION || kind == VALUE_UNKNOWN ||
                       fail_kind(ev, argument, "a function")
                   ? argument.value
                   : NO_VALUE;
    case TYPE_ANY:
        return argument.value;
    default:
        return check_number(ev, call, parameter, type, argument);
    }
}

const Scope *bind_parameter(Evaluator *ev, const Call *call, const Node *parameter,
                            Operand argument, const Scope *scope) {
    if (!argument.value.kind)
        argument = evaluate_operand(ev, parameter->children[1], scope);
    argument.value = check_type(ev, call, parameter, argument);
    if (!argument.value.kind)
        return NULL;
    if (parameter->children[0] && parameter->children[0]->kind == NODE_SHAPE)
        scope = bind_shape(ev, call, parameter, argument, scope);
    return scope ? scope_bind(ev->arena, scope, parameter->name, argument.value) : NULL;
}

const Scope *bind_parameters(Evaluator *ev, const Call *call) {
    const Scope *scope = call->function->scope;
    for (size_t i = 0; scope && i < call->count; i++)
        scope = bind_parameter(ev, call, call->function->parameters->children[i],
                               call->arguments[i], scope);
    return scope;
}
