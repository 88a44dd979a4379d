// Failures without a source position travel as GError; the caller adds the position.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define NNC_ERROR g_quark_from_static_string("nnc-error")

typedef enum {
    ERROR_INPUT, // the user's program, model or data is wrong
    ERROR_LIMIT, // it is past a documented limit
    ERROR_SYSTEM,
} ErrorCode;

// Sets *error and is false: `return FAIL(error, ERROR_INPUT, "...")`.
#define FAIL(error, code, ...) (g_set_error(error, NNC_ERROR, code, __VA_ARGS__), false)
