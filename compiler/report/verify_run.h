// What the two kinds of verification share: budgets, progress and ranges.
#pragma once

#include "report/verification.h"

// A deadline replaces its budget of steps.
DecideOptions verify_run_property_options(VerifyRun *run);
VerifyOptions verify_run_search_options(VerifyRun *run, const char *task);
void verify_run_clear_progress(const VerifyRun *run);
// The proved ranges on a box. If they are only an `aside`, they get less time, whatever the
// deadline.
Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box, bool aside);
// The same network, with a tighter bound on its rounding.
const Prepared *verify_run_rounding(VerifyRun *run, const Prepared *prepared);
json_t *verify_json_ranges(const Extent *extent, size_t count);
// JSON has no infinity.
json_t *verify_json_finite(double value);
