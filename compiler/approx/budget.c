// A step's error reaches an output multiplied by the slopes on the way, its sensitivity. By
// Lagrange's rule the cost is least when each step's part of the target is in proportion to its
// appetite. One pass from the outputs back hands out the parts, fits each step, and so learns the
// slope that its operands need; what a step leaves unused goes to those after it. Early passes
// only sketch, to learn the appetites and which subterms are cheaper as one curve.
//
// None of that has to be right. The bound comes from a last pass, forward, over the constructions
// that were chosen, by the rule for composing errors (Lemma 4.13 of "The necessity of depth").
#include "approx/budget.h"

#include "approx/limits.h"
#include "support/error.h"

enum { LARGEST_FUSED = 256, WORK_FOR_ONE_FUSION = 1 << 17, ATTEMPTS = 4 };

typedef struct {
    Recipe *recipe;
    Choice *choices; // by id
    size_t steps, outputs;
    Amount *sensitivity; // [step][output]
    bool *reaches;       // [step][output]
    Amount *remaining;   // of the target, by output
    size_t *appetite;    // of the steps still to come, by output
} ErrorBudget;

RecipeStep *const *budget_operands(const RecipeStep *step, const Choice *choice, size_t *count) {
    *count = choice->fused ? 1 : step->count;
    return choice->fused ? &step->pivot : step->operands;
}

// How much of the error of an operand passes into the step.
static Amount slope_for(const RecipeStep *step, const Choice *choice, size_t operand) {
    const QuadraticFit *quadratic = &choice->quadratic;
    switch (choice->method) {
    case METHOD_CONSTANT:
        return (Amount){0};
    case METHOD_CURVE:
        return choice->curve.slope;
    case METHOD_QUADRATIC:
        return amount_shift(quadratic_slope(quadratic, operand ? quadratic->x : quadratic->y),
                            step_is_square(step));
    default:
        return step->kind == SCALAR_ADD ? amount_of_rational(step->sum.weights + operand)
                                        : amount_of(1);
    }
}

static bool multiplies_errors(const RecipeStep *step, const Choice *choice) {
    return choice->method == METHOD_QUADRATIC && step->kind == SCALAR_MULTIPLY &&
           step->count == 2 && choice->quadratic.levels > 0;
}

// Sets every needed step's error, and gives the largest of an output.
static Amount prove(const ErrorBudget *budget) {
    Choice *choices = budget->choices;
    for (size_t id = 0; id < budget->steps; id++) {
        const RecipeStep *step = recipe_step(budget->recipe, id);
        Choice *choice = &choices[id];
        size_t count;
        RecipeStep *const *operands = budget_operands(step, choice, &count);
        bool picks_one = step->kind == SCALAR_MAX && choice->method == METHOD_EXACT;
        Amount passed = {0};
        for (size_t i = 0; choice->needed && i < count; i++)
            passed = (picks_one ? amount_max : amount_add)(
                passed, amount_times(slope_for(step, choice, i), choices[operands[i]->id].error));
        if (choice->needed && multiplies_errors(step, choice))
            passed = amount_add(passed, amount_times(choices[operands[0]->id].error,
                                                     choices[operands[1]->id].error));
        choice->error = amount_add(choice->own_error, passed);
    }
    Amount worst = {0};
    for (size_t i = 0; i < budget->outputs; i++)
        worst = amount_max(worst, choices[budget->recipe->outputs[i]->id].error);
    return worst;
}

static void start_pass(ErrorBudget *budget, Amount target) {
    size_t outputs = budget->outputs;
    memset(budget->sensitivity, 0, budget->steps * outputs * sizeof(Amount));
    memset(budget->reaches, 0, budget->steps * outputs * sizeof(bool));
    for (size_t output = 0; output < outputs; output++) {
        size_t slot = budget->recipe->outputs[output]->id * outputs + output;
        budget->sensitivity[slot] = amount_of(1);
        budget->reaches[slot] = true;
        budget->remaining[output] = target;
        budget->appetite[output] = 0;
    }
    for (size_t id = budget->steps; id-- > 0;) {
        Choice *choice = &budget->choices[id];
        size_t count;
        RecipeStep *const *operands =
            budget_operands(recipe_step(budget->recipe, id), choice, &count);
        choice->needed = false;
        for (size_t output = 0; output < outputs; output++) {
            if (!budget->reaches[id * outputs + output])
                continue;
            choice->needed = true;
            budget->appetite[output] += choice->appetite;
            for (size_t i = 0; i < count; i++)
                budget->reaches[operands[i]->id * outputs + output] = true;
        }
    }
}

// The error that a step may make itself, and in *with_operands, all that it could be allowed.
static Amount tolerance_of(const ErrorBudget *budget, size_t id, Amount *with_operands) {
    Amount tolerance = *with_operands = amount_infinite();
    for (size_t output = 0; output < budget->outputs; output++) {
        Amount sensitivity = budget->sensitivity[id * budget->outputs + output];
        if (amount_is_zero(sensitivity))
            continue;
        Amount all = amount_over(budget->remaining[output], sensitivity);
        // The last to be served leaves a little, so that no later tolerance is 0.
        double part =
            (double)budget->choices[id].appetite / ((double)budget->appetite[output] + .01);
        tolerance = amount_min(tolerance, amount_times(all, amount_of(part)));
        *with_operands = amount_min(*with_operands, all);
    }
    return tolerance;
}

