// A batch over threads. The first rows run alone and are timed, which tells whether threads would
// pay for the rest, and how many rows make a share worth handing out.
#include "nn_runtime.h"

#include <omp.h>
#include <stdlib.h>

// A multiple of every vector width, so that no share but the last ends in a partial vector.
enum { ROW_STEP = 64, FEWEST_SHARES = 8 };
static const double SHARE_SECONDS = 15e-6;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

typedef struct {
    const struct nn_info *info;
    const char *x;
    char *y;
} Batch;

static void run_rows(const Batch *batch, size_t first, size_t count, void *work) {
    const struct nn_info *info = batch->info;
    info->batch_with(count, batch->x + first * info->inputs * info->type,
                     batch->y + first * info->outputs * info->type, work);
}

// Runs ever more rows until they take SHARE_SECONDS, and gives how many it ran.
static size_t run_first_share(const Batch *batch, size_t n, void *work) {
    size_t done = 0;
    double start = omp_get_wtime();
    do {
        size_t count = smaller(done ? done : ROW_STEP, n - done);
        run_rows(batch, done, count, work);
        done += count;
    } while (done < n && omp_get_wtime() - start < SHARE_SECONDS);
    return done;
}

int nnrt_run(const struct nn_info *info, size_t n, const void *x, void *y, int threads) {
    if (threads == 1 || n <= ROW_STEP)
        return info->batch(n, x, y);
    if (threads <= 0)
        threads = omp_get_max_threads();
    threads = (int)smaller(smaller(threads, NNRT_MAX_THREADS), (n + ROW_STEP - 1) / ROW_STEP);
    char *work = calloc(threads, info->work_bytes + 1);
    if (!work)
        return 1;
    const Batch batch = {info, x, y};
    size_t share = run_first_share(&batch, n, work), shares = (n + share - 1) / share;
    // Share by share, since processors that other work also uses are not equally fast.
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (shares >= FEWEST_SHARES)
    for (size_t i = 1; i < shares; i++)
        run_rows(&batch, i * share, smaller(share, n - i * share),
                 work + omp_get_thread_num() * info->work_bytes);
    free(work);
    return 0;
}
