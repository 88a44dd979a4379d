// A network's `satisfies` clauses are decided, its outputs bounded, and its worst points sought.
#include <math.h>

#include "driver/safety.h"
#include "numeric/floats.h"
#include "report/verify_run.h"

double verified_claimed_bound(const Claim *claim) {
    return rational_to_float(claim->within, FLOAT_F64, MPFR_RNDU);
}

// Samples refute, but never prove.
static const char *verdict_of(const Verified *verified) {
    const Claim *claim = verified->prepared->contract.claim;
    if (!verified->passed)
        return "refuted";
    if (isinf(verified->prepared->plan->rounding_bound) || verified->counts.open > 0)
        return "open";
    return standing_verdict(claim ? claim->standing : STANDING_PROVED);
}

static json_t *describe_worst(const Verified *verified, const Worst *worst, double bound,
                              const char *standing) {
    json_t *point = json_array();
    for (size_t i = 0; i < verified->prepared->graph->inputs; i++)
        json_array_append_new(point, verify_json_finite(rational_nearest(&worst->point[i])));
    return json_pack("{sososssbsosI}", "worst", verify_json_finite(worst->error), "bound",
                     verify_json_finite(bound), "standing", standing, "holds", !worst->violated,
                     "point", point, "output", (json_int_t)worst->output + 1);
}

json_t *verified_json(const VerifyRun *run, const Verified *verified) {
    Arena *arena = run->job->arena;
    const Prepared *prepared = verified->prepared;
    const Searched *searched = &verified->result.searched;
    const Claim *claim = prepared->contract.claim;
    json_t *approximation =
        searched->approximation.found
            ? describe_worst(verified, &searched->approximation, verified_claimed_bound(claim),
                             standing_name(claim->standing))
            : json_null();
    json_t *clauses = json_array();
    verdicts_add_json(clauses, verified->clauses);
    for (guint i = 0; i < verified->clauses->len; i++)
        json_object_set_new(json_array_get(clauses, i), "compiled",
                            json_boolean(verified->carries_over[i]));
    return json_pack(
        "{sssbsssssIsIsIsososososb}", "name", verified->name, "ok", verified->passed, "verdict",
        verdict_of(verified), "arithmetic", plan_arithmetic_name(arena, prepared->plan), "seed",
        (json_int_t)run->seed, "points", (json_int_t)searched->points, "unoptimized_points",
        (json_int_t)verified->result.repeated, "rounding",
        describe_worst(verified, &searched->rounding, prepared->plan->rounding_bound, "proved"),
        "approximation", approximation, "satisfies", clauses, "range",
        verify_json_ranges(&verified->extent, prepared->graph->outputs), "range_is_tight",
        verified->extent.tight);
}

static bool decide_clauses(VerifyRun *run, size_t index, Verified *verified) {
    Job *job = run->job;
    const GPtrArray *clauses =
        satisfies_of_target(job->elaborator, run->target, index, verified->prepared->graph);
    if (!clauses)
        return false;
    verified->clauses = arena_array(job->arena, sizeof(ClauseReport));
    verified->carries_over = ARENA_NEW(job->arena, bool, clauses->len);
    for (guint i = 0; i < clauses->len; i++) {
        DecideOptions options = verify_run_property_options(run);
        ClauseReport report = safety_verify(job, clauses->pdata[i], verified->prepared, &options,
                                            verified->carries_over + i);
        g_array_append_val(verified->clauses, report);
    }
    verdicts_count(&verified->counts, verified->clauses);
    verify_run_clear_progress(run);
    pass_log_time(job->log, "decide");
    return true;
}

bool verified_compile(VerifyRun *run, const NamedNetwork *network, Verified *verified) {
    run->prepare.claim_is_searched_later = true;
    *verified =
        (Verified){network->name, .prepared = job_prepare(run->job, network, &run->prepare)};
    verified->native = verified->prepared ? job_load(run->job, network, verified->prepared) : NULL;
    return verified->native != NULL;
}

bool verified_decide(VerifyRun *run, size_t index, Verified *verified) {
    Job *job = run->job;
    if (!decide_clauses(run, index, verified))
        return false;
    // The search then tests the tighter bound.
    const Prepared *prepared = verified->prepared = verify_run_rounding(run, verified->prepared);
    verified->extent = verify_run_ranges(run, prepared, prepared->contract.domain, false);

    VerifyOptions options = verify_run_search_options(run, verified->name);
    g_autoptr(GError) error = NULL;
    bool searched =
        verify_network(job->arena, prepared, verified->native, &options, &verified->result, &error);
    verify_run_clear_progress(run);
    pass_log_time(job->log, "verify");
    if (!searched)
        return job_fail(job, error);

    verified->passed =
        verify_passed(prepared, &verified->result, &error) && verified->counts.refuted == 0;
    g_prefix_error(&error, "%s: ", verified->name);
    if (error)
        job_fail(job, error);
    return true;
}
