// Budgets, progress and ranges, for both forms of nnc verify.
#include "cli/verify.h"

#include <unistd.h>

enum { PROGRESS_MICROSECONDS = 250000, FEW_INPUTS = 5 };

// About a minute.
#define PROPERTY_STEPS ((uint64_t)1 << 36)

// Splitting pays where a trained network has few inputs. Elsewhere it only gets a moment.
#define LONG_RANGE_STEPS ((uint64_t)1 << 34)
#define LONG_ROUNDING_STEPS ((uint64_t)3 << 29)
#define SHORT_STEPS ((uint64_t)1 << 26)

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
    return (DecideOptions){steps,
                           run->deadline,
                           run->cli->threads ? run->cli->threads : (int)g_get_num_processors(),
                           run->seed,
                           isatty(STDERR_FILENO) ? show_progress : NULL,
                           run,
                           false};
}

DecideOptions verify_run_property_options(VerifyRun *run) {
    return verify_run_options(run, "property", run->deadline ? 0 : PROPERTY_STEPS);
}

void verify_run_clear_progress(void) {
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static bool splitting_pays(const Prepared *prepared, const Box *box) {
    size_t varying = 0;
    for (size_t i = 0; i < box->count; i++)
        varying += !interval_is_point(box->sides[i]);
    return varying <= FEW_INPUTS && prepared->contract.has_model;
}

const Prepared *verify_run_rounding(VerifyRun *run, const Prepared *prepared) {
    Arena *arena = run->cli->job->arena;
    bool pays = splitting_pays(prepared, prepared->contract.domain) &&
                prepared->plan->arithmetic == ARITHMETIC_F32;
    DecideOptions options =
        verify_run_options(run, "rounding", pays ? LONG_ROUNDING_STEPS : SHORT_STEPS);
    options.progress = NULL;
    options.deadline = run->deadline ? (run->deadline + run->shown_at) / 2 : 0;
    Plan *plan = arena_copy(arena, prepared->plan, 1, sizeof *plan);
    plan->rounding_bound = extent_of_rounding(prepared->program, prepared->plan, &options);
    Prepared *tighter = arena_copy(arena, prepared, 1, sizeof *prepared);
    tighter->plan = plan;
    pass_log_time(run->cli->job->log, "rounding");
    return tighter;
}

Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box) {
    bool pays = splitting_pays(prepared, box);
    DecideOptions options = verify_run_options(run, "range", pays ? LONG_RANGE_STEPS : SHORT_STEPS);
    options.gives_up = pays && !run->deadline;
    if (run->deadline && pays)
        options.most_steps = 0;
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
