// A formula's value at a rational: each node is a rational for as long as its operands and its
// operation allow, and a ball from there on. So a comparison at its very threshold is settled.
#include "numeric/exact.h"
#include "numeric/expression.h"

enum { MOST_POWER_BITS = 1 << 20 };

typedef struct {
    fmpq *rationals;
    arb_ptr balls;
    bool *exact;
} NodeValues;

static bool whole_power(fmpq *y, const fmpq *base, const fmpq *exponent) {
    if (!exact_is_integer(exponent) || fmpq_height_bits(exponent) > 20 ||
        (fmpq_is_zero(base) && fmpq_sgn(exponent) < 0))
        return false;
    slong times = fmpz_get_si(fmpq_numref(exponent));
    if (labs(times) * (slong)fmpq_height_bits(base) > MOST_POWER_BITS)
        return false;
    fmpq_pow_si(y, base, times);
    return true;
}

static bool apply_exactly(ScalarOp op, fmpq *y, const fmpq *a, const fmpq *b) {
    static void (*const binary[])(fmpq *, const fmpq *,
                                  const fmpq *) = {[SCALAR_ADD] = fmpq_add,
                                                   [SCALAR_SUBTRACT] = fmpq_sub,
                                                   [SCALAR_MULTIPLY] = fmpq_mul,
                                                   [SCALAR_DIVIDE] = fmpq_div};
    if (fmpq_height_bits(a) + fmpq_height_bits(b) > 2 * MOST_POWER_BITS ||
        (op == SCALAR_DIVIDE && fmpq_is_zero(b)))
        return false;
    if (op < G_N_ELEMENTS(binary) && binary[op])
        binary[op](y, a, b);
    else if (op == SCALAR_MIN || op == SCALAR_MAX)
        fmpq_set(y, (op == SCALAR_MIN ? exact_min : exact_max)(a, b));
    else if (op == SCALAR_NEGATE || op == SCALAR_ABS)
        (op == SCALAR_ABS ? fmpq_abs : fmpq_neg)(y, a);
    else
        return op == SCALAR_POWER && whole_power(y, a, b);
    return true;
}

static void set_rational(const NodeValues *values, size_t i, const fmpq *value, slong bits) {
    fmpq_set(values->rationals + i, value);
    values->exact[i] = true;
    arb_set_fmpq(values->balls + i, value,
                 bits + (fmpq_is_zero(value) ? 0 : MAX(rational_floor_log2(value), 0)));
}

// `at` has the places of the operands.
static void apply(const NodeValues *values, size_t i, ScalarOp op, const size_t *at, slong bits) {
    const fmpq *x = values->rationals;
    arb_srcptr balls = values->balls;
    size_t last = at[scalar_arity(op) - 1];
    if (op != SCALAR_SELECT) {
        if (values->exact[at[0]] && values->exact[last] &&
            apply_exactly(op, values->rationals + i, x + at[0], x + last))
            set_rational(values, i, x + i, bits);
        else
            scalar_enclose(op, values->balls + i, balls + at[0], balls + last, bits);
        return;
    }
    size_t taken = arb_is_positive(balls + at[0]) ? at[1] : at[2];
    if (values->exact[taken] && arb_is_finite(balls + at[0]) &&
        (taken == at[1] || arb_is_nonpositive(balls + at[0])))
        set_rational(values, i, x + taken, bits);
    else
        select_enclose(values->balls + i, balls + at[0], balls + at[1], balls + at[2], bits);
}

bool expression_value(const GPtrArray *nodes, fmpq *x, arb_t ball, slong bits) {
    g_autofree bool *exact = g_new0(bool, nodes->len);
    NodeValues values = {_fmpq_vec_init(nodes->len), _arb_vec_init(nodes->len), exact};
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        size_t at[G_N_ELEMENTS(node->operand)] = {0};
        for (size_t k = 0; k < scalar_arity(node->kind); k++)
            at[k] = expression_place(nodes, node->operand[k]);
        if (node->operand[0])
            apply(&values, i, node->kind, at, bits);
        else
            set_rational(&values, i, node->value ? node->value : x, bits);
    }
    bool rational = exact[nodes->len - 1];
    if (rational)
        fmpq_swap(x, values.rationals + nodes->len - 1);
    arb_swap(ball, values.balls + nodes->len - 1);
    _fmpq_vec_clear(values.rationals, nodes->len);
    _arb_vec_clear(values.balls, nodes->len);
    return rational;
}
