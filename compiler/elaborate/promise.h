// Domains and claims: the clauses `on`, `approximates` and `keeps`. They ride on a term as a label,
// which becomes numbers only when the term is instantiated.
#pragma once

#include "elaborate/goal.h"

typedef struct {
    size_t count;               // of intervals; 0 if there is no domain, or it has no form
    const Formula *const *ends; // low, high, low, high...
    bool shared;                // one interval serves all the inputs
    const Node *node;           // as it was written, or NULL
} Domain;

typedef struct {
    const char *name;
    Domain domain;
    Goal *goal; // NULL if there is no claim
    const Formula *within;
    Standing standing;
    const char *assumes;      // the hypotheses of its lemma that are not proved, or NULL
    const GPtrArray *indexes; // of the generators around the claim, or NULL
    const Box *reach;         // see Claim
} Promise;

bool as_domain(Evaluator *ev, Operand operand, Domain *domain);
const Formula *as_tolerance(Evaluator *ev, Operand operand);
// A shared domain's interval, once for each input.
Domain domain_spread(Evaluator *ev, Domain domain, size_t inputs);
// A closed domain, rounded outward.
const Box *domain_box(Evaluator *ev, Domain domain, size_t inputs, GError **error);
// "[-R, R]", or NULL if there is none.
const char *intervals_text(Evaluator *ev, Domain domain);
// A closed number itself if it is rational, and else rounded down or up.
bool round_toward(Evaluator *ev, fmpq *result, const Formula *number, mpfr_rnd_t direction,
                  GError **error);

bool has_promise(const Node *definition);
// `network`, labelled with what the definition's clauses say.
const Term *promise_attach(Evaluator *ev, const Node *definition, const Scope *scope,
                           const Term *network);
// What those clauses say of the definition's `result`, and the network that it keeps. Gives the
// result without their label.
const Term *promise_read_back(Evaluator *ev, const Node *definition, const Scope *scope,
                              const Term *result, Promise *promise, const Term **kept);
const Term *promise_label(Evaluator *ev, const Term *network, Promise promise);
// What is promised of the whole network; all zero if nothing is.
Promise promise_of(Evaluator *ev, const Term *network);
