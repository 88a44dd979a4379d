// Exact rewrites that make a recipe cheaper. Like the constructors of steps, these give NULL when
// a value is too large, or when they are given NULL.
#pragma once

#include "approx/recipe.h"

// sum += weight * step
void algebra_add(Combination *sum, const fmpq *weight, const Step *step);
Step *algebra_sum(Recipe *recipe, Combination *sum);
Step *algebra_scale(Recipe *recipe, const fmpq *factor, const Step *step);

// These two overwrite the array, of at least one step.
Step *algebra_product(Recipe *recipe, GPtrArray *factors);
Step *algebra_maximum(Recipe *recipe, GPtrArray *steps);

Step *algebra_multiply(Recipe *recipe, Step *a, Step *b);
Step *algebra_natural_power(Recipe *recipe, Step *base, const fmpz_t exponent);
Step *algebra_abs(Recipe *recipe, Step *step);
