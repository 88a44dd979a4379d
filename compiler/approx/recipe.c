// Makes and hash-conses steps, and gives each its first range, by interval arithmetic.
#include "approx/recipe.h"

#include "approx/limits.h"
#include "numeric/rational.h"
#include "support/error.h"
#include "support/stop.h"

bool recipe_has_spare_work(const Recipe *recipe) {
    return recipe->work < APPROX_MAX_WORK / 16;
}

bool recipe_check_limits(const Recipe *recipe, GError **error) {
    if (recipe->steps->len > APPROX_MAX_STEPS)
        return FAIL(error, ERROR_LIMIT, "`approx` takes formulas of at most %d operations",
                    APPROX_MAX_STEPS);
    if (recipe->work > APPROX_MAX_WORK)
        return FAIL(error, ERROR_LIMIT,
                    "`approx` proved no bound within its limit of %d interval evaluations: "
                    "allow a larger eps, or narrow the domain",
                    APPROX_MAX_WORK);
    return stop_check(recipe->arena, error);
}

const fmpq *step_rational_value(const RecipeStep *step) {
    return step->kind == SCALAR_CONSTANT && interval_is_point(step->range) ? step->range.low : NULL;
}

bool step_is_integer(const RecipeStep *step) {
    const fmpq *value = step_rational_value(step);
    return value && fmpz_is_one(fmpq_denref(value));
}

static guint step_hash(const void *key) {
    const RecipeStep *step = key;
    guint hash = hash_combine(step->kind, step->exponent ? step->exponent->id : 0);
    for (size_t i = 0; i < step->count; i++)
        hash = hash_combine(hash, step->operands[i]->id);
    for (size_t i = 0; i < step->sum.count; i++)
        hash = hash_combine(hash, rational_hash(step->sum.weights + i));
    return hash_combine(
        hash, rational_hash(step->kind == SCALAR_CONSTANT ? step->range.low : step->sum.bias));
}

static gboolean step_equal(const void *left, const void *right) {
    const RecipeStep *a = left, *b = right;
    if (a->kind != b->kind || a->count != b->count || a->exponent != b->exponent)
        return false;
    // Two enclosures that are equal may still hold different numbers.
    if (a->kind == SCALAR_CONSTANT)
        return interval_is_point(a->range) && interval_is_point(b->range) &&
               fmpq_equal(a->range.low, b->range.low);
    for (size_t i = 0; i < a->count; i++)
        if (a->operands[i] != b->operands[i])
            return false;
    return linear_form_equal(a->sum, b->sum);
}

static RecipeStep *add_step(Recipe *recipe, const RecipeStep *key, Interval range) {
    Arena *arena = recipe->arena;
    if (!recipe->steps) {
        recipe->steps = arena_pointer_array(arena);
        recipe->interned = arena_hash_table(arena, step_hash, step_equal);
    }
    RecipeStep *step = arena_copy(arena, key, 1, sizeof *key);
    step->id = recipe->steps->len;
    step->operands = arena_copy(arena, key->operands, key->count, sizeof *key->operands);
    step->range = step->value = interval_copy(arena, range);
    step->origin = recipe->origin;
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    linear_sum_add(&sum, EXACT_ONE, key->sum);
    step->sum = linear_sum_take(&sum, arena);
    g_ptr_array_add(recipe->steps, step);
    if (step->kind != SCALAR_INPUT)
        g_hash_table_add(recipe->interned, step);
    return step;
}

RecipeStep *step_input(Recipe *recipe, Interval range) {
    RecipeStep *step =
        add_step(recipe, &(RecipeStep){.kind = SCALAR_INPUT, .sum.bias = EXACT_ZERO}, range);
    step->pivot = step;
    return step;
}

RecipeStep *step_constant(Recipe *recipe, Interval range) {
    RecipeStep key = {.kind = SCALAR_CONSTANT, .sum.bias = EXACT_ZERO, .range = range};
    RecipeStep *known = g_hash_table_lookup(recipe->interned, &key);
    return known ? known : add_step(recipe, &key, range);
}

