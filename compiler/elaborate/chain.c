// Chains of operators of one precedence. Sums and compositions are taken whole, so a long one is
// a flat term, and a mismatch can name the two neighbours at fault.
#include "elaborate/chain.h"

#include "elaborate/builtins.h"
#include "elaborate/describe.h"
#include "elaborate/evaluate.h"
#include "elaborate/fold.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"

static Value scale(Evaluator *ev, Operand factor, Operand network) {
    const Formula *number = as_number(ev, factor);
    return value_of(VALUE_NETWORK,
                    number ? term_scale(ev->terms, number, network.value.term) : NULL);
}

static Operand integer_operand(Evaluator *ev, slong value, Span span) {
    return operand_inside(value_of(VALUE_NUMBER, formula_integer(ev->algebra, value)), span);
}

Value negate_value(Evaluator *ev, Operand operand, const Node *origin) {
    if (operand.value.kind == VALUE_NETWORK)
        return scale(ev, integer_operand(ev, -1, operand.span), operand);
    return apply_scalar(ev, SCALAR_NEGATE, &operand, 1, origin);
}

static Value multiply(Evaluator *ev, Operator op, const Operand pair[2], const Node *origin) {
    bool left_network = pair[0].value.kind == VALUE_NETWORK;
    bool right_network = pair[1].value.kind == VALUE_NETWORK;
    if (op == OPERATOR_DIVIDE && left_network) {
        Operand quotient[] = {integer_operand(ev, 1, origin->span), pair[1]};
        Value inverse = apply_scalar(ev, SCALAR_DIVIDE, quotient, 2, origin);
        return scale(ev, operand_inside(inverse, origin->span), pair[0]);
    }
    if (op == OPERATOR_DIVIDE)
        return apply_scalar(ev, SCALAR_DIVIDE, pair, 2, origin);
    if (left_network && right_network) {
        fail_here(ev, origin->span, "networks can't be multiplied with '*'");
        add_note(ev, NO_SPAN,
                 "compose them with '@', or multiply their outputs with "
                 "'multiply(N, R) @ merge(f, g)'");
        return NO_VALUE;
    }
    if (left_network || right_network)
        return scale(ev, pair[left_network], pair[right_network]);
    return apply_scalar(ev, SCALAR_MULTIPLY, pair, 2, origin);
}

static Value evaluate_product(Evaluator *ev, const Node *chain, Operand *operands) {
    for (size_t i = 1; i < chain->count; i++) {
        Value product = multiply(ev, chain->children[i]->joiner, operands + i - 1, chain);
        if (!product.kind)
            return NO_VALUE;
        operands[i] = operand_inside(product, span_join(chain->span, operands[i].span));
    }
    return operands[chain->count - 1].value;
}

static Value evaluate_sum(Evaluator *ev, const Node *chain, Operand *operands) {
    for (size_t i = 1; i < chain->count; i++) {
        if (chain->children[i]->joiner == OPERATOR_SUBTRACT)
            operands[i].value = negate_value(ev, operands[i], chain);
        if (!operands[i].value.kind)
            return NO_VALUE;
    }
    return fold_operands(ev, FOLD_SUM, operands, chain->count, chain->span);
}

static Value evaluate_join(Evaluator *ev, const Node *chain, const Operand *operands) {
    g_autofree Value *lists = g_new(Value, chain->count);
    for (size_t i = 0; i < chain->count; i++) {
        lists[i] = value_of(VALUE_LIST, as_list(ev, operands[i]));
        if (!lists[i].kind)
            return NO_VALUE;
    }
    return value_of(VALUE_LIST, list_joined(ev, list_of(ev, lists, chain->count), chain->span));
}

static Value evaluate_range(Evaluator *ev, const Operand *ends) {
    const Formula *low = as_whole(ev, ends[0], "the start of a range");
    const Formula *high = low ? as_whole(ev, ends[1], "the end of a range") : NULL;
    return value_of(VALUE_LIST, high ? list_range(ev, low, high) : NULL);
}

static Value evaluate_power(Evaluator *ev, const Node *chain, const Operand *operands) {
    Value power = apply_scalar(ev, SCALAR_POWER, operands, 2, chain);
    if (operands[0].value.kind == VALUE_NETWORK)
        add_note(ev, NO_SPAN, "to compose a network with itself, write 'repeat(f, n)'");
    return power;
}

