// nnc build
#include "driver/build.h"
#include "cli/cli.h"

Status command_build(Cli *cli) {
    BuildRequest request = {0};
    const char *max_stack = NULL;
    gboolean quiet = FALSE, for_cmake = FALSE, jacobian = FALSE;
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry options[] = {
        {"cpu", 0, 0, text, &request.codegen.cpu,
         "portable (the default), native, or a name such as znver4", "CPU"},
        {"target", 0, 0, text, &request.codegen.target,
         "Compile for another machine, such as aarch64-linux-gnu", "TRIPLE"},
        {"prefix", 0, 0, text, &request.codegen.prefix, "Start symbols with this, not nn_", "P"},
        {"max-stack", 0, 0, text, &max_stack, "The most stack that a call may use (65536)",
         "BYTES"},
        {"jacobian", 0, 0, G_OPTION_ARG_NONE, &jacobian,
         "Add functions that give the derivatives too", NULL},
        {"depfile", 0, 0, text, &request.depfile, "Write the files read as a make rule", "FILE"},
        {"for-cmake", 0, 0, G_OPTION_ARG_NONE, &for_cmake, "CMake will read the depfile", NULL},
        {"dump", 0, 0, text, &request.dump, "Print the result of a pass, such as ir or asm",
         "PASS"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no report", NULL},
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, CLI_TARGET | CLI_COMPILE | CLI_OUTPUT, options) ||
        !cli_parse_count(cli, "--max-stack", max_stack, G_MAXINT32, &request.codegen.max_stack))
        return STATUS_USAGE;
    request.output = cli->output;
    request.name = cli->name;
    request.prepare = cli->prepare;
    request.for_cmake = for_cmake;
    request.quiet = quiet;
    request.jacobian = jacobian;
    g_autoptr(GError) error = NULL;
    if (!build_check_request(&request, &error))
        return cli_usage_error(cli, "%s", error->message);
    if (!build_target(cli->job, &cli->target, &request))
        return STATUS_FAULT;
    if (quiet)
        g_string_truncate(cli->job->report, 0);
    return STATUS_OK;
}
