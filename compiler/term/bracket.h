// Arithmetic on pairs of formulas that enclose a count. Counts are never negative.
#pragma once

#include "term/map_bound.h"
#include "term/measure.h"

static inline Bracket bracket_exactly(const Formula *value) {
    return (Bracket){value, value};
}

Bracket bracket_up_to(Setting setting, const Formula *high);
Bracket bracket_add(Setting setting, Bracket a, Bracket b);
Bracket bracket_multiply(Setting setting, Bracket a, Bracket b);
// Encloses both counts.
Bracket bracket_hull(Setting setting, Bracket a, Bracket b);
Bracket bracket_choose(Setting setting, const Formula *condition, Bracket a, Bracket b);
// The count where the condition holds, and else 0.
Bracket bracket_if(Setting setting, const Formula *condition, Bracket a);
Bracket bracket_replace(Setting setting, Bracket a, const Formula *index, const Formula *value);
Bracket bracket_simplify(Setting setting, Bracket a);
Bracket bracket_sum(Setting setting, IndexRange range, Bracket each);
// Encloses the count at each index of a range that is not empty.
Bracket bracket_hull_over(Setting setting, IndexRange range, Bracket each);
// With `cap` as its high end too, unless that only makes the formula longer.
Bracket bracket_cap(Setting setting, Bracket a, const Formula *cap);
