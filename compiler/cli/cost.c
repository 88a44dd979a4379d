// nnc cost
#include "cli/cli.h"
#include "report/cost_report.h"
#include "report/sweep.h"

Status command_cost(Cli *cli) {
    gboolean latex = FALSE, exact = FALSE;
    const char *sweep = NULL;
    const GOptionEntry options[] = {
        {"latex", 0, 0, G_OPTION_ARG_NONE, &latex, "Print the formulas as LaTeX", NULL},
        {"exact", 0, 0, G_OPTION_ARG_NONE, &exact, "Print long formulas in full", NULL},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME, &sweep,
         "Print a CSV table as a parameter takes these values", "NAME=LIST"},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_TARGET | CLI_JSON, options))
        return STATUS_USAGE;
    if (latex && cli->json)
        return cli_usage_error(cli, "give --json or --latex, not both");
    if (sweep && (latex || cli->json))
        return cli_usage_error(cli, "--sweep prints CSV, and takes neither --json nor --latex");
    CostFormat format = cli->json ? COST_JSON
                        : latex   ? (exact ? COST_EXACT_LATEX : COST_LATEX)
                        : exact   ? COST_EXACT_TEXT
                                  : COST_TEXT;
    const char *report = sweep ? sweep_table(cli->job, &cli->target, sweep)
                               : cost_report(cli->job, &cli->target, cli->name, format);
    if (!report)
        return STATUS_FAULT;
    fputs(report, stdout);
    return STATUS_OK;
}