RecipeStep *step_rational(Recipe *recipe, const fmpq *value) {
    return step_constant(recipe, interval_point(value));
}

static Interval operation_range(Arena *arena, const RecipeStep *step, slong bits) {
    if (step->kind == SCALAR_ADD) {
        Interval sum = interval_point(step->sum.bias);
        for (size_t i = 0; i < step->count; i++)
            sum = interval_add_scaled(arena, sum, step->sum.weights + i, step->operands[i]->value);
        return sum;
    }
    Interval x = step->operands[0]->value, y = step->operands[step->count - 1]->value;
    if (step_is_square(step))
        x = y = interval_abs(arena, x);
    if (step->exponent && !step_is_integer(step->exponent))
        x = interval_confine(x, interval_closed(EXACT_ZERO, NULL));
    return interval_apply(arena, step->kind, x, step->exponent ? step->exponent->range : y, bits);
}

bool step_enclose(Arena *arena, RecipeStep *step, slong bits) {
    Interval value = operation_range(arena, step, bits);
    if (!interval_is_bounded(value))
        return false;
    step->value = interval_shorten(arena, interval_closed(value.low, value.high), bits);
    return amount_at_most(hull_magnitude(step->value),
                          amount_shift(amount_of(1), APPROX_MAX_EXPONENT));
}

static RecipeStep *intern(Recipe *recipe, RecipeStep key) {
    RecipeStep *known = g_hash_table_lookup(recipe->interned, &key);
    if (known)
        return known;
    bool joins_values = false;
    for (size_t i = 0; i < key.count; i++) {
        RecipeStep *operand = key.operands[i];
        operand->value = operand->range;
        joins_values |= key.pivot && operand->pivot && key.pivot != operand->pivot;
        key.pivot = key.pivot ? key.pivot : operand->pivot;
    }
    g_autoptr(Arena) scratch = arena_new();
    recipe->work += key.count;
    if (!step_enclose(scratch, &key, recipe->bits + (key.pivot ? 0 : EXPRESSION_CONSTANT_BITS)))
        return NULL;
    if (!key.pivot || interval_is_point(key.value))
        return step_constant(recipe, key.value);
    RecipeStep *step = add_step(recipe, &key, key.value);
    if (joins_values)
        step->pivot = step;
    return step;
}

RecipeStep *step_sum(Recipe *recipe, LinearForm normalized) {
    if (normalized.count == 1 && fmpq_is_one(normalized.weights) && fmpq_is_zero(normalized.bias))
        return recipe_step(recipe, normalized.indices[0]);
    g_autofree RecipeStep **operands = g_new(RecipeStep *, normalized.count);
    for (size_t i = 0; i < normalized.count; i++)
        operands[i] = recipe_step(recipe, normalized.indices[i]);
    return intern(recipe, (RecipeStep){.kind = SCALAR_ADD,
                                       .count = normalized.count,
                                       .operands = operands,
                                       .sum = normalized});
}

RecipeStep *step_apply(Recipe *recipe, ScalarOp kind, RecipeStep *left, RecipeStep *right) {
    bool binary = kind == SCALAR_MAX || kind == SCALAR_MULTIPLY;
    if (!left || (binary && !right))
        return NULL;
    // Both binary operations commute.
    bool swap = binary && left->id > right->id;
    RecipeStep *operands[] = {swap ? right : left, swap ? left : right};
    return intern(recipe, (RecipeStep){.kind = kind,
                                       .count = binary && left != right ? 2 : 1,
                                       .operands = operands,
                                       .sum.bias = EXACT_ZERO});
}

RecipeStep *step_power(Recipe *recipe, RecipeStep *base, const RecipeStep *exponent) {
    return intern(recipe, (RecipeStep){.kind = SCALAR_POWER,
                                       .count = 1,
                                       .operands = &base,
                                       .exponent = exponent,
                                       .sum.bias = EXACT_ZERO});
}
