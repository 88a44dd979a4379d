// nnc verify, on a network's own clauses and bounds.
#include "verify/verify.h"
#include "cli/verify.h"
#include "driver/safety.h"
#include "graph/domain.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"
#include "report/verdicts.h"
#include <math.h>
#include <unistd.h>

enum { PROGRESS_MICROSECONDS = 100000, MOST_INPUTS_SHOWN = 8, RANGE_DIGITS = 5 };
enum { LONGEST_TIMEOUT = 1000000000 };

typedef struct {
    const char *name;
    const Prepared *prepared;
    Verification result;
    Extent extent;
    GArray *clauses;      // a ClauseReport for each `satisfies`
    bool *carries_over;   // of each, to the compiled code
    VerdictCounts counts; // of them
    bool passed;
    gint64 shown_at; // the progress
} Verified;

static void show_progress(void *data, size_t done, size_t total) {
    Verified *verified = data;
    if (g_get_monotonic_time() - verified->shown_at < PROGRESS_MICROSECONDS)
        return;
    verified->shown_at = g_get_monotonic_time();
    fprintf(stderr, "\r%s: %zu of %zu points", verified->name, done, total);
}

static double claimed_bound(const Claim *claim) {
    return rational_to_float(claim->within, FLOAT_F64, MPFR_RNDU);
}

