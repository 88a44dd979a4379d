// Arithmetic and comparison, of formulas and of traced expressions.
#include "elaborate/arithmetic.h"

#include "elaborate/activation.h"
#include "elaborate/fold.h"
#include "elaborate/lists.h"
#include "elaborate/obligation.h"
#include "symbolic/valuation.h"

// A step of evaluation stands for about this much of a number.
enum { BITS_A_STEP = 128 };

const Formula *require_defined(Evaluator *ev, const Formula *formula,
                               const Formula *const *operands, size_t count, Span span) {
    if (formula->kind == FORMULA_NUMBER)
        return spend_steps(ev, span, fmpq_height_bits(formula->number) / BITS_A_STEP) ? formula
                                                                                      : NULL;
    if (formula->kind != FORMULA_UNDEFINED)
        return spend_steps(ev, span, formula->count) ? formula : NULL;
    for (size_t i = 0; i < count; i++) {
        if (operands[i]->variables->count > 0) {
            fail_needing(ev, span, operands[i]);
            return NULL;
        }
    }
    fail_here(ev, span, "%s", formula->name);
    return NULL;
}

const Expression *as_trace(Evaluator *ev, Operand operand) {
    if (operand.value.kind == VALUE_TRACE)
        return operand.value.trace;
    const Formula *number = require_closed(ev, operand.span, as_number(ev, operand));
    if (!number)
        return NULL;
    if (number->kind == FORMULA_NUMBER)
        return expression_rational(ev->expressions, number->number);
    g_autoptr(Valuation) valuation = valuation_new(ev->algebra);
    g_autoptr(GError) error = NULL;
    const Expression *constant = NULL;
    arb_t ball;
    arb_init(ball);
    if (!valuation_ball(valuation, ball, number, 2 * EXPRESSION_CONSTANT_BITS, &error))
        fail_with(ev, operand.span, error);
    else if (!arb_is_finite(ball))
        fail_here(ev, operand.span, "this number can't be enclosed closely enough for approx");
    else
        constant = expression_ball(ev->expressions, ball);
    arb_clear(ball);
    return constant;
}

static Value trace(Evaluator *ev, ScalarOp operation, const Operand *operands, size_t count,
                   const Node *origin) {
    const Expression *result = as_trace(ev, operands[0]);
    if (result && scalar_arity(operation) == 1)
        result = expression_apply(ev->expressions, operation, result, NULL, origin);
    for (size_t i = 1; result && i < count; i++) {
        const Expression *next = as_trace(ev, operands[i]);
        result = next ? expression_apply(ev->expressions, operation, result, next, origin) : NULL;
    }
    return value_of(VALUE_TRACE, result);
}

static const Formula *calculate(Algebra *algebra, ScalarOp operation, const Formula *const *numbers,
                                size_t count) {
    switch (operation) {
    case SCALAR_DIVIDE:
        return formula_divide(algebra, numbers[0], numbers[1]);
    case SCALAR_NEGATE:
        return formula_negate(algebra, numbers[0]);
    case SCALAR_SQRT:
        return formula_sqrt(algebra, numbers[0]);
    default:
        return formula_apply(algebra, formula_kind_of(operation), numbers, count);
    }
}

// Normal forms cancel `x / x` and `0 * ln(x)`, so this is worked out from the operands.
static const Formula *has_value(Algebra *algebra, ScalarOp operation, const Formula *const *x) {
    const Formula *zero = formula_integer(algebra, 0);
    switch (operation) {
    case SCALAR_DIVIDE:
    case SCALAR_MOD:
        return formula_not(algebra, formula_equal(algebra, x[1], zero));
    case SCALAR_SQRT:
        return formula_at_most(algebra, zero, x[0]);
    case SCALAR_LN:
    case SCALAR_LOG2:
        return formula_less(algebra, zero, x[0]);
    case SCALAR_ASIN:
    case SCALAR_ACOS:
        return formula_between(algebra, formula_integer(algebra, -1), x[0],
                               formula_integer(algebra, 1));
    case SCALAR_POWER:
        return formula_and(algebra,
                           formula_or(algebra, formula_at_most(algebra, zero, x[0]),
                                      formula_is_whole(algebra, x[1])),
                           formula_implies(algebra, formula_equal(algebra, x[0], zero),
                                           formula_at_most(algebra, zero, x[1])));
    default:
        return formula_bool(algebra, true);
    }
}

// Whether the operands that are not known to be numbers may all be networks, or one of a product.
static bool may_give_network(ScalarOp operation, const Operand *operands, size_t count) {
    size_t open = 0;
    for (size_t i = 0; i < count; i++)
        open += value_kind_is_open(operands[i].value);
    if (operation == SCALAR_DIVIDE || operation == SCALAR_NEGATE)
        return value_kind_is_open(operands[0].value);
    return operation == SCALAR_ADD ? open == count : operation == SCALAR_MULTIPLY && open > 0;
}

