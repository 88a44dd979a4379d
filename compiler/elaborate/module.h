// Files, their definitions, and which definition a name means.
#pragma once

#include "elaborate/evaluator.h"
#include "support/spelling.h"

// One condition of an `ensures`.
typedef struct {
    const Node *condition;
    ClauseStanding standing;
    bool assumed;                     // a recursive call may be taken to meet it
    const char *witness, *reason;     // see ClauseReport
    const Formula *constant, *serves; // of its O(...): the variable, and a proved value
} Guarantee;

typedef struct Summary Summary;

struct Definition {
    const Node *node;
    Function function;
    size_t guarantee_count;
    Guarantee *guarantees;
    const Formula *symbol; // that its stand-ins call, once one was needed
    Summary *summary;      // if it is recursive, once its recurrences were solved
    unsigned solved;       // the Quantities for which that was tried
    bool meets_recursion;  // it, or something that it calls, was found to be recursive
    bool total;            // it is proved to have a value wherever its `requires` hold
    bool visited;          // by the checker
    bool broken;           // an error in it was reported
};

struct Module {
    const char *identity; // the file's real path, or NULL
    GPtrArray *declarations, *definitions, *imports;
    GHashTable *names;
    GArray *reach; // the modules whose names it sees, once that was needed
    Scope scope;
};

Module *module_new(Evaluator *ev);
Module *module_of_library(Evaluator *ev);
// These read the imports too, and give NULL after an error in any of the files.
Module *module_from_file(Evaluator *ev, const char *path);
Module *module_from_source(Evaluator *ev, const Source *source);

// The path that a string spells, which is relative to the file that holds it.
const char *path_beside(Evaluator *ev, const Node *literal);
void record_file(Evaluator *ev, const char *path);

// The module's own definition, else that of the nearest import, else the library's, else NULL.
// `rival`, unless NULL, is set to another of that name in an import just as near.
Definition *module_find(Evaluator *ev, Module *module, const char *name, Definition **rival);
// Offers each name that the module can see.
void module_offer_names(Evaluator *ev, Module *module, Spelling *spelling);

// "(N: nat, R: real)"
const char *parameters_text(Arena *arena, const Function *function);

static inline size_t parameter_count(const Function *function) {
    return function->parameters ? function->parameters->count : 0;
}

// The library's helpers are named with a leading underscore, and only the library sees them.
static inline bool is_private(const char *name) {
    return name[0] == '_';
}
