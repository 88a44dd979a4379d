// libFuzzer's entry point, which each target defines.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Gives 0, or -1 to keep the input out of the corpus.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
