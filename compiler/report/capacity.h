// `nnc limits TARGET`: what no choice of weights can make an architecture do.
#pragma once

#include "report/architecture.h"

// Each is an expression, or NULL for its default.
typedef struct {
    const char *eps;          // 0.01
    const char *weight_bound; // the network's size
    const char *input_bound;  // the largest magnitude in its domain
} CapacityOptions;

typedef struct {
    const Architecture *architecture;
    const fmpq *params, *eps, *weight_bound, *input_bound;
    const fmpq *pieces; // along a line; NULL unless every neuron is a ReLU
    const fmpq *sensitivity, *weight_bits, *covering_bits, *lipschitz_gap;
} Capacity;

// A Capacity for each of the target's networks, or NULL.
const GArray *capacities_of(Job *job, const Target *target, const CapacityOptions *options);
