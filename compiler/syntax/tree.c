// Building the syntax tree. Chains are flat, so a long sum is no deeper than a short one.
#include "syntax/tree.h"

#include <stdarg.h>

// Operators of one precedence share a chain.
static const int precedences[] = {
    [OPERATOR_OR] = 1,       [OPERATOR_AND] = 2,      [OPERATOR_EQUAL] = 3,
    [OPERATOR_UNEQUAL] = 3,  [OPERATOR_LESS] = 3,     [OPERATOR_AT_MOST] = 3,
    [OPERATOR_GREATER] = 3,  [OPERATOR_AT_LEAST] = 3, [OPERATOR_RANGE] = 4,
    [OPERATOR_JOIN] = 5,     [OPERATOR_ADD] = 6,      [OPERATOR_SUBTRACT] = 6,
    [OPERATOR_MULTIPLY] = 7, [OPERATOR_DIVIDE] = 7,   [OPERATOR_COMPOSE] = 8,
    [OPERATOR_POWER] = 9,
};

bool operator_compares(Operator op) {
    return precedences[op] == precedences[OPERATOR_EQUAL];
}

Node *node_new(Arena *arena, NodeKind kind, Span span, size_t count, ...) {
    Node *node = node_retag(ARENA_NEW(arena, Node, 1), kind, span);
    va_list children;
    va_start(children, count);
    for (size_t i = 0; i < count; i++)
        node_append(arena, node, va_arg(children, Node *));
    va_end(children);
    return node;
}

Node *node_named(Node *node, const Node *name) {
    node->name = name->name;
    node->span = name->span;
    return node;
}

Node *node_append(Arena *arena, Node *node, Node *child) {
    // The room for children is the least power of two that holds them.
    if ((node->count & (node->count - 1)) == 0) {
        Node **room = ARENA_NEW(arena, Node *, MAX(1, 2 * node->count));
        for (size_t i = 0; i < node->count; i++)
            room[i] = node->children[i];
        node->children = room;
    }
    node->children[node->count++] = child;
    if (child)
        node->height = MAX(node->height, child->height + 1);
    return node;
}

Node *node_retag(Node *node, NodeKind kind, Span span) {
    node->kind = kind;
    node->span = span;
    return node;
}

Node *node_chain(Arena *arena, Node *left, Operator op, Node *right) {
    bool lengthens =
        left->kind == NODE_CHAIN && precedences[left->children[1]->joiner] == precedences[op];
    Node *chain = lengthens ? left : node_new(arena, NODE_CHAIN, left->span, 1, left);
    right->joiner = op;
    chain->span = span_join(chain->span, right->span);
    return node_append(arena, chain, right);
}

const Node *node_unwrap(const Node *node) {
    while (node->kind == NODE_PARENS && node->count == 1)
        node = node->children[0];
    return node;
}