static bool is_approximated(const RecipeStep *step) {
    return step->kind == SCALAR_MULTIPLY || step_is_curve(step);
}

static bool choose_curve(ErrorBudget *budget, RecipeStep *step, Amount tolerance, bool sketch) {
    Choice *choice = &budget->choices[step->id];
    const RecipeStep *argument = choice->fused ? step->pivot : step->operands[0];
    choice->method = METHOD_CURVE;
    choice->curve = curve_fit(budget->recipe, step, argument, tolerance, sketch);
    choice->own_error = choice->curve.error;
    choice->cost = choice->curve.cost;
    return choice->cost != SIZE_MAX;
}

static bool choose(ErrorBudget *budget, RecipeStep *step, Amount tolerance, bool sketch) {
    Choice *choice = &budget->choices[step->id];
    bool approximated = is_approximated(step) || choice->fused;
    Amount radius = amount_of_rational(choice->frame.radius);
    choice->cost = 0;
    if (step->kind == SCALAR_CONSTANT || (approximated && amount_at_most(radius, tolerance))) {
        choice->method = METHOD_CONSTANT;
        choice->own_error = radius;
    } else if (!approximated) {
        choice->method = METHOD_EXACT;
        choice->own_error = (Amount){0};
        choice->cost = step->kind == SCALAR_ABS || step->kind == SCALAR_MAX ? 2 + LAYER_COST : 0;
    } else if (amount_is_zero(tolerance)) {
        return false;
    } else if (choice->fused || step_is_curve(step)) {
        return choose_curve(budget, step, tolerance, sketch);
    } else {
        HullFrame x = budget->choices[step->operands[0]->id].frame;
        HullFrame y = budget->choices[step->operands[step->count - 1]->id].frame;
        choice->method = METHOD_QUADRATIC;
        choice->quadratic = step_is_square(step) ? quadratic_square(x, tolerance)
                                                 : quadratic_product(x, y, tolerance);
        choice->own_error = choice->quadratic.error;
        choice->cost = choice->quadratic.cost;
    }
    return true;
}

// Charges a step's error to the outputs, and passes their sensitivities on to its operands.
static void charge(ErrorBudget *budget, const RecipeStep *step, Amount with_operands) {
    const Choice *choice = &budget->choices[step->id];
    size_t count, outputs = budget->outputs;
    RecipeStep *const *operands = budget_operands(step, choice, &count);
    Amount surcharge = amount_of(1); // for the product of two errors
    if (multiplies_errors(step, choice)) {
        Amount area = amount_shift(choice->own_error, 2 * choice->quadratic.levels);
        surcharge = amount_add(surcharge, amount_shift(amount_over(with_operands, area), -2));
    }
    for (size_t output = 0; output < outputs; output++) {
        if (!budget->reaches[step->id * outputs + output])
            continue;
        Amount sensitivity = budget->sensitivity[step->id * outputs + output];
        budget->appetite[output] -= choice->appetite;
        budget->remaining[output] =
            amount_left(budget->remaining[output], amount_times(sensitivity, choice->own_error));
        sensitivity = amount_times(sensitivity, surcharge);
        for (size_t i = 0; i < count; i++) {
            Amount *passed = &budget->sensitivity[operands[i]->id * outputs + output];
            *passed = amount_add(*passed, amount_times(sensitivity, slope_for(step, choice, i)));
        }
    }
}

// Gives the step that no construction was found for, if there is one.
static RecipeStep *share_out(ErrorBudget *budget, Amount target, bool sketch) {
    start_pass(budget, target);
    for (size_t id = budget->steps; id-- > 0;) {
        RecipeStep *step = recipe_step(budget->recipe, id);
        Choice *choice = &budget->choices[id];
        if (!choice->needed)
            continue;
        Amount with_operands, tolerance = tolerance_of(budget, id, &with_operands);
        if (!choose(budget, step, tolerance, sketch))
            return step;
        charge(budget, step, with_operands);
        if (choice->method == METHOD_CURVE)
            choice->appetite = choice->curve.appetite;
    }
    return NULL;
}

// The cost of the steps of a cone that nothing else reads, or 0 if that is all one step's.
static size_t cost_within(const ErrorBudget *budget, const Cone *cone, size_t *readers,
                          bool remove) {
    size_t cost = 0, costly = 0;
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    for (size_t i = cone->steps->len; i-- > 0;) {
        const RecipeStep *step = g_ptr_array_index(cone->steps, i);
        if (step != cone->top && readers[step->id] > 0)
            continue;
        cost += budget->choices[step->id].cost;
        costly += budget->choices[step->id].cost > 0;
        for (size_t j = 0; j < step->count; j++) {
            readers[step->operands[j]->id]--;
            g_ptr_array_add(unread, step->operands[j]);
        }
    }
    for (size_t i = 0; !remove && i < unread->len; i++)
        readers[((const RecipeStep *)g_ptr_array_index(unread, i))->id]++;
    return costly > 1 ? cost : 0;
}

