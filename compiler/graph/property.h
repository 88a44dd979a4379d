// A safety property, as the ways in which it could fail. It holds if no point meets any of them.
#pragma once

#include "graph/box.h"
#include "numeric/linear_form.h"

// form >= 0, or form > 0. The form's indices count a network's inputs, and then its outputs.
typedef struct {
    LinearForm form;
    bool strict;
} PropertyInequality;

// The points of a box that meet all the inequalities. Neighbours with the same `box` pointer are
// decided together, which is faster.
typedef struct {
    const Box *box;
    size_t count;
    const PropertyInequality *inequalities;
} PropertyHazard;

typedef struct {
    size_t count;
    const PropertyHazard *hazards;
} Property;

// A condition: an inequality, or all or any of its parts.
typedef enum { PROPERTY_ATOM, PROPERTY_ALL, PROPERTY_ANY } PropertyConnective;

typedef struct PropertyCondition PropertyCondition;
struct PropertyCondition {
    PropertyConnective kind;
    PropertyInequality atom; // its form is normal
    size_t count;
    const PropertyCondition *parts;
};

// Of the hazards, and of the sides and inequalities that it takes to list them.
enum { PROPERTY_MAX_HAZARDS = 100000, PROPERTY_MAX_WORK = 20000000 };

// `left` is above `right`, or not below it.
PropertyCondition property_compare(Arena *arena, LinearForm left, LinearForm right, bool strict);
PropertyCondition property_join(Arena *arena, PropertyConnective kind,
                                const PropertyCondition *parts, size_t count);
PropertyCondition property_negate(Arena *arena, PropertyCondition condition);

// The property that no point meets `unsafe`. Bounds on single inputs narrow `sides`, which may be
// unbounded at first. NULL past a limit, or if some input is left without an end.
const Property *property_avoiding(Arena *arena, PropertyCondition unsafe, size_t inputs,
                                  const Interval *sides, GError **error);
// The smallest box that holds every hazard's; NULL if there is none.
const Box *property_hull(Arena *arena, const Property *property);
// Whether the inputs and outputs in `ports` meet the inequalities. A margin so thin that the
// rounding of an irrational constant might explain it does not count.
bool property_is_met(const PropertyHazard *hazard, const fmpq *ports);
