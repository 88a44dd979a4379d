// The elaborator settles what can be settled from the text. What needs a built network is settled
// here, by changing the records that it left open.
#include "driver/check.h"

#include "driver/check_claims.h"
#include "driver/safety.h"

const GArray *check_clauses(Job *job, const Target *target) {
    GArray *reports = target ? elaborate_check(job->elaborator, target)
                             : elaborate_check_library(job->elaborator);
    check_claims(job, reports);
    safety_check(job, reports);
    return reports;
}
