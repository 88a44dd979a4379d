// Tightens a step's range by branch and bound over the domain.
#pragma once

#include "approx/recipe.h"

// What an operation asks of its argument.
typedef enum { DEMAND_NOTHING, DEMAND_NONNEGATIVE, DEMAND_POSITIVE, DEMAND_NONZERO } ArgumentNeed;

typedef enum {
    DEMAND_MET,
    DEMAND_BROKEN,  // the argument does leave the operation's domain
    DEMAND_UNKNOWN, // the search gave up
} DemandResult;

// Searches briefly.
void subdivide_range(Recipe *recipe, RecipeStep *step);

// Searches as long as it takes to settle the demand. If that is broken, `seen` is an interval of
// values that the step takes. An argument that touches 0 can't be told from one that passes it by
// a rounding error, so DEMAND_NONNEGATIVE allows that much.
DemandResult subdivide_for(Recipe *recipe, RecipeStep *step, ArgumentNeed demand, Interval *seen);
