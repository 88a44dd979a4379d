// Conditions that must hold, and the guards under which they are judged.
#pragma once

#include "elaborate/evaluator.h"

// Guards are closed in the reverse of the order in which they were opened.
void guard_open(Evaluator *ev, Guard *guard, const Formula *condition);
// Makes a new index, which is `guard->range.index`.
void guard_open_range(Evaluator *ev, Guard *guard, const char *name, const Formula *low,
                      const Formula *high);
void guard_close(Evaluator *ev, const Guard *guard);

// Whether `variable` is the index of an open generator.
bool is_index(const Evaluator *ev, const Formula *variable);
// Its variables, with each index replaced by the variables of its range.
const Variables *parameters_behind(const Evaluator *ev, const Formula *formula);
// Whether unrolling generators would give `formula` a value.
bool is_enumerable(const Evaluator *ev, const Formula *formula);
// After a failure: whether it was only for want of a free parameter's value.
bool failed_for_parameter(const Evaluator *ev);
// A value about which nothing is known; it may differ at each index of the open generators.
const Formula *opaque_formula(Evaluator *ev, Sort sort, const char *name);
// Adds the index of each open generator to `indexes`.
void collect_indexes(const Evaluator *ev, GPtrArray *indexes);

// Whether this is inside an empty generator, whose body is evaluated only for its dimensions.
bool guards_are_vacuous(const Evaluator *ev);
// The assumptions and the facts.
const Formula *guards_known(const Evaluator *ev);
const Formula *guards_simplify(const Evaluator *ev, const Formula *formula);
// FORMULA_TRUE or FORMULA_FALSE if what is known settles the condition; else an equal condition.
const Formula *guards_decide(const Evaluator *ev, const Formula *condition);
// Records what is true, here, of every member of the family that can be built.
void guards_learn(Evaluator *ev, const Formula *condition);

// Notes, in a family, a condition without which evaluation fails, but that gets no message here.
void rely_on(Evaluator *ev, const Formula *condition);

typedef struct {
    bool met;            // it is true, or is left for each use to check
    const char *witness; // "n = 2" if it fails for only some parameters, and else NULL
} Compliance;

// An `inherited` condition only passes on a demand to the caller, and gets no witness.
Compliance guards_require(Evaluator *ev, const Formula *condition, Span span, bool inherited);
// Reports a condition that is not met. True if that is just a warning, as it is with a witness.
bool complain_here(Evaluator *ev, Compliance compliance, Span span, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

// Whether evaluation may go on. The message is made only if it is needed.
#define DEMAND(ev, condition, span, inherited, ...)                                                \
    G_GNUC_EXTENSION({                                                                             \
        Compliance demanded = guards_require(ev, condition, span, inherited);                      \
        demanded.met || complain_here(ev, demanded, span, __VA_ARGS__);                            \
    })

// "n = 2, d = 0"
const char *assignment_text(Evaluator *ev, const Formula *const *variables,
                            const Formula *const *values, size_t count);
