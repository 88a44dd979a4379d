// What a report adds when the proved rounding bound says little about the outputs.
#pragma once

#include "driver/job.h"

// The report of `prepared`. If its rounding bound is loose, lines follow with the error measured on
// `native`, and an option that proves a useful bound. `native` may be NULL, and is then compiled.
const char *loose_bound_report(Job *job, const NamedNetwork *network, const Prepared *prepared,
                               const struct nn_info *native);
