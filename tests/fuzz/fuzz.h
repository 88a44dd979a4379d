// libFuzzer's entry point, which each target defines.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Gives 0, or -1 to keep the input out of the corpus.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A target may define its own mutation, which gives the new size, and may call libFuzzer's.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
