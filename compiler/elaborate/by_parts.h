// Claims for all parameters at once, from the claims of the parts. Such a proof is about the
// weights as they are written, so it covers the members whose parameters are rational.
#pragma once

#include "elaborate/elaborate.h"

// Whether the claim of a network with no free parameter is proved, as it is built.
typedef bool BuiltProver(void *data, const struct Term *labelled);

// Sets the standing and the reason of an open `approximates` or `keeps`.
void by_parts_prove_clause(Elaborator *ev, ClauseReport *report, BuiltProver *prover, void *data);
// Raises the standing of a family's claim, or derives a claim for a family that has none.
void by_parts_settle_family(Elaborator *ev, Family *family, BuiltProver *prover, void *data);
