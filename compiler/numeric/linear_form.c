// Sums are appended to freely and tidied on request, which takes one pass if they are in order.
#include "numeric/linear_form.h"

#include <string.h>

bool linear_form_same_indices(LinearForm a, LinearForm b) {
    return a.count == b.count &&
           (a.count == 0 || memcmp(a.indices, b.indices, a.count * sizeof(uint32_t)) == 0);
}

bool linear_form_equal(LinearForm a, LinearForm b) {
    return linear_form_same_indices(a, b) && fmpq_equal(a.bias, b.bias) &&
           rationals_equal(a.weights, b.weights, a.count);
}

// Of indices, or of anything that begins with one.
static int compare_indices(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

const fmpq *linear_form_weight(LinearForm form, uint32_t index) {
    const uint32_t *found =
        form.count ? bsearch(&index, form.indices, form.count, sizeof index, compare_indices)
                   : NULL;
    return found ? form.weights + (found - form.indices) : NULL;
}

void linear_sum_clear(LinearSum *sum) {
    for (uint32_t i = 0; i < sum->count; i++)
        fmpq_clear(sum->weights + i);
    g_free(sum->indices);
    g_free(sum->weights);
    fmpq_clear(&sum->bias);
    *sum = (LinearSum)LINEAR_SUM_ZERO;
}

void linear_sum_init_in(Arena *arena, LinearSum *sum) {
    *sum = (LinearSum)LINEAR_SUM_ZERO;
    arena_defer(arena, (GDestroyNotify)linear_sum_clear, sum);
}

void linear_sum_append_product(LinearSum *sum, uint32_t index, const fmpq *a, const fmpq *b) {
    if (sum->count == sum->capacity) {
        sum->capacity = 2 * sum->capacity + 2;
        sum->indices = g_renew(uint32_t, sum->indices, sum->capacity);
        sum->weights = g_renew(fmpq, sum->weights, sum->capacity);
    }
    fmpq *weight = sum->weights + sum->count;
    sum->indices[sum->count++] = index;
    fmpq_init(weight);
    if (fmpq_is_pm1(b))
        (fmpq_is_one(b) ? fmpq_set : fmpq_neg)(weight, a);
    else if (fmpq_is_pm1(a))
        (fmpq_is_one(a) ? fmpq_set : fmpq_neg)(weight, b);
    else
        fmpq_mul(weight, a, b);
}

void linear_sum_add(LinearSum *sum, const fmpq *factor, LinearForm form) {
    for (uint32_t i = 0; i < form.count; i++)
        linear_sum_append_product(sum, form.indices[i], factor, form.weights + i);
    if (fmpq_is_zero(form.bias))
        return;
    if (fmpq_is_zero(&sum->bias) && fmpq_is_one(factor))
        fmpq_set(&sum->bias, form.bias);
    else if (fmpq_is_pm1(factor))
        (fmpq_is_one(factor) ? fmpq_add : fmpq_sub)(&sum->bias, &sum->bias, form.bias);
    else
        fmpq_addmul(&sum->bias, factor, form.bias);
}

static void sort_terms(LinearSum *sum) {
    typedef struct {
        uint32_t index;
        fmpq weight;
    } LinearTerm;
    g_autofree LinearTerm *terms = g_new(LinearTerm, sum->count);
    for (uint32_t i = 0; i < sum->count; i++)
        terms[i] = (LinearTerm){sum->indices[i], sum->weights[i]};
    qsort(terms, sum->count, sizeof *terms, compare_indices);
    for (uint32_t i = 0; i < sum->count; i++) {
        sum->indices[i] = terms[i].index;
        sum->weights[i] = terms[i].weight;
    }
}

LinearForm linear_sum_normalize(LinearSum *sum) {
    uint32_t ordered = 1, kept = 0;
    while (ordered < sum->count && sum->indices[ordered - 1] <= sum->indices[ordered])
        ordered++;
    if (ordered < sum->count)
        sort_terms(sum);
    for (uint32_t i = 0; i < sum->count; i++) {
        fmpq *weight = sum->weights + i;
        if (i + 1 < sum->count && sum->indices[i + 1] == sum->indices[i]) {
            fmpq_add(weight + 1, weight + 1, weight);
            fmpq_clear(weight);
        } else if (!fmpq_is_zero(weight)) {
            sum->indices[kept] = sum->indices[i];
            sum->weights[kept++] = *weight;
        }
    }
    sum->count = kept;
    return (LinearForm){kept, sum->indices, sum->weights, &sum->bias};
}

LinearForm linear_sum_take(LinearSum *sum, Arena *arena) {
    uint32_t count = linear_sum_normalize(sum).count;
    fmpq *numbers = arena_rationals(arena, count + 1);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = sum->weights[i];
    fmpq_swap(numbers + count, &sum->bias);
    sum->count = 0;
    return (LinearForm){count, arena_copy(arena, sum->indices, count, sizeof(uint32_t)), numbers,
                        numbers + count};
}
