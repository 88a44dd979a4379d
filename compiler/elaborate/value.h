// What expressions evaluate to. Numbers, conditions and networks are formulas and terms, so one
// evaluator serves a single network and a whole family.
#pragma once

#include "numeric/expression.h"
#include "syntax/tree.h"
#include "term/term.h"

typedef struct Elaborator Evaluator;
typedef struct Builtin Builtin;
typedef struct Definition Definition;
typedef struct Function Function;
typedef struct List List;
typedef struct Module Module;

typedef enum {
    VALUE_NONE, // evaluation failed
    VALUE_NUMBER,
    VALUE_BOOL,
    VALUE_STRING,
    VALUE_LIST,
    VALUE_NETWORK,
    VALUE_FUNCTION,
    VALUE_TRACE, // a number that depends on the inputs of `approx`
    // Of a kind that only its use tells, like an item of a free list. The formula is its name.
    VALUE_UNKNOWN,
    // Made from unknowns by `if`, or by operators that networks have too. The formula is its value
    // should it be a number, and says nothing of it otherwise: `2 * f / 2` is not the network `f`.
    VALUE_MAYBE_NUMBER,
} ValueKind;

typedef struct {
    ValueKind kind;
    union {
        const Formula *formula; // a number, a condition or an unknown
        const Node *literal;    // a string
        List *list;
        const Term *term;
        const Function *function;
        const Expression *trace;
        const void *identity;
    };
} Value;

#define NO_VALUE ((Value){0})

// NULL gives NO_VALUE, so that a failure passes through.
static inline Value value_of(ValueKind kind, const void *identity) {
    return (Value){.kind = identity ? kind : VALUE_NONE, .identity = identity};
}

static inline bool value_kind_is_open(Value value) {
    return value.kind == VALUE_UNKNOWN || value.kind == VALUE_MAYBE_NUMBER;
}

// The local names, innermost first. The outermost entry has no name.
typedef struct Scope Scope;
struct Scope {
    const char *name;
    Value value;
    const Scope *outer;
    Module *module;
};

const Scope *scope_bind(Arena *arena, const Scope *outer, const char *name, Value value);
const Scope *scope_find(const Scope *scope, const char *name); // or NULL

struct Function {
    const Builtin *builtin; // or else:
    const Node *parameters; // may be NULL
    const Node *body;
    const Scope *scope;
    Definition *definition; // NULL for `=>`
    bool closed;            // `scope` holds nothing free
};

typedef enum {
    LIST_WRITTEN, // `items`
    LIST_INDEXED, // `item` at each integer from `low` to `high`, worked out when asked for
    LIST_JOINED,  // the lists that are the items of `sources[0]`, end to end
} ListKind;

typedef Value ListItem(Evaluator *ev, const List *list, const Formula *index);

struct List {
    ListKind kind;
    bool closed;
    guint hash; // of a written list
    size_t count;
    const Value *items;

    const char *index_name;
    const Formula *low, *high;
    ListItem *item;
    // For `item` to use.
    Value sources[2];
    const Formula *formula;
    const Node *node;
    size_t clause;
    const Scope *scope;

    List *written;        // the same list written out, once that was needed
    const Formula *table; // a written list of numbers as one formula, likewise
};

// A value with where it was written, for messages.
typedef struct {
    Value value;
    Span span;
    const Node *node; // NULL if `span` is not its own text, as for an item of a list
    const char *name; // of an argument passed by name
} Operand;

static inline Operand operand_of(Value value, const Node *node) {
    return (Operand){.value = value, .span = node->span, .node = node};
}

static inline Operand operand_inside(Value value, Span span) {
    return (Operand){.value = value, .span = span};
}

// Whether nothing in it can be free.
bool value_is_closed(Value value);
// True only of equal values, though not of all.
bool value_same(Value a, Value b);
guint value_hash(Value value);
// "a number", "a list"
const char *value_kind_name(ValueKind kind);
