// `nnc limits --function`: the fewest parameters that any ReLU network needs for one of the
// papers' hard functions, beside the library's network for it.
#pragma once

#include "elaborate/constant.h"
#include "report/architecture.h"

enum { MOST_HYPOTHESES = 4 };

// The expressions are over the function's parameters and H, the number of hidden layers.
typedef struct {
    const char *name, *formula;
    const char *const *defaults; // "name = EXPR" for each parameter, ended by NULL
    const char *source;          // of the paper's bound
    bool counts_size;            // that bound is on params * max(size, 1), and not on params
    const char *hypotheses, *hypothesis_texts[MOST_HYPOTHESES];
    const char *paper_bound;
    const char *sharp_bound; // or NULL; it needs only the first hypothesis
    const char *network;
} HardFunction;

// NULL, with an error that lists the names, if there is none of this name.
const HardFunction *hard_function_named(const char *name, GError **error);
// Whether a "name=EXPR" binding is of one of its parameters.
bool hard_function_takes(const HardFunction *function, const char *binding);

// A hard function with values for its parameters.
typedef struct {
    Job *job;
    const HardFunction *function;
    const struct Scope *scope; // of the parameters
    GPtrArray *parameters;     // "name = EXPR" for each but the swept one
    GPtrArray *failed;         // the texts of the hypotheses that fail
    bool paper, sharp;         // which bounds hold
} Problem;

// `given` is "name=EXPR" bindings ended by NULL. NULL on failure.
const Problem *problem_new(Job *job, const HardFunction *function, const char *const *given,
                           NumberBinding swept);

// For networks of at most `hidden` hidden layers. A bound that does not hold is NULL.
typedef struct {
    const fmpq *hidden, *paper, *sharp;
} LowerBound;

bool problem_bound(const Problem *problem, const fmpq *hidden, LowerBound *bound);
// A LowerBound for each few hidden layers, and then for ever more, until the bounds level out.
const GArray *problem_table(const Problem *problem);

typedef struct {
    const char *obstacle; // why the library has no network for these parameters; or NULL
    const fmpq *hidden, *params, *size; // the size is an upper bound
} LibraryNetwork;

LibraryNetwork problem_network(const Problem *problem);
// The network itself; here a `requires` that fails is an error, and gives NULL.
const Term *problem_term(const Problem *problem);
