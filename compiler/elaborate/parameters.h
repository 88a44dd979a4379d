// Matching arguments to parameters, and checking their types.
#pragma once

#include "elaborate/evaluator.h"

typedef enum {
    TYPE_NAT,
    TYPE_INT,
    TYPE_REAL,
    TYPE_BOOL,
    TYPE_LIST,
    TYPE_FN,
    TYPE_NET,
    TYPE_ANY
} Type;

const char *type_name(Type type);
// TYPE_NET for a shape; TYPE_ANY for NULL, or for a name that is no type.
Type type_of(const Node *type);
// Whether this side of a parameter's `a -> b` is a new name. The function's scope is `outside`.
bool binds_dimension(const Node *side, const Scope *scope, const Scope *outside);

typedef struct {
    const Function *function;
    const char *name;
    const Node *node; // of the call, or of what stands for one
    size_t count;
    const Operand *arguments;
} Call;

// The call's arguments in the order of the parameters, with no value where a default applies.
// NULL on failure; else the caller frees them.
Operand *match_arguments(Evaluator *ev, const Call *call, size_t *count);

// `scope` and one more parameter, whose type is checked; with no value it takes its default.
const Scope *bind_parameter(Evaluator *ev, const Call *call, const Node *parameter,
                            Operand argument, const Scope *scope);
// The function's scope with all its parameters, for a call whose arguments have been matched.
const Scope *bind_parameters(Evaluator *ev, const Call *call);

// Checks `network`, which `name` describes, against `inputs -> outputs`.
bool check_shape(Evaluator *ev, const Node *shape, const Scope *scope, const Term *network,
                 const char *name, Span span);
