// nnc verify
#include "verify/verify.h"
#include "cli/cli.h"
#include "graph/domain.h"
#include "numeric/floats.h"

#include <jansson.h>
#include <math.h>
#include <unistd.h>

enum { PROGRESS_MICROSECONDS = 100000, MOST_INPUTS_SHOWN = 8 };

typedef struct {
    const char *name;
    const Prepared *prepared;
    Verification result;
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
    if (isinf(verified->prepared->plan->rounding_bound))
        return "open";
    return standing_verdict(claim ? claim->standing : STANDING_PROVED);
}

static const char *headline(const Verified *verified) {
    const Claim *claim = verified->prepared->contract.claim;
    if (!verified->passed)
        return "FAILED (refuted)";
    if (claim && claim->standing != STANDING_PROVED)
        return "open (no counterexample was found, which does not prove the claim)";
    return isinf(verified->prepared->plan->rounding_bound) ? "open (no rounding bound is proved)"
                                                           : "ok";
}

static void print_text(Arena *arena, const Verified *verified) {
    const Prepared *prepared = verified->prepared;
    const Searched *searched = &verified->result.searched;
    const Claim *claim = prepared->contract.claim;
    printf("%s: %s\n", verified->name, headline(verified));
    printf("  %-14s %s\n", "domain", domain_text(arena, prepared->contract.domain));
    printf("  %-14s %s\n", "arithmetic", plan_arithmetic_name(arena, prepared->plan));
    printf("  %-14s %zu, and %zu through the unoptimized network\n", "points", searched->points,
           verified->result.repeated);
    print_worst(arena, verified, "rounding", &searched->rounding, prepared->plan->rounding_bound,
                "proved");
    if (searched->approximation.found)
        print_worst(arena, verified, "approximation", &searched->approximation,
                    claimed_bound(claim), standing_text(claim->standing));
    fflush(stdout);
}

// JSON has no infinity.
static json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_worst(const Verified *verified, const Worst *worst, double bound,
                              const char *standing) {
    json_t *point = json_array();
    for (size_t i = 0; i < verified->prepared->graph->inputs; i++)
        json_array_append_new(point, json_finite(rational_nearest(&worst->point[i])));
    return json_pack("{sososssbsosI}", "worst", json_finite(worst->error), "bound",
                     json_finite(bound), "standing", standing, "holds", !worst->violated, "point",
                     point, "output", (json_int_t)worst->output + 1);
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
    return json_pack(
        "{sssbsssssIsIsIsoso}", "name", verified->name, "ok", verified->passed, "verdict",
        verdict_of(verified), "arithmetic", plan_arithmetic_name(arena, prepared->plan), "seed",
        (json_int_t)seed, "points", (json_int_t)searched->points, "unoptimized_points",
        (json_int_t)verified->result.repeated, "rounding",
        describe_worst(verified, &searched->rounding, prepared->plan->rounding_bound, "proved"),
        "approximation", approximation);
}

static bool verify_one(Cli *cli, const NamedNetwork *network, VerifyOptions options,
                       json_t *objects) {
    Job *job = cli->job;
    Verified verified = {.name = network->name, .shown_at = g_get_monotonic_time()};
    verified.prepared = job_prepare(job, network, &cli->prepare);
    const struct nn_info *info =
        verified.prepared ? job_load(job, network, verified.prepared) : NULL;
    if (!info)
        return false;
    cli_print_diagnostics(cli);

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

    verified.passed = verify_passed(verified.prepared, &verified.result, &error);
    if (cli->json)
        json_array_append_new(objects, describe(job->arena, &verified, options.seed));
    else
        print_text(job->arena, &verified);
    if (!verified.passed)
        g_prefix_error(&error, "%s: ", network->name);
    return verified.passed || job_fail(job, error);
}

Status command_verify(Cli *cli) {
    const char *points = NULL, *seed = NULL;
    const GOptionEntry entries[] = {
        {"points", 0, 0, G_OPTION_ARG_FILENAME, &points,
         "Try this many points (default: a few seconds' worth)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &seed, "Draw other points (default: 0)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    VerifyOptions options = {0};
    guint64 number = 0;
    if (!cli_parse(cli, CLI_TARGET | CLI_COMPILE | CLI_JSON, entries) ||
        !cli_parse_count(cli, "--points", points, G_MAXINT32, &options.points))
        return STATUS_USAGE;
    if (seed && !g_ascii_string_to_unsigned(seed, 10, 0, UINT32_MAX, &number, NULL))
        return cli_usage_error(cli, "--seed takes a whole number from 0 to %u, not '%s'",
                               UINT32_MAX, seed);
    options.seed = (uint32_t)number;
    cli->prepare.claim_is_searched_later = true;

    const GArray *networks = job_networks(cli->job, &cli->target, cli->name);
    if (!networks)
        return STATUS_FAULT;
    bool passed = true;
    json_auto_t *objects = json_array();
    for (guint i = 0; i < networks->len; i++)
        passed &= verify_one(cli, &g_array_index(networks, NamedNetwork, i), options, objects);
    if (cli->json) {
        json_dumpf(objects, stdout, JSON_INDENT(2));
        putchar('\n');
    }
    return passed ? STATUS_OK : STATUS_FAULT;
}
