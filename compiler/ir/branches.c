#include "ir/branches.h"

#include "numeric/exact.h"

// Guarding copies branches, so it stops once the table has grown to this.
enum { MOST_GUARDED_NODES = 4096 };

// Whether it has more than sums, products and extremes.
static bool is_hazardous(const Expression *formula) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    for (guint i = 0; i < nodes->len; i++) {
        ScalarOp kind = ((const Expression *)nodes->pdata[i])->kind;
        if (kind == SCALAR_POWER || kind == SCALAR_DIVIDE ||
            (kind >= SCALAR_SQRT && kind < SCALAR_SELECT))
            return true;
    }
    return false;
}

// The branch, with t held on one side of `end`.
static const Expression *confined(Expressions *table, const Expression *branch, const Expression *t,
                                  bool above, const fmpq *end) {
    const Expression *held = expression_apply(table, above ? SCALAR_MAX : SCALAR_MIN, t,
                                              expression_rational(table, end), NULL);
    return is_hazardous(branch) ? expression_replace(table, branch, t, held) : branch;
}

// The second branch is taken at equality, and keeps its slope there: its clamp lies beyond.
static const Expression *guarded_select(Expressions *table, const Expression *const *operands) {
    const Expression *c = operands[0], *t = c;
    bool rising = true;
    const fmpq *end = EXACT_ZERO;
    if (c->kind == SCALAR_SUBTRACT && (c->operand[0]->value || c->operand[1]->value)) {
        rising = c->operand[1]->value;
        t = c->operand[!rising];
        end = c->operand[rising]->value;
    }
    g_auto(Rational) beyond = RATIONAL_ZERO;
    (rising ? fmpq_add : fmpq_sub)(beyond, end, EXACT_ONE);
    return expression_select(table, c, confined(table, operands[1], t, rising, end),
                             confined(table, operands[2], t, !rising, beyond));
}

void ir_guard_branches(Expressions *table, const Expression **formulas, size_t count) {
    g_autoptr(GPtrArray) nodes = expression_nodes_of_all(formulas, count);
    g_autofree const Expression **copies = g_new0(const Expression *, nodes->len);
    size_t largest = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i], *operands[G_N_ELEMENTS(node->operand)] = {NULL};
        for (size_t k = 0; k < scalar_arity(node->kind); k++)
            operands[k] = copies[expression_place(nodes, node->operand[k])];
        if (!operands[0])
            copies[i] = expression_import(table, node, NULL);
        else if (node->kind != SCALAR_SELECT)
            copies[i] = expression_apply(table, node->kind, operands[0], operands[1], NULL);
        else if (largest < MOST_GUARDED_NODES)
            copies[i] = guarded_select(table, operands);
        else
            copies[i] = expression_select(table, operands[0], operands[1], operands[2]);
        largest = MAX(largest, copies[i]->id);
    }
    for (size_t i = 0; i < count; i++)
        formulas[i] = copies[expression_place(nodes, formulas[i])];
}
