// Accounts for exact arithmetic, in steps of about one operation on short fractions. What a long
// number costs is worked out from its size before the operation is done.
#pragma once

#include "symbolic/formula.h"

// Of an addition, multiplication, remainder or power of two rationals, or else of comparing them.
double work_of_operation(FormulaKind kind, const fmpq *a, const fmpq *b);
// Of one product of two numbers of this many bits.
double work_of_product(double bits);

// Charges the steps to the sum in progress and to the whole run. False, and nothing is charged, if
// they are many and either lacks them.
bool work_afford(Algebra *algebra, double steps);
// The undefined formula that says so.
const Formula *work_refusal(Algebra *algebra);

// Work that a run can do without, such as a search, has an account of its own.
typedef struct {
    size_t work, allowed, formulas;
    int64_t solver_failures;
} WorkLoan;

WorkLoan work_lend(Algebra *algebra, size_t steps);
// Gives the run its account back. The result is the steps that were taken, new formulas included.
size_t work_repay(Algebra *algebra, WorkLoan loan);
