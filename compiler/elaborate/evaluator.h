// The evaluator's state, and how evaluation fails.
//
// A function that fails gives NO_VALUE, NULL or false, and leaves a Failure that says why. Callers
// pass it up untouched, until one that can go on another way takes it.
#pragma once

#include "elaborate/elaborate.h"
#include "elaborate/value.h"

typedef enum {
    FAILURE_REPORTED, // an error, which is in the diagnostics
    // `needed` must be a number. If it is a generator's index, the generator is unrolled and tried
    // again; if it is a parameter, the family has no closed form.
    FAILURE_NEEDS_VALUE,
    FAILURE_HUSHED,     // an error in a quiet Attempt
    FAILURE_TOO_COSTLY, // an Attempt ran out of steps, or an audit met something slow
    FAILURE_NO_NETWORK, // a clause measures a result that may not be a network
} FailureKind;

typedef struct {
    FailureKind kind;
    const Formula *needed; // NULL but for FAILURE_NEEDS_VALUE
    Span span;             // in the user's code, if that led here
} Failure;

// An enclosing `if` that could not be decided, or a generator whose index is free.
typedef struct Guard Guard;
struct Guard {
    const Formula *condition; // under which the code inside runs at all
    IndexRange range;         // `index` is NULL for an `if`
    const Guard *outer;
    size_t load; // of this and the outer ones, toward BUDGET_GUARDS
    const Formula *outer_assumptions;
    Failure outer_excuse;
};

typedef struct Frame Frame;
struct Frame {
    const Definition *definition;
    const Guard *guard; // the innermost one at the call
    const Frame *outer;
};

// What is free, and what is known of it. A call with closed arguments starts a context afresh.
typedef struct {
    bool family;  // some variables are parameters, which can't be enumerated
    bool warns;   // of what fails for only some of their values
    bool sample;  // nnc chose the arguments, in search of a counterexample
    bool doubted; // something evaluated so far may have no value, for all that is proved
    size_t trial; // the number of the open Trial, or 0
    const Variables *numbers;   // those in the unknowns that have been used as numbers
    const Formula *assumptions; // from `requires` and the guards
    const Formula *facts;       // unproved, but true of each member that can be built
    const Guard *guard;
    const Frame *frame;
    const Definition *subject; // the family under check, if any
    GArray *descents;          // a Descent for each of its recursive calls
    GPtrArray *callees;        // the Definition of each call that could not be followed
    GPtrArray *needs;          // if set, it gets the conditions without which evaluation fails
    bool closes_needs;         // these have no free index
} Context;

typedef struct {
    const Scope *scope; // with the recursive call's arguments
    const Formula *known;
} Descent;

struct Elaborator {
    Arena *arena;
    Diagnostics *diagnostics;
    Graphs *graphs;
    Algebra *algebra;
    Terms *terms;
    Expressions *expressions;
    GHashTable *differences; // see activation.h
    bool tracing_activation;

    Function *builtins;
    Module *library;
    bool checking_library;
    bool thorough;      // verdicts are what is asked for: budgets are larger, and refutations stop
                        // nothing
    GHashTable *orders; // see big_o.c
    GHashTable *findings; // see verdict.c
    GPtrArray *modules, *files;
    GHashTable *memo;                     // of calls and of items of lists
    GHashTable *callees, *named_networks; // see summary.c
    GHashTable *externals;                // networks from `load` and `approx`

    Context context;
    Failure failure; // the last one, until it is taken
    // What an error here counts as. Where it may not be real for the values that matter, this is
    // not FAILURE_REPORTED, and there is no message.
    Failure excuse;
    GError **refusal; // unless NULL, the first error goes here, and no message is added

    size_t steps, step_ceiling, depth, calls, trials, audits;
    bool frugal;   // looking at weights counts toward the steps
    bool auditing; // a proved clause is being checked at a use, so nothing costly may be done
    const Node *user_node; // the innermost one outside the library, or NULL
    GHashTable *reported;  // the places of messages, so that each gets one
    bool noting;           // the last message was shown, so its notes are too
    size_t call_notes;     // how many of those name an enclosing call
};

// Begins the work of one entry point: its own steps, and its own messages.
void start_run(Evaluator *ev);

// Whether a closure or a lazy list made now holds nothing free.
bool context_is_closed(const Evaluator *ev);
// Starts a context in which nothing is free yet, and gives the old one for the caller to restore.
Context context_enter(Evaluator *ev);

// Each of these is false.
bool fail_here(Evaluator *ev, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fail_with(Evaluator *ev, Span span, const GError *error);
bool fail_needing(Evaluator *ev, Span span, const Formula *formula);
// Both are NO_VALUE, and report nothing: the cause of a FAILURE_REPORTED was reported earlier.
Value value_failed(Evaluator *ev, Span span, FailureKind kind);
Value value_needing(Evaluator *ev, Span span, const Formula *formula);
// `formula` if it is closed; else NULL, for want of its value. A NULL passes through.
const Formula *require_closed(Evaluator *ev, Span span, const Formula *formula);

Failure failure_take(Evaluator *ev);
// Takes the failure only if it is for want of this variable's value.
bool failure_take_need(Evaluator *ev, const Formula *variable);
// Takes a failure that nothing will retry, and reports it unless that has been done.
void failure_report(Evaluator *ev);

void add_warning(Evaluator *ev, Span span, const char *message);
void add_note(Evaluator *ev, Span span, const char *format, ...) G_GNUC_PRINTF(3, 4);

// These fail at the limits. A successful `depth_enter` is undone by `depth_leave`.
bool spend_steps(Evaluator *ev, Span span, size_t steps);
bool depth_enter(Evaluator *ev, Span span);
void depth_leave(Evaluator *ev);
bool refuse_recursion(Evaluator *ev, Span span, const char *message);

// An evaluation that building a member does not need, such as that of a clause. It may take nothing
// on trust, and all that it learns is forgotten at its end.
typedef struct {
    size_t trial;
    bool doubted;
    const Formula *facts;
} Trial;

Trial trial_begin(Evaluator *ev);
// Whether what was evaluated is proved to have a value.
bool trial_end(Evaluator *ev, Trial outer);

// An evaluation that may run out of steps, and if `quiet` may go wrong, without any error.
typedef struct {
    size_t step_ceiling;
    Failure excuse;
} Attempt;

Attempt attempt_begin(Evaluator *ev, size_t steps, bool quiet);
void attempt_end(Evaluator *ev, Attempt attempt);