static void fuse_if_cheaper(ErrorBudget *budget, RecipeStep *step, size_t *readers) {
    Choice *choice = &budget->choices[step->id];
    g_auto(Cone) cone = cone_of(budget->recipe, step, step->pivot);
    size_t apart =
        cone.steps->len <= LARGEST_FUSED ? cost_within(budget, &cone, readers, false) : 0;
    if (apart == 0)
        return;
    budget->recipe->work_limit = budget->recipe->work + WORK_FOR_ONE_FUSION;
    CurveFit curve = curve_fit(budget->recipe, step, step->pivot, choice->error, true);
    budget->recipe->work_limit = APPROX_MAX_WORK;
    if (curve.cost >= apart)
        return;
    cost_within(budget, &cone, readers, true);
    readers[step->pivot->id]++;
    choice->fused = true;
    choice->appetite = curve.appetite;
}

// From the outputs back, so that the largest subterm has the first try. One without error stays.
static void fuse(ErrorBudget *budget) {
    Recipe *recipe = budget->recipe;
    size_t *readers = ARENA_NEW(recipe->arena, size_t, budget->steps);
    for (size_t i = 0; i < budget->outputs; i++)
        readers[recipe->outputs[i]->id]++;
    for (size_t id = 0; id < budget->steps; id++) {
        const RecipeStep *step = recipe_step(recipe, id);
        for (size_t i = 0; budget->choices[id].needed && i < step->count; i++)
            readers[step->operands[i]->id]++;
    }
    size_t enough = MIN(3 * recipe->work + 4 * WORK_FOR_ONE_FUSION, APPROX_MAX_WORK / 4);
    for (size_t id = budget->steps; id-- > 0 && recipe->work < enough;) {
        RecipeStep *step = recipe_step(recipe, id);
        if (readers[id] > 0 && step->pivot && step->pivot != step &&
            !amount_is_zero(budget->choices[id].error))
            fuse_if_cheaper(budget, step, readers);
    }
}

// A fused step that can't be fitted after all is built from its parts instead.
static RecipeStep *share_out_or_unfuse(ErrorBudget *budget, Amount target, bool sketch) {
    for (;;) {
        RecipeStep *failed = share_out(budget, target, sketch);
        if (!failed || !budget->choices[failed->id].fused)
            return failed;
        budget->choices[failed->id].fused = false;
        budget->choices[failed->id].appetite = is_approximated(failed);
    }
}

static bool refuse(Recipe *recipe, const RecipeStep *failed, Amount target, GError **error) {
    recipe->origin = failed ? failed->origin : NULL;
    if (amount_is_zero(target))
        return FAIL(error, ERROR_INPUT,
                    "no ReLU network with rational weights computes this exactly: eps must be "
                    "positive unless the formula is piecewise linear");
    return recipe_check_limits(recipe, error) &&
           FAIL(error, ERROR_LIMIT,
                "cannot prove this within eps with %d knots or %d polynomial pieces: allow a "
                "larger eps, or narrow the domain",
                APPROX_MAX_KNOTS, APPROX_MAX_PIECES);
}

static ErrorBudget budget_new(Recipe *recipe) {
    Arena *arena = recipe->arena;
    size_t steps = recipe->steps->len, outputs = recipe->output_count;
    ErrorBudget budget = {recipe,
                          ARENA_NEW(arena, Choice, steps),
                          steps,
                          outputs,
                          ARENA_NEW(arena, Amount, steps * outputs),
                          ARENA_NEW(arena, bool, steps *outputs),
                          ARENA_NEW(arena, Amount, outputs),
                          ARENA_NEW(arena, size_t, outputs)};
    for (size_t id = 0; id < steps; id++) {
        const RecipeStep *step = recipe_step(recipe, id);
        budget.choices[id].frame = hull_frame(arena, step->range);
        budget.choices[id].appetite = !is_approximated(step) ? 0 : step_is_square(step) ? 4 : 5;
    }
    return budget;
}

const Choice *budget_choose(Recipe *recipe, Amount target, GError **error) {
    if (recipe->steps->len * recipe->output_count > APPROX_MAX_SENSITIVITIES) {
        g_set_error(error, NNC_ERROR, ERROR_LIMIT,
                    "`approx` takes at most %d operations times outputs", APPROX_MAX_SENSITIVITIES);
        return NULL;
    }
    ErrorBudget budget = budget_new(recipe);
    Amount aim = amount_left(target, amount_shift(target, -12)); // bounds round upward
    RecipeStep *failed = share_out(&budget, aim, true);
    if (!failed) {
        prove(&budget);
        fuse(&budget);
        failed = share_out_or_unfuse(&budget, aim, true);
    }
    for (size_t attempt = 0; !failed && attempt < ATTEMPTS; attempt++) {
        failed = share_out_or_unfuse(&budget, amount_shift(aim, -(slong)attempt), false);
        if (!failed && amount_at_most(prove(&budget), target))
            return budget.choices;
    }
    refuse(recipe, failed, target, error);
    return NULL;
}
