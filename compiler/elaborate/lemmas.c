// A call that no `if`, generator or function encloses is made for every member, so its proved
// clauses hold of every member, at its arguments. They are evaluated only for a goal that is open
// without them.
#include "elaborate/lemmas.h"

#include "elaborate/call.h"
#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/module.h"
#include "elaborate/obligation.h"
#include "symbolic/prove.h"

// The callee's parameters and its result, or NULL.
static const Scope *scope_of_call(Evaluator *ev, const Function *callee, const Node *node,
                                  const Scope *scope) {
    g_autofree Operand *arguments = g_new0(Operand, node->count);
    for (size_t i = 1; i < node->count; i++) {
        const Node *argument = node->children[i];
        bool named = argument->kind == NODE_NAMED;
        arguments[i] = evaluate_operand(ev, named ? argument->children[0] : argument, scope);
        arguments[i].name = named ? argument->name : NULL;
        if (!arguments[i].value.kind)
            return NULL;
    }
    Call call = {callee, callee->definition->node->name, node, node->count - 1, arguments + 1};
    Value result = call_function(ev, &call);
    size_t count = 0;
    g_autofree Operand *places = result.kind ? match_arguments(ev, &call, &count) : NULL;
    call.arguments = places;
    call.count = count;
    const Scope *inner = places ? bind_parameters(ev, &call) : NULL;
    return inner ? scope_of_result(ev, inner, result) : NULL;
}

static void add_clauses(Evaluator *ev, const Node *node, const Scope *scope, GPtrArray *lemmas) {
    Value callee = evaluate_node(ev, node->children[0], scope);
    const Definition *definition =
        callee.kind == VALUE_FUNCTION ? callee.function->definition : NULL;
    const Scope *inner = definition && definition->guarantee_count > 0
                             ? scope_of_call(ev, callee.function, node, scope)
                             : NULL;
    for (size_t i = 0; inner && i < definition->guarantee_count; i++) {
        const Guarantee *guarantee = &definition->guarantees[i];
        Value lemma = clause_is_proved(guarantee->standing)
                          ? evaluate_node(ev, guarantee->condition, inner)
                          : NO_VALUE;
        if (lemma.kind == VALUE_BOOL && lemma.formula->kind != FORMULA_UNDEFINED)
            formulas_add(lemmas, lemma.formula);
    }
}

static bool evaluates_all_children(const Node *node) {
    if (node->kind == NODE_CHAIN)
        return node->children[1]->joiner >= OPERATOR_JOIN;
    return node->kind == NODE_CALL || node->kind == NODE_NAMED || node->kind == NODE_PARENS ||
           node->kind == NODE_LIST;
}

static void add_lemmas(Evaluator *ev, const Node *node, const Scope *scope, GPtrArray *lemmas) {
    if (node->kind == NODE_LET) {
        add_lemmas(ev, node->children[0], scope, lemmas);
        Value value = evaluate_node(ev, node->children[0], scope);
        if (value.kind)
            add_lemmas(ev, node->children[1], scope_bind(ev->arena, scope, node->name, value),
                       lemmas);
        return;
    }
    if (node->kind == NODE_CALL)
        add_clauses(ev, node, scope, lemmas);
    for (size_t i = 0; evaluates_all_children(node) && i < node->count; i++)
        add_lemmas(ev, node->children[i], scope, lemmas);
}

bool lemmas_prove(Evaluator *ev, const OpenFamily *family, const Formula *goal) {
    if (ev->context.descents->len > 0 || family->definition->solved)
        return false;
    g_autoptr(GPtrArray) lemmas = g_ptr_array_new();
    Trial trial = trial_begin(ev);
    Attempt attempt = attempt_begin(ev, BUDGET_SAMPLE_STEPS, true);
    add_lemmas(ev, family->definition->function.body, family->scope, lemmas);
    attempt_end(ev, attempt);
    failure_take(ev);
    trial_end(ev, trial);
    const Formula *known = guards_known(ev);
    const Formula *more =
        formula_and(ev->algebra, known, formula_apply_list(ev->algebra, FORMULA_AND, lemmas));
    return more != known && ev->context.descents->len == 0 &&
           formula_decide(ev->algebra, goal, more, NULL, NULL) == VERDICT_PROVED;
}
