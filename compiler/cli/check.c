// nnc check: the types, clauses and assertions of files.
#include "cli/cli.h"

static void print_standings(const GArray *reports) {
    for (guint i = 0; i < reports->len; i++) {
        const ClauseReport *report = &g_array_index(reports, ClauseReport, i);
        printf("%s:%zu: %s %s: %s", report->span.source->name, span_position(report->span).line,
               report->definition, report->text, clause_standing_name(report->standing));
        if (report->reason)
            printf(" (%s)", report->reason);
        putchar('\n');
    }
}

Status command_check(Cli *cli) {
    gboolean verbose = FALSE;
    gboolean library = FALSE;
    const GOptionEntry options[] = {
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
         "Say which clauses are proved, and which are open", NULL},
        {"library", 0, 0, G_OPTION_ARG_NONE, &library, "Check nnc's own library too", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_OPERANDS, options))
        return STATUS_USAGE;
    if (cli->operand_count == 0 && !library)
        return cli_usage_error(cli, "name a file to check");

    Status status = STATUS_OK;
    for (size_t i = library ? 0 : 1; i <= cli->operand_count; i++) {
        // Each file gets an elaborator of its own, so that its verdict owes nothing to the others.
        g_autoptr(Arena) arena = arena_new();
        Elaborator *elaborator = elaborator_new(graphs_new(arena), cli->job->diagnostics);
        Target target = {.kind = TARGET_FILE, .text = i > 0 ? cli->operands[i - 1] : NULL};
        const GArray *reports =
            i > 0 ? elaborate_check(elaborator, &target) : elaborate_check_library(elaborator);
        cli_print_diagnostics(cli);
        if (!reports)
            status = STATUS_FAULT;
        else if (verbose)
            print_standings(reports);
    }
    return status;
}
