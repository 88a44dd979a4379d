// Recurrences: a function that is given in terms of its own values.
#pragma once

#include "symbolic/formula.h"

// head(formals) = step, wherever the assumptions hold. `step` holds calls of `head`.
typedef struct {
    const Formula *head;
    size_t count;
    const Formula *const *formals; // distinct variables
    const Formula *step, *assumptions;
    // `counter - origin` is a whole number that falls at each call. `counter` is a formal, and
    // `origin` is another, or 0.
    const Formula *counter, *origin;
} Recurrence;

// The values at single levels, with the other formals free. A level is a value of that difference.
typedef struct RecurrenceTable RecurrenceTable;
RecurrenceTable *recurrence_table_new(Algebra *algebra, const Recurrence *recurrence);
// NULL where the assumptions rule the level out, or if it takes too many steps.
const Formula *recurrence_value(RecurrenceTable *table, slong level);
// The least level that has a value, or -1 if no small one has.
slong recurrence_first_level(RecurrenceTable *table);
// `formula` at that level.
const Formula *recurrence_at_level(RecurrenceTable *table, const Formula *formula, slong level);
// The values themselves below `level`, and `formula` from there on. NULL if some are missing.
const Formula *recurrence_from_level(RecurrenceTable *table, slong level, const Formula *formula);
// Whether calls go down by a share of the level, and not by a few steps.
bool recurrence_halves(RecurrenceTable *table);
// Whether the formula holds a call of the head.
bool recurrence_occurs(Algebra *algebra, const Recurrence *recurrence, const Formula *formula);

// Guesses, which an induction has yet to prove. Each is NULL if none was found.

// A closed form that has the table's values.
const Formula *recurrence_guess(Algebra *algebra, const Recurrence *recurrence,
                                RecurrenceTable *table);
// A geometric sequence that lies above them.
const Formula *recurrence_guess_bound(Algebra *algebra, const Recurrence *recurrence,
                                      RecurrenceTable *table);

// The solution of a recurrence with one call, as a sum or a maximum over the chain of calls; NULL
// for any other. It needs no proof. Where the function is only at most `step`, pass `bounding`: it
// is then at most the result.
const Formula *recurrence_unroll(Algebra *algebra, const Recurrence *recurrence, bool bounding);
