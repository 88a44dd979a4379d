// The verdicts of `approximates` and `keeps`, for `check` and for `cost`.
#pragma once

#include "driver/job.h"

// Settles each open one among the ClauseReports, or says why it stays open. A refutation is an
// error of the job too.
void check_claims(Job *job, GArray *reports);
// The family, with the standing that its claim earns, or with a claim derived from its parts. NULL
// after an error, if the claim is false.
const Family *check_family_claim(Job *job, const Family *family, size_t *allowance);

// Networks are built for the sake of their claims only while this allowance lasts. Each takes its
// depth and its inputs from it.
enum { CHECK_CLAIMS_ALLOWANCE = 1 << 14 };
