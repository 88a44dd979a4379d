// Proofs about the measures of networks.
#pragma once

#include "symbolic/prove.h"
#include "term/term.h"

// Whether the goal follows from the assumptions, with what holds of any network and with the other
// bounds that its inexact measures have. It is for a goal that the prover alone left open.
bool facts_prove(Terms *terms, const Formula *goal, const Formula *assumptions);

// A question that implies this one. In it, each measure of a network parameter is bounded by those
// that the larger side names, or the assumptions. `constant` is that of an O(...), or NULL.
ProofQuestion facts_bound_measures(Terms *terms, ProofQuestion question, const Formula *constant);

// Adds conditions that hold of every network, in the measures of a TERM_OPAQUE.
void facts_of_network(Terms *terms, const Term *network, GPtrArray *facts);
