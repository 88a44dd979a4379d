// cmocka, with the headers it needs first, and small helpers for every test program.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "support/arena.h"

// The rational that `text` spells as "3" or "-1/2".
const fmpq *testing_rational(Arena *arena, const char *text);
