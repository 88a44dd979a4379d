// A recipe is the user's formulas in the few operations that networks are built from, each with
// a range that holds on the whole domain. It is the same function exactly: nothing is rounded yet.
#pragma once

#include "approx/approx.h"
#include "approx/hull.h"
#include "numeric/linear_form.h"

// A step is an input, a constant (some number in its range), a weighted sum, `abs`, `max`, a
// product (a square if it has one operand), one of SCALAR_FUNCTIONS, or a power. That has a
// constant exponent, and unless the exponent is an integer, it is of max(operand, 0).
typedef struct RecipeStep RecipeStep;
struct RecipeStep {
    ScalarOp kind;
    size_t id; // operands have smaller ids, and input i has the id i
    size_t count;
    RecipeStep **operands;
    LinearForm sum;             // SCALAR_ADD, indexed by id, in the order of `operands`
    const RecipeStep *exponent; // SCALAR_POWER
    Interval range;
    RecipeStep *pivot; // the earliest step that this one is a function of; NULL for a constant
    bool refined;      // subdivision has had its turn at `range`
    const void *origin;
    // Scratch for evaluations and walks.
    Interval value;
    size_t visit;
};

typedef struct {
    Arena *arena;
    Arena *values;    // those of the last evaluation
    GPtrArray *steps; // by id
    GHashTable *interned;
    size_t input_count, output_count;
    RecipeStep **outputs;
    slong bits;         // working precision
    size_t work;        // spent so far, of APPROX_MAX_WORK
    size_t work_limit;  // where the fit of a curve gives up
    size_t visits;      // the last mark given to Step.visit
    const void *origin; // of the subexpression in hand, which a failure blames
} Recipe;

// Fills a recipe that has only its arena. Fails where a formula is undefined or unbounded.
bool recipe_lower(Recipe *recipe, const ApproxRequest *request, GError **error);

static inline RecipeStep *recipe_step(const Recipe *recipe, size_t id) {
    return g_ptr_array_index(recipe->steps, id);
}

// Searches that only make a network smaller stop here, to leave work for those that it needs.
bool recipe_has_spare_work(const Recipe *recipe);
bool recipe_check_limits(const Recipe *recipe, GError **error);

// Steps are hash-consed, and one whose operands are constants is a constant. These give NULL when
// a value is too large, or when they are given NULL. Operands must be in the operation's domain.
RecipeStep *step_input(Recipe *recipe, Interval range);
RecipeStep *step_constant(Recipe *recipe, Interval range);
RecipeStep *step_rational(Recipe *recipe, const fmpq *value);
RecipeStep *step_sum(Recipe *recipe, LinearForm normalized);
RecipeStep *step_apply(Recipe *recipe, ScalarOp kind, RecipeStep *left, RecipeStep *right);
RecipeStep *step_power(Recipe *recipe, RecipeStep *base, const RecipeStep *exponent);

// A step's value, if that is known to be this rational; else NULL.
const fmpq *step_rational_value(const RecipeStep *step);
bool step_is_integer(const RecipeStep *step);

static inline bool step_is_square(const RecipeStep *step) {
    return step->kind == SCALAR_MULTIPLY && step->count == 1;
}

// A power, or one of SCALAR_FUNCTIONS.
static inline bool step_is_curve(const RecipeStep *step) {
    return step->kind == SCALAR_POWER || scalar_row(step->kind)->series;
}

// Sets step->value from the operands' values. False if it is too large.
bool step_enclose(Arena *arena, RecipeStep *step, slong bits);
