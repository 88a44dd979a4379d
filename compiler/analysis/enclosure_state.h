// What the forward pass of the engine of bounds leaves for the backward one.
#pragma once

#include "analysis/enclosure.h"

// A gate that is not zero on the box.
typedef struct {
    uint32_t result, operands[2];
    uint32_t bent; // the operand that the gap is blamed on
    const RelaxGate *source;
    RelaxPlanes planes;
} EnclosureGate;

struct Enclosure {
    const UnrolledProgram *program;
    const EnclosureNoise *noise;
    double shared_noise; // of the sum at hand
    double rounding;
    uint64_t steps;
    Ends *values;
    double *mass, *noises; // by value
    EnclosureGate *gates;
    uint32_t *gates_end;                    // by level
    uint32_t *columns, *first_column;       // by sum: the columns whose operands are not zero
    Lanes *coefficients, *reached, *packed; // by value; by live gate; room for two sums' sides
    bool *touched;                          // by value: it has a coefficient
    uint32_t *rows, *pending;
    const uint32_t *watched;
    size_t watched_count;
    float *shares; // by value, then watched input: the part of its width that is due to that
    Lanes *losses; // by watched input
    EnclosureBound *bound;
};

// Bounds the combination that the coefficients hold, of values in the first `levels` levels.
void enclosure_substitute(Enclosure *enclosure, uint32_t levels);
