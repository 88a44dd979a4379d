// Numbers pass through many stages unchanged, so a large arena's constants are shared:
// arena_constant_rationals gives one back as it is, in that arena and in any within it.
#pragma once

#include "support/arena.h"

// `outer` must outlive it.
Arena *inner_arena_new(const Arena *outer) G_GNUC_WARN_UNUSED_RESULT;
