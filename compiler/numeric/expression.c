// Hash-consing for the formulas that `approx` takes.
#include "numeric/expression.h"

#include "numeric/rational.h"

struct Expressions {
    Arena *arena;
    GHashTable *nodes;
};

static guint expression_hash(const void *key) {
    const Expression *node = key;
    guint hash = hash_combine(node->kind, node->input);
    for (size_t i = 0; i < 2 && node->operand[i]; i++)
        hash = hash_combine(hash, node->operand[i]->id);
    return node->value ? hash_combine(hash, rational_hash(node->value)) : hash;
}

static gboolean expression_equal(const void *left, const void *right) {
    const Expression *a = left, *b = right;
    if (a->kind != b->kind || a->input != b->input || a->operand[0] != b->operand[0] ||
        a->operand[1] != b->operand[1])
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
    return intern(table, (Expression){.kind = EXPRESSION_INPUT, .input = index});
}

const Expression *expression_rational(Expressions *table, const fmpq *value) {
    g_auto(Rational) zero = RATIONAL_ZERO;
    return intern(table, (Expression){.kind = EXPRESSION_CONSTANT, .value = value, .radius = zero});
}

const Expression *expression_ball(Expressions *table, const arb_t value) {
    g_auto(Rational) middle = RATIONAL_ZERO, radius = RATIONAL_ZERO;
    arf_get_fmpq(middle, arb_midref(value));
    mag_get_fmpq(radius, arb_radref(value));
    return intern(table,
                  (Expression){.kind = EXPRESSION_CONSTANT, .value = middle, .radius = radius});
}

const Expression *expression_apply(Expressions *table, ExpressionKind kind, const Expression *left,
                                   const Expression *right, const void *origin) {
    return intern(table, (Expression){.kind = kind, .operand = {left, right}, .origin = origin});
}
