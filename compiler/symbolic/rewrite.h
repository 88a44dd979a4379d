// Replacing parts of a formula.
#pragma once

#include "symbolic/formula.h"

// What a part becomes, or NULL to look inside it. A binder's index is a variable of its own there.
typedef const Formula *FormulaRule(void *data, const Formula *part);

// Applies the rule from the root down.
const Formula *formula_rewrite(Algebra *algebra, const Formula *formula, FormulaRule *rule,
                               void *data);
