// The one read-only array that holds a network's tables. Its unit is the word, the size of one
// value, and tables refer to each other by word offsets, so that loading needs no relocation.
#pragma once

#include "numeric/rational.h"
#include "support/arena.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
    FloatType type;
    GString *bytes;
    GHashTable *tables; // the closed ones, by contents
    Arena *arena;
    size_t open_start, open_padding;
} Pool;

Pool *pool_new(Arena *arena, FloatType type);
// Room for so many more words, which takes no memory until it is used.
void pool_reserve(Pool *pool, size_t words);

// A table is opened, filled and closed. Closing gives its offset, or that of an earlier equal one.
void pool_open(Pool *pool, bool on_cache_line);
void pool_add_real(Pool *pool, double value);
// One word that starts with a 32-bit offset.
void pool_add_offset(Pool *pool, uint32_t offset);
void pool_add_indexes(Pool *pool, const uint32_t *indexes, size_t count);
uint32_t pool_close(Pool *pool);

// The nearest value of the pool's type.
double pool_round(const Pool *pool, const fmpq *value);
