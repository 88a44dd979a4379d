// A bump allocator over growing blocks. Rationals have blocks of their own, so that they can be
// cleared without a record for each.
#include "support/arena.h"

#include <string.h>

#include "support/inner_arena.h"
#include "support/stop.h"

enum { FIRST_BLOCK_BYTES = 1 << 10, USUAL_BLOCK_BYTES = 1 << 20, ALIGNMENT = 8 };
// A long list goes on in vast blocks. malloc maps each on its own, so it takes memory only as it
// fills, and gives all back when it is freed.
enum { LONG_LIST_BYTES = 2 << 20, VAST_BLOCK_BYTES = 32 << 20 };
enum { RECENT_BITS = 10, FEW_CONSTANTS = 1 << 12 };

typedef struct ArenaBlock {
    struct ArenaBlock *previous;
    size_t used, capacity;
    size_t before; // the capacity of those that were behind it when it was made
    char bytes[];
} ArenaBlock;

typedef struct Cleanup {
    struct Cleanup *previous;
    GDestroyNotify run;
    void *data;
} Cleanup;

struct Arena {
    ArenaBlock *plain, *rationals, *constants;
    Cleanup *cleanups;
    const int *stop;
    const Arena *outer;
    size_t constant_count, long_constants;
    fmpz *recent;          // of the long ones, by a hash
    GPtrArray *by_address; // the blocks of `constants`, which has all but the first few
};

Arena *arena_new(void) {
    return g_new0(Arena, 1);
}

Arena *inner_arena_new(const Arena *outer) {
    Arena *arena = arena_new();
    arena->outer = outer;
    return arena;
}

void stop_watch(Arena *arena, const int *flag) {
    arena->stop = flag;
}

bool stop_is_asked(const Arena *arena) {
    return arena->stop && __atomic_load_n(arena->stop, __ATOMIC_RELAXED);
}

bool stop_check(const Arena *arena, GError **error) {
    return !stop_is_asked(arena) || FAIL(error, ERROR_LIMIT, "stopped on request");
}

Arena *stop_arena_new(const Arena *parent) {
    Arena *arena = arena_new();
    stop_watch(arena, parent->stop);
    return arena;
}

static void free_blocks(ArenaBlock *block) {
    while (block) {
        ArenaBlock *previous = block->previous;
        g_free(block);
        block = previous;
    }
}

void arena_reset(Arena *arena) {
    for (const Cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->previous)
        cleanup->run(cleanup->data);
    for (ArenaBlock *block = arena->rationals; block; block = block->previous)
        for (size_t offset = 0; offset < block->used; offset += sizeof(fmpq))
            fmpq_clear((fmpq *)(block->bytes + offset));
    free_blocks(arena->plain);
    free_blocks(arena->rationals);
    free_blocks(arena->constants);
    *arena = (Arena){.stop = arena->stop, .outer = arena->outer};
}

void arena_free(Arena *arena) {
    if (arena)
        arena_reset(arena);
    g_free(arena);
}

static size_t next_capacity(const ArenaBlock *newest) {
    if (!newest)
        return FIRST_BLOCK_BYTES;
    return newest->before >= LONG_LIST_BYTES ? VAST_BLOCK_BYTES
                                             : MIN(2 * newest->capacity, USUAL_BLOCK_BYTES);
}

