// nnc verify, on a network's own clauses and bounds, or on a VNN-LIB file.
#include <math.h>
#include <unistd.h>

#include "cli/cli.h"
#include "graph/domain.h"
#include "numeric/decimal.h"
#include "numeric/floats.h"
#include "report/verification.h"

enum { MOST_INPUTS_SHOWN = 8, RANGE_DIGITS = 5, OUTPUT_DIGITS = 17 };

static void show_progress(const char *line) {
    fprintf(stderr, "\r\033[K%s", line);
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
                    verified_claimed_bound(claim), standing_text(claim->standing));
    print_clauses(verified);
    fflush(stdout);
}

static void print_point(const Answered *answered) {
    const Graph *graph = answered->network->graph;
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < graph->inputs + graph->outputs; i++) {
        g_string_append_printf(text, "%s(%s ", i ? "\n " : "(", answered->file.names[i]);
        const fmpq *value = i < graph->inputs ? answered->decision.point + i
                                              : answered->decision.outputs + i - graph->inputs;
        if (i >= graph->inputs || !decimal_append_exact(text, value))
            decimal_append_rational(text, value, OUTPUT_DIGITS, MPFR_RNDN);
        g_string_append_c(text, ')');
    }
    printf("%s)\n", text->str);
}

static void print_answer(Arena *arena, const Answered *answered) {
    DecisionKind kind = answered->decision.kind;
    puts(answered_word(answered));
    if (kind == DECISION_REFUTED)
        print_point(answered);
    if (kind == DECISION_OPEN)
        printf("; %s\n", answered->decision.reason);
    else if (!answered->prepared)
        puts("; also proved for the compiled code: no input meets the property's bounds");
    else
        printf("; %s for the compiled code, in %s\n",
               answered->carries_over ? "also proved" : "not proved",
               plan_arithmetic_name(arena, answered->prepared->plan));
}

static void print_json(const json_t *objects) {
    json_dumpf(objects, stdout, JSON_INDENT(2));
    putchar('\n');
}

static bool verify_file(Cli *cli, VerifyRun *run, const char *path) {
    Answered answered;
    if (!answered_decide(run, path, &answered))
        return false;
    if (cli->json) {
        json_auto_t *objects = json_pack("[o]", answered_json(run, &answered));
        print_json(objects);
    } else {
        print_answer(cli->job->arena, &answered);
    }
    return answered.decision.kind != DECISION_REFUTED;
}

static bool verify_one(Cli *cli, VerifyRun *run, const GArray *networks, size_t index,
                       json_t *objects) {
    Verified verified;
    if (!verified_compile(run, &g_array_index(networks, NamedNetwork, index), &verified))
        return false;
    cli_print_diagnostics(cli);
    if (!verified_decide(run, index, &verified))
        return false;
    if (cli->json)
        json_array_append_new(objects, verified_json(run, &verified));
    else
        print_text(cli->job->arena, &verified);
    return verified.passed;
}

static bool verify_all(Cli *cli, VerifyRun *run) {
    const GArray *networks = job_networks(cli->job, &cli->target, cli->name);
    if (!networks)
        return false;
    bool passed = true;
    json_auto_t *objects = json_array();
    for (guint i = 0; i < networks->len; i++)
        passed &= verify_one(cli, run, networks, i, objects);
    if (cli->json)
        print_json(objects);
    return passed;
}

static bool read_timeout(const char *text, VerifyRun *run) {
    double seconds = 0;
    if (!decimal_parse(&seconds, text, strlen(text), FLOAT_F64) || !(seconds > 0))
        return false;
    run->deadline = verify_run_deadline(seconds);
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
    size_t count = 0;
    guint64 number = 0;
    if (!cli_parse(cli, CLI_TARGET | CLI_OPERANDS | CLI_COMPILE | CLI_JSON, entries) ||
        !cli_parse_count(cli, "--points", points, G_MAXINT32, &count))
        return STATUS_USAGE;
    if (seed && !g_ascii_string_to_unsigned(seed, 10, 0, UINT32_MAX, &number, NULL))
        return cli_usage_error(cli, "--seed takes a whole number from 0 to %u, not '%s'",
                               UINT32_MAX, seed);
    VerifyRun run = {cli->job,         &cli->target,
                     cli->name,        cli->prepare,
                     (uint32_t)number, count,
                     cli->threads,     .show = isatty(STDERR_FILENO) ? show_progress : NULL};
    if (timeout && !read_timeout(timeout, &run))
        return cli_usage_error(cli, "--timeout takes a positive number of seconds, not '%s'",
                               timeout);
    if (cli->operand_count > 1)
        return cli_usage_error(cli, "unexpected argument '%s'", cli->operands[1]);
    bool passed =
        cli->operand_count ? verify_file(cli, &run, cli->operands[0]) : verify_all(cli, &run);
    return passed ? STATUS_OK : STATUS_FAULT;
}
