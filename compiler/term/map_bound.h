// Upper bounds on the entries of one affine map, and on their absolute row and column sums.
#pragma once

#include "term/term.h"

enum { WEIGHT, ROW_SUM, COLUMN_SUM, BIAS, FIELD_COUNT };

typedef struct {
    const Formula *of[FIELD_COUNT];
} MapBound;

// Where bounds are being worked out, and what is known there.
typedef struct {
    Terms *terms;
    Algebra *algebra;
    const Formula *assumptions;
} Setting;

Setting setting_where(Setting setting, const Formula *condition);
// Where the body of a generator, a repeat or copies is evaluated.
Setting setting_within(Setting setting, IndexRange range, const Term *body);
// The condition that a term has hidden layers.
const Formula *setting_is_deep(Setting setting, const Term *term);
// The key of a memo on a term; a FORMULA_LIST unless it is undefined. Drops the assumptions if the
// term has no variables.
const Formula *setting_key(Setting *setting, const Term *term);
const Formula *larger_of(Setting setting, const Formula *a, const Formula *b);
// At least |x|, and free of draws, which can be bounded without making them.
const Formula *magnitude_of(Setting setting, const Formula *x);
MapBound map_bound_identity(Setting setting);
const Formula *map_bound_size(Setting setting, MapBound map);
MapBound map_bound_choose(Setting setting, const Formula *condition, MapBound a, MapBound b);
// Multiplies the fields whose bits are set.
MapBound map_bound_scale(Setting setting, MapBound map, const Formula *factor, unsigned fields);
// Adds the fields whose bits are set, and takes the larger of the others.
MapBound map_bound_join(Setting setting, MapBound a, MapBound b, unsigned added);
MapBound map_bound_compose(Setting setting, MapBound outer, MapBound inner);
MapBound map_bound_of_matrix(Setting setting, const Term *term);
MapBound map_bound_of_table(Setting setting, const Term *term);
MapBound map_bound_of_affine(Setting setting, const Affine *map);
