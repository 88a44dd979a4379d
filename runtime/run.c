// A batch over threads. The first rows run alone and are timed, which tells how many threads would
// pay for the rest, and how many rows make a share worth handing out. No thread outlives the call,
// so a forked child lacks none.
#include "nn_runtime.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// A multiple of every vector width, so that no share but the last ends in a partial vector.
enum { ROW_STEP = 64 };
static const double SHARE_SECONDS = 15e-6;
// The least work for a thread: more than starting and joining it costs.
static const double THREAD_SECONDS = 60e-6;

typedef struct {
    const struct nn_info *info;
    const char *x;
    char *y;
    size_t rows, share;
    atomic_size_t taken; // rows
} Batch;

typedef struct {
    Batch *batch;
    void *work;
    pthread_t thread;
} Helper;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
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
static size_t run_first_share(Batch *batch, void *work) {
    size_t done = 0;
    double start = seconds_now(), seconds;
    do {
        size_t count = smaller(done ? done : ROW_STEP, batch->rows - done);
        run_rows(batch, done, count, work);
        done += count;
        seconds = seconds_now() - start;
    } while (done < batch->rows && seconds < SHARE_SECONDS);
    batch->taken = batch->share = done;
    size_t shares_left = (batch->rows - 1) / done;
    return smaller(shares_left, (size_t)((double)shares_left * seconds / THREAD_SECONDS));
}

// Share by share, since processors that other work also uses are not equally fast.
static void run_shares(Batch *batch, void *work) {
    for (size_t first; (first = atomic_fetch_add(&batch->taken, batch->share)) < batch->rows;)
        run_rows(batch, first, batch->share, work);
}

static void *help(void *data) {
    const Helper *helper = data;
    run_shares(helper->batch, helper->work);
    return NULL;
}

// Gives how many started; the others' rows fall to those. None takes the program's signals.
static size_t start_helpers(Batch *batch, Helper *helpers, size_t wanted) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    size_t count = 0;
    for (; count < wanted && batch->taken < batch->rows; count++) {
        Helper *helper = helpers + count;
        *helper = (Helper){.batch = batch, .work = malloc(batch->info->work_bytes)};
        if (!helper->work || pthread_create(&helper->thread, NULL, help, helper) != 0) {
            free(helper->work);
            break;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

// A helper is at most a share behind, and to sleep and wake would often take longer than that.
static void join_helpers(const Helper *helpers, size_t count) {
    double deadline = seconds_now() + THREAD_SECONDS;
    for (const Helper *helper = helpers; helper < helpers + count; helper++) {
        while (pthread_tryjoin_np(helper->thread, NULL) != 0)
            if (seconds_now() > deadline && pthread_join(helper->thread, NULL) == 0)
                break;
        free(helper->work);
    }
}

int nnrt_run(const struct nn_info *info, size_t n, const void *x, void *y, int threads) {
    if (threads == 1 || n <= ROW_STEP)
        return info->batch(n, x, y);
    void *work = malloc(info->work_bytes);
    if (!work)
        return 1;
    Batch batch = {.info = info, .x = x, .y = y, .rows = n};
    size_t count = smaller(run_first_share(&batch, work), NNRT_MAX_THREADS);
    if (count > 1)
        count = smaller(count, threads > 0 ? (size_t)threads : processor_count());
    Helper *helpers = count > 1 ? calloc(count - 1, sizeof *helpers) : NULL;
    size_t started = helpers ? start_helpers(&batch, helpers, count - 1) : 0;
    if (started == 0)
        batch.share = n;
    run_shares(&batch, work);
    if (started > 0)
        join_helpers(helpers, started);
    free(helpers);
    free(work);
    return 0;
}
