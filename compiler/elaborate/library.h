// The text of library/*.nn, which the build embeds.
#pragma once

#include "support/source.h"

// Ended by an entry without a name.
extern const Source library_sources[];
