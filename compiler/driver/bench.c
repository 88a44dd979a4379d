// A round repeats a call until the clock's grain no longer matters. The fastest of a few rounds
// counts, since other work on the machine only ever adds time.
#include "driver/bench.h"

#include <math.h>

#include "driver/limits.h"
#include "graph/sample.h"
#include "nn_runtime.h"
#include "numeric/floats.h"

enum {
    ROUND_MICROSECONDS = 10000,
    TOTAL_MICROSECONDS = 150000,
    SLOW_BATCH_NANOSECONDS = 2000000000,
    BATCH_GROWTH = 16,
    LARGEST_DEFAULT_BATCH = 65536,
    LARGEST_DEFAULT_BYTES = 1 << 26,
    // One-point calls go through this many inputs, lest the processor learn their branches.
    POINT_POOL_BYTES = 1 << 17,
};

typedef struct {
    const struct nn_info *info;
    size_t rows, pool; // of a call, and of x
    int threads;
    char *x, *y;
    nnrt_pool *helpers;
} Workload;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(nnrt_pool, nnrt_pool_free)

static size_t row_bytes(const struct nn_info *info) {
    return (info->inputs + info->outputs) * info->type;
}

static void fill_inputs(const Workload *load, const Box *domain) {
    g_autoptr(Arena) arena = arena_new();
    Sampler *sampler =
        sampler_new(arena, domain, load->info->type == NN_F32 ? FLOAT_F32 : FLOAT_F64, 1);
    double *x = ARENA_NEW(arena, double, domain->count);
    for (size_t row = 0; row < load->pool; row++) {
        sampler_draw(sampler, SAMPLE_RANDOM, x);
        for (size_t i = 0; i < domain->count; i++)
            float_store(sampler->type, load->x, row * domain->count + i, x[i]);
    }
}

static bool repeat_call(const Workload *load, size_t calls) {
    const struct nn_info *info = load->info;
    size_t stride = info->inputs * info->type;
    int failed = 0;
    if (load->rows > 0)
        for (size_t i = 0; i < calls; i++)
            failed |=
                nnrt_pool_run(load->helpers, info, load->rows, load->x, load->y, load->threads);
    else
        for (size_t i = 0, row = 0; i < calls; i++, row = row + 1 < load->pool ? row + 1 : 0)
            failed |= info->point(load->x + row * stride, load->y);
    return !failed;
}

static bool measure(const struct nn_info *info, const Box *domain, int threads, BenchResult *result,
                    GError **error) {
    size_t rows = result->rows, pool = rows ? rows : POINT_POOL_BYTES / row_bytes(info) + 1;
    g_autofree char *x = g_malloc_n(pool * info->inputs, info->type);
    g_autofree char *y = g_malloc_n(pool * info->outputs, info->type);
    g_autoptr(nnrt_pool) helpers = nnrt_pool_new();
    const Workload load = {info, rows, pool, threads, x, y, helpers};
    fill_inputs(&load, domain);
    result->nanoseconds = INFINITY;
    gint64 spent = 0;
    for (size_t calls = 1; spent < TOTAL_MICROSECONDS;) {
        gint64 start = g_get_monotonic_time();
        if (!repeat_call(&load, calls))
            return FAIL(error, ERROR_SYSTEM, "out of memory for the network's scratch space");
        gint64 elapsed = g_get_monotonic_time() - start;
        if (elapsed < ROUND_MICROSECONDS) {
            calls *= 2;
            continue;
        }
        spent += elapsed;
        result->nanoseconds =
            fmin(result->nanoseconds, 1000 * (double)elapsed / (double)(calls * MAX(rows, 1)));
    }
    return true;
}

// The batch to time after `last`, or 0 for none.
static size_t next_batch(const struct nn_info *info, size_t asked, BenchResult last) {
    if (last.rows == 0)
        return asked ? asked : BATCH_GROWTH;
    size_t rows = last.rows * BATCH_GROWTH;
    bool enough = asked || rows > LARGEST_DEFAULT_BATCH ||
                  rows * row_bytes(info) > LARGEST_DEFAULT_BYTES ||
                  (double)rows * last.nanoseconds > SLOW_BATCH_NANOSECONDS;
    return enough ? 0 : rows;
}

GArray *bench_network(const struct nn_info *info, const Box *domain, size_t rows, int threads,
                      GError **error) {
    if (rows > LIMIT_BENCH_BYTES / row_bytes(info)) {
        g_set_error(error, NNC_ERROR, ERROR_LIMIT,
                    "a batch of %zu rows is past the limit of %d MiB, which holds %zu", rows,
                    LIMIT_BENCH_BYTES >> 20, LIMIT_BENCH_BYTES / row_bytes(info));
        return NULL;
    }
    g_autoptr(GArray) results = g_array_new(FALSE, FALSE, sizeof(BenchResult));
    BenchResult result = {0};
    do {
        if (!measure(info, domain, threads, &result, error))
            return NULL;
        g_array_append_val(results, result);
        result.rows = next_batch(info, rows, result);
    } while (result.rows > 0);
    return g_steal_pointer(&results);
}
