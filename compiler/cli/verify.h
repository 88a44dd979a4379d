// What the two forms of nnc verify share.
#pragma once

#include <jansson.h>

#include "cli/cli.h"
#include "verify/extent.h"

typedef struct {
    Cli *cli;
    uint32_t seed;
    gint64 deadline; // or 0
    gint64 shown_at; // the progress
    const char *task;
} VerifyRun;

// For a search named `task`, of `steps` unless there is a deadline. It shows progress on a
// terminal.
DecideOptions verify_run_options(VerifyRun *run, const char *task, uint64_t steps);
void verify_run_clear_progress(void);
// The proved ranges on a box, as `[low, high]` for each output.
Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box);
json_t *verify_json_ranges(const Extent *extent, size_t count);
// JSON has no infinity.
json_t *verify_json_finite(double value);

// About a minute.
#define VERIFY_PROPERTY_STEPS ((uint64_t)1 << 36)

// nnc verify TARGET PROPERTY.vnnlib
Status verify_property_file(VerifyRun *run, const char *path);
