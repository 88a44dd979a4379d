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

// For a search named `task`. It shows progress on a
// terminal.
DecideOptions verify_run_options(VerifyRun *run, const char *task, uint64_t steps);
// A deadline replaces its budget of steps.
DecideOptions verify_run_property_options(VerifyRun *run);
void verify_run_clear_progress(void);
// The proved ranges on a box.
Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box);
// The same network, with a tighter bound on its rounding.
const Prepared *verify_run_rounding(VerifyRun *run, const Prepared *prepared);
json_t *verify_json_ranges(const Extent *extent, size_t count);
// JSON has no infinity.
json_t *verify_json_finite(double value);

// nnc verify TARGET PROPERTY.vnnlib
Status verify_property_file(VerifyRun *run, const char *path);