static void *take(ArenaBlock **newest, size_t count, size_t size) {
    size_t bytes = 0;
    if (!g_size_checked_mul(&bytes, count, size) || bytes > G_MAXSSIZE)
        g_error("allocation of %zu items of %zu bytes", count, size);
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    ArenaBlock *block = *newest;
    if (!block || block->capacity - block->used < bytes) {
        size_t usual = next_capacity(block);
        // A large item goes behind the newest block, whose free space stays in use.
        ArenaBlock **link = block && bytes > usual / 4 ? &block->previous : newest;
        size_t capacity = link == newest ? MAX(usual, bytes) : bytes;
        block = g_malloc0(sizeof(ArenaBlock) + capacity);
        block->capacity = capacity;
        block->previous = *link;
        block->before = *link ? (*link)->before + (*link)->capacity : 0;
        *link = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
    return take(&arena->plain, count, size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void arena_defer(Arena *arena, GDestroyNotify cleanup, void *data) {
    Cleanup *record = ARENA_NEW(arena, Cleanup, 1);
    *record = (Cleanup){arena->cleanups, cleanup, data};
    arena->cleanups = record;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

GHashTable *arena_hash_table(Arena *arena, GHashFunc hash, GEqualFunc equal) {
    GHashTable *table = g_hash_table_new(hash, equal);
    arena_defer(arena, (GDestroyNotify)g_hash_table_unref, table);
    return table;
}

GArray *arena_array(Arena *arena, size_t element_size) {
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    arena_defer(arena, (GDestroyNotify)g_array_unref, array);
    return array;
}

GPtrArray *arena_pointer_array(Arena *arena) {
    GPtrArray *array = g_ptr_array_new();
    arena_defer(arena, (GDestroyNotify)g_ptr_array_unref, array);
    return array;
}

fmpq *arena_rationals(Arena *arena, size_t count) {
    fmpq *values = take(&arena->rationals, count, sizeof(fmpq));
    for (size_t i = 0; i < count; i++)
        fmpq_init(values + i);
    return values;
}

fmpq *arena_copy_rationals(Arena *arena, const fmpq *values, size_t count) {
    fmpq *copy = arena_rationals(arena, count);
    for (size_t i = 0; i < count; i++)
        fmpq_set(copy + i, values + i);
    return copy;
}

// GMP's read-only kind of integer. FLINT never frees or changes one that it only reads.
static fmpz constant_integer(Arena *arena, const fmpz *value) {
    if (!COEFF_IS_MPZ(*value))
        return *value;
    mpz_srcptr source = COEFF_TO_PTR(*value);
    size_t size = mpz_size(source);
    mpz_ptr copy = arena_alloc(arena, 1, sizeof *copy + size * sizeof(mp_limb_t));
    mp_limb_t *limbs = memcpy(copy + 1, mpz_limbs_read(source), size * sizeof(mp_limb_t));
    mpz_roinit_n(copy, limbs, mpz_sgn(source) * (mp_size_t)size);
    return PTR_TO_COEFF(copy);
}

// Many numbers have few denominators among them.
static fmpz constant_denominator(Arena *arena, const fmpz *value) {
    if (!COEFF_IS_MPZ(*value) || ++arena->long_constants < 1 << RECENT_BITS)
        return constant_integer(arena, value);
    if (!arena->recent)
        arena->recent = ARENA_NEW(arena, fmpz, 1 << RECENT_BITS);
    mpz_srcptr digits = COEFF_TO_PTR(*value);
    uint64_t hash = mpz_size(digits);
    for (size_t i = 0; i < mpz_size(digits); i++)
        hash = (hash + (hash >> 32) + mpz_limbs_read(digits)[i]) * 0x9E3779B97F4A7C15U;
    fmpz *recent = arena->recent + (hash >> (64 - RECENT_BITS));
    if (!fmpz_equal(recent, value))
        *recent = constant_integer(arena, value);
    return *recent;
}

// The number of blocks that start at or before an address.
static guint blocks_up_to(const GPtrArray *blocks, const void *address) {
    guint low = 0;
    for (guint high = blocks->len; low < high;) {
        guint middle = (low + high) / 2;
        if ((uintptr_t)blocks->pdata[middle] <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds_constant(const Arena *arena, const fmpq *value) {
    guint before = arena->by_address ? blocks_up_to(arena->by_address, value) : 0;
    const ArenaBlock *block = before ? arena->by_address->pdata[before - 1] : NULL;
    return block && (uintptr_t)value < (uintptr_t)(block->bytes + block->used);
}

static fmpq *room_for_constants(Arena *arena, size_t count) {
    arena->constant_count += count;
    if (arena->constant_count <= FEW_CONSTANTS || count == 0)
        return ARENA_NEW(arena, fmpq, count);
    if (!arena->by_address)
        arena->by_address = arena_pointer_array(arena);
    fmpq *room = take(&arena->constants, count, sizeof(fmpq));
    // A new block is the newest, or else behind it.
    ArenaBlock *block = arena->constants;
    block = (char *)room == block->bytes ? block : block->previous;
    if (block && (char *)room == block->bytes)
        g_ptr_array_insert(arena->by_address, (gint)blocks_up_to(arena->by_address, block), block);
    return room;
}

const fmpq *arena_constant_rationals(Arena *arena, const fmpq *values, size_t count) {
    for (const Arena *holder = arena; holder; holder = holder->outer)
        if (holds_constant(holder, values))
            return values;
    fmpq *copy = room_for_constants(arena, count);
    for (size_t i = 0; i < count; i++)
        copy[i] = (fmpq){constant_integer(arena, fmpq_numref(values + i)),
                         constant_denominator(arena, fmpq_denref(values + i))};
    return copy;
}
