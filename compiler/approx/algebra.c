// Long products and maxima become balanced trees, equal factors become squares, and the parts of
// a sum or product that depend on one value are gathered, so that one table can stand for them.
#include "approx/algebra.h"

#include "approx/subdivide.h"
#include "numeric/rational.h"

// Opening any other sum would make the network carry its terms one by one.
static bool is_worth_opening(const RecipeStep *step) {
    for (size_t i = 0; step->count > 1 && i < step->count; i++)
        if (step->operands[i]->kind != SCALAR_INPUT)
            return false;
    return step->kind == SCALAR_ADD;
}

void algebra_add(LinearSum *sum, const fmpq *weight, const RecipeStep *step) {
    const fmpq *value = step_rational_value(step);
    if (value)
        fmpq_addmul(&sum->bias, weight, value);
    else if (is_worth_opening(step))
        linear_sum_add(sum, weight, step->sum);
    else
        linear_sum_append(sum, step->id, weight);
}

// Constants come last.
static int compare_by_pivot(const void *left, const void *right) {
    const RecipeStep *a = *(RecipeStep *const *)left, *b = *(RecipeStep *const *)right;
    size_t first = a->pivot ? a->pivot->id : SIZE_MAX, second = b->pivot ? b->pivot->id : SIZE_MAX;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

// Steps of one pivot become a step of their own, unless they are the whole sum.
RecipeStep *algebra_sum(Recipe *recipe, LinearSum *sum) {
    LinearForm whole = linear_sum_normalize(sum);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (size_t i = 0; i < whole.count; i++)
        g_ptr_array_add(sorted, recipe_step(recipe, whole.indices[i]));
    g_ptr_array_sort(sorted, compare_by_pivot);
    RecipeStep **steps = (RecipeStep **)sorted->pdata;
    g_auto(LinearSum) grouped = LINEAR_SUM_ZERO;
    fmpq_set(&grouped.bias, whole.bias);
    for (size_t start = 0, end = 0; start < whole.count; start = end) {
        g_auto(LinearSum) part = LINEAR_SUM_ZERO;
        for (; end < whole.count && steps[end]->pivot == steps[start]->pivot; end++)
            linear_sum_append(&part, steps[end]->id, linear_form_weight(whole, steps[end]->id));
        if (part.count == 1 || part.count == whole.count) {
            linear_sum_add(&grouped, EXACT_ONE, linear_sum_normalize(&part));
            continue;
        }
        RecipeStep *group = step_sum(recipe, linear_sum_normalize(&part));
        if (!group)
            return NULL;
        subdivide_range(recipe, group);
        linear_sum_append(&grouped, group->id, EXACT_ONE);
    }
    return step_sum(recipe, linear_sum_normalize(&grouped));
}

// factor * step + shift
static RecipeStep *line(Recipe *recipe, const fmpq *factor, const RecipeStep *step,
                        const fmpq *shift) {
    if (!step)
        return NULL;
    g_auto(LinearSum) sum = LINEAR_SUM_ZERO;
    fmpq_set(&sum.bias, shift);
    algebra_add(&sum, factor, step);
    return algebra_sum(recipe, &sum);
}

RecipeStep *algebra_scale(Recipe *recipe, const fmpq *factor, const RecipeStep *step) {
    return line(recipe, factor, step, &(fmpq){0, 1});
}

// A step, as slope * base + shift.
typedef struct {
    RecipeStep *base;
    const fmpq *slope, *shift;
} Line;

static Line line_of(RecipeStep *step) {
    static const fmpq zero = {0, 1}, one = {1, 1};
    if (step->kind == SCALAR_ADD && step->count == 1)
        return (Line){step->operands[0], step->sum.weights, step->sum.bias};
    return (Line){step, &one, &zero};
}

static RecipeStep *square(Recipe *recipe, RecipeStep *step) {
    if (step)
        subdivide_range(recipe, step);
    return step_apply(recipe, SCALAR_MULTIPLY, step, step);
}

// With a = y + p and b = r(y + q): ab = r((y + h)^2 + pq - h^2) for h = (p + q) / 2. Unlike the
// product of two intervals, that has its exact range, and it takes one square instead of two.
static RecipeStep *complete_square(Recipe *recipe, Line a, Line b) {
    g_auto(Rational) r = RATIONAL_ZERO, q = RATIONAL_ZERO, h = RATIONAL_ZERO;
    fmpq_div(r, b.slope, a.slope);
    fmpq_div(q, b.shift, r);
    fmpq_add(h, a.shift, q);
    rational_shift(h, h, -1);
    RecipeStep *squared = square(recipe, line(recipe, a.slope, a.base, h));
    fmpq_mul(q, q, a.shift);
    fmpq_submul(q, h, h);
    fmpq_mul(q, q, r);
    return line(recipe, r, squared, q);
}

RecipeStep *algebra_multiply(Recipe *recipe, RecipeStep *a, RecipeStep *b) {
    if (!a || !b)
        return NULL;
    if (step_rational_value(a))
        return algebra_scale(recipe, step_rational_value(a), b);
    if (step_rational_value(b))
        return algebra_scale(recipe, step_rational_value(b), a);
    if (line_of(a).base == line_of(b).base)
        return complete_square(recipe, line_of(a), line_of(b));
    subdivide_range(recipe, a);
    subdivide_range(recipe, b);
    return step_apply(recipe, SCALAR_MULTIPLY, a, b);
}

RecipeStep *algebra_natural_power(Recipe *recipe, RecipeStep *base, const fmpz_t exponent) {
    RecipeStep *power = step_rational(recipe, &(fmpq){1, 1});
    for (slong bit = (slong)fmpz_bits(exponent) - 1; bit >= 0; bit--) {
        power = square(recipe, power);
        if (fmpz_tstbit(exponent, bit))
            power = algebra_multiply(recipe, power, base);
    }
    return power;
}

typedef RecipeStep *Join(Recipe *recipe, RecipeStep *a, RecipeStep *b);

static RecipeStep *balance(Recipe *recipe, Join *join, RecipeStep **steps, size_t count) {
    if (count == 1)
        return steps[0];
    size_t half = (count + 1) / 2;
    RecipeStep *left = balance(recipe, join, steps, half);
    return join(recipe, left, balance(recipe, join, steps + half, count - half));
}

// The product of sorted steps, in which runs of one step are powers.
static RecipeStep *multiply_runs(Recipe *recipe, RecipeStep **steps, size_t count) {
    size_t runs = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && steps[end] == steps[start])
            end++;
        steps[runs++] = algebra_natural_power(recipe, steps[start], &(fmpz){end - start});
    }
    return balance(recipe, algebra_multiply, steps, runs);
}

