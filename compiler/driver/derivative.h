// `--jacobian`: a network's Jacobian is prepared as a network of its own, in the same arithmetic.
#pragma once

#include "driver/job.h"

// Its program gives y and then J, and its report is the lines to add to the network's. It is made
// once for each `prepared`.
const Prepared *derivative_prepare(Job *job, const NamedNetwork *network, const Prepared *prepared);
// The same program alone, for exact evaluation.
const IrProgram *derivative_program(Job *job, const NamedNetwork *network);
