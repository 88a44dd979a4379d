// Native code against exact arithmetic against the claimed target, at the worst points to be found.
#pragma once

#include "verify/search.h"

typedef struct {
    uint32_t seed;
    size_t points;            // 0 for as many as take a few seconds
    SearchProgress *progress; // or NULL
    void *data;
} VerifyOptions;

// The search runs on the optimized program. The exact evaluator, which knows nothing of the
// optimizer, then repeats the worst points and as many others as it can afford.
typedef struct {
    Searched searched;
    size_t repeated;
    const fmpq *disagreement; // a point where the two differ, or NULL
} Verification;

// The result lives in `arena`. False if the search could not be made.
bool verify_network(Arena *arena, const Prepared *prepared, const struct nn_info *native,
                    const VerifyOptions *options, Verification *result, GError **error);

// False, with the point, if a bound is broken.
bool verify_passed(const Prepared *prepared, const Verification *result, GError **error);
