#include "symbolic/support.h"

// Adds the values of `variable` outside which `x`, a weight or a condition, is zero or false. False
// if unknown.
static bool find_support(Algebra *algebra, const Formula *x, const Formula *variable,
                         GPtrArray *values, int depth) {
    const Formula *slope = NULL, *rest = NULL;
    guint known = values->len;
    if (formula_is_zero(x) || depth == 0)
        return formula_is_zero(x);
    switch (x->kind) {
    case FORMULA_IS_ZERO:
        if (!split_linear(algebra, x->args[0], variable, &slope, &rest) ||
            slope->kind != FORMULA_NUMBER || formula_is_zero(slope))
            return false;
        formulas_add(values, formula_negate(algebra, formula_divide(algebra, rest, slope)));
        return true;
    case FORMULA_ADD:
    case FORMULA_OR:
        for (size_t i = 0; i < x->count; i++)
            if (!find_support(algebra, x->args[i], variable, values, depth - 1))
                return false;
        return true;
    case FORMULA_MULTIPLY:
    case FORMULA_AND:
    case FORMULA_IF:
        for (size_t i = 0; i < (x->kind == FORMULA_IF ? 2 : x->count); i++) {
            if (find_support(algebra, x->args[i], variable, values, depth - 1))
                return x->kind != FORMULA_IF ||
                       find_support(algebra, x->args[2], variable, values, depth - 1);
            g_ptr_array_set_size(values, (gint)known);
        }
        return false;
    default:
        return false;
    }
}

const GPtrArray *formula_support(Algebra *algebra, const Formula *x, const Formula *variable) {
    enum { SEARCH_DEPTH = 10 };
    GPtrArray *values = arena_pointer_array(algebra_arena(algebra));
    return find_support(algebra, x, variable, values, SEARCH_DEPTH) ? values : NULL;
}
