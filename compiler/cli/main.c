// The nnc command: picks a command, runs it, and turns its outcome into messages and a status.
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/spelling.h"

static const Command commands[] = {
    {"check", "FILE...", "Check types, clauses and assertions", command_check},
    {"cost", "TARGET [--json]", "Print a network's measures, as formulas and as numbers",
     command_cost},
    {"build", "TARGET -o OUT",
     "Compile to .o, .a, .so, .wasm, .ll or .s, or export to .onnx, .nnet or .vnnlib",
     command_build},
    {"run", "TARGET (--at X1,X2,... | POINTS) [-o OUT]", "Compile in memory and evaluate points",
     command_run},
    {"verify", "TARGET [PROPERTY.vnnlib] [--json]", "Prove or refute claims, bounds and properties",
     command_verify},
    {"limits", "(TARGET | --function NAME) [--json]", "Print what an architecture cannot do",
     command_limits},
    {"bench", "TARGET [--json]", "Measure the compiled code's speed on this machine",
     command_bench},
    {"plot", "TARGET -o OUT.svg", "Draw a network's function, layers or cost", command_plot},
    {"lsp", "", "Serve an editor on standard input and output", command_lsp},
};

static void print_overview(FILE *stream) {
    fputs("nnc compiles ReLU networks to native code, with exact costs and a proved error bound.\n"
          "\nusage: nnc COMMAND [ARGUMENTS]\n\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nA TARGET is FILE.nn, FILE.nn:NAME, FILE.onnx, FILE.nnet or -e EXPR. For example:\n\n"
          "  nnc cost -e square\n"
          "  nnc run -e 'product(3, 2, 1e-3)' --at 0.5,1.5,2\n"
          "  nnc build model.onnx -o model.o\n\n"
          "'nnc COMMAND --help' lists a command's options; 'nnc --version' prints the version.\n",
          stream);
}

// The running job's outputs, for the signal handler.
static const Outputs *volatile pending_outputs;

static void abandon_and_die(int number) {
    bool starved = errno == ENOMEM;
    if (pending_outputs)
        outputs_abandon(pending_outputs); // NOLINT(bugprone-signal-handler): it only unlinks
    // GMP, FLINT, GLib and LLVM all abort when they get no memory.
    static const char message[] = "error: out of memory\n";
    if (number == SIGABRT && starved && write(STDERR_FILENO, message, sizeof message - 1) > 0)
        _exit(STATUS_FAULT);
    raise(number);
}

// GLib would log a failed allocation, which loses errno, and stop at a breakpoint.
static void abort_for_glib(const char *domain, GLogLevelFlags level, const char *text, void *data) {
    if (!strstr(text, "failed to allocate"))
        g_log_default_handler(domain, level, text, data);
    else
        errno = ENOMEM;
    abort();
}

static void guard_outputs(const Outputs *outputs) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGPIPE, SIGTERM, SIGXCPU};
    pending_outputs = outputs;
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction inherited,
            ours = {.sa_handler = abandon_and_die, .sa_flags = SA_RESETHAND};
        sigaction(fatal[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN)
            sigaction(fatal[i], &ours, NULL);
    }
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, abort_for_glib, NULL);
    signal(SIGXFSZ, SIG_IGN); // so that the write fails, with a message
}

Status cli_fail(Cli *cli, const GError *error) {
    job_fail(cli->job, error);
    return STATUS_FAULT;
}

void cli_print_diagnostics(Cli *cli) {
    const char *text = diagnostics_text(cli->job->diagnostics);
    fputs(text + cli->diagnostics_printed, stderr);
    cli->diagnostics_printed = strlen(text);
}

static Status run_command(const Command *command, char **arguments) {
    g_autoptr(Job) job = job_new();
    Cli cli = {.command = command, .arguments = arguments, .job = job};
    guard_outputs(job->outputs);
    Status status = command->run(&cli);
    g_autoptr(GError) error = NULL;
    if (status == STATUS_OK && !outputs_commit(job->outputs, &error))
        status = cli_fail(&cli, error);
    outputs_abandon(job->outputs);
    pending_outputs = NULL;
    cli_print_diagnostics(&cli);
    if (status == STATUS_OK)
        fputs(job->report->str, stderr);
    if (cli.time)
        fputs(pass_log_times(job->arena, job->log), stderr);
    return cli.helped ? STATUS_OK : status;
}

static Status dispatch(char **arguments) {
    const char *word = arguments[0];
    if (!word) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    if (g_str_equal(word, "--version")) {
        puts("nnc " NNC_VERSION);
        return STATUS_OK;
    }
    char *help[] = {NULL, "--help", NULL};
    if (g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help")) {
        if (!arguments[1]) {
            print_overview(stdout);
            return STATUS_OK;
        }
        word = help[0] = arguments[1];
        arguments = help;
    }
    Spelling spelling = spelling_start(word);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i].name))
            return run_command(&commands[i], arguments);
        spelling_offer(&spelling, commands[i].name);
    }
    fprintf(stderr, "error: unknown command '%s'", word);
    if (spelling.best)
        fprintf(stderr, "; did you mean '%s'?", spelling.best);
    fputs("\nSee 'nnc --help'.\n", stderr);
    return STATUS_USAGE;
}

int main(int count, char **arguments) {
    Status status = dispatch(arguments + (count > 0));
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout))) {
        fprintf(stderr, "error: cannot write standard output: %s\n", g_strerror(errno));
        return STATUS_FAULT;
    }
    return status;
}
