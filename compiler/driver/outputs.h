// Files that appear whole or not at all. Each is written under a temporary name beside its own,
// and all of a set are renamed into place together once every one of them is complete.
#pragma once

#include <stdio.h>

#include "support/error.h"

typedef struct Outputs Outputs;

Outputs *outputs_new(void);
// Removes whatever was not committed.
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

// Notes a file that the job reads, which no output may then change. "-" is standard input.
void outputs_protect(Outputs *outputs, const char *path);

// A stream that `outputs` closes. "-" is standard output; devices and pipes are written directly.
// It refuses a file that is, under any name, an input or another output.
FILE *outputs_open(Outputs *outputs, const char *path, GError **error);
bool outputs_write(Outputs *outputs, const char *path, const void *bytes, size_t size,
                   GError **error);

// The path of `name` in a temporary folder, for an outside tool to read or write.
const char *outputs_scratch(Outputs *outputs, const char *name, GError **error);

// Reports any write that failed, and otherwise moves every file into place.
bool outputs_commit(Outputs *outputs, GError **error);

// Removes the temporary files. It may be called from a signal handler.
void outputs_abandon(const Outputs *outputs);
