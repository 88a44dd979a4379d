// nnc run
#include "driver/run.h"
#include "cli/cli.h"

Status command_run(Cli *cli) {
    RunRequest request = {0};
    gboolean exact = FALSE, jacobian = FALSE;
    const GOptionEntry options[] = {
        {"at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request.at,
         "Evaluate this point; may be given again", "X1,X2,..."},
        {"exact", 0, 0, G_OPTION_ARG_NONE, &exact, "Evaluate exactly, and print 40 digits", NULL},
        {"jacobian", 0, 0, G_OPTION_ARG_NONE, &jacobian,
         "Print y, and then a row of derivatives for each output", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_TARGET | CLI_OPERANDS | CLI_COMPILE | CLI_OUTPUT, options))
        return STATUS_USAGE;
    if (!request.at && cli->operand_count == 0)
        return cli_usage_error(cli,
                               "no points: give --at, a CSV or .npy file, or - for standard input");
    if (cli->operand_count > (request.at ? 0 : 1))
        return cli_usage_error(cli,
                               "unexpected argument '%s': give either --at or one file of points",
                               cli->operands[cli->operand_count - 1]);
    request.header = cli->job->header;
    request.points = cli->operands[0];
    request.output = cli->output ? cli->output : "-";
    request.exact = exact;
    request.jacobian = jacobian;
    request.prepare = cli->prepare;
    request.threads = cli->threads;
    const NamedNetwork *network = job_network(cli->job, &cli->target, cli->name);
    return network && run_network(cli->job, network, &request) ? STATUS_OK : STATUS_FAULT;
}
