// A recursive call that can't be followed becomes an opaque network with the declared shape. Its
// `ensures` are the induction hypothesis, and a measure that falls makes the induction well
// founded.
#include "elaborate/recursion.h"

#include "elaborate/evaluate.h"
#include "elaborate/limits.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "elaborate/summary.h"
#include "symbolic/prove.h"

// So many calls deep, a recursion that only its `requires` would end is no longer followed.
enum { REQUIRED_CALLS = 32 };

static const Formula *unsettled_requirement(const Evaluator *ev, const Definition *definition,
                                            const Formula *assumed) {
    if (!ev->context.family || assumed == ev->context.assumptions)
        return NULL;
    size_t calls = 0;
    for (const Frame *frame = ev->context.frame; frame; frame = frame->outer)
        calls += frame->definition == definition;
    const Formula *rest = calls < REQUIRED_CALLS
                              ? NULL
                              : formula_simplify(ev->algebra, ev->context.assumptions, assumed);
    return rest && !formula_is_closed(rest) ? rest : NULL;
}

const Formula *recursion_control(const Evaluator *ev, const Definition *definition,
                                 const Formula *assumed) {
    const Frame *frame = ev->context.guard ? ev->context.frame : NULL;
    while (frame && frame->definition != definition)
        frame = frame->outer;
    for (const Guard *guard = ev->context.guard; frame && guard != frame->guard;
         guard = guard->outer)
        if (!formula_is_closed(guard->condition))
            return guard->condition;
    return unsettled_requirement(ev, definition, assumed);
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

static Bracket solved_trait(Evaluator *ev, const Definition *definition, const Formula *call,
                            int trait) {
    const Summary *summary = definition->summary;
    const Formula *zero = formula_integer(ev->algebra, 0);
    const Formula *exact =
        summary_at(ev, definition, summary->exact[QUANTITY_TRAITS + trait], call);
    const Formula *most = summary_at(ev, definition, summary->upper[QUANTITY_TRAITS + trait], call);
    if (!exact && !most && summary->solving_traits) {
        Sort sort = trait % END_FIELDS < END_COUNTS ? SORT_REAL : SORT_NAT;
        exact = formula_binary(
            ev->algebra, FORMULA_BOUNDED,
            formula_call(ev->algebra, sort, end_symbol(ev->algebra, trait), &call, 1), zero);
    }
    Bracket known = exact ? (Bracket){exact, exact} : (Bracket){zero, most};
    return known.high && known.high->kind != FORMULA_UNDEFINED ? known : (Bracket){0};
}

// The network that `call` names, with the shape that is declared or solved, and a solved depth.
static const Term *solved_network(Evaluator *ev, const Definition *definition, const Scope *scope,
                                  const Formula *call, const Formula *depth) {
    const Node *shape = definition->node->children[PART_SHAPE];
    const Formula *ends[] = {NULL, NULL, depth};
    for (Measure i = MEASURE_INPUTS; i <= MEASURE_DEPTH; i++) {
        if (shape && i < MEASURE_DEPTH)
            ends[i] = evaluate_extent(ev, shape->children[i], scope);
        else if (definition->summary && definition->summary->exact[i])
            ends[i] = summary_at(ev, definition, definition->summary->exact[i], call);
    }
    const Term *network = term_opaque(ev->terms, call, ends[0], ends[1], ends[2]);
    if (!definition->summary || call->kind != FORMULA_CALL)
        return network;
    Bracket traits[END_TRAITS];
    for (int i = 0; i < END_TRAITS; i++)
        traits[i] = solved_trait(ev, definition, call, i);
    return term_with_ends(ev->terms, network, traits);
}

const Term *recursion_named_member(Evaluator *ev, Definition *definition, const Scope *scope) {
    return solved_network(ev, definition, scope, summary_call(ev, definition, scope, NULL), NULL);
}

const Term *recursion_solved_member(Evaluator *ev, const OpenFamily *family) {
    Definition *definition = family->definition->function.definition;
    return definition->summary ? recursion_named_member(ev, definition, family->scope) : NULL;
}

static Value opaque_network(Evaluator *ev, const Definition *definition, const Scope *scope,
                            const Formula *object) {
    const Term *term = solved_network(ev, definition, scope, object, NULL);
    const Formula *depth =
        assumed_depth(ev, definition, scope_of_result(ev, scope, value_of(VALUE_NETWORK, term)));
    term = solved_network(ev, definition, scope, object, depth);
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
    // An empty composition looks at its body for the dimension alone, which a shape gives.
    bool idle = guards_are_vacuous(ev) && definition->node->children[PART_SHAPE];
    if (definition == ev->context.subject && !idle)
        g_array_append_vals(ev->context.descents, &(Descent){scope, guards_known(ev)}, 1);
    if (ev->context.callees && !g_ptr_array_find(ev->context.callees, definition, NULL))
        g_ptr_array_add(ev->context.callees, definition);

    const Formula *object = summary_call(ev, definition, scope, call->arguments);
    if (ev->context.needs && !definition->total) // nothing proves what the deeper calls need
        formulas_add(ev->context.needs,
                     formula_call(ev->algebra, SORT_BOOL, formula_symbol(ev->algebra, "defined"),
                                  &object, 1));
    return definition->node->kind == NODE_NET ? opaque_network(ev, definition, scope, object)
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

// Whether a real parameter, or its reciprocal, shrinks by a share at each call and yet stays away
// from 0 there, as a tolerance does that is doubled until it is large.
static bool share_falls(Evaluator *ev, const Scope *scope, const Node *parameter, bool reciprocal) {
    Algebra *algebra = ev->algebra;
    const Formula *before = scope_find(scope, parameter->name)->value.formula;
    const Formula *far = formula_integer(algebra, G_MAXINT),
                  *share = formula_divide(algebra, formula_integer(algebra, 65),
                                          formula_integer(algebra, 64));
    for (guint i = 0; i < ev->context.descents->len; i++) {
        Descent descent = g_array_index(ev->context.descents, Descent, i);
        Value after = scope_find(descent.scope, parameter->name)->value;
        if (after.kind != VALUE_NUMBER)
            return false;
        const Formula *small = reciprocal ? before : after.formula;
        const Formula *large = reciprocal ? after.formula : before;
        const Formula *facts[] = {
            formula_less(algebra, formula_integer(algebra, 0), before),
            formula_at_most(algebra, formula_multiply(algebra, share, small), large),
            reciprocal ? formula_at_most(algebra, before, far)
                       : formula_at_most(algebra, formula_integer(algebra, 1),
                                         formula_multiply(algebra, before, far))};
        if (formula_prove(algebra, formula_apply(algebra, FORMULA_AND, facts, G_N_ELEMENTS(facts)),
                          descent.known, NULL) != VERDICT_PROVED)
            return false;
    }
    return true;
}

bool recursion_descends(Evaluator *ev, const Scope *scope, const Formula **counter,
                        const Formula **origin) {
    const Function *function = &ev->context.subject->function;
    size_t count = parameter_count(function);
    for (size_t second = count + 1; second-- > 0;) {
        for (size_t first = 0; first < count; first++) {
            if (first == second || !difference_falls(ev, scope, first, second))
                continue;
            if (counter && extent(ev, scope, first)->kind == FORMULA_VARIABLE) {
                *counter = extent(ev, scope, first);
                *origin = extent(ev, scope, second);
            }
            return true;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const Node *parameter = function->parameters->children[i];
        if (type_of(parameter->children[0]) == TYPE_REAL &&
            (share_falls(ev, scope, parameter, true) || share_falls(ev, scope, parameter, false)))
            return true;
    }
    return false;
}
