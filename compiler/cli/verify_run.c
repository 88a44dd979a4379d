// Budgets, progress and ranges, for both forms of nnc verify.
#include "cli/verify.h"

#include <unistd.h>

enum { PROGRESS_MICROSECONDS = 250000, FEW_INPUTS = 5 };

// Splitting pays where a trained network has few inputs. Elsewhere it only gets a moment.
#define LONG_RANGE_STEPS ((uint64_t)1 << 36)
#define SHORT_RANGE_STEPS ((uint64_t)1 << 27)

static void show_progress(void *data, double settled, uint64_t boxes) {
    VerifyRun *run = data;
    if (g_get_monotonic_time() - run->shown_at < PROGRESS_MICROSECONDS)
        return;
    run->shown_at = g_get_monotonic_time();
    fprintf(stderr, "\r\033[K%s: %.2f%% of the box is settled, after %" G_GUINT64_FORMAT " bounds",
            run->task, floor(10000 * settled) / 100, boxes);
}

DecideOptions verify_run_options(VerifyRun *run, const char *task, uint64_t steps) {
    run->task = task;
    run->shown_at = g_get_monotonic_time();
    return (DecideOptions){run->deadline && steps == VERIFY_PROPERTY_STEPS ? 0 : steps,
                           run->deadline,
                           run->cli->threads ? run->cli->threads : (int)g_get_num_processors(),
                           run->seed,
                           isatty(STDERR_FILENO) ? show_progress : NULL,
                           run};
}

void verify_run_clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box) {
    size_t varying = 0;
    for (size_t i = 0; i < box->count; i++)
        varying += !interval_is_point(box->sides[i]);
    bool pays = varying <= FEW_INPUTS && prepared->contract.has_model;
    DecideOptions options =
        verify_run_options(run, "range", pays ? LONG_RANGE_STEPS : SHORT_RANGE_STEPS);
    Extent extent =
        extent_of_outputs(run->cli->job->arena, prepared->program, prepared->plan, box, &options);
    verify_run_clear_progress();
    pass_log_time(run->cli->job->log, "range");
    return extent;
}

json_t *verify_json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *verify_json_ranges(const Extent *extent, size_t count) {
    json_t *ranges = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(ranges, json_pack("[oo]", verify_json_finite(extent->ranges[i].low),
                                                verify_json_finite(extent->ranges[i].high)));
    return ranges;
}
