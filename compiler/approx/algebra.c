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

void algebra_add(LinearForm *sum, const fmpq *weight, const RecipeStep *step) {
    const fmpq *value = step_rational_value(step);
    if (value)
        fmpq_addmul(&sum->constant, weight, value);
    else if (is_worth_opening(step))
        linear_form_add_scaled(sum, weight, &step->sum);
    else
        linear_form_append(sum, step->id, weight);
}

// Constants come last.
static int compare_by_pivot(const void *left, const void *right) {
    const RecipeStep *a = *(RecipeStep *const *)left, *b = *(RecipeStep *const *)right;
    size_t first = a->pivot ? a->pivot->id : SIZE_MAX, second = b->pivot ? b->pivot->id : SIZE_MAX;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_summands_by_pivot(const void *left, const void *right, void *recipe) {
    const RecipeStep *a = recipe_step(recipe, ((const LinearTerm *)left)->index);
    const RecipeStep *b = recipe_step(recipe, ((const LinearTerm *)right)->index);
    return compare_by_pivot(&a, &b);
}

// Appends the summands as one step of their own.
static bool append_group(Recipe *recipe, LinearForm *sum, LinearTerm *summands, size_t count) {
    RecipeStep *group = step_sum(recipe, &(LinearForm){summands, count, count, {0, 1}});
    if (!group)
        return false;
    subdivide_range(recipe, group);
    linear_form_append(sum, group->id, &(fmpq){1, 1});
    return true;
}

RecipeStep *algebra_sum(Recipe *recipe, LinearForm *sum) {
    linear_form_normalize(sum);
    LinearTerm *summands = sum->summands;
    if (sum->count > 1)
        g_qsort_with_data(summands, sum->count, sizeof *summands, compare_summands_by_pivot,
                          recipe);
    g_auto(LinearForm) grouped = LINEAR_FORM_ZERO;
    fmpq_set(&grouped.constant, &sum->constant);
    for (size_t start = 0, end = 0; start < sum->count; start = end) {
        const RecipeStep *pivot = recipe_step(recipe, summands[start].index)->pivot;
        while (end < sum->count && recipe_step(recipe, summands[end].index)->pivot == pivot)
            end++;
        if (end - start == 1 || end - start == sum->count) {
            for (size_t i = start; i < end; i++)
                linear_form_append(&grouped, summands[i].index, &summands[i].weight);
        } else if (!append_group(recipe, &grouped, summands + start, end - start)) {
            return NULL;
        }
    }
    linear_form_normalize(&grouped);
    return step_sum(recipe, &grouped);
}

// factor * step + shift
static RecipeStep *line(Recipe *recipe, const fmpq *factor, const RecipeStep *step,
                        const fmpq *shift) {
    if (!step)
        return NULL;
    g_auto(LinearForm) sum = LINEAR_FORM_ZERO;
    fmpq_set(&sum.constant, shift);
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
        return (Line){step->operands[0], &step->sum.summands->weight, &step->sum.constant};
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
