// Chooses a construction for each step, so that the errors add up to a target at the least cost.
#pragma once

#include "approx/curve.h"
#include "approx/quadratic.h"
#include "approx/recipe.h"

typedef enum {
    METHOD_CONSTANT, // the middle of its range: all that a step with no influence needs
    METHOD_EXACT,
    METHOD_QUADRATIC,
    METHOD_CURVE,
} Method;

typedef struct {
    Method method;
    bool needed; // some output reads it
    bool fused;  // one curve computes it from its pivot
    size_t cost, appetite;
    Amount own_error; // with exact operands
    Amount error;     // proved, of its signal
    HullFrame frame;  // of its range
    QuadraticFit quadratic;
    CurveFit curve;
} Choice;

// One choice for each step, with every output's error at most `target`.
const Choice *budget_choose(Recipe *recipe, Amount target, GError **error);

// The steps that a step's construction reads.
RecipeStep *const *budget_operands(const RecipeStep *step, const Choice *choice, size_t *count);
