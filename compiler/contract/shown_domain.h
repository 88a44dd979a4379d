// The domain as compiled code states it: in numbers of the I/O type, with every bound true on it.
#pragma once

#include "contract/contract.h"

typedef struct {
    const double *low, *high;
} ShownDomain;

ShownDomain shown_domain(Arena *arena, const Prepared *prepared);
