// Memory that is freed all at once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "support/flint.h"

typedef struct Arena Arena;

Arena *arena_new(void) G_GNUC_WARN_UNUSED_RESULT;
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)
// Frees what it holds, and leaves it as new.
void arena_reset(Arena *arena);

// Zeroed, aligned to 8 bytes, and never NULL.
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

// Runs `cleanup(data)` when the arena is freed, newest first.
void arena_defer(Arena *arena, GDestroyNotify cleanup, void *data);

char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Containers and numbers that the arena frees.
GHashTable *arena_hash_table(Arena *arena, GHashFunc hash, GEqualFunc equal);
GArray *arena_array(Arena *arena, size_t element_size);
GPtrArray *arena_pointer_array(Arena *arena);
fmpq *arena_rationals(Arena *arena, size_t count) __attribute__((returns_nonnull)); // all zero
fmpq *arena_copy_rationals(Arena *arena, const fmpq *values, size_t count)
    __attribute__((returns_nonnull));
// A copy that must never change. Long numbers take a third of the room, and no time to free.
const fmpq *arena_constant_rationals(Arena *arena, const fmpq *values, size_t count)
    __attribute__((returns_nonnull));