static void print_worst(Arena *arena, const Verified *verified, const char *title,
                        const Worst *worst, double bound, const char *standing) {
    size_t inputs = verified->prepared->graph->inputs;
    printf("  %-14s worst %-9.3g bound %s", title, worst->error, prepare_bound_text(arena, bound));
    if (isfinite(bound))
        printf(" (%s)", worst->violated ? "BROKEN" : standing);
    if (worst->error > 0 && inputs <= MOST_INPUTS_SHOWN)
        printf("\n  %-14s at %s", "", domain_point_text(arena, worst->point, inputs));
    putchar('\n');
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

static const char *headline(const Verified *verified) {
    const Claim *claim = verified->prepared->contract.claim;
    if (!verified->passed)
        return "FAILED (refuted)";
    if (claim && claim->standing != STANDING_PROVED)
        return "open (no counterexample was found, which does not prove the claim)";
    if (verified->counts.open > 0)
        return "open (a property is not proved)";
    return isinf(verified->prepared->plan->rounding_bound) ? "open (no rounding bound is proved)"
                                                           : "ok";
}

static const char *end_text(Arena *arena, double end, mpfr_rnd_t direction) {
    if (!isfinite(end))
        return end < 0 ? "-inf" : "inf";
    g_auto(Rational) exact = RATIONAL_ZERO;
    rational_set_double(exact, end);
    return decimal_text(arena, exact, RANGE_DIGITS, direction);
}

static void print_ranges(Arena *arena, const Verified *verified) {
    size_t outputs = verified->prepared->graph->outputs;
    printf("  %-14s", "range");
    for (size_t i = 0; i < MIN(outputs, MOST_INPUTS_SHOWN); i++)
        printf("%s [%s, %s]", i ? " x" : "",
               end_text(arena, verified->extent.ranges[i].low, MPFR_RNDD),
               end_text(arena, verified->extent.ranges[i].high, MPFR_RNDU));
    printf("%s (proved, %s)\n", outputs > MOST_INPUTS_SHOWN ? " x ..." : "",
           verified->extent.tight ? "within 1%" : "perhaps loose");
}

static void print_clauses(const Verified *verified) {
    for (guint i = 0; i < verified->clauses->len; i++) {
        const ClauseReport *report = &g_array_index(verified->clauses, ClauseReport, i);
        printf("  %s\n  %-14s %s", report->text, "", clause_verdict_name(report->standing));
        if (report->witness)
            printf(" by %s", report->witness);
        if (report->reason)
            printf(" (%s)", report->reason);
        if (report->standing != CLAUSE_OPEN)
            printf("\n  %-14s %s for the compiled code", "",
                   verified->carries_over[i] ? "also proved" : "not proved");
        putchar('\n');
    }
}

static void print_text(Arena *arena, const Verified *verified) {
    const Prepared *prepared = verified->prepared;
    const Searched *searched = &verified->result.searched;
    const Claim *claim = prepared->contract.claim;
    printf("%s: %s\n", verified->name, headline(verified));
    printf("  %-14s %s\n", "domain", domain_text(arena, prepared->contract.domain));
    print_ranges(arena, verified);
    printf("  %-14s %s\n", "arithmetic", plan_arithmetic_name(arena, prepared->plan));
    printf("  %-14s %zu, and %zu through the unoptimized network\n", "points", searched->points,
           verified->result.repeated);
    print_worst(arena, verified, "rounding", &searched->rounding, prepared->plan->rounding_bound,
                "proved");
    if (searched->approximation.found)
        print_worst(arena, verified, "approximation", &searched->approximation,
                    claimed_bound(claim), standing_text(claim->standing));
    print_clauses(verified);
    fflush(stdout);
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

static json_t *describe(Arena *arena, const Verified *verified, uint32_t seed) {
    const Prepared *prepared = verified->prepared;
    const Searched *searched = &verified->result.searched;
    const Claim *claim = prepared->contract.claim;
    json_t *approximation =
        searched->approximation.found
            ? describe_worst(verified, &searched->approximation, claimed_bound(claim),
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
        (json_int_t)seed, "points", (json_int_t)searched->points, "unoptimized_points",
        (json_int_t)verified->result.repeated, "rounding",
        describe_worst(verified, &searched->rounding, prepared->plan->rounding_bound, "proved"),
        "approximation", approximation, "satisfies", clauses, "range",
        verify_json_ranges(&verified->extent, prepared->graph->outputs), "range_is_tight",
        verified->extent.tight);
}

static bool decide_clauses(VerifyRun *run, size_t index, Verified *verified) {
    Job *job = run->cli->job;
    const GPtrArray *clauses =
        satisfies_of_target(job->elaborator, &run->cli->target, index, verified->prepared->graph);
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
    verify_run_clear_progress();
    pass_log_time(job->log, "decide");
    return true;
}

static bool verify_one(VerifyRun *run, const GArray *networks, size_t index, VerifyOptions options,
                       json_t *objects) {
    Cli *cli = run->cli;
    const NamedNetwork *network = &g_array_index(networks, NamedNetwork, index);
    Job *job = cli->job;
    Verified verified = {.name = network->name, .shown_at = g_get_monotonic_time()};
    verified.prepared = job_prepare(job, network, &cli->prepare);
    const struct nn_info *info =
        verified.prepared ? job_load(job, network, verified.prepared) : NULL;
    if (!info)
        return false;
    cli_print_diagnostics(cli);
    if (!decide_clauses(run, index, &verified))
        return false;
    // The search then tests the tighter bound.
    verified.prepared = verify_run_rounding(run, verified.prepared);
    verified.extent = verify_run_ranges(run, verified.prepared, verified.prepared->contract.domain);

    options.progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    options.data = &verified;
    g_autoptr(GError) error = NULL;
    bool searched =
        verify_network(job->arena, verified.prepared, info, &options, &verified.result, &error);
    if (options.progress)
        fputs("\r\033[K", stderr);
    pass_log_time(job->log, "verify");
    if (!searched)
        return job_fail(job, error);

    verified.passed =
        verify_passed(verified.prepared, &verified.result, &error) && verified.counts.refuted == 0;
    if (cli->json)
        json_array_append_new(objects, describe(job->arena, &verified, options.seed));
    else
        print_text(job->arena, &verified);
    g_prefix_error(&error, "%s: ", network->name);
    return error ? job_fail(job, error) : verified.passed;
}

static bool read_timeout(const char *text, VerifyRun *run) {
    double seconds = 0;
    if (!decimal_parse(&seconds, text, strlen(text), FLOAT_F64) || !(seconds > 0))
        return false;
    run->deadline =
        g_get_monotonic_time() + (gint64)(MIN(seconds, LONGEST_TIMEOUT) * G_USEC_PER_SEC);
    return true;
}

Status command_verify(Cli *cli) {
    const char *points = NULL, *seed = NULL, *timeout = NULL;
    const GOptionEntry entries[] = {
        {"points", 0, 0, G_OPTION_ARG_FILENAME, &points,
         "Try this many points (default: a few seconds' worth)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &seed, "Draw other points (default: 0)", "N"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, "Stop splitting after this many seconds",
         "S"},
        G_OPTION_ENTRY_NULL,
    };
    VerifyOptions options = {0};
    guint64 number = 0;
    if (!cli_parse(cli, CLI_TARGET | CLI_OPERANDS | CLI_COMPILE | CLI_JSON, entries) ||
        !cli_parse_count(cli, "--points", points, G_MAXINT32, &options.points))
        return STATUS_USAGE;
    if (seed && !g_ascii_string_to_unsigned(seed, 10, 0, UINT32_MAX, &number, NULL))
        return cli_usage_error(cli, "--seed takes a whole number from 0 to %u, not '%s'",
                               UINT32_MAX, seed);
    options.seed = (uint32_t)number;
    VerifyRun run = {cli, .seed = options.seed};
    if (timeout && !read_timeout(timeout, &run))
        return cli_usage_error(cli, "--timeout takes a positive number of seconds, not '%s'",
                               timeout);
    if (cli->operand_count > 1)
        return cli_usage_error(cli, "unexpected argument '%s'", cli->operands[1]);
    cli->prepare.claim_is_searched_later = true;
    if (cli->operand_count == 1)
        return verify_property_file(&run, cli->operands[0]);

    const GArray *networks = job_networks(cli->job, &cli->target, cli->name);
    if (!networks)
        return STATUS_FAULT;
    bool passed = true;
    json_auto_t *objects = json_array();
    for (guint i = 0; i < networks->len; i++)
        passed &= verify_one(&run, networks, i, options, objects);
    if (cli->json) {
        json_dumpf(objects, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    return passed ? STATUS_OK : STATUS_FAULT;
}
