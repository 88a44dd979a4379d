#include "ir/formula.h"

#include "ir/branches.h"
#include "ir/terms.h"
#include "support/error.h"

enum { MOST_SQUARINGS = 6 };

static const fmpq TWO[1] = {{2, 1}}, HALF[1] = {{1, 2}};

// Whether the term is weight * (e^t + sign).
static bool is_exponential_plus(const IrTerms *terms, IrTerm term, int sign, IrTerm *t) {
    const IrInstruction *source = ir_term_source(terms, term);
    g_auto(Rational) bias = RATIONAL_ZERO;
    fmpq_mul_si(bias, term.weight, sign);
    if (!source || source->op != IR_EXP || !fmpq_equal(bias, term.bias))
        return false;
    *t = ir_term_of(source->operands[0]);
    source = ir_term_source(terms, *t);
    if (source && source->op == IR_LINEAR && source->operand_count == 1)
        *t = (IrTerm){source->operands[0], source->linear.weights, source->linear.bias};
    return true;
}

// e^t - 1 cancels near 0.
static IrTerm stable_sum(IrTerms *terms, IrTerm sum) {
    IrTerm t;
    return is_exponential_plus(terms, sum, -1, &t)
               ? ir_term_scale(terms, sum.weight, ir_term_apply(terms, IR_EXPM1, t))
               : sum;
}

// a / (1 + e^t) overflows, and with e^t in `a` too it is infinity over infinity.
static IrTerm quotient(IrTerms *terms, IrTerm a, IrTerm b) {
    IrTerm t;
    if (!is_exponential_plus(terms, b, 1, &t))
        return ir_term_divide(terms, a, b);
    IrTerm falling = ir_term_apply(terms, IR_SIGMOID, ir_term_negate(terms, t)), result;
    const IrInstruction *above = ir_term_source(terms, a), *below = ir_term_source(terms, b);
    if (above == below) {
        result = ir_term_add(terms, ir_term_scale(terms, a.bias, falling),
                             ir_term_scale(terms, a.weight, ir_term_apply(terms, IR_SIGMOID, t)));
    } else if (above && above->op == IR_EXPM1 && above->operands[0] == below->operands[0] &&
               fmpq_is_zero(a.bias)) {
        result = ir_term_scale(terms, a.weight,
                               ir_term_apply(terms, IR_TANH, ir_term_scale(terms, HALF, t)));
    } else {
        result = ir_term_multiply(terms, a, falling);
    }
    return ir_term_divide(terms, result, ir_term_constant(b.weight));
}

// ln(1 + e^t) = max(t, 0) + ln(1 + e^-|t|)
static IrTerm log_of_one_plus(IrTerms *terms, IrTerm excess) {
    IrTerm t;
    if (!fmpq_is_one(excess.weight) || !is_exponential_plus(terms, excess, 0, &t))
        return ir_term_apply(terms, IR_LOG1P, excess);
    const IrInstruction *source = ir_term_source(terms, t);
    if (source && source->op == IR_ABS && fmpq_sgn(t.weight) < 0 && fmpq_is_zero(t.bias))
        return ir_term_apply(terms, IR_LOG1P, excess);
    IrTerm small =
        ir_term_apply(terms, IR_EXP, ir_term_negate(terms, ir_term_apply(terms, IR_ABS, t)));
    return ir_term_add(terms, ir_term_extreme(terms, IR_MAX, t, ir_term_constant(EXACT_ZERO)),
                       ir_term_apply(terms, IR_LOG1P, small));
}

static IrTerm logarithm(IrTerms *terms, IrTerm v) {
    return fmpq_is_one(v.bias) ? log_of_one_plus(terms, (IrTerm){v.value, v.weight, EXACT_ZERO})
                               : ir_term_apply(terms, IR_LN, v);
}

