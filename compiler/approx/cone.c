// Collects the steps between a top and its leaves, and evaluates them in order.
#include "approx/cone.h"

static int compare_ids(const void *left, const void *right) {
    const RecipeStep *a = *(RecipeStep *const *)left, *b = *(RecipeStep *const *)right;
    return (a->id > b->id) - (a->id < b->id);
}

Cone cone_of(Recipe *recipe, RecipeStep *top, const RecipeStep *leaf) {
    Cone cone = {recipe, top, g_ptr_array_new(), g_ptr_array_new(), true, 0};
    size_t mark = ++recipe->visits;
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, top);
    while (pending->len > 0) {
        RecipeStep *step = g_ptr_array_steal_index(pending, pending->len - 1);
        if (step->kind == SCALAR_CONSTANT)
            continue;
        if (step->visit == mark) {
            cone.tree = false;
        } else if (step == leaf || step->kind == SCALAR_INPUT) {
            g_ptr_array_add(cone.leaves, step);
        } else {
            g_ptr_array_add(cone.steps, step);
            cone.weight += step->count;
            for (size_t i = 0; i < step->count; i++)
                g_ptr_array_add(pending, step->operands[i]);
        }
        step->visit = mark;
    }
    g_ptr_array_sort(cone.leaves, compare_ids);
    g_ptr_array_sort(cone.steps, compare_ids);
    recipe->work += cone.weight / 16;
    return cone;
}

void cone_clear(Cone *cone) {
    g_clear_pointer(&cone->leaves, g_ptr_array_unref);
    g_clear_pointer(&cone->steps, g_ptr_array_unref);
}

const Interval *cone_enclose(const Cone *cone, const Interval *box, slong bits) {
    cone->recipe->work += cone->weight * (1 + bits / 256);
    arena_reset(cone->recipe->values);
    for (size_t i = 0; i < cone->leaves->len; i++)
        cone_leaf(cone, i)->value = box[i];
    for (size_t i = 0; i < cone->steps->len; i++) {
        RecipeStep *step = g_ptr_array_index(cone->steps, i);
        if (!step_enclose(cone->recipe->values, step, bits))
            return NULL;
        // This keeps arguments in their domains. The top is left alone: its range may hold only
        // on the part of the leaf's range that the inputs reach.
        if (step != cone->top)
            step->value = interval_confine(step->value, step->range);
    }
    return &cone->top->value;
}
