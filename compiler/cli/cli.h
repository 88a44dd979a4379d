// What every command stands on. A command calls cli_parse, does its work through `job`, and gives
// a status. The frame then prints the job's diagnostics, and commits its outputs if all went well.
#pragma once

#include "driver/job.h"

typedef enum { STATUS_OK, STATUS_FAULT, STATUS_USAGE } Status;

// The shared arguments that a command takes.
enum {
    CLI_TARGET = 1 << 0,          // TARGET or -e, with -D and --name
    CLI_OPTIONAL_TARGET = 1 << 1, // the same, but `target.text` may stay NULL
    CLI_OPERANDS = 1 << 2,        // any further arguments
    CLI_COMPILE = 1 << 3,         // --io, --precision, --tolerance, --threads, --time
    CLI_JSON = 1 << 4,            // --json
    CLI_OUTPUT = 1 << 5,          // -o
};

typedef struct Cli Cli;

typedef struct {
    const char *name, *arguments, *summary;
    Status (*run)(Cli *cli);
} Command;

struct Cli {
    const Command *command;
    char **arguments; // from the command's name on, ended by NULL
    Job *job;
    size_t diagnostics_printed;
    bool helped; // --help was answered

    // Set by cli_parse.
    Target target;
    const char *name; // or NULL
    const char *const *operands;
    size_t operand_count;
    PrepareOptions prepare;
    int threads; // 0 if not given
    bool json, time;
    const char *output; // or NULL
};

// Reads the `shared` arguments and the command's `own`, which may be NULL. Declare text options
// as G_OPTION_ARG_FILENAME, which leaves their bytes alone, and store them in a `const char *`:
// the job frees them. If it is false, return STATUS_USAGE; that covers --help too.
bool cli_parse(Cli *cli, unsigned shared, const GOptionEntry *own);
// Reads an option's text as a number from 1 to `most`; NULL leaves `count` as it is.
bool cli_parse_count(const Cli *cli, const char *option, const char *text, size_t most,
                     size_t *count);

// Prints a mistake in the command line, and gives STATUS_USAGE.
Status cli_usage_error(const Cli *cli, const char *format, ...) G_GNUC_PRINTF(2, 3);
// Adds `error` to the job's diagnostics, and gives STATUS_FAULT.
Status cli_fail(Cli *cli, const GError *error);
// Prints the diagnostics that are new, so that warnings show before long work.
void cli_print_diagnostics(Cli *cli);

Status command_check(Cli *cli);
Status command_cost(Cli *cli);
Status command_build(Cli *cli);
Status command_run(Cli *cli);
Status command_verify(Cli *cli);
Status command_limits(Cli *cli);
Status command_bench(Cli *cli);
Status command_plot(Cli *cli);
Status command_lsp(Cli *cli);
