// The names that are not written in .nn.
#pragma once

#include "elaborate/parameters.h"
#include "support/spelling.h"
#include "term/measure.h"

enum { BUILTIN_MAX_PARAMETERS = 4 };

// Unless the built-in is variadic, the call's arguments have been matched to its parameters.
typedef Value BuiltinRun(Evaluator *ev, const Call *call, int variant);

struct Builtin {
    const char *name;
    BuiltinRun *run;
    int variant;
    size_t required;
    const char *parameters[BUILTIN_MAX_PARAMETERS]; // none for a constant
    bool variadic;
};

// NULL if there is none; private names are found only `in_library`.
const Builtin *builtin_find(const char *name, bool in_library);
const Function *builtin_function(Evaluator *ev, const Builtin *builtin);
size_t builtin_arity(const Builtin *builtin);
const char *builtin_parameters_text(Arena *arena, const Builtin *builtin);
// Those that users are told of, one by one from NULL to NULL.
const Builtin *builtin_next_public(const Builtin *last);
void builtins_offer_names(Spelling *spelling);

// `layers` counts as a measure here.
#define MEASURE_LAYERS MEASURE_COUNT

typedef struct {
    const Term *network; // NULL for a result that may not be a network
    Measure measure;
} Measurement;

Value measure_network(Evaluator *ev, Measurement measurement, Span span);
// Whether `name` is the bare name of a measure, in a clause.
bool measures_this_network(const Node *name, const Scope *scope, Measurement *measurement);
// Whether `node` is a measure, bare or called, whose exact value would force weights.
bool measures_weights(Evaluator *ev, const Node *node, const Scope *scope,
                      Measurement *measurement);
