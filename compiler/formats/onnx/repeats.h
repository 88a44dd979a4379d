// Whether the rows of a batch that was traced in full are one function.
#pragma once

#include "graph/wiring.h"

// `outputs` has `rows` equal parts. The wiring's first neurons are its inputs, and `places` numbers
// each within its row. True if every part reads only its own row, and as the first part does.
bool rows_repeat(const Wiring *wiring, const size_t *places, const WiringForm *outputs,
                 size_t count, size_t rows);
