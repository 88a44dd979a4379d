// What a definition says about a network beyond its weights: its domain and its claim.
#pragma once

#include "graph/box.h"
#include "graph/ports.h"
#include "graph/standing.h"
#include "numeric/rational.h"
#include "support/arena.h"

// Encloses each output of a claim's target function at the point `x`.
typedef bool ClaimTarget(void *data, arb_ptr outputs, const fmpq *x, slong bits, GError **error);

// What a proof of a claim needs. Irrational numbers are rounded so that it proves no less.
typedef struct {
    struct Algebra *algebra;
    const struct Formula *const *inputs, *const *outputs; // the target; NULL if it has no formula
    const fmpq *within;                                   // rounded down
    const Box *inner; // the domain rounded inward, where a counterexample must lie; or NULL
} ClaimStatement;

typedef ClaimStatement ClaimStater(void *data);

// Every output is at most `within` from the target, on the label's domain or else everywhere.
typedef struct {
    Standing standing;
    const fmpq *within; // rounded up
    const char *text;   // the target, as the user wrote it
    ClaimTarget *target;
    ClaimStater *state;
    void *data;
    const char *assumes; // the hypotheses of its lemma that are not proved, or NULL
    const Box *reach;    // a box around the domain on which it was proved, or NULL
} Claim;

typedef struct Operation Operation; // see operation.h

typedef struct {
    const char *name;
    const Box *domain;  // or NULL
    const Claim *claim; // or NULL
    bool loaded;        // it is a model file, whose numbers have the type `stored_type`
    bool typed;         // the file states that type, as ONNX does
    FloatType stored_type;
    Ports ports;                 // of an ONNX file
    const double *stand_ins;     // of a model that imputes: see graph_stand_ins
    const Operation *operations; // within a model, what each output was written as; or NULL
} Label;