// `size <= c` is first tried on a bound, which needs no weights.
G_GNUC_NO_INLINE
static bool is_below_by_bound(Evaluator *ev, const Node *chain, const Scope *scope) {
    Operator op = chain->children[1]->joiner;
    bool reversed = op == OPERATOR_GREATER || op == OPERATOR_AT_LEAST;
    Measurement measurement;
    if (ev->auditing || chain->count > 2 || op == OPERATOR_EQUAL || op == OPERATOR_UNEQUAL ||
        !measures_weights(ev, chain->children[reversed], scope, &measurement))
        return false;
    Operand sides[2];
    const Formula *bound =
        term_measure_bound(ev->terms, measurement.network, measurement.measure, guards_known(ev));
    sides[reversed] = operand_inside(value_of(VALUE_NUMBER, bound), chain->span);
    sides[!reversed] = evaluate_operand(ev, chain->children[!reversed], scope);
    const Formula *below =
        bound->kind == FORMULA_UNDEFINED ? NULL : compare_values(ev, op, sides[0], sides[1]);
    return below && guards_simplify(ev, below)->kind == FORMULA_TRUE;
}

static Value evaluate_comparison(Evaluator *ev, const Node *chain, const Scope *scope) {
    const Formula *all = formula_bool(ev->algebra, true);
    if (is_below_by_bound(ev, chain, scope))
        return value_of(VALUE_BOOL, all);
    Operand left = evaluate_operand(ev, chain->children[0], scope);
    for (size_t i = 1; left.value.kind && i < chain->count && all->kind != FORMULA_FALSE; i++) {
        Guard guard; // a chain stops at its first false link
        bool guarded = all->kind != FORMULA_TRUE;
        if (guarded)
            guard_open(ev, &guard, all);
        Operand right = evaluate_operand(ev, chain->children[i], scope);
        const Formula *link = compare_values(ev, chain->children[i]->joiner, left, right);
        if (guarded)
            guard_close(ev, &guard);
        if (!link)
            return NO_VALUE;
        all = formula_and(ev->algebra, all, link);
        left = right;
    }
    return left.value.kind ? value_of(VALUE_BOOL, all) : NO_VALUE;
}

// Each operand is evaluated only where those before it leave the answer open.
static Value evaluate_logic(Evaluator *ev, const Node *chain, const Scope *scope) {
    Algebra *algebra = ev->algebra;
    bool either = chain->children[1]->joiner == OPERATOR_OR;
    const Formula *open = formula_bool(algebra, true);
    for (size_t i = 0; i < chain->count && guards_simplify(ev, open)->kind != FORMULA_FALSE; i++) {
        Guard guard;
        bool guarded = open->kind != FORMULA_TRUE;
        if (guarded)
            guard_open(ev, &guard, open);
        const Formula *next = as_condition(ev, evaluate_operand(ev, chain->children[i], scope));
        if (guarded)
            guard_close(ev, &guard);
        if (!next)
            return NO_VALUE;
        open = formula_and(algebra, open, either ? formula_not(algebra, next) : next);
    }
    return value_of(VALUE_BOOL, either ? formula_not(algebra, open) : open);
}

G_GNUC_NO_INLINE
static Value combine(Evaluator *ev, const Node *chain, Operand *operands) {
    switch (chain->children[1]->joiner) {
    case OPERATOR_RANGE:
        return evaluate_range(ev, operands);
    case OPERATOR_JOIN:
        return evaluate_join(ev, chain, operands);
    case OPERATOR_ADD:
    case OPERATOR_SUBTRACT:
        return evaluate_sum(ev, chain, operands);
    case OPERATOR_COMPOSE:
        return fold_operands(ev, FOLD_COMPOSE, operands, chain->count, chain->span);
    case OPERATOR_POWER:
        return evaluate_power(ev, chain, operands);
    default:
        return evaluate_product(ev, chain, operands);
    }
}

static Value evaluate_operands(Evaluator *ev, const Node *chain, const Scope *scope) {
    g_autofree Operand *operands = g_new0(Operand, chain->count);
    for (size_t i = 0; i < chain->count; i++) {
        const Node *node = chain->children[i];
        operands[i].value = evaluate_node(ev, node, scope);
        operands[i].node = node;
        operands[i].span = node->span;
        if (!operands[i].value.kind)
            return NO_VALUE;
    }
    return combine(ev, chain, operands);
}

Value evaluate_chain(Evaluator *ev, const Node *chain, const Scope *scope) {
    Operator op = chain->children[1]->joiner;
    Rule *rule = op == OPERATOR_AND || op == OPERATOR_OR ? evaluate_logic
                 : operator_compares(op)                 ? evaluate_comparison
                                                         : evaluate_operands;
    return rule(ev, chain, scope);
}
