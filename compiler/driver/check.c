// The elaborator settles what can be settled from the text. What needs a built network is settled
// here, by changing the records that it left open.
#include "driver/check.h"

const GArray *check_clauses(Job *job, const Target *target) {
    return target ? elaborate_check(job->elaborator, target)
                  : elaborate_check_library(job->elaborator);
}
