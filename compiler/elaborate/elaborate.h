// The language's front door: from what a user names to checked networks, families and values.
// Every function that fails has added its errors to the elaborator's diagnostics.
#pragma once

#include "graph/graph.h"
#include "support/diagnostics.h"

typedef struct Elaborator Elaborator;

// It lives in the arena of `graphs`, and so does all that it returns; `diagnostics` must outlive
// it. The `target` of a claim calls back into it, so neither may be used by two threads at once.
Elaborator *elaborator_new(Graphs *graphs, Diagnostics *diagnostics);

// The paths (const char *) of the sources and models read so far, in order, each once.
const GPtrArray *elaborator_files(const Elaborator *ev);

typedef enum {
    TARGET_FILE,       // `text` is the path of a .nn, .onnx or .nnet file
    TARGET_SOURCE,     // `text` is the contents of a .nn file in the current folder
    TARGET_EXPRESSION, // `text` is an expression
} TargetKind;

// A binding that a caller has as a number, not as text. With no name it binds nothing.
typedef struct {
    const char *name;
    const fmpq *value;
} NumberBinding;

typedef struct {
    TargetKind kind;
    const char *text;
    const char *definition;      // the one network wanted of a .nn file; NULL for its exports
    const char *const *bindings; // "name=EXPR" strings, ended by NULL; or NULL
    const char *shapes;          // of a model file's inputs, as an expression; or NULL
    NumberBinding swept;         // after the bindings
    const char *path;            // of the file that a TARGET_SOURCE stands for, or NULL
} Target;

// Reads FILE or FILE.nn:NAME, as the command line spells them.
Target target_from_argument(Arena *arena, const char *argument, const char *const *bindings);

typedef struct {
    const char *name; // the export's, a model file's stem made a C name, or "net"
    // If it has a domain or a claim of its own, its root is a GRAPH_LABEL with them.
    const Graph *graph;
    Span span; // of its name, for later messages; may be NO_SPAN
} NamedNetwork;

// The target's networks (NamedNetwork, at least one) with every parameter bound, or NULL. A file
// is checked as a whole first.
const GArray *elaborate_networks(Elaborator *ev, const Target *target);

struct Estimate;
struct Formula;
struct Term;

// The table that holds the terms of families and constants.
struct Terms *elaborator_terms(Elaborator *ev);

// A network whose parameters without a binding are variables.
typedef struct Family Family;
struct Family {
    const char *name;
    const char *heading;      // "square(N: nat, R: real): 1 -> 1"
    const char *requirements; // "N >= 1, R > 1", or NULL
    size_t free_count;
    const char *const *free_names;
    const struct Term *term;           // NULL if it has no form with these parameters free
    const char *obstacle;              // and then why, naming the parameters that need a -D
    const struct Formula *assumptions; // all that is known of the variables, as one condition
    // By Measure: what is solved of a family that meets a recursion, in place of the term's own.
    const struct Estimate *solved;
    // By Measure: an upper bound that a proved `ensures` states, or NULL. NULL with nothing free.
    const struct Formula *const *ensured;
    struct {
        const struct Formula *within; // NULL if there is no claim
        const char *target;           // "x^2"
        const char *domain;           // "[-R, R]", or NULL for everywhere
        Standing standing;
        const char *assumes; // see Claim
    } claim;
    // With nothing free: itself, or the family at its defaults, or NULL if some have none.
    const Family *at_defaults;
};

// The target's families (const Family *, at least one), or NULL.
const GPtrArray *elaborate_families(Elaborator *ev, const Target *target);

typedef enum { CLAUSE_ENSURES, CLAUSE_APPROXIMATES, CLAUSE_KEEPS, CLAUSE_SATISFIES } ClauseKind;

typedef enum {
    CLAUSE_PROVED,
    CLAUSE_PROVED_BY_INDUCTION,
    CLAUSE_LEMMA, // open: the library's `approximates` or `keeps`, which a paper proves
    CLAUSE_OPEN,
    CLAUSE_REFUTED,
} ClauseStanding;

static inline bool clause_is_proved(ClauseStanding standing) {
    return standing <= CLAUSE_PROVED_BY_INDUCTION;
}

// "proved", "refuted" or "open"
const char *clause_verdict_name(ClauseStanding standing);
// The same for people, who are also told of an induction.
const char *clause_standing_name(ClauseStanding standing);

struct Definition;
struct Node;

typedef struct {
    ClauseKind kind;
    const char *file;
    size_t line;
    Span span;
    const char *definition;
    const char *text; // with its keyword; an `ensures` has a report for each condition
    ClauseStanding standing;
    const char *witness; // if refuted: arguments or a point as .nn text, "" if there are none
    // If open, the step that failed and what would help; else what was found, or NULL.
    const char *reason;
    const struct Definition *owner;
    const struct Node *node;
} ClauseReport;

// Checks every declaration and assertion of a file and of its imports, with larger budgets than
// the other entry points have. Gives a ClauseReport for each clause of the file itself, even after
// errors. Each refuted clause is an error too.
GArray *elaborate_check(Elaborator *ev, const Target *target);
// The same for the library, which is otherwise trusted.
GArray *elaborate_check_library(Elaborator *ev);
// The network that a clause is about, with any parameters at their defaults. NULL, with no error,
// if one has no default; NULL too after an error. `only` tells whether it has no parameters.
const Graph *elaborate_clause_network(Elaborator *ev, const ClauseReport *report, bool *only);
