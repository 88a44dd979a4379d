// Sparse affine forms that are appended to freely and tidied on request.
#include "numeric/linear_form.h"

void linear_form_clear(LinearForm *combination) {
    for (size_t i = 0; i < combination->count; i++)
        fmpq_clear(&combination->summands[i].weight);
    g_free(combination->summands);
    fmpq_clear(&combination->constant);
    *combination = (LinearForm)LINEAR_FORM_ZERO;
}

void linear_form_init_in(Arena *arena, LinearForm *combination) {
    *combination = (LinearForm)LINEAR_FORM_ZERO;
    arena_defer(arena, (GDestroyNotify)linear_form_clear, combination);
}

void linear_form_append(LinearForm *combination, size_t index, const fmpq *weight) {
    LinearTerm summand = {index, {0, 1}};
    fmpq_set(&summand.weight, weight);
    if (combination->count == combination->capacity) {
        combination->capacity = 2 * combination->capacity + 2;
        combination->summands = g_renew(LinearTerm, combination->summands, combination->capacity);
    }
    combination->summands[combination->count++] = summand;
}

void linear_form_add_scaled(LinearForm *combination, const fmpq *factor, const LinearForm *other) {
    g_auto(Rational) weight = RATIONAL_ZERO;
    for (size_t i = 0; i < other->count; i++) {
        fmpq_mul(weight, factor, &other->summands[i].weight);
        linear_form_append(combination, other->summands[i].index, weight);
    }
    fmpq_addmul(&combination->constant, factor, &other->constant);
}

static int compare_summands(const void *left, const void *right) {
    const LinearTerm *a = left, *b = right;
    return (a->index > b->index) - (a->index < b->index);
}

void linear_form_normalize(LinearForm *combination) {
    LinearTerm *summands = combination->summands;
    if (combination->count > 1)
        qsort(summands, combination->count, sizeof *summands, compare_summands);
    size_t kept = 0;
    for (size_t i = 0; i < combination->count;) {
        LinearTerm total = summands[i++];
        for (; i < combination->count && summands[i].index == total.index; i++) {
            fmpq_add(&total.weight, &total.weight, &summands[i].weight);
            fmpq_clear(&summands[i].weight);
        }
        if (fmpq_is_zero(&total.weight))
            fmpq_clear(&total.weight);
        else
            summands[kept++] = total;
    }
    combination->count = kept;
}
