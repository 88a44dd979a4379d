// A free parameter is a variable, or a list, function or network that is only a name. The sizes of
// those are variables too, named `length(cs)` or `depth(f)`, so that a counterexample can set them.
#include "elaborate/family.h"

#include "elaborate/coerce.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"

static const Formula *positive_variable(Evaluator *ev, const char *name) {
    Algebra *algebra = ev->algebra;
    const Formula *variable = formula_variable(algebra, name, SORT_NAT);
    ev->context.assumptions =
        formula_and(algebra, ev->context.assumptions,
                    formula_at_most(algebra, formula_integer(algebra, 1), variable));
    return variable;
}

static const Formula *measure_variable(Evaluator *ev, const char *measure, const Node *parameter) {
    return positive_variable(ev, arena_printf(ev->arena, "%s(%s)", measure, parameter->name));
}

static bool shape_dimensions(Evaluator *ev, const Node *shape, const Scope *scope,
                             const Scope *outside, const Formula *dimensions[2]) {
    Algebra *algebra = ev->algebra;
    for (size_t i = 0; i < 2; i++) {
        const Node *side = shape->children[i];
        if (binds_dimension(side, scope, outside))
            scope = scope_bind(ev->arena, scope, side->name,
                               value_of(VALUE_NUMBER, positive_variable(ev, side->name)));
    }
    for (size_t i = 0; i < 2; i++) {
        dimensions[i] = as_number(ev, evaluate_operand(ev, shape->children[i], scope));
        if (!dimensions[i])
            return false;
        ev->context.assumptions =
            formula_and(algebra, ev->context.assumptions,
                        formula_at_most(algebra, formula_integer(algebra, 1), dimensions[i]));
    }
    return true;
}

static Value free_network(Evaluator *ev, const Node *parameter, const Scope *scope,
                          const Scope *outside) {
    const Node *type = parameter->children[0];
    const Formula *object = formula_variable(ev->algebra, parameter->name, SORT_OBJECT);
    const Formula *dimensions[2];
    if (type->kind != NODE_SHAPE) {
        dimensions[0] = measure_variable(ev, "inputs", parameter);
        dimensions[1] = measure_variable(ev, "outputs", parameter);
    } else if (!shape_dimensions(ev, type, scope, outside, dimensions)) {
        return NO_VALUE;
    }
    const Formula *depth = measure_variable(ev, "depth", parameter);
    return value_of(VALUE_NETWORK,
                    term_opaque(ev->terms, object, dimensions[0], dimensions[1], depth));
}

static Value free_value(Evaluator *ev, const Node *parameter, const Scope *scope,
                        const Scope *outside) {
    static const struct {
        ValueKind kind;
        Sort sort;
    } variables[] = {
        [TYPE_NAT] = {VALUE_NUMBER, SORT_NAT},    [TYPE_INT] = {VALUE_NUMBER, SORT_INT},
        [TYPE_REAL] = {VALUE_NUMBER, SORT_REAL},  [TYPE_BOOL] = {VALUE_BOOL, SORT_BOOL},
        [TYPE_FN] = {VALUE_UNKNOWN, SORT_OBJECT}, [TYPE_ANY] = {VALUE_UNKNOWN, SORT_REAL},
    };
    Type type = type_of(parameter->children[0]);
    if (type == TYPE_NET)
        return free_network(ev, parameter, scope, outside);
    if (type == TYPE_LIST)
        return value_of(VALUE_LIST, list_parameter(ev, parameter->name));
    // Without a type there is no telling which values are meant to be allowed.
    if (type == TYPE_ANY)
        ev->context.warns = false;
    return value_of(variables[type].kind,
                    formula_variable(ev->algebra, parameter->name, variables[type].sort));
}

static const Scope *bind_free(Evaluator *ev, const Definition *definition, const Operand *bound) {
    Call call = call_of_definition(definition, NULL);
    const Scope *scope = call.function->scope;
    for (size_t i = 0; scope && i < call.count; i++) {
        const Node *parameter = call.function->parameters->children[i];
        Operand argument = bound ? bound[i] : (Operand){0};
        if (!argument.value.kind)
            argument = operand_inside(free_value(ev, parameter, scope, call.function->scope),
                                      parameter->span);
        scope = argument.value.kind ? bind_parameter(ev, &call, parameter, argument, scope) : NULL;
    }
    return scope;
}

OpenFamily family_open(Evaluator *ev, const Definition *definition, const Operand *bound) {
    OpenFamily family = {.definition = definition, .outer = context_enter(ev)};
    family.attempt = attempt_begin(ev, BUDGET_FAMILY_STEPS, false);
    ev->context.family = true;
    ev->context.warns = true;
    ev->context.subject = definition;
    ev->context.descents = g_array_new(FALSE, FALSE, sizeof(Descent));
    ev->context.callees = g_ptr_array_new();
    family.scope = bind_free(ev, definition, bound);
    if (family.scope && meet_requirements(ev, definition, family.scope, NULL))
        family.value = definition_value(ev, definition, family.scope);
    return family;
}

void family_close(Evaluator *ev, const OpenFamily *family) {
    g_array_unref(ev->context.descents);
    g_ptr_array_unref(ev->context.callees);
    attempt_end(ev, family->attempt);
    ev->context = family->outer;
}

const Node *first_unbound(const Definition *definition, const Operand *bound) {
    for (size_t i = 0; i < parameter_count(&definition->function); i++) {
        const Node *parameter = definition->function.parameters->children[i];
        if (!parameter->children[1] && !(bound && bound[i].value.kind))
            return parameter;
    }
    return NULL;
}

Value family_member(Evaluator *ev, const Definition *definition, const Operand *bound) {
    Call call = call_of_definition(definition, NULL);
    g_autofree Operand *named = g_new(Operand, call.count);
    size_t count = 0;
    for (size_t i = 0; bound && i < call.count; i++) {
        named[count] = bound[i];
        named[count].name = call.function->parameters->children[i]->name;
        count += bound[i].value.kind != VALUE_NONE;
    }
    call.arguments = named;
    call.count = count;
    return call_function(ev, &call);
}
