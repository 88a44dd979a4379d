// An exact count has one formula at both ends, and is worked on once.
#include "term/bracket.h"

#include "symbolic/algebra.h"
#include "symbolic/interval.h"
#include "symbolic/prove.h"

static bool is_exact(Bracket a) {
    return a.low == a.high;
}

static Bracket apply(Setting setting, FormulaKind kind, Bracket a, Bracket b) {
    const Formula *high = formula_binary(setting.algebra, kind, a.high, b.high);
    bool exact = is_exact(a) && is_exact(b);
    return (Bracket){exact ? high : formula_binary(setting.algebra, kind, a.low, b.low), high};
}

Bracket bracket_up_to(Setting setting, const Formula *high) {
    return (Bracket){formula_integer(setting.algebra, 0), high};
}

Bracket bracket_add(Setting setting, Bracket a, Bracket b) {
    return apply(setting, FORMULA_ADD, a, b);
}

Bracket bracket_multiply(Setting setting, Bracket a, Bracket b) {
    return apply(setting, FORMULA_MULTIPLY, a, b);
}

Bracket bracket_hull(Setting setting, Bracket a, Bracket b) {
    return (Bracket){formula_binary(setting.algebra, FORMULA_MIN, a.low, b.low),
                     larger_of(setting, a.high, b.high)};
}

Bracket bracket_choose(Setting setting, const Formula *condition, Bracket a, Bracket b) {
    return (Bracket){formula_if(setting.algebra, condition, a.low, b.low),
                     formula_if(setting.algebra, condition, a.high, b.high)};
}

Bracket bracket_if(Setting setting, const Formula *condition, Bracket a) {
    return bracket_choose(setting, condition, a,
                          bracket_exactly(formula_integer(setting.algebra, 0)));
}

Bracket bracket_replace(Setting setting, Bracket a, const Formula *index, const Formula *value) {
    return (Bracket){formula_replace(setting.algebra, a.low, index, value),
                     formula_replace(setting.algebra, a.high, index, value)};
}

// 2*floor(n/2) + mod(n, 2) is n, as when inputs are taken in pairs.
static const Formula *without_remainders(Algebra *algebra, const Formula *x) {
    for (size_t i = 0; x->kind == FORMULA_ADD && i < x->count; i++) {
        const Formula *atom = monomial_part(algebra, x->args[i]);
        if (atom->kind != FORMULA_MOD)
            continue;
        const Formula *a = atom->args[0], *b = atom->args[1];
        const Formula *whole = formula_unary(algebra, FORMULA_FLOOR, formula_divide(algebra, a, b));
        const Formula *zero = formula_subtract(
            algebra, a, formula_add(algebra, atom, formula_multiply(algebra, b, whole)));
        const Formula *other = formula_add(
            algebra, x, formula_multiply(algebra, coefficient_part(algebra, x->args[i]), zero));
        if (!formula_is_zero(coefficient_of(algebra, x, whole)))
            return other;
    }
    return x;
}

static const Formula *simplify(Setting setting, const Formula *x) {
    return formula_simplify(setting.algebra, without_remainders(setting.algebra, x),
                            setting.assumptions);
}

Bracket bracket_simplify(Setting setting, Bracket a) {
    return (Bracket){simplify(setting, a.low), simplify(setting, a.high)};
}

Bracket bracket_sum(Setting setting, IndexRange range, Bracket each) {
    const Formula *high = formula_over(setting.algebra, FORMULA_SUM_OVER, range, each.high);
    return (Bracket){
        is_exact(each) ? high : formula_over(setting.algebra, FORMULA_SUM_OVER, range, each.low),
        high};
}

Bracket bracket_hull_over(Setting setting, IndexRange range, Bracket each) {
    Algebra *algebra = setting.algebra;
    const Formula *low = each.low, *zero = formula_integer(algebra, 0);
    if (formula_depends_on(low, range.index)) {
        low = formula_negate(algebra, bound_over_range(algebra, range, formula_negate(algebra, low),
                                                       setting.assumptions));
        low = low->binders ? zero : larger_of(setting, zero, low);
    }
    return (Bracket){low, bound_over_range(algebra, range, each.high, setting.assumptions)};
}

Bracket bracket_cap(Setting setting, Bracket a, const Formula *cap) {
    Algebra *algebra = setting.algebra;
    // The counts of an unknown network are left bare, so that they cancel against its total.
    if (is_exact(a) || a.high->opaque)
        return a;
    const Formula *least = formula_simplify(
        algebra, formula_binary(algebra, FORMULA_MIN, a.high, cap), setting.assumptions);
    if (least->kind == FORMULA_MIN && (formula_is_closed(a.high) || formula_is_closed(cap)))
        least = formula_is_closed(cap) ? cap : a.high;
    return (Bracket){a.low, least};
}
