// Random families of networks as .nn text, with parameters of every type, and clauses about them
// that may be true, false or without a value.
#pragma once

#include "support/arena.h"

// Definitions that a family may call. The first imports the second as "imported.nn".
extern const char random_family_prelude[], random_family_import[];
// "n: nat, k: int, ...", and their names alone.
extern const char random_family_parameters[], random_family_arguments[];

enum { RANDOM_FAMILY_CLAUSES = 6 };

// In `body`, "%self" is the family's own name. In a clause, "%depth" and the like are its measures.
typedef struct {
    const char *requirement, *body;
    const char *clauses[RANDOM_FAMILY_CLAUSES];
} RandomFamily;

RandomFamily random_family(Arena *arena, GRand *random);
// One that calls itself, with clauses that are near the truth.
RandomFamily random_recursive_family(Arena *arena, GRand *random);
// "let n = 2 in let k = -1 in ... ", with a value for each parameter.
const char *random_family_values(Arena *arena, GRand *random);
