// Options in the words that both the command line and libnnc take.
#pragma once

#include "driver/prepare.h"
#include "support/error.h"

// Each text is as after --io, --precision and --tolerance, or NULL for the default.
bool options_parse(const char *io, const char *precision, const char *tolerance,
                   PrepareOptions *options, GError **error);
