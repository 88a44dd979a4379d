// The formulas that `approx` takes: real functions of numbered inputs, with the structure that the
// user wrote. Nothing is expanded, so (x + y)^8 stays two nodes. Nodes are hash-consed, so a
// repeated subterm is one node and is built once.
#pragma once

#include "support/arena.h"

typedef enum {
    EXPRESSION_INPUT,
    EXPRESSION_CONSTANT,
    // Two operands.
    EXPRESSION_ADD,
    EXPRESSION_SUBTRACT,
    EXPRESSION_MULTIPLY,
    EXPRESSION_DIVIDE,
    EXPRESSION_POWER,
    EXPRESSION_MIN,
    EXPRESSION_MAX,
    // One operand.
    EXPRESSION_NEGATE,
    EXPRESSION_ABS,
    EXPRESSION_SQRT,
    EXPRESSION_EXP,
    EXPRESSION_LN,
    EXPRESSION_LOG2,
    EXPRESSION_SIN,
    EXPRESSION_COS,
    EXPRESSION_TANH,
} ExpressionKind;

typedef struct Expression Expression;
struct Expression {
    ExpressionKind kind;
    size_t id;                    // counts up from 0, so operands have smaller ids
    const Expression *operand[2]; // NULL where unused
    size_t input;                 // EXPRESSION_INPUT, from 0
    const fmpq *value, *radius;   // EXPRESSION_CONSTANT: the true number is within `radius`
    const void *origin;           // the caller's note of where it was first written
};

// The table of nodes, which lives in `arena`.
typedef struct Expressions Expressions;
Expressions *expressions_new(Arena *arena);

// Enclose an irrational constant to at least this many bits.
enum { EXPRESSION_CONSTANT_BITS = 512 };

const Expression *expression_input(Expressions *table, size_t index);
const Expression *expression_rational(Expressions *table, const fmpq *value);
// `value` must be finite.
const Expression *expression_ball(Expressions *table, const arb_t value);
// `right` is NULL for the kinds with one operand.
const Expression *expression_apply(Expressions *table, ExpressionKind kind, const Expression *left,
                                   const Expression *right, const void *origin);
