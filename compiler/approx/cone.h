// A step as a function of some earlier steps, its leaves: evaluated over intervals, or as a
// Taylor series with ball coefficients.
#pragma once

#include "approx/recipe.h"

typedef struct {
    Recipe *recipe;
    RecipeStep *top;
    GPtrArray *leaves;
    GPtrArray *steps; // those above the leaves, by rising id; constants are left out
    bool tree;        // no value is used twice, so interval arithmetic loses nothing
    size_t weight;    // the work of one evaluation
} Cone;

// The leaf is `leaf`, which must cut `top` off from the inputs; if it is NULL, they are the inputs.
Cone cone_of(Recipe *recipe, RecipeStep *top, const RecipeStep *leaf);
void cone_clear(Cone *cone);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cone, cone_clear)

static inline RecipeStep *cone_leaf(const Cone *cone, size_t index) {
    return g_ptr_array_index(cone->leaves, index);
}

// Encloses the top over a box, which has one interval within its range for each leaf. The result
// lasts until the next evaluation, and is NULL if a value is too large.
const Interval *cone_enclose(const Cone *cone, const Interval *box, slong bits);

// For a cone of one leaf: the first `length` Taylor coefficients of the top, enclosed for every
// point of `at`. False where it may not be smooth.
bool cone_series(const Cone *cone, arb_poly_t series, const arb_t at, slong length, slong bits);