static IrTerm whole_power(IrTerms *terms, IrTerm base, slong exponent) {
    if (exponent < 0)
        return whole_power(terms, quotient(terms, ir_term_constant(EXACT_ONE), base), -exponent);
    if (exponent <= 1)
        return exponent ? base : ir_term_constant(EXACT_ONE);
    IrTerm root = whole_power(terms, base, exponent / 2),
           square = ir_term_multiply(terms, root, root);
    return exponent % 2 ? ir_term_multiply(terms, square, base) : square;
}

// As C's pow: a negative base needs a whole exponent, and 0^0 is 1.
static IrTerm any_power(IrTerms *terms, IrTerm base, IrTerm exponent) {
    IrTerm one = ir_term_constant(EXACT_ONE), size = ir_term_apply(terms, IR_ABS, base);
    IrTerm at_zero = ir_term_select(terms, ir_term_negate(terms, exponent),
                                    ir_term_divide(terms, one, size), one);
    at_zero = ir_term_select(terms, exponent, size, at_zero);
    IrTerm log = ir_term_apply(terms, IR_LN, ir_term_select(terms, size, size, one));
    IrTerm value = ir_term_apply(terms, IR_EXP, ir_term_multiply(terms, exponent, log));
    value = ir_term_select(terms, size, value, at_zero);
    IrTerm odd = ir_term_apply(terms, IR_TRIANGLE, ir_term_scale(terms, HALF, exponent));
    IrTerm mirrored = ir_term_select(terms, odd, ir_term_negate(terms, value), value);
    mirrored = ir_term_select(terms, ir_term_apply(terms, IR_TRIANGLE, exponent),
                              ir_term_apply(terms, IR_SQRT, base), mirrored);
    return ir_term_select(terms, ir_term_negate(terms, base), mirrored, value);
}

static IrTerm power(IrTerms *terms, IrTerm base, IrTerm exponent) {
    const fmpz *above = fmpq_numref(exponent.bias), *below = fmpq_denref(exponent.bias);
    if (!ir_term_is_constant(exponent) || fmpz_cmp_ui(below, 2) > 0 ||
        fmpz_bits(above) > MOST_SQUARINGS)
        return any_power(terms, base, exponent);
    slong times = fmpz_get_si(above);
    if (fmpz_is_one(below))
        return whole_power(terms, base, times);
    IrTerm value = ir_term_multiply(terms, whole_power(terms, base, labs(times) / 2),
                                    ir_term_apply(terms, IR_SQRT, base));
    return times > 0 ? value : ir_term_divide(terms, ir_term_constant(EXACT_ONE), value);
}

// 2 atan(v / (1 + sqrt(1 - v^2))), which has no pole at the ends.
static IrTerm arcsine(IrTerms *terms, IrTerm v) {
    IrTerm one = ir_term_constant(EXACT_ONE);
    IrTerm room =
        ir_term_multiply(terms, ir_term_subtract(terms, one, v), ir_term_add(terms, one, v));
    IrTerm tangent =
        ir_term_divide(terms, v, ir_term_add(terms, one, ir_term_apply(terms, IR_SQRT, room)));
    return ir_term_scale(terms, TWO, ir_term_apply(terms, IR_ATAN, tangent));
}

// The nearest integer is v - t or v + t, for the triangle t, and both sums are exact. At an
// integer, only the second has the slope 0.
static IrTerm rounded_down(IrTerms *terms, IrTerm v) {
    IrTerm t = ir_term_apply(terms, IR_TRIANGLE, v);
    IrTerm below = ir_term_subtract(terms, v, t), above = ir_term_add(terms, v, t);
    IrTerm between =
        ir_term_select(terms, ir_term_apply(terms, IR_TRIANGLE, below),
                       ir_term_subtract(terms, above, ir_term_constant(EXACT_ONE)), below);
    return ir_term_select(terms, t, between, above);
}

static IrOp operation_of(ScalarOp scalar) {
    IrOp op = 0;
    while (op < IR_OP_COUNT && ir_operation(op)->scalar != scalar)
        op++;
    return op;
}

