// Small arguments of every type, for trying a family out.
#pragma once

#include "elaborate/module.h"

// The numbers that choose a member's arguments. Each has the name that it has in formulas, such as
// "n", "depth(f)" or "length(xs)", and is drawn when it is first needed.
typedef struct {
    const char *name;
    const Formula *value;
    bool numeric; // it is a quantity, and not just the number of a choice
} Knob;

typedef struct {
    GArray *knobs;
    GRand *random;
    int spread; // how many values a draw chooses from, the simplest first
} Specimen;

// The scope with an argument for each parameter, or NULL if they don't fit. The arguments are
// added to `text`, as a call would name them.
const Scope *specimen_bind(Evaluator *ev, const Definition *definition, Specimen *specimen,
                           GString *text);
