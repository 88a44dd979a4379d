// Threads that wait between batches. A call posts a ticket for each helper that it wants, and takes
// back those that nobody claimed, so it never waits for a thread to wake.
#pragma once

#include <stdbool.h>

#include "nn_runtime.h"

// `seat` is 0 on the calling thread, and counts the helpers from 1.
typedef void PoolTask(void *data, size_t seat);

double pool_seconds_now(void);

// Runs the task here and on up to `helpers` threads. False, with nothing run, if the pool is in
// use.
bool pool_spread(nnrt_pool *pool, size_t helpers, PoolTask *task, void *data);
