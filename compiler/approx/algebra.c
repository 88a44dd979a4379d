// Long products and maxima become balanced trees, equal factors become squares, and the parts of
// a sum or product that depend on one value are gathered, so that one table can stand for them.
#include "approx/algebra.h"

#include "approx/subdivide.h"
#include "numeric/rational.h"

// Opening any other sum would make the network carry its terms one by one.
static bool is_worth_opening(const Step *step) {
    for (size_t i = 0; step->count > 1 && i < step->count; i++)
        if (step->operands[i]->kind != STEP_INPUT)
            return false;
    return step->kind == STEP_SUM;
}

void algebra_add(Combination *sum, const fmpq *weight, const Step *step) {
    const fmpq *value = step_rational_value(step);
    if (value)
        fmpq_addmul(&sum->constant, weight, value);
    else if (is_worth_opening(step))
        combination_add_scaled(sum, weight, &step->sum);
    else
        combination_append(sum, step->id, weight);
}

// Constants come last.
static int compare_by_pivot(const void *left, const void *right) {
    const Step *a = *(Step *const *)left, *b = *(Step *const *)right;
    size_t first = a->pivot ? a->pivot->id : SIZE_MAX, second = b->pivot ? b->pivot->id : SIZE_MAX;
    if (first != second)
        return first < second ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_summands_by_pivot(const void *left, const void *right, void *recipe) {
    const Step *a = recipe_step(recipe, ((const Summand *)left)->index);
    const Step *b = recipe_step(recipe, ((const Summand *)right)->index);
    return compare_by_pivot(&a, &b);
}

// Appends the summands as one step of their own.
static bool append_group(Recipe *recipe, Combination *sum, Summand *summands, size_t count) {
    Step *group = step_sum(recipe, &(Combination){summands, count, count, {0, 1}});
    if (!group)
        return false;
    subdivide_range(recipe, group);
    combination_append(sum, group->id, &(fmpq){1, 1});
    return true;
}

Step *algebra_sum(Recipe *recipe, Combination *sum) {
    combination_normalize(sum);
    Summand *summands = sum->summands;
    if (sum->count > 1)
        g_qsort_with_data(summands, sum->count, sizeof *summands, compare_summands_by_pivot,
                          recipe);
    g_auto(Combination) grouped = COMBINATION_ZERO;
    fmpq_set(&grouped.constant, &sum->constant);
    for (size_t start = 0, end = 0; start < sum->count; start = end) {
        const Step *pivot = recipe_step(recipe, summands[start].index)->pivot;
        while (end < sum->count && recipe_step(recipe, summands[end].index)->pivot == pivot)
            end++;
        if (end - start == 1 || end - start == sum->count) {
            for (size_t i = start; i < end; i++)
                combination_append(&grouped, summands[i].index, &summands[i].weight);
        } else if (!append_group(recipe, &grouped, summands + start, end - start)) {
            return NULL;
        }
    }
    combination_normalize(&grouped);
    return step_sum(recipe, &grouped);
}

// factor * step + shift
static Step *line(Recipe *recipe, const fmpq *factor, const Step *step, const fmpq *shift) {
    if (!step)
        return NULL;
    g_auto(Combination) sum = COMBINATION_ZERO;
    fmpq_set(&sum.constant, shift);
    algebra_add(&sum, factor, step);
    return algebra_sum(recipe, &sum);
}

Step *algebra_scale(Recipe *recipe, const fmpq *factor, const Step *step) {
    return line(recipe, factor, step, &(fmpq){0, 1});
}

// A step, as slope * base + shift.
typedef struct {
    Step *base;
    const fmpq *slope, *shift;
} Line;

static Line line_of(Step *step) {
    static const fmpq zero = {0, 1}, one = {1, 1};
    if (step->kind == STEP_SUM && step->count == 1)
        return (Line){step->operands[0], &step->sum.summands->weight, &step->sum.constant};
    return (Line){step, &one, &zero};
}

static Step *square(Recipe *recipe, Step *step) {
    if (step)
        subdivide_range(recipe, step);
    return step_apply(recipe, STEP_SQUARE, step, NULL);
}

// With a = y + p and b = r(y + q): ab = r((y + h)^2 + pq - h^2) for h = (p + q) / 2. Unlike the
// product of two intervals, that has its exact range, and it takes one square instead of two.
static Step *complete_square(Recipe *recipe, Line a, Line b) {
    g_auto(Rational) r = RATIONAL_ZERO, q = RATIONAL_ZERO, h = RATIONAL_ZERO;
    fmpq_div(r, b.slope, a.slope);
    fmpq_div(q, b.shift, r);
    fmpq_add(h, a.shift, q);
    rational_shift(h, h, -1);
    Step *squared = square(recipe, line(recipe, a.slope, a.base, h));
    fmpq_mul(q, q, a.shift);
    fmpq_submul(q, h, h);
    fmpq_mul(q, q, r);
    return line(recipe, r, squared, q);
}

Step *algebra_multiply(Recipe *recipe, Step *a, Step *b) {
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
    return step_apply(recipe, STEP_PRODUCT, a, b);
}

Step *algebra_natural_power(Recipe *recipe, Step *base, const fmpz_t exponent) {
    Step *power = step_rational(recipe, &(fmpq){1, 1});
    for (slong bit = (slong)fmpz_bits(exponent) - 1; bit >= 0; bit--) {
        power = square(recipe, power);
        if (fmpz_tstbit(exponent, bit))
            power = algebra_multiply(recipe, power, base);
    }
    return power;
}

typedef Step *Join(Recipe *recipe, Step *a, Step *b);

static Step *balance(Recipe *recipe, Join *join, Step **steps, size_t count) {
    if (count == 1)
        return steps[0];
    size_t half = (count + 1) / 2;
    Step *left = balance(recipe, join, steps, half);
    return join(recipe, left, balance(recipe, join, steps + half, count - half));
}

// The product of sorted steps, in which runs of one step are powers.
static Step *multiply_runs(Recipe *recipe, Step **steps, size_t count) {
    size_t runs = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && steps[end] == steps[start])
            end++;
        steps[runs++] = algebra_natural_power(recipe, steps[start], &(fmpz){end - start});
    }
    return balance(recipe, algebra_multiply, steps, runs);
}

