// A recursive call that can't be followed becomes an opaque network with the declared shape. Its
// `ensures` are the induction hypothesis, and a measure that falls makes the induction well
// founded.
#include "elaborate/recursion.h"

#include "elaborate/builtins.h"
#include "elaborate/coerce.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "symbolic/prove.h"

const Formula *recursion_control(const Evaluator *ev, const Definition *definition) {
    const Frame *frame = ev->context.guard ? ev->context.frame : NULL;
    while (frame && frame->definition != definition)
        frame = frame->outer;
    for (const Guard *guard = ev->context.guard; frame && guard != frame->guard;
         guard = guard->outer)
        if (!formula_is_closed(guard->condition))
            return guard->condition;
    return NULL;
}

// A clause's part, if it has a value here.
static Value evaluate_quietly(Evaluator *ev, const Node *node, const Scope *scope) {
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    Value value = evaluate_node(ev, node, scope);
    attempt_end(ev, attempt);
    return value;
}

// A stand-in's dimension or depth, or NULL. The same call may occur under other conditions, so this
// assumes none.
static const Formula *evaluate_extent(Evaluator *ev, const Node *node, const Scope *scope) {
    Context outer = ev->context;
    trial_begin(ev);
    ev->context.assumptions = ev->context.facts = formula_bool(ev->algebra, true);
    ev->context.warns = false;
    ev->context.doubted = true;
    Value value = evaluate_quietly(ev, node, scope);
    ev->context = outer;
    return value.kind == VALUE_NUMBER ? value.formula : NULL;
}

// The right side of an assumed `depth == …`, so that the stand-in's depth needs no proofs.
static const Formula *assumed_depth(Evaluator *ev, const Definition *definition,
                                    const Scope *scope) {
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        const Node *node = definition->guarantees[i].condition;
        bool gives_depth =
            definition->guarantees[i].assumed && node->kind == NODE_CHAIN &&
            node->children[1]->joiner == OPERATOR_EQUAL && node->children[0]->kind == NODE_NAME &&
            g_str_equal(node->children[0]->name, "depth") && !scope_find(scope, "depth");
        const Formula *depth = gives_depth ? evaluate_extent(ev, node->children[1], scope) : NULL;
        if (depth)
            return depth;
    }
    return NULL;
}

// Files may define the same name, so a symbol belongs to one definition. Where the name alone
// would mislead a reader, it is shown with the file's.
static const Formula *symbol_of(Evaluator *ev, Definition *definition) {
    if (definition->symbol)
        return definition->symbol;
    const Node *node = definition->node;
    size_t meanings = builtin_find(node->name, false) != NULL;
    for (guint i = 0; i < ev->modules->len; i++)
        meanings += g_hash_table_contains(((Module *)ev->modules->pdata[i])->names, node->name);
    definition->symbol = formula_new_symbol(
        ev->algebra, meanings > 1
                         ? arena_printf(ev->arena, "%s:%s", node->span.source->name, node->name)
                         : node->name);
    return definition->symbol;
}

static Value opaque_network(Evaluator *ev, const Definition *definition, const Scope *scope,
                            const Formula *object) {
    const Node *shape = definition->node->children[PART_SHAPE];
    const Formula *dimensions[2] = {NULL};
    for (size_t i = 0; shape && i < 2; i++)
        dimensions[i] = evaluate_extent(ev, shape->children[i], scope);
    const Term *term = term_opaque(ev->terms, object, dimensions[0], dimensions[1], NULL);
    const Formula *depth =
        assumed_depth(ev, definition, scope_of_result(ev, scope, value_of(VALUE_NETWORK, term)));
    term = term_opaque(ev->terms, object, dimensions[0], dimensions[1], depth);
    Value network = value_of(VALUE_NETWORK, term);
    const Scope *inner = scope_of_result(ev, scope, network);
    for (size_t i = 0; i < definition->guarantee_count; i++) {
        const Guarantee *guarantee = &definition->guarantees[i];
        Value fact =
            guarantee->assumed ? evaluate_quietly(ev, guarantee->condition, inner) : NO_VALUE;
        if (fact.kind == VALUE_BOOL)
            guards_learn(ev, fact.formula);
    }
    return network;
}

Value recursion_stand_in(Evaluator *ev, const Call *call, const Scope *scope,
                         const Formula *control) {
    if (is_enumerable(ev, control))
        return value_needing(ev, call->node->span, control);
    Definition *definition = call->function->definition;
    // A clause's call of its own definition is no part of the induction.
    ev->context.doubted |= definition == ev->context.subject
                               ? ev->context.trial != 0
                               : !definition->total && !definition->node->span.source->builtin;
    if (definition == ev->context.subject)
        g_array_append_vals(ev->context.descents, &(Descent){scope, guards_known(ev)}, 1);

    g_autofree Operand *arguments = g_new0(Operand, call->count);
    for (size_t i = 0; i < call->count; i++) {
        arguments[i].value =
            scope_find(scope, call->function->parameters->children[i]->name)->value;
        arguments[i].node = call->arguments[i].node;
    }
    bool network = definition->node->kind == NODE_NET;
    const Formula *object = opaque_call(ev, network ? SORT_OBJECT : SORT_REAL,
                                        symbol_of(ev, definition), arguments, call->count);
    return network ? opaque_network(ev, definition, scope, object)
                   : value_of(VALUE_UNKNOWN, object);
}

// The whole number that measures a parameter, or NULL; past the last parameter it is 0.
static const Formula *extent(Evaluator *ev, const Scope *scope, size_t place) {
    const Function *function = &ev->context.subject->function;
    if (place == parameter_count(function))
        return formula_integer(ev->algebra, 0);
    const Node *parameter = function->parameters->children[place];
    Value value = scope_find(scope, parameter->name)->value;
    Type type = type_of(parameter->children[0]);
    if (type == TYPE_LIST && value.list->kind == LIST_INDEXED)
        return list_length(ev, value.list, parameter->span);
    return type == TYPE_NAT || type == TYPE_INT ? value.formula : NULL;
}

static const Formula *difference(Evaluator *ev, const Scope *scope, size_t first, size_t second) {
    const Formula *a = extent(ev, scope, first);
    const Formula *b = extent(ev, scope, second);
    return a && b ? formula_subtract(ev->algebra, a, b) : NULL;
}

static bool difference_falls(Evaluator *ev, const Scope *scope, size_t first, size_t second) {
    const Formula *before = difference(ev, scope, first, second);
    for (guint i = 0; before && i < ev->context.descents->len; i++) {
        Descent descent = g_array_index(ev->context.descents, Descent, i);
        const Formula *after = difference(ev, descent.scope, first, second);
        if (!after)
            return false;
        const Formula *falls =
            formula_and(ev->algebra, formula_less(ev->algebra, after, before),
                        formula_at_most(ev->algebra, formula_integer(ev->algebra, 0), before));
        if (formula_prove(ev->algebra, falls, descent.known, NULL) != VERDICT_PROVED)
            return false;
    }
    return before != NULL;
}

bool recursion_descends(Evaluator *ev, const Scope *scope) {
    size_t count = parameter_count(&ev->context.subject->function);
    for (size_t second = count + 1; second-- > 0;)
        for (size_t first = 0; first < count; first++)
            if (first != second && difference_falls(ev, scope, first, second))
                return true;
    return false;
}
