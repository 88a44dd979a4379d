// The known word that a mistyped one most likely meant.
#pragma once

#include <stddef.h>

typedef struct {
    const char *word;
    const char *best; // NULL until a near enough candidate is offered
    size_t distance;  // that a candidate must beat
} Spelling;

Spelling spelling_start(const char *word);
// Of equally near candidates, the first one offered wins.
void spelling_offer(Spelling *spelling, const char *candidate);