static IrTerm write_operator(IrTerms *terms, ScalarOp kind, const IrTerm *v) {
    IrTerm one = ir_term_constant(EXACT_ONE);
    switch (kind) {
    case SCALAR_ADD:
        return stable_sum(terms, ir_term_add(terms, v[0], v[1]));
    case SCALAR_SUBTRACT:
        return stable_sum(terms, ir_term_subtract(terms, v[0], v[1]));
    case SCALAR_NEGATE:
        return ir_term_negate(terms, v[0]);
    case SCALAR_MULTIPLY:
        return ir_term_multiply(terms, v[0], v[1]);
    case SCALAR_DIVIDE:
        return quotient(terms, v[0], v[1]);
    case SCALAR_POWER:
        return power(terms, v[0], v[1]);
    case SCALAR_MIN:
    case SCALAR_MAX:
        return ir_term_extreme(terms, operation_of(kind), v[0], v[1]);
    case SCALAR_SELECT:
        return ir_term_select(terms, v[0], v[1], v[2]);
    case SCALAR_LN:
        return logarithm(terms, v[0]);
    case SCALAR_LOG1P:
        return log_of_one_plus(terms, v[0]);
    case SCALAR_LOG2:
        return ir_term_divide(terms, logarithm(terms, v[0]),
                              logarithm(terms, ir_term_constant(TWO)));
    case SCALAR_FLOOR:
        return rounded_down(terms, v[0]);
    case SCALAR_ASIN:
        return arcsine(terms, v[0]);
    case SCALAR_ACOS:
        return ir_term_subtract(terms, arcsine(terms, one), arcsine(terms, v[0]));
    default:
        return ir_term_apply(terms, operation_of(kind), v[0]);
    }
}

static bool has_code(ScalarOp kind) {
    return kind != SCALAR_MOD && kind != SCALAR_EQUAL && kind != SCALAR_CEIL;
}

const IrFunction *ir_formulas_function(IrBuilder *builder, const Expression *const *written,
                                       size_t count, uint32_t input_count, GError **error) {
    g_autoptr(Arena) scratch = arena_new();
    const Expression **formulas = arena_copy(scratch, written, count, sizeof(void *));
    ir_guard_branches(expressions_new(scratch), formulas, count);
    g_autoptr(GPtrArray) nodes = expression_nodes_of_all(formulas, count);
    g_autofree IrTerm *values = g_new0(IrTerm, nodes->len + count);
    IrTerms *terms = ir_terms_open(builder, input_count);
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        if (!has_code(node->kind)) {
            g_set_error(error, NNC_ERROR, ERROR_INPUT, "a formula with '%s' can't be compiled",
                        scalar_name(node->kind));
            return NULL;
        }
        IrTerm operands[G_N_ELEMENTS(node->operand)] = {0};
        for (size_t k = 0; k < scalar_arity(node->kind); k++)
            operands[k] = values[expression_place(nodes, node->operand[k])];
        if (node->kind == SCALAR_INPUT)
            values[i] = ir_term_of(node->input);
        else if (node->kind == SCALAR_CONSTANT)
            values[i] = ir_term_constant(exact_copy(ir_builder_arena(builder), node->value));
        else
            values[i] = write_operator(terms, node->kind, operands);
        if (node->kind == SCALAR_CONSTANT && !fmpq_is_zero(node->radius))
            ir_note_rounding(builder);
    }
    IrTerm *outputs = values + nodes->len;
    for (size_t i = 0; i < count; i++)
        outputs[i] = values[expression_place(nodes, formulas[i])];
    return ir_terms_close(terms, outputs, count);
}

const IrFunction *ir_formula_function(IrBuilder *builder, const Expression *formula,
                                      GError **error) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    size_t last = 0;
    for (guint i = 0; i < nodes->len; i++)
        last = MAX(last, ((const Expression *)nodes->pdata[i])->input);
    return ir_formulas_function(builder, &formula, 1, last + 1, error);
}
