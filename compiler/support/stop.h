// Stopping a job from another thread. Its arena, which every stage is given, carries the flag. A
// budget of steps counts as spent once the flag is set, and whoever set it discards the results.
#pragma once

#include "support/arena.h"
#include "support/error.h"

// `flag` may be NULL, and otherwise outlives the watch.
void stop_watch(Arena *arena, const int *flag);
bool stop_is_asked(const Arena *arena);
// False, with an error, if it is asked.
bool stop_check(const Arena *arena, GError **error);
// A scratch arena that watches the same flag.
Arena *stop_arena_new(const Arena *parent) G_GNUC_WARN_UNUSED_RESULT;
