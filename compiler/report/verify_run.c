#include "report/verify_run.h"

#include <math.h>

enum { PROGRESS_MICROSECONDS = 250000, FEW_INPUTS = 5, LONGEST_TIMEOUT = 1000000000 };

// About a minute.
#define PROPERTY_STEPS ((uint64_t)1 << 36)

// Splitting pays where a trained network has few inputs. Elsewhere it only gets a moment.
#define ASIDE_RANGE_STEPS ((uint64_t)1 << 33)
#define LONG_ROUNDING_STEPS ((uint64_t)3 << 29)
#define SHORT_STEPS ((uint64_t)1 << 26)

gint64 verify_run_deadline(double seconds) {
    return g_get_monotonic_time() + (gint64)(MIN(seconds, LONGEST_TIMEOUT) * G_USEC_PER_SEC);
}

static bool progress_is_due(VerifyRun *run) {
    if (g_get_monotonic_time() - run->shown_at < PROGRESS_MICROSECONDS)
        return false;
    run->shown_at = g_get_monotonic_time();
    return true;
}

static void show_splitting(void *data, double settled, uint64_t boxes) {
    VerifyRun *run = data;
    if (!progress_is_due(run))
        return;
    g_autofree char *line =
        g_strdup_printf("%s: %.2f%% of the box is settled, after %" G_GUINT64_FORMAT " bounds",
                        run->task, floor(10000 * settled) / 100, boxes);
    run->show(line);
}

static void show_search(void *data, size_t done, size_t total) {
    VerifyRun *run = data;
    if (!progress_is_due(run))
        return;
    g_autofree char *line = g_strdup_printf("%s: %zu of %zu points", run->task, done, total);
    run->show(line);
}

void verify_run_clear_progress(const VerifyRun *run) {
    if (run->show)
        run->show("");
}

VerifyOptions verify_run_search_options(VerifyRun *run, const char *task) {
    run->task = task;
    return (VerifyOptions){run->seed, run->points, run->show ? show_search : NULL, run};
}

static DecideOptions options_for(VerifyRun *run, const char *task, uint64_t steps) {
    run->task = task;
    run->shown_at = g_get_monotonic_time();
    return (DecideOptions){steps,
                           run->deadline,
                           run->threads ? run->threads : (int)g_get_num_processors(),
                           run->seed,
                           run->show ? show_splitting : NULL,
                           run,
                           false};
}

DecideOptions verify_run_property_options(VerifyRun *run) {
    return options_for(run, "property", run->deadline ? 0 : PROPERTY_STEPS);
}

static bool splitting_pays(const Prepared *prepared, const Box *box) {
    size_t varying = 0;
    for (size_t i = 0; i < box->count; i++)
        varying += !interval_is_point(box->sides[i]);
    return varying <= FEW_INPUTS && prepared->contract.has_model;
}

const Prepared *verify_run_rounding(VerifyRun *run, const Prepared *prepared) {
    Arena *arena = run->job->arena;
    bool pays = splitting_pays(prepared, prepared->contract.domain) &&
                plan_float_type(prepared->plan) == FLOAT_F32;
    DecideOptions options = options_for(run, "rounding", pays ? LONG_ROUNDING_STEPS : SHORT_STEPS);
    options.progress = NULL;
    options.deadline = run->deadline ? (run->deadline + run->shown_at) / 2 : 0;
    Plan *plan = arena_copy(arena, prepared->plan, 1, sizeof *plan);
    plan->rounding_bound = extent_of_rounding(arena, prepared->program, prepared->plan, &options);
    Prepared *tighter = arena_copy(arena, prepared, 1, sizeof *prepared);
    tighter->plan = plan;
    pass_log_time(run->job->log, "rounding");
    return tighter;
}

Extent verify_run_ranges(VerifyRun *run, const Prepared *prepared, const Box *box, bool aside) {
    bool pays = splitting_pays(prepared, box);
    uint64_t steps = !pays           ? SHORT_STEPS
                     : aside         ? ASIDE_RANGE_STEPS
                     : run->deadline ? 0
                                     : PROPERTY_STEPS;
    DecideOptions options = options_for(run, "range", steps);
    options.gives_up = pays && steps > 0;
    Extent extent =
        extent_of_outputs(run->job->arena, prepared->program, prepared->plan, box, &options);
    verify_run_clear_progress(run);
    pass_log_time(run->job->log, "range");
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
