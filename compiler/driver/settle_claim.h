// The verdict on the claim of a network that is being built.
#pragma once

#include "claims/claim.h"
#include "contract/contract.h"

// Gives the contract's claim, if it has one, the standing that it earns. A false one is an error.
// `program` is the graph's, or NULL if that is not at hand.
bool settle_claim(Arena *arena, const Graph *graph, const IrProgram *program, ClaimEffort effort,
                  Contract *contract, GError **error);
// "the claim to approximate x^2 within 0.01 is false: at ..."
const char *settle_claim_refutation(Arena *arena, const Claim *claim, ClaimFinding finding);