Step *algebra_product(Recipe *recipe, GPtrArray *factors) {
    g_ptr_array_sort(factors, compare_by_pivot);
    Step **steps = (Step **)factors->pdata, *product = step_rational(recipe, &(fmpq){1, 1});
    size_t groups = 0;
    for (size_t start = 0, end = 0; start < factors->len; start = end) {
        const Step *pivot = steps[start]->pivot;
        while (end < factors->len && steps[end]->pivot == pivot)
            end++;
        Step *group = multiply_runs(recipe, steps + start, end - start);
        if (pivot)
            steps[groups++] = group;
        else
            product = algebra_multiply(recipe, product, group);
    }
    if (groups == 0)
        return product;
    return algebra_multiply(recipe, product, balance(recipe, algebra_multiply, steps, groups));
}

static Step *larger(Recipe *recipe, Step *a, Step *b) {
    if (!a || !b)
        return NULL;
    if (a == b || fmpq_cmp(&a->range->low, &b->range->high) >= 0)
        return a;
    if (fmpq_cmp(&b->range->low, &a->range->high) >= 0)
        return b;
    return step_apply(recipe, STEP_MAX, a, b);
}

Step *algebra_maximum(Recipe *recipe, GPtrArray *steps) {
    return balance(recipe, larger, (Step **)steps->pdata, steps->len);
}

Step *algebra_abs(Recipe *recipe, Step *step) {
    if (fmpq_sgn(&step->range->low) >= 0)
        return step;
    if (fmpq_sgn(&step->range->high) <= 0)
        return algebra_scale(recipe, &(fmpq){-1, 1}, step);
    return step_apply(recipe, STEP_ABS, step, NULL);
}
