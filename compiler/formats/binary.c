#include "formats/binary.h"

#include <math.h>

typedef union {
    uint32_t bits;
    float value;
} Single;

typedef union {
    uint64_t bits;
    double value;
} Double;

uint64_t binary_bits(BinaryType type, const uint8_t *bytes) {
    bool negative = type.kind == BINARY_SIGNED && bytes[type.big_endian ? 0 : type.bytes - 1] >> 7;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < type.bytes; i++)
        bits = bits << 8 | bytes[type.big_endian ? i : type.bytes - 1 - i];
    return bits;
}

static double half_value(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double magnitude = exponent == 0    ? ldexp(fraction, -24)
                       : exponent != 31 ? ldexp(1024 + fraction, exponent - 25)
                       : fraction       ? NAN
                                        : INFINITY;
    return bits >> 15 & 1 ? -magnitude : magnitude;
}

double binary_value(BinaryType type, uint64_t bits) {
    if (type.kind == BINARY_SIGNED)
        return (double)(int64_t)bits;
    if (type.kind == BINARY_UNSIGNED)
        return (double)bits;
    if (type.kind == BINARY_BRAIN_FLOAT)
        return (Single){.bits = (uint32_t)bits << 16}.value;
    if (type.bytes == 2)
        return half_value(bits);
    return type.bytes == 4 ? (Single){.bits = (uint32_t)bits}.value : (Double){.bits = bits}.value;
}

void binary_store(uint8_t *bytes, FloatType type, double value) {
    uint64_t bits =
        type == FLOAT_F32 ? (Single){.value = (float)value}.bits : (Double){.value = value}.bits;
    for (size_t i = 0; i < float_bytes(type); i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}
