// Exact rewrites that make a recipe cheaper. Like the constructors of steps, these give NULL when
// a value is too large, or when they are given NULL.
#pragma once

#include "approx/recipe.h"

// sum += weight * step
void algebra_add(LinearSum *sum, const fmpq *weight, const RecipeStep *step);
RecipeStep *algebra_sum(Recipe *recipe, LinearSum *sum);
RecipeStep *algebra_scale(Recipe *recipe, const fmpq *factor, const RecipeStep *step);

// These two overwrite the array, of at least one step.
RecipeStep *algebra_product(Recipe *recipe, GPtrArray *factors);
RecipeStep *algebra_maximum(Recipe *recipe, GPtrArray *steps);

RecipeStep *algebra_multiply(Recipe *recipe, RecipeStep *a, RecipeStep *b);
RecipeStep *algebra_natural_power(Recipe *recipe, RecipeStep *base, const fmpz_t exponent);
RecipeStep *algebra_abs(Recipe *recipe, RecipeStep *step);
