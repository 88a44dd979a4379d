// The search for a network's worst points, behind both the spot check of a build and `verify`.
// Every point is evaluated exactly, and compared with the claim's target and the native code.
#pragma once

#include "contract/contract.h"
#include "nn_info.h"

typedef void SearchProgress(void *data, size_t done, size_t total);

typedef struct {
    const struct nn_info *native; // or NULL
    uint32_t seed;
    size_t most_points;
    uint64_t most_work;       // see Trace; it lowers the number of points, but not below one
    uint64_t most_first_work; // past this, even one point is given up
    SearchProgress *progress; // or NULL
    void *data;
} SearchOptions;

typedef struct {
    bool found;    // some point was measured
    bool violated; // it is past its bound for certain
    double error;
    size_t output;
    fmpq *point;
    double value, expected; // in that output
} Worst;

typedef struct {
    size_t points;
    Worst rounding;      // native code from the exact value, less half a unit in its last place
    Worst approximation; // the exact value from the claim's target
} Searched;

// The result lives in `arena`. False if the target can't be evaluated, or memory is short.
bool search_network(Arena *arena, const Prepared *prepared, const SearchOptions *options,
                    Searched *result, GError **error);

// Sets `error` to what a violated approximation shows. Always false.
bool search_refute_claim(const Prepared *prepared, const Worst *worst, GError **error);
