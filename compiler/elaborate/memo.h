// The results of calls, and of the items of lazy lists.
#pragma once

#include "elaborate/evaluator.h"

typedef struct {
    const void *owner;          // the definition or the list
    const Formula *assumptions; // under which free arguments were evaluated
    bool sample; // its open clauses were not checked, so only other samples may use it
    size_t count;
    Value *arguments;
    Value result;
    size_t trial; // whose facts the result may rest on, or 0
    bool running;
} Memo;

GHashTable *memo_table_new(Arena *arena);
// The entry for these arguments; a new one has no result.
Memo *memo_entry(Evaluator *ev, const void *owner, const Operand *arguments, size_t count,
                 bool closed);
