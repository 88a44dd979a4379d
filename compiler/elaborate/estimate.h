// What is known of the measures of an open family, given the summaries of the calls in it.
#pragma once

#include "elaborate/family.h"
#include "elaborate/summary.h"

// The other side of a clause `measure == …`, or unless `exact` of `measure <= …`; else NULL.
const Formula *estimate_stated(Evaluator *ev, const OpenFamily *family, const Node *condition,
                               Quantity quantity, bool exact);
// From the profile, or `layerwise`, with no summary put in. It has no value if that way has none.
Estimate estimate_of_term(Evaluator *ev, const Term *term, Quantity quantity, bool layerwise);
// Whether a generator puts calls side by side, which makes the profile long and of no use.
bool estimate_prefers_layerwise(Evaluator *ev, const Term *term);

// The best that the summaries and the proved clauses say of a measure; no value if nothing.
Estimate estimate_best(Evaluator *ev, const OpenFamily *family, Measure measure);
// Whether the clause bounds a measure from above, and some estimate of that is proved to be within.
bool estimate_proves_bound(Evaluator *ev, const OpenFamily *family, const Node *condition);
// Whether it bounds params, and follows from the papers' lemma on networks side by side. The exact
// formula may be harder to compare.
bool estimate_proves_params(Evaluator *ev, const OpenFamily *family, const Node *condition);
