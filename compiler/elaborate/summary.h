// What is proved of the measures of a recursive family, as formulas in its parameters, and how that
// is put into formulas that speak of its calls.
#pragma once

#include "elaborate/call.h"
#include "term/ends.h"

// A Measure, the width of the layer after the inputs or of the one before the outputs, or a trait
// of the first or last map.
typedef int Quantity;
enum { QUANTITY_FIRST = MEASURE_COUNT, QUANTITY_LAST, QUANTITY_TRAITS };
enum { QUANTITY_COUNT = QUANTITY_TRAITS + END_TRAITS };
typedef unsigned Quantities; // a bit for each
enum {
    QUANTITIES_ALL = (1U << QUANTITY_COUNT) - 1,
    QUANTITIES_FEWEST = 1U << QUANTITY_COUNT, // the lower bound on nonzeros
};

struct Summary {
    // The arguments of a call, as summary_call lists them, for free parameters.
    const Formula *call;
    const Formula *exact[QUANTITY_COUNT], *upper[QUANTITY_COUNT]; // NULL where none is known
    const Formula *lower[QUANTITY_COUNT];
    bool solving_traits; // so those of a call are unknowns
};

// The object that names a call, whose arguments are in `scope`. It holds all that a summary may
// depend on: the arguments, and the lengths, dimensions and depths of those.
const Formula *summary_call(Evaluator *ev, Definition *definition, const Scope *scope,
                            const Operand *arguments);
// The variables of a call with free parameters that a summary may hold, each once.
GPtrArray *summary_formals(Evaluator *ev, const Definition *definition, const Formula *call);
// A formula of the definition's summary, at the arguments of `call`. NULL passes through.
const Formula *summary_at(Evaluator *ev, const Definition *definition, const Formula *formula,
                          const Formula *call);

// An equal formula, in which the measures of calls are what their summaries say, or have the bounds
// that those give.
const Formula *summary_apply(Evaluator *ev, const Formula *formula);
// Whether it speaks of a network that only nnc has a name for.
bool summary_is_lacking(Evaluator *ev, const Formula *formula);
