// How many entries of one affine map are not zero: in all, and in each row and column.
#pragma once

#include "term/bracket.h"
#include "term/pattern.h"

enum { COUNT_WEIGHTS, COUNT_BIASES, COUNT_IN_ROW, COUNT_IN_COLUMN, COUNT_FIELDS };

typedef struct {
    const Formula *rows, *columns;
    Bracket of[COUNT_FIELDS];
    // Unless it is NULL, the map is `copies` blocks of this pattern on a diagonal.
    const MapPattern *pattern;
    const Formula *copies;
    const Formula *reached; // by the size of some weight; NULL is 0
    const Formula *common;  // if not NULL, the number that is each weight of a table but its zeros
} MapCount;

// The larger of two sizes that are reached, and the one that a condition picks.
const Formula *reached_by_either(Setting setting, const Formula *a, const Formula *b);
const Formula *reached_if(Setting setting, const Formula *condition, const Formula *a,
                          const Formula *b);
// Likewise at either end of a range that is not empty.
const Formula *reached_over(Setting setting, IndexRange range, const Formula *each);

// Weights and biases together.
Bracket map_count_total(Setting setting, MapCount map);

// Of any map of this shape.
MapCount map_count_unknown(Setting setting, const Formula *rows, const Formula *columns);
MapCount map_count_of_pattern(Setting setting, const MapPattern *pattern, const Formula *copies);
MapCount map_count_of_affine(Setting setting, const Affine *map);
MapCount map_count_of_matrix(Setting setting, const Term *term);
MapCount map_count_of_table(Setting setting, const Term *term);

MapCount map_count_scale(Setting setting, MapCount map, PatternEntry factor);
MapCount map_count_choose(Setting setting, const Formula *condition, MapCount a, MapCount b);
MapCount map_count_replace(Setting setting, MapCount map, const Formula *index,
                           const Formula *value);
MapCount map_count_join(Setting setting, MapCount a, MapCount b, MapSharing sharing);
MapCount map_count_compose(Setting setting, MapCount outer, MapCount inner);

// The same of the maps at each index of a range that is not empty. The lowest is the outermost.
MapCount map_count_join_over(Setting setting, IndexRange range, MapCount each, MapSharing sharing);
MapCount map_count_compose_over(Setting setting, IndexRange range, MapCount each);
