// Code computes both branches of a select. Under a comparison of some t with a constant, each is
// given only values of t near those that take it, so that the other one neither overflows nor
// leaves its domain. The formula's value does not change.
#pragma once

#include "numeric/expression.h"

// Replaces the formulas, which are of one table, by equal ones of `table`.
void ir_guard_branches(Expressions *table, const Expression **formulas, size_t count);
