// A term run on symbolic inputs. Each of its values is a formula in the inputs and in unknowns,
// such as the error of a part with a claim. Values are worked out when they are asked for, at a
// position that may be free, so a dimension may be a formula too.
#pragma once

#include "elaborate/by_parts.h"
#include "elaborate/promise.h"

// A generator's index at one of its values.
typedef struct WireBinding WireBinding;
struct WireBinding {
    const Formula *index, *value;
    const WireBinding *outer;
};

typedef struct Wires Wires;
typedef struct WireRun WireRun;
typedef const Formula *WireMaker(WireRun *run, Wires *wires, const Formula *position);

struct Wires {
    WireMaker *make;
    const Formula *count;
    GHashTable *values, *copies; // what was asked for so far, by position and by copy
    // For `make` to use.
    Wires *input, *rest;
    const Goal *goal;
    const Term *term;
    const WireBinding *bindings;
    const Formula *formula;
    Domain domain;
    List *list;
    GPtrArray *needs; // of a target: the conditions for the values so far to exist
};

// A part that stands for its claim, which is still to be proved.
typedef struct {
    const Term *labelled;
    const WireBinding *bindings;
    const Formula *assumptions;
} WireDebt;

struct WireRun {
    Evaluator *ev;
    Context context;            // the evaluator's, outside any target
    const Formula *assumptions; // about the parameters, and the position of the output
    const Formula *facts;       // about the unknowns
    const Variables *unknowns;  // the inputs, the errors, and positions that stand for any
    GHashTable *sizes;          // of an unknown: a bound on its absolute value
    GPtrArray *errors;
    GPtrArray *applications; // the outputs of networks that are only named
    size_t steps, depth;
    GPtrArray *indices; // of the open sums, of which a new error is a function; NULL if it can't be
    size_t binders;     // open scopes in which no unknown can be made

    bool uses_claims, trusts; // `trusts`: also those that are not proved
    const Term *unread;       // a part that is only named, or NULL
    GHashTable *hypotheses;   // of an induction: a recursive call's name, to its Promise; or NULL
    GArray *paid;             // the WireDebts that are proved
    size_t nesting;           // of proofs of those
    BuiltProver *prover;
    void *data;

    bool used_claims;
    GArray *debts;        // a WireDebt for each claim that was trusted
    const char *strayed;  // says which claim could not be used for its domain, or NULL
    Standing standing;    // the least of the claims that were used
    const char *rests_on; // the name of a part with that standing, unless it is proved
    bool rounds;          // some weight may be irrational
    const Formula *doubt; // after a failure: a condition that would have to be decided, or NULL
    const char *obstacle; // and why it failed
};

// Every function that gives a pointer gives NULL after a failure.

// In `domain`, which may be empty.
Wires *wires_inputs(WireRun *run, const Formula *count, Domain domain);
Wires *wires_apply(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input);
// The values of a claim's target.
Wires *wires_target(WireRun *run, const Goal *goal, const Formula *outputs,
                    const WireBinding *bindings, Wires *input);
// Positions count from 1.
const Formula *wires_at(WireRun *run, Wires *wires, const Formula *position);
// Positions that stand for all of `count`: each of a few, or else one that is free.
GPtrArray *wires_positions(WireRun *run, const Formula *count);

// The rest serves the files that run terms.

// Takes a step, one level deeper; the caller then lowers `depth` again. False past the limits.
bool wires_enter(WireRun *run);
// Until it is closed, the variable is the index of a sum, or of a target's own generator.
void wires_open_index(WireRun *run, const Formula *index);
void wires_close_index(WireRun *run);
Wires *wires_new(WireRun *run, Wires wires);
Wires *wires_of_list(WireRun *run, const Formula *const *values, size_t count);
// Always NULL. The first obstacle is kept.
void *wires_fail(WireRun *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
const Formula *wires_bind(WireRun *run, const WireBinding *bindings, const Formula *formula);
const Formula *wires_weight(WireRun *run, const WireBinding *bindings, const Formula *formula);
// A new error, which lies between two formulas in the parameters.
const Formula *wires_error(WireRun *run, const Formula *low, const Formula *high);
bool wires_vary(const WireRun *run, const Formula *formula);
bool wires_prove(WireRun *run, const Formula *goal);
bool wires_same(WireRun *run, const Formula *a, const Formula *b);
// The outputs of a part with a claim or a hypothesis; NULL, with no failure, if that can't stand
// for it.
Wires *wires_by_claim(WireRun *run, const Term *labelled, const WireBinding *bindings,
                      Wires *input);
// The outputs of a network that is not looked into.
Wires *wires_by_name(WireRun *run, const Term *term, const WireBinding *bindings, Wires *input);
// Of a composition over a generator that sums a series; NULL if it is none.
Wires *wires_by_series(WireRun *run, const Term *generator, const WireBinding *bindings,
                       Wires *input);

// Whether it is rational wherever its variables and calls are.
bool wires_stay_rational(const Formula *formula);
// The same value, in a form that is simpler to bound and to read.
const Formula *wires_tidy(WireRun *run, const Formula *value);
// A formula in the parameters that is at least |value|; NULL if none is found.
const Formula *wires_size(WireRun *run, const Formula *value);
bool wires_prove_between(WireRun *run, const Formula *low, const Formula *value,
                         const Formula *high);
// The same for value - target, perhaps with the target's sums and products cut where the value's
// end.
bool wires_prove_near(WireRun *run, const Formula *value, const Formula *target,
                      const Formula *within);
// The value with every error set to 0.
const Formula *wires_without_errors(WireRun *run, const Formula *value);