Value apply_scalar(Evaluator *ev, ScalarOp operation, const Operand *operands, size_t count,
                   const Node *origin) {
    Span span = origin ? origin->span : operands[0].span;
    bool jumps = operation == SCALAR_MOD || operation == SCALAR_FLOOR || operation == SCALAR_CEIL;
    for (size_t i = 0; i < count; i++)
        if (operands[i].value.kind == VALUE_TRACE && !jumps)
            return trace(ev, operation, operands, count, origin);
    bool open = may_give_network(operation, operands, count);
    g_autofree const Formula **numbers = g_new(const Formula *, count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (open ? as_possible_number : as_number)(ev, operands[i]);
        if (!numbers[i])
            return NO_VALUE;
    }
    bool divides = count == 2 && (operation == SCALAR_DIVIDE || operation == SCALAR_MOD);
    if (divides && formula_is_zero(numbers[1])) {
        fail_here(ev, operands[1].span, "division by zero");
        return NO_VALUE;
    }
    const Formula *result = calculate(ev->algebra, operation, numbers, count);
    if ((ev->context.subject || ev->context.needs) && result->kind != FORMULA_UNDEFINED)
        rely_on(ev, has_value(ev->algebra, operation, numbers));
    return value_of(open ? VALUE_MAYBE_NUMBER : VALUE_NUMBER,
                    require_defined(ev, result, numbers, count, span));
}

static Value equal_item(Evaluator *ev, const List *pair, const Formula *position) {
    Operand items[2];
    for (size_t i = 0; i < 2; i++) {
        items[i] = operand_inside(list_at(ev, pair->sources[i].list, position, NO_SPAN),
                                  pair->node ? pair->node->span : NO_SPAN);
        if (!items[i].value.kind)
            return NO_VALUE;
    }
    return value_of(VALUE_BOOL, compare_values(ev, OPERATOR_EQUAL, items[0], items[1]));
}

static const Formula *lists_equal(Evaluator *ev, Operand left, Operand right) {
    List *a = as_list(ev, left);
    List *b = a ? as_list(ev, right) : NULL;
    const Formula *length = b ? list_length(ev, a, left.span) : NULL;
    const Formula *other_length = length ? list_length(ev, b, right.span) : NULL;
    if (!other_length)
        return NULL;
    const Formula *same_length =
        guards_simplify(ev, formula_equal(ev->algebra, length, other_length));
    if (same_length->kind == FORMULA_FALSE)
        return same_length;

    Guard guard;
    bool guarded = same_length->kind != FORMULA_TRUE;
    if (guarded)
        guard_open(ev, &guard, same_length);
    List *tests = list_indexed(ev, "i", formula_integer(ev->algebra, 1),
                               b->written ? other_length : length, equal_item);
    tests->sources[0] = value_of(VALUE_LIST, a);
    tests->sources[1] = value_of(VALUE_LIST, b);
    tests->node = right.node;
    if (a->written || b->written)
        tests = list_written(ev, tests, left.span);
    Value all =
        fold_list(ev, FOLD_ALL, operand_inside(value_of(VALUE_LIST, tests), left.span), left.span);
    if (guarded)
        guard_close(ev, &guard);
    return all.kind ? formula_and(ev->algebra, same_length, all.formula) : NULL;
}

static bool either_is(ValueKind kind, Operand left, Operand right) {
    return left.value.kind == kind || right.value.kind == kind;
}

// `left == right`, `left < right` or `left <= right`.
static const Formula *relate(Evaluator *ev, Operator op, Operand left, Operand right, Span span) {
    if (op == OPERATOR_EQUAL && either_is(VALUE_LIST, left, right))
        return lists_equal(ev, left, right);
    if (ev->tracing_activation && either_is(VALUE_TRACE, left, right)) {
        const Formula *gap = activation_difference(ev, left, right);
        Operand zero =
            operand_inside(value_of(VALUE_NUMBER, formula_integer(ev->algebra, 0)), span);
        return gap ? relate(ev, op, zero, operand_inside(value_of(VALUE_NUMBER, gap), span), span)
                   : NULL;
    }
    bool logical = op == OPERATOR_EQUAL && either_is(VALUE_BOOL, left, right);
    bool open = op == OPERATOR_EQUAL && !either_is(VALUE_NUMBER, left, right);
    const Formula *(*read)(Evaluator *, Operand) = logical ? as_condition
                                                   : open  ? as_possible_number
                                                           : as_number;
    const Formula *sides[2] = {read(ev, left)};
    if (sides[0])
        sides[1] = read(ev, right);
    if (!sides[0] || !sides[1])
        return NULL;
    const Formula *result = op == OPERATOR_EQUAL ? formula_equal(ev->algebra, sides[0], sides[1])
                            : op == OPERATOR_LESS
                                ? formula_less(ev->algebra, sides[0], sides[1])
                                : formula_at_most(ev->algebra, sides[0], sides[1]);
    return require_defined(ev, result, sides, 2, span);
}

const Formula *compare_values(Evaluator *ev, Operator op, Operand left, Operand right) {
    if (!left.value.kind || !right.value.kind)
        return NULL;
    Span span = left.node && right.node ? span_join(left.span, right.span) : left.span;
    switch (op) {
    case OPERATOR_GREATER:
        return relate(ev, OPERATOR_LESS, right, left, span);
    case OPERATOR_AT_LEAST:
        return relate(ev, OPERATOR_AT_MOST, right, left, span);
    case OPERATOR_UNEQUAL: {
        const Formula *equal = relate(ev, OPERATOR_EQUAL, left, right, span);
        return equal ? formula_not(ev->algebra, equal) : NULL;
    }
    default:
        return relate(ev, op, left, right, span);
    }
}
