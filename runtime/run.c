// A batch over threads. The first rows run alone and are timed, which tells how many threads would
// pay for the rest, and how many rows make a share worth handing out.
#include "pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

// A multiple of every vector width, so that no share but the last ends in a partial vector.
enum { ROW_STEP = 64 };
enum { CACHE_LINE = 128 };
static const double SHARE_SECONDS = 15e-6;
// The least work for a thread: more than it costs to start and join one, or to call a waiting one.
static const double NEW_THREAD_SECONDS = 60e-6, KEPT_THREAD_SECONDS = 25e-6;

typedef struct {
    const struct nn_info *info;
    const char *x;
    char *y;
    size_t rows, share;
    atomic_size_t taken; // rows
    void *own_work;
    char *helper_work;
    size_t work_stride;
} Batch;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t processor_count(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : sysconf(_SC_NPROCESSORS_ONLN);
}

static void run_rows(const Batch *batch, size_t first, size_t count, void *work) {
    const struct nn_info *info = batch->info;
    info->batch_with(smaller(count, batch->rows - first),
                     batch->x + first * info->inputs * info->type,
                     batch->y + first * info->outputs * info->type, work);
}

// Runs ever more rows until they take SHARE_SECONDS, and gives how many threads the rest can use.
static size_t run_first_share(Batch *batch, double thread_seconds) {
    size_t done = 0;
    double start = pool_seconds_now(), seconds;
    do {
        size_t count = smaller(done ? done : ROW_STEP, batch->rows - done);
        run_rows(batch, done, count, batch->own_work);
        done += count;
        seconds = pool_seconds_now() - start;
    } while (done < batch->rows && seconds < SHARE_SECONDS);
    batch->taken = batch->share = done;
    size_t shares_left = (batch->rows - 1) / done;
    return smaller(shares_left, (size_t)((double)shares_left * seconds / thread_seconds));
}

// Share by share, since processors that other work also uses are not equally fast.
static void run_shares(void *data, size_t seat) {
    Batch *batch = data;
    void *work = seat ? batch->helper_work + (seat - 1) * batch->work_stride : batch->own_work;
    for (size_t first; (first = atomic_fetch_add(&batch->taken, batch->share)) < batch->rows;)
        run_rows(batch, first, batch->share, work);
}

// False, with nothing run, if there is no memory for it.
static bool run_with_helpers(nnrt_pool *kept, Batch *batch, size_t helpers) {
    batch->work_stride = (batch->info->work_bytes / CACHE_LINE + 1) * CACHE_LINE;
    batch->helper_work = aligned_alloc(CACHE_LINE, helpers * batch->work_stride);
    if (!batch->helper_work)
        return false;
    bool ran = kept && pool_spread(kept, helpers, run_shares, batch);
    if (!ran) {
        nnrt_pool *own = nnrt_pool_new();
        ran = own && pool_spread(own, helpers, run_shares, batch);
        nnrt_pool_free(own);
    }
    free(batch->helper_work);
    return ran;
}

int nnrt_pool_run(nnrt_pool *pool, const struct nn_info *info, size_t n, const void *x, void *y,
                  int threads) {
    if (threads == 1 || n <= ROW_STEP)
        return info->batch(n, x, y);
    Batch batch = {.info = info, .x = x, .y = y, .rows = n, .own_work = malloc(info->work_bytes)};
    if (!batch.own_work)
        return 1;
    size_t count = run_first_share(&batch, pool ? KEPT_THREAD_SECONDS : NEW_THREAD_SECONDS);
    count = smaller(count, NNRT_MAX_THREADS);
    if (count > 1)
        count = smaller(count, threads > 0 ? (size_t)threads : processor_count());
    if (count <= 1 || !run_with_helpers(pool, &batch, count - 1)) {
        batch.share = n;
        run_shares(&batch, 0);
    }
    free(batch.own_work);
    return 0;
}

int nnrt_run(const struct nn_info *info, size_t n, const void *x, void *y, int threads) {
    return nnrt_pool_run(NULL, info, n, x, y, threads);
}
