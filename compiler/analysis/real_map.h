// A dense map converted once for many calls. Its sums are taken in doubles, several times faster
// than in Reals, with the operands scaled into the doubles' range.
#pragma once

#include "analysis/lemmas.h"

typedef struct RealMap RealMap;

RealRow map_row_convert(Real *storage, const Affine *map, size_t row);

// Free it with g_free.
RealMap *real_map_new(const Affine *source);
// Takes the operands for the rows that follow.
void real_map_load(RealMap *map, const Bounds *operands);
// As lemma_linear.
Bounds real_map_row(const RealMap *map, Rounding *rounding, size_t index, const Bounds *operands);
// The same and then lemma_relu if asked, all in doubles. False, with nothing done, if the numbers
// are extreme or lemma_positive_sum has something to add.
bool real_map_plain_row(RealMap *map, Rounding *rounding, size_t index, bool rectified,
                        Bounds *result);
// The same for a row on its own.
bool real_row_plain(Rounding *rounding, LinearForm form, const Bounds *operands, Bounds *result);