RecipeStep *algebra_product(Recipe *recipe, GPtrArray *factors) {
    g_ptr_array_sort(factors, compare_by_pivot);
    RecipeStep **steps = (RecipeStep **)factors->pdata,
               *product = step_rational(recipe, &(fmpq){1, 1});
    size_t groups = 0;
    for (size_t start = 0, end = 0; start < factors->len; start = end) {
        const RecipeStep *pivot = steps[start]->pivot;
        while (end < factors->len && steps[end]->pivot == pivot)
            end++;
        RecipeStep *group = multiply_runs(recipe, steps + start, end - start);
        if (pivot)
            steps[groups++] = group;
        else
            product = algebra_multiply(recipe, product, group);
    }
    if (groups == 0)
        return product;
    return algebra_multiply(recipe, product, balance(recipe, algebra_multiply, steps, groups));
}

static RecipeStep *larger(Recipe *recipe, RecipeStep *a, RecipeStep *b) {
    if (!a || !b)
        return NULL;
    if (a == b || fmpq_cmp(a->range.low, b->range.high) >= 0)
        return a;
    if (fmpq_cmp(b->range.low, a->range.high) >= 0)
        return b;
    return step_apply(recipe, SCALAR_MAX, a, b);
}

RecipeStep *algebra_maximum(Recipe *recipe, GPtrArray *steps) {
    return balance(recipe, larger, (RecipeStep **)steps->pdata, steps->len);
}

RecipeStep *algebra_abs(Recipe *recipe, RecipeStep *step) {
    if (fmpq_sgn(step->range.low) >= 0)
        return step;
    if (fmpq_sgn(step->range.high) <= 0)
        return algebra_scale(recipe, &(fmpq){-1, 1}, step);
    return step_apply(recipe, SCALAR_ABS, step, NULL);
}
