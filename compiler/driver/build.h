// `nnc build`: from a target to the files that its output's extension calls for.
#pragma once

#include "driver/job.h"

typedef struct {
    const char *output;  // may be NULL if there is a dump
    const char *name;    // or NULL
    const char *depfile; // or NULL
    const char *dump;    // the name of a pass, for standard output; or NULL
    bool for_cmake;      // which reads the depfile
    bool quiet;          // nobody will read the report
    PrepareOptions prepare;
    CodegenOptions codegen; // its format is ignored
    bool jacobian;
} BuildRequest;

// Finds the mistakes that show without reading the target.
bool build_check_request(const BuildRequest *request, GError **error);

// Writes to the job's outputs, which the caller commits, and to its report. The request has
// passed the check. It is the job's last use, since it may free the graphs.
bool build_target(Job *job, const Target *target, const BuildRequest *request);
