#include "elaborate/activation.h"

#include "elaborate/arithmetic.h"
#include "elaborate/goal.h"
#include "elaborate/lists.h"
#include "elaborate/networks.h"
#include "elaborate/obligation.h"

// The traced value is an input that no `approx` has, so the two never share a remembered call.
static const size_t TRACED_INPUT = SIZE_MAX;

const Formula *activation_difference(Evaluator *ev, Operand left, Operand right) {
    const Expression *low = as_trace(ev, left), *high = low ? as_trace(ev, right) : NULL;
    if (!high)
        return NULL;
    const Expression *gap = expression_apply(ev->expressions, SCALAR_SUBTRACT, high, low, NULL);
    const Formula *variable = formula_variable(
        ev->algebra, arena_printf(ev->arena, "the activation's comparison %zu", gap->id),
        SORT_REAL);
    g_hash_table_insert(ev->differences, (void *)variable, (void *)gap);
    return variable;
}

bool activation_decides(const Evaluator *ev, const Formula *condition) {
    for (size_t i = 0; i < condition->variables->count; i++)
        if (g_hash_table_contains(ev->differences, condition->variables->items[i]))
            return true;
    return false;
}

// A difference or its negation, as a - b; else NULL.
static const Expression *difference_of(Evaluator *ev, const Formula *x) {
    const Expression *gap = g_hash_table_lookup(ev->differences, x);
    if (gap)
        return gap;
    gap = g_hash_table_lookup(ev->differences, formula_negate(ev->algebra, x));
    return gap ? expression_apply(ev->expressions, SCALAR_SUBTRACT, gap->operand[1],
                                  gap->operand[0], NULL)
               : NULL;
}

static const Expression *select_by_sign(Evaluator *ev, const Formula *test, const Expression *yes,
                                        const Expression *no) {
    bool weak = test->kind == FORMULA_IS_NONNEGATIVE;
    const Expression *gap =
        difference_of(ev, weak ? formula_negate(ev->algebra, test->args[0]) : test->args[0]);
    if (!gap)
        return NULL;
    if (test->kind == FORMULA_IS_POSITIVE)
        return expression_select(ev->expressions, gap, yes, no);
    return expression_select(
        ev->expressions,
        weak ? gap : expression_apply(ev->expressions, SCALAR_ABS, gap, NULL, NULL), no, yes);
}

// NULL if the condition has any other variable.
static const Expression *select_by(Evaluator *ev, const Formula *condition, const Expression *yes,
                                   const Expression *no) {
    switch (condition->kind) {
    case FORMULA_IS_POSITIVE:
    case FORMULA_IS_NONNEGATIVE:
    case FORMULA_IS_ZERO:
        return select_by_sign(ev, condition, yes, no);
    case FORMULA_NOT:
        return select_by(ev, condition->args[0], no, yes);
    case FORMULA_AND:
        for (size_t i = 0; yes && i < condition->count; i++)
            yes = select_by(ev, condition->args[i], yes, no);
        return yes;
    case FORMULA_OR:
        for (size_t i = 0; no && i < condition->count; i++)
            no = select_by(ev, condition->args[i], yes, no);
        return no;
    default:
        return NULL;
    }
}

static Value need_other_variable(Evaluator *ev, const Formula *condition, Span span) {
    for (size_t i = 0; i < condition->variables->count; i++)
        if (!g_hash_table_contains(ev->differences, condition->variables->items[i]))
            return value_needing(ev, span, condition->variables->items[i]);
    return value_needing(ev, span, condition);
}

Value activation_choose(Evaluator *ev, const Formula *condition, const Value sides[2], Span span) {
    const Expression *yes = as_trace(ev, operand_inside(sides[0], span));
    const Expression *no = yes ? as_trace(ev, operand_inside(sides[1], span)) : NULL;
    if (!no)
        return NO_VALUE;
    const Expression *chosen = select_by(ev, condition, yes, no);
    return chosen ? value_of(VALUE_TRACE, chosen) : need_other_variable(ev, condition, span);
}

static bool has_other_input(const Expression *formula) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        if (node->kind == SCALAR_INPUT && node->input != TRACED_INPUT)
            return true;
    }
    return false;
}

static const Expression *trace_function(Evaluator *ev, const Goal *goal, const Expression *input) {
    Span span = goal->function.span;
    Value x = value_of(VALUE_TRACE, input);
    const List *results = goal_apply(ev, goal, &x, 1);
    if (results && results->count == 1)
        return as_trace(ev, operand_inside(results->items[0], span));
    if (results) {
        fail_here(ev, span, "an activation gives one number, but this function gives %zu",
                  results->count);
    } else if (ev->failure.kind == FAILURE_NEEDS_VALUE &&
               activation_decides(ev, ev->failure.needed)) {
        failure_take(ev);
        fail_here(
            ev, span,
            "a comparison of an activation's input can only choose between numbers, with 'if'");
    }
    return NULL;
}

static const Activation *activation_of(Evaluator *ev, const Goal *goal) {
    const Expression *input = expression_input(ev->expressions, TRACED_INPUT), *formula = NULL;
    bool nested = ev->tracing_activation;
    if (!nested) {
        ev->tracing_activation = true;
        formula = trace_function(ev, goal, input);
        ev->tracing_activation = false;
    }
    if (nested || (formula && has_other_input(formula))) {
        fail_here(
            ev, goal->function.span,
            "an activation can't be made inside another's formula, or from the input of approx");
        return NULL;
    }
    if (!formula)
        return NULL;
    formula =
        expression_replace(ev->expressions, formula, input, expression_input(ev->expressions, 0));
    return activation_of_formula(graphs_activations(ev->graphs), "formula", formula);
}

Value run_activation(Evaluator *ev, const Call *call, int variant G_GNUC_UNUSED) {
    const Operand *dimension = call->arguments + 1;
    const Goal *goal = goal_new(ev, call->arguments[0]);
    const Formula *d = goal ? as_whole(ev, *dimension, "a dimension") : NULL;
    if (!d)
        return NO_VALUE;
    const Activation *activation = activation_of(ev, goal);
    const Formula *parameter = activation ? NULL : ev->failure.needed;
    if (!activation && !failed_for_parameter(ev))
        return NO_VALUE;
    ev->context.doubted |= !activation; // its formula may have no value, as with a divisor of 0
    g_autoptr(GArray) obligations = obligations_new();
    const Term *term = activation ? term_activation(ev->terms, activation, d, obligations)
                                  : term_open_activation(ev->terms, parameter, d, obligations);
    return value_of(VALUE_NETWORK, network_checked(ev, term, obligations, dimension, "a dimension",
                                                   dimension->span));
}
