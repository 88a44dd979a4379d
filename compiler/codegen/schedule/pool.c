#include "codegen/schedule/pool.h"

#include <string.h>

typedef struct {
    const GString *bytes;
    size_t start, length;
    guint hash;
} PoolTable;

static guint table_hash(gconstpointer table) {
    return ((const PoolTable *)table)->hash;
}

static gboolean table_equal(gconstpointer left, gconstpointer right) {
    const PoolTable *a = left, *b = right;
    return a->length == b->length &&
           memcmp(a->bytes->str + a->start, b->bytes->str + b->start, a->length) == 0;
}

static void free_bytes(void *bytes) {
    g_string_free(bytes, TRUE);
}

Pool *pool_new(Arena *arena, FloatType type) {
    Pool *pool = ARENA_NEW(arena, Pool, 1);
    *pool = (Pool){.type = type,
                   .bytes = g_string_new(NULL),
                   .tables = arena_hash_table(arena, table_hash, table_equal),
                   .arena = arena};
    arena_defer(arena, free_bytes, pool->bytes);
    return pool;
}

void pool_reserve(Pool *pool, size_t words) {
    size_t length = pool->bytes->len;
    g_string_set_size(pool->bytes, length + words * float_bytes(pool->type));
    g_string_truncate(pool->bytes, length);
}

static size_t pad_to(Pool *pool, size_t alignment) {
    static const char zeros[CACHE_LINE_BYTES];
    size_t padding = -pool->bytes->len % alignment;
    g_string_append_len(pool->bytes, zeros, padding);
    return padding;
}

void pool_open(Pool *pool, bool on_cache_line) {
    pool->open_padding = on_cache_line ? pad_to(pool, CACHE_LINE_BYTES) : 0;
    pool->open_start = pool->bytes->len;
}

void pool_add_real(Pool *pool, double value) {
    float narrow = (float)value;
    const void *bytes = pool->type == FLOAT_F32 ? (const void *)&narrow : &value;
    g_string_append_len(pool->bytes, bytes, float_bytes(pool->type));
}

void pool_add_indexes(Pool *pool, const uint32_t *indexes, size_t count) {
    g_string_append_len(pool->bytes, (const char *)indexes, count * sizeof *indexes);
}

void pool_add_offset(Pool *pool, uint32_t offset) {
    pool_add_indexes(pool, &offset, 1);
    pad_to(pool, float_bytes(pool->type));
}

uint32_t pool_close(Pool *pool) {
    pad_to(pool, float_bytes(pool->type));
    PoolTable table = {pool->bytes, pool->open_start, pool->bytes->len - pool->open_start, 0};
    for (size_t i = 0; i < table.length; i += sizeof(guint)) {
        guint word = 0;
        memcpy(&word, pool->bytes->str + table.start + i, sizeof word);
        table.hash = hash_combine(table.hash, word);
    }
    const PoolTable *kept = g_hash_table_lookup(pool->tables, &table);
    if (kept) {
        g_string_truncate(pool->bytes, table.start - pool->open_padding);
    } else {
        kept = arena_copy(pool->arena, &table, 1, sizeof table);
        g_hash_table_add(pool->tables, (void *)kept);
    }
    return kept->start / float_bytes(pool->type);
}

double pool_round(const Pool *pool, const fmpq *value) {
    return rational_to_float(value, pool->type, MPFR_RNDN);
}
