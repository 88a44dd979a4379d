// An activation is a formula of one value. All that the later stages need of it, from its exact
// value to its code and rounding error, follows from the operations in that formula.
#pragma once

#include "numeric/expression.h"

typedef struct {
    const char *name;
    const Expression *formula; // NULL for softmax, which acts on a whole group of neurons
    int steepest_quarters;     // its Lipschitz constant in the maximum norm; 0 if that is unknown
    bool within_one;           // all its values lie in [-1, 1]
} Activation;

// Equal activations are equal pointers.
extern const Activation ACTIVATION_RELU[1], ACTIVATION_SIGMOID[1], ACTIVATION_TANH[1],
    ACTIVATION_SOFTMAX[1];

// The one of those whose name starts `word`, in any letter case; or NULL.
const Activation *activation_named(const char *word);

// A table of formula activations, which lives in `arena`.
typedef struct Activations Activations;
Activations *activations_new(Arena *arena);
// The formula, of any table, is copied. One that has been seen keeps its first name, and one of
// those above gives that activation.
const Activation *activation_of_formula(Activations *table, const char *name,
                                        const Expression *formula);

// In place, on balls, at a working precision of `bits`.
void activation_enclose(const Activation *activation, arb_ptr values, size_t count, slong bits);
