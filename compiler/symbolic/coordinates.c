// New variables in which rates are easier to compare: each has a range of its own, and leaves for
// infinity rather than for zero, so that its logarithm is positive.
#include "symbolic/region.h"

// Puts `value` for x. `facts` are about its new variable, and make `replaced` needless.
static const Formula *change_variable(Region *region, const Formula *goal, const Formula *x,
                                      const Formula *value, const Formula *facts,
                                      const Formula *replaced) {
    Algebra *algebra = region->algebra;
    const Formula *old = region->known;
    Operands kept = operands_of(FORMULA_AND, &old);
    region->known = algebra->truth;
    *region = region_where(*region, facts);
    for (size_t i = 0; i < kept.count; i++) {
        const Formula *fact = formula_replace(algebra, kept.items[i], x, value);
        if (kept.items[i] != replaced)
            *region = region_where(*region,
                                   fact == kept.items[i] ? fact : region_simplify(*region, fact));
    }
    return formula_replace(algebra, goal, x, value);
}

// Under 0 < x < y, x is y over a quotient above 1. A number y must be at most 1, and then counts
// as 1.
static const Formula *invert_variable(Region *region, const Formula *goal, const Formula *x) {
    Algebra *algebra = region->algebra;
    if (x->sort != SORT_REAL || !region_is_positive(*region, x))
        return goal;
    g_autoptr(GPtrArray) bounds = g_ptr_array_new();
    region_known_bounds(*region, x, SIDE_UPPER, bounds);
    if (bounds->len == 0 && region_sign(*region, formula_offset(algebra, x, -1)) < 0)
        formulas_add(bounds, algebra->one);
    const Formula *y = bounds->len == 1 ? bounds->pdata[0] : NULL;
    if (!y || y->kind == FORMULA_ADD || formula_depends_on(y, x))
        return goal;
    const Formula *quotient = formula_variable(algebra, "quotient", SORT_REAL);
    const Formula *change[] = {quotient, formula_divide(algebra, y, x), region->changes};
    region->changes = algebra_intern(algebra, FORMULA_LIST, change, region->changes ? 3 : 2);
    const Formula *(*below)(Algebra *, const Formula *, const Formula *) =
        region_is_positive(*region, formula_subtract(algebra, y, x)) ? formula_less
                                                                     : formula_at_most;
    const Formula *facts = formula_and(algebra, formula_less(algebra, algebra->zero, y),
                                       below(algebra, algebra->one, quotient));
    return change_variable(region, goal, x, formula_divide(algebra, y, quotient), facts,
                           below(algebra, x, y));
}

const Formula *coordinates_change(Region *region, const Formula *goal) {
    // A variable that was a bound on another may come to light, so there are two rounds.
    for (int round = 0; round < 2; round++) {
        const Variables *variables = goal->variables;
        for (size_t i = 0; i < variables->count; i++)
            goal = invert_variable(region, goal, variables->items[i]);
    }
    return goal;
}

const Formula *coordinates_restore(Region region, const Formula *x) {
    for (const Formula *change = region.changes; change;
         change = change->count == 3 ? change->args[2] : NULL)
        x = formula_replace(region.algebra, x, change->args[0], change->args[1]);
    return x;
}
