#include "numeric/expression.h"

#include "numeric/rational.h"

struct Expressions {
    Arena *arena;
    GHashTable *nodes;
};

static guint expression_hash(const void *key) {
    const Expression *node = key;
    guint hash = hash_combine(node->kind, node->input);
    for (size_t i = 0; i < G_N_ELEMENTS(node->operand) && node->operand[i]; i++)
        hash = hash_combine(hash, node->operand[i]->id);
    return node->value ? hash_combine(hash, rational_hash(node->value)) : hash;
}

static gboolean expression_equal(const void *left, const void *right) {
    const Expression *a = left, *b = right;
    if (a->kind != b->kind || a->input != b->input ||
        memcmp(a->operand, b->operand, sizeof a->operand) != 0)
        return false;
    return !a->value || (fmpq_equal(a->value, b->value) && fmpq_equal(a->radius, b->radius));
}

Expressions *expressions_new(Arena *arena) {
    Expressions *table = ARENA_NEW(arena, Expressions, 1);
    table->arena = arena;
    table->nodes = arena_hash_table(arena, expression_hash, expression_equal);
    return table;
}

static const Expression *intern(Expressions *table, Expression key) {
    Expression *node = g_hash_table_lookup(table->nodes, &key);
    if (node)
        return node;
    node = arena_copy(table->arena, &key, 1, sizeof key);
    node->id = g_hash_table_size(table->nodes);
    if (key.value) {
        node->value = arena_copy_rationals(table->arena, key.value, 1);
        node->radius = arena_copy_rationals(table->arena, key.radius, 1);
    }
    g_hash_table_add(table->nodes, node);
    return node;
}

const Expression *expression_input(Expressions *table, size_t index) {
    return intern(table, (Expression){.kind = SCALAR_INPUT, .input = index});
}

const Expression *expression_rational(Expressions *table, const fmpq *value) {
    g_auto(Rational) zero = RATIONAL_ZERO;
    return intern(table, (Expression){.kind = SCALAR_CONSTANT, .value = value, .radius = zero});
}

const Expression *expression_ball(Expressions *table, const arb_t value) {
    g_auto(Rational) middle = RATIONAL_ZERO, radius = RATIONAL_ZERO;
    arf_get_fmpq(middle, arb_midref(value));
    mag_get_fmpq(radius, arb_radref(value));
    return intern(table, (Expression){.kind = SCALAR_CONSTANT, .value = middle, .radius = radius});
}

const Expression *expression_apply(Expressions *table, ScalarOp kind, const Expression *left,
                                   const Expression *right, const void *origin) {
    return intern(table, (Expression){.kind = kind, .operand = {left, right}, .origin = origin});
}

const Expression *expression_select(Expressions *table, const Expression *c, const Expression *a,
                                    const Expression *b) {
    return intern(table, (Expression){.kind = SCALAR_SELECT, .operand = {c, a, b}});
}

static const Expression *rebuild(Expressions *table, const Expression *formula,
                                 const Expression *const *inputs, const Expression *from,
                                 const Expression *to) {
    g_autoptr(GPtrArray) nodes = expression_nodes(formula);
    g_autofree const Expression **copies = g_new0(const Expression *, nodes->len);
    for (guint i = 0; i < nodes->len; i++) {
        Expression key = *(const Expression *)nodes->pdata[i];
        for (size_t k = 0; k < scalar_arity(key.kind); k++)
            key.operand[k] = copies[expression_place(nodes, key.operand[k])];
        copies[i] = inputs && key.kind == SCALAR_INPUT ? inputs[key.input]
                    : nodes->pdata[i] == from          ? to
                                                       : intern(table, key);
    }
    return copies[nodes->len - 1];
}

const Expression *expression_import(Expressions *table, const Expression *formula,
                                    const Expression *const *inputs) {
    return rebuild(table, formula, inputs, NULL, NULL);
}

const Expression *expression_replace(Expressions *table, const Expression *formula,
                                     const Expression *from, const Expression *to) {
    return rebuild(table, formula, NULL, from, to);
}

static int by_id(const void *left, const void *right) {
    const Expression *a = *(const Expression *const *)left, *b = *(const Expression *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

GPtrArray *expression_nodes(const Expression *top) {
    return expression_nodes_of_all(&top, 1);
}

GPtrArray *expression_nodes_of_all(const Expression *const *tops, size_t count) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *nodes = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_add(seen, (void *)tops[i]))
            g_ptr_array_add(nodes, (void *)tops[i]);
    for (guint next = 0; next < nodes->len; next++) {
        const Expression *node = nodes->pdata[next];
        for (size_t i = 0; i < scalar_arity(node->kind); i++)
            if (g_hash_table_add(seen, (void *)node->operand[i]))
                g_ptr_array_add(nodes, (void *)node->operand[i]);
    }
    g_ptr_array_sort(nodes, by_id);
    return nodes;
}

size_t expression_place(const GPtrArray *nodes, const Expression *node) {
    return (void **)bsearch(&node, nodes->pdata, nodes->len, sizeof(void *), by_id) - nodes->pdata;
}

void expression_enclose(const GPtrArray *nodes, arb_t result, arb_srcptr inputs, slong bits) {
    arb_ptr values = _arb_vec_init(nodes->len);
    for (guint i = 0; i < nodes->len; i++) {
        const Expression *node = nodes->pdata[i];
        arb_srcptr x[G_N_ELEMENTS(node->operand)] = {NULL};
        for (size_t k = 0; k < scalar_arity(node->kind); k++)
            x[k] = values + expression_place(nodes, node->operand[k]);
        if (node->kind == SCALAR_INPUT)
            arb_set(values + i, inputs + node->input);
        else if (node->kind == SCALAR_CONSTANT)
            arb_set_fmpq(values + i, node->value, bits);
        else if (node->kind == SCALAR_SELECT)
            select_enclose(values + i, x[0], x[1], x[2], bits);
        else
            scalar_enclose(node->kind, values + i, x[0], x[1], bits);
    }
    arb_swap(result, values + nodes->len - 1);
    _arb_vec_clear(values, nodes->len);
}
