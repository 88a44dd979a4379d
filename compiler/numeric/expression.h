// Real functions of numbered inputs, with the structure that the user wrote: what `approx` takes,
// and what an activation is. Nothing is expanded, so (x + y)^8 stays two nodes. Nodes are
// hash-consed, so a repeated subterm is one node and is built once.
#pragma once

#include "numeric/scalar.h"
#include "support/arena.h"

typedef struct Expression Expression;
struct Expression {
    ScalarOp kind;
    size_t id;                    // counts up from 0, so operands have smaller ids
    const Expression *operand[3]; // NULL where unused
    size_t input;                 // SCALAR_INPUT, from 0
    const fmpq *value, *radius;   // SCALAR_CONSTANT: the true number is within `radius`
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
const Expression *expression_apply(Expressions *table, ScalarOp kind, const Expression *left,
                                   const Expression *right, const void *origin);
// c > 0 ? a : b
const Expression *expression_select(Expressions *table, const Expression *c, const Expression *a,
                                    const Expression *b);
// A formula of any table as one of this table. Unless `inputs` is NULL, they replace its own.
const Expression *expression_import(Expressions *table, const Expression *formula,
                                    const Expression *const *inputs);
// The formula with `to` wherever it has the node `from`.
const Expression *expression_replace(Expressions *table, const Expression *formula,
                                     const Expression *from, const Expression *to);

// The nodes that `top` needs, itself included, each once and after its operands. Free the array.
GPtrArray *expression_nodes(const Expression *top);
// The same for several formulas of one table.
GPtrArray *expression_nodes_of_all(const Expression *const *tops, size_t count);
// Encloses the last of `nodes`, with each constant at its `value`. `result` may be an input.
void expression_enclose(const GPtrArray *nodes, arb_t result, arb_srcptr inputs, slong bits);
// The same for one input, the rational `x`. Gives whether all that the value needs is rational
// arithmetic, and then it replaces `x`.
bool expression_value(const GPtrArray *nodes, fmpq *x, arb_t ball, slong bits);
// The place of a node among such `nodes`.
size_t expression_place(const GPtrArray *nodes, const Expression *node);
