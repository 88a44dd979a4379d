// Numbers as model and array files store them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "numeric/rational.h"

typedef enum { BINARY_FLOAT, BINARY_BRAIN_FLOAT, BINARY_SIGNED, BINARY_UNSIGNED } BinaryKind;

typedef struct {
    BinaryKind kind;
    size_t bytes; // 1, 2, 4 or 8; a float has at least 2
    bool big_endian;
} BinaryType;

// The stored bits, with a signed integer's sign extended.
uint64_t binary_bits(BinaryType type, const uint8_t *bytes);
// Exact, but for integers past 2^53.
double binary_value(BinaryType type, uint64_t bits);

// Stores `value`, which `type` holds exactly, with the least significant byte first.
void binary_store(uint8_t *bytes, FloatType type, double value);
