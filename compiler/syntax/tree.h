// The syntax tree. Expressions, parameters, clauses and declarations are all nodes.
#pragma once

#include "support/source.h"

typedef enum {
    OPERATOR_OR,
    OPERATOR_AND,
    OPERATOR_EQUAL,
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_AT_MOST,
    OPERATOR_GREATER,
    OPERATOR_AT_LEAST,
    OPERATOR_RANGE,
    OPERATOR_JOIN,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_COMPOSE,
    OPERATOR_POWER,
} Operator;

bool operator_compares(Operator op);

// Each kind with its children; one marked ? may be NULL.
typedef enum {
    NODE_NUMBER,
    NODE_STRING, // `name` is its contents
    NODE_NAME,
    NODE_PARENS,    // the items between ( and ); only a function's parameters may be several
    NODE_NEGATE,    // operand
    NODE_NOT,       // operand
    NODE_CHAIN,     // two or more operands; each but the first has its `joiner`
    NODE_IF,        // condition, then, else
    NODE_LET,       // value, body
    NODE_LAMBDA,    // a NODE_GROUP of parameters, body
    NODE_CALL,      // function, arguments...
    NODE_NAMED,     // the argument `name = value`: value
    NODE_INDEX,     // list, index
    NODE_LIST,      // items...
    NODE_GENERATOR, // body, then one or more NODE_FOR and NODE_FILTER
    NODE_FOR,       // list
    NODE_FILTER,    // condition
    NODE_PARAMETER, // type?, default?
    NODE_SHAPE,     // inputs, outputs
    NODE_GROUP,     // items...
    NODE_REQUIRES,  // conditions...
    NODE_ENSURES,   // conditions...
    NODE_ON,        // domain
    NODE_CLAIM,     // function, domain?, tolerance
    NODE_KEEPS,     // network
    NODE_SATISFIES, // function
    NODE_NET,       // as DefinitionPart lists them
    NODE_VALUE,     // the same, for `let`
    NODE_ASSERT,    // condition
    NODE_IMPORT,    // path
} NodeKind;

typedef enum {
    PART_PARAMETERS, // a NODE_GROUP, or NULL
    PART_SHAPE,      // or NULL
    PART_CLAUSES,    // a NODE_GROUP
    PART_BODY,
} DefinitionPart;

typedef struct Node Node;
struct Node {
    NodeKind kind;
    Operator joiner; // in a chain, the operator before this operand
    unsigned height; // of the tree below
    bool exported;   // NODE_NET
    Span span;       // of a declaration, a parameter or a `for`: that of its name
    const char *name;
    size_t count;
    Node **children;
};

// The arguments after `count` are the children.
Node *node_new(Arena *arena, NodeKind kind, Span span, size_t count, ...);
// Gives `node` the name and the span of `name`.
Node *node_named(Node *node, const Node *name);
// Both return `node`. `child` may be NULL.
Node *node_append(Arena *arena, Node *node, Node *child);
Node *node_retag(Node *node, NodeKind kind, Span span);
// `left op right`, which lengthens `left` if that is a chain of the same precedence.
Node *node_chain(Arena *arena, Node *left, Operator op, Node *right);

// The expression inside any number of parentheses.
const Node *node_unwrap(const Node *node);
