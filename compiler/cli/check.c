// nnc check: the types, clauses and assertions of files.
#include "driver/check.h"
#include "cli/cli.h"
#include "report/verdicts.h"

typedef struct {
    gboolean verbose;
    json_t *json; // NULL for text
    VerdictCounts counts;
    bool faulty;
} CheckRun;

// Each file gets a job of its own, so that its verdicts owe nothing to the others.
static void check_one(CheckRun *run, const Target *target) {
    g_autoptr(Job) job = job_new();
    const GArray *reports = check_clauses(job, target);
    fputs(diagnostics_text(job->diagnostics), stderr);
    run->faulty |= diagnostics_error_count(job->diagnostics) > 0;
    verdicts_count(&run->counts, reports);
    if (run->json) {
        verdicts_add_json(run->json, reports);
        return;
    }
    g_autoptr(GString) text = g_string_new("");
    verdicts_write_text(text, reports, run->verbose);
    fputs(text->str, stdout);
    fflush(stdout);
}

static void finish(CheckRun *run) {
    VerdictCounts counts = run->counts;
    if (run->json) {
        json_dumpf(run->json, stdout, JSON_INDENT(2));
        putchar('\n');
        json_decref(run->json);
    } else if (!run->faulty || counts.proved + counts.refuted + counts.open > 0) {
        printf("%zu proved, %zu refuted, %zu open\n", counts.proved, counts.refuted, counts.open);
    }
}

Status command_check(Cli *cli) {
    CheckRun run = {0};
    gboolean library = FALSE, strict = FALSE;
    const GOptionEntry options[] = {
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &run.verbose, "List the proved clauses too", NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Fail if a clause is open", NULL},
        {"library", 0, 0, G_OPTION_ARG_NONE, &library, "Check nnc's own library too", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_OPERANDS | CLI_JSON, options))
        return STATUS_USAGE;
    if (cli->operand_count == 0 && !library)
        return cli_usage_error(cli, "name a file to check");

    run.json = cli->json ? json_array() : NULL;
    if (library)
        check_one(&run, NULL);
    for (size_t i = 0; i < cli->operand_count; i++)
        check_one(&run, &(Target){.kind = TARGET_FILE, .text = cli->operands[i]});
    finish(&run);
    bool failed = run.faulty || run.counts.refuted > 0 || (strict && run.counts.open > 0);
    return failed ? STATUS_FAULT : STATUS_OK;
}
