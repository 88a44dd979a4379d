// The arguments of a command, read with GOption. The ones that commands share are declared here.
#include "cli/cli.h"

#include "driver/options.h"
#include "formats/model.h"
#include "nn_runtime.h"
#include "support/spelling.h"

// The shared options as the user typed them.
typedef struct {
    const char *expression, *io, *precision, *tolerance, *threads, *header;
    const char *shapes;
    const char *const *bindings;
    gboolean json, time, help;
} Typed;

Status cli_usage_error(const Cli *cli, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *message = g_strdup_vprintf(format, values);
    va_end(values);
    const Command *command = cli->command;
    fprintf(stderr, "error: %s\nusage: nnc %s %s\nSee 'nnc %s --help'.\n", message, command->name,
            command->arguments, command->name);
    return STATUS_USAGE;
}

static GArray *list_options(Cli *cli, unsigned shared, const GOptionEntry *own, Typed *typed) {
    const unsigned any_target = CLI_TARGET | CLI_OPTIONAL_TARGET;
    const GOptionArg text = G_OPTION_ARG_FILENAME, flag = G_OPTION_ARG_NONE;
    const struct {
        unsigned group;
        GOptionEntry entry;
    } known[] = {
        {any_target,
         {"expression", 'e', 0, text, &typed->expression, "Take this expression as the target",
          "EXPR"}},
        {any_target,
         {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->bindings,
          "Bind a parameter of the target", "NAME=EXPR"}},
        {any_target,
         {"shapes", 0, 0, text, &typed->shapes, "The shape of each input of an ONNX file", "LIST"}},
        {any_target, {"name", 0, 0, text, &cli->name, "Rename the network", "NAME"}},
        {CLI_COMPILE | CLI_OPTIONAL_TARGET,
         {"domain", 0, 0, text, &cli->job->domain,
          "The domain: '[a, b]', '[[a1, b1], ...]', or the box around a file of points", "BOX"}},
        {CLI_COMPILE | CLI_OPTIONAL_TARGET,
         {"header", 0, 0, text, &typed->header,
          "Whether a CSV file has a header (default: tell from it)", "yes|no"}},
        {CLI_OUTPUT, {"output", 'o', 0, text, &cli->output, "Write to this file", "OUT"}},
        {CLI_JSON, {"json", 0, 0, flag, &typed->json, "Print JSON", NULL}},
        {CLI_COMPILE,
         {"io", 0, 0, text, &typed->io, "Type of inputs and outputs (f64, or an ONNX file's)",
          "f64|f32"}},
        {CLI_COMPILE,
         {"precision", 0, 0, text, &typed->precision,
          "Arithmetic: auto (the default), f32, f64, i16 or a number of bits", "P"}},
        {CLI_COMPILE,
         {"tolerance", 0, 0, text, &typed->tolerance, "The most rounding error to allow", "T"}},
        {CLI_COMPILE,
         {"threads", 0, 0, text, &typed->threads, "Threads that evaluate a batch", "N"}},
        {CLI_COMPILE, {"time", 0, 0, flag, &typed->time, "Print the time of each stage", NULL}},
    };
    GArray *entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (known[i].group & shared)
            g_array_append_val(entries, known[i].entry);
    for (; own && own->long_name; own++)
        g_array_append_vals(entries, own, 1);
    GOptionEntry help = {"help", 'h', 0, flag, &typed->help, "Print this help", NULL};
    return g_array_append_val(entries, help);
}

// The option that `word` names, as in --cpu, --cpu=native, -D or -Dn=1.
static const GOptionEntry *find_option(const GOptionEntry *entries, const char *word) {
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        size_t length = strlen(entry->long_name);
        if (word[1] == entry->short_name ||
            (word[1] == '-' && strncmp(word + 2, entry->long_name, length) == 0 &&
             strcspn(word + 2, "=") == length))
            return entry;
    }
    return NULL;
}

static void refuse_option(const Cli *cli, const GOptionEntry *entries, const char *word) {
    const char *name = word + strspn(word, "-");
    g_autofree char *bare = g_strndup(name, strcspn(name, "="));
    Spelling spelling = spelling_start(bare);
    for (const GOptionEntry *entry = entries; entry->long_name; entry++)
        spelling_offer(&spelling, entry->long_name);
    if (spelling.best)
        cli_usage_error(cli, "unknown option '%s'; did you mean '--%s'?", word, spelling.best);
    else
        cli_usage_error(cli, "unknown option '%s'", word);
}

// Splits the arguments into operands and options, with -Dn=1 as two words, as GOption needs it.
static bool sort_arguments(Cli *cli, const GOptionEntry *entries, GPtrArray *options,
                           GPtrArray *operands) {
    bool options_ended = false;
    g_ptr_array_add(options, g_strdup(cli->arguments[0]));
    for (char **word = cli->arguments + 1; *word; word++) {
        if (options_ended || (*word)[0] != '-' || (*word)[1] == '\0') {
            g_ptr_array_add(operands, *word);
            continue;
        }
        options_ended = g_str_equal(*word, "--");
        if (options_ended)
            continue;
        const GOptionEntry *entry = find_option(entries, *word);
        bool is_short = (*word)[1] != '-';
        bool attached = is_short ? (*word)[2] != '\0' : strchr(*word, '=') != NULL;
        if (!entry || (attached && entry->arg == G_OPTION_ARG_NONE)) {
            refuse_option(cli, entries, *word);
            return false;
        }
        g_ptr_array_add(options, is_short ? g_strndup(*word, 2) : g_strdup(*word));
        if (is_short && attached)
            g_ptr_array_add(options, g_strdup(*word + 2));
        else if (!attached && entry->arg != G_OPTION_ARG_NONE && word[1])
            g_ptr_array_add(options, g_strdup(*++word));
    }
    return true;
}

static void free_values_with_job(Cli *cli, const GOptionEntry *entries) {
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (entry->arg == G_OPTION_ARG_FILENAME)
            arena_defer(cli->job->arena, g_free, *(char **)entry->arg_data);
        if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            arena_defer(cli->job->arena, (GDestroyNotify)g_strfreev, *(char ***)entry->arg_data);
    }
}

static bool read_target(Cli *cli, unsigned shared, const Typed *typed, GError **error) {
    for (const char *const *binding = typed->bindings; binding && *binding; binding++)
        if (!strchr(*binding, '='))
            return FAIL(error, ERROR_INPUT, "-D takes NAME=EXPR, not '%s'", *binding);
    if (typed->shapes &&
        (typed->expression || !cli->operand_count || !path_has_extension(*cli->operands, ".onnx")))
        return FAIL(error, ERROR_INPUT,
                    "--shapes is for a .onnx target; elsewhere write load(..., shapes = ...)");
    cli->target =
        (Target){.kind = TARGET_EXPRESSION, .text = typed->expression, .bindings = typed->bindings};
    if (typed->expression)
        return true;
    if (cli->operand_count == 0)
        return shared & CLI_OPTIONAL_TARGET ||
               FAIL(error, ERROR_INPUT, "no target: name a .nn, .onnx or .nnet file, or give -e");
    cli->target = target_from_argument(cli->job->arena, *cli->operands++, typed->bindings);
    cli->target.shapes = typed->shapes;
    cli->operand_count--;
    return true;
}

bool cli_parse_count(const Cli *cli, const char *option, const char *text, size_t most,
                     size_t *count) {
    guint64 value = *count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, most, &value, NULL)) {
        cli_usage_error(cli, "%s takes a whole number from 1 to %zu, not '%s'", option, most, text);
        return false;
    }
    *count = value;
    return true;
}

static bool read_threads(Cli *cli, const char *text) {
    size_t threads = 0;
    bool read = cli_parse_count(cli, "--threads", text, NNRT_MAX_THREADS, &threads);
    cli->threads = (int)threads;
    return read;
}

static bool read_header(Job *job, const char *text, GError **error) {
    job->header = g_str_equal(text, "yes") ? POINT_HEADER_YES : POINT_HEADER_NO;
    return job->header == POINT_HEADER_YES || g_str_equal(text, "no") ||
           FAIL(error, ERROR_INPUT, "--header takes yes or no, not '%s'", text);
}

static bool read_shared(Cli *cli, unsigned shared, const Typed *typed, GError **error) {
    cli->json = typed->json;
    cli->time = typed->time;
    if (typed->header && !read_header(cli->job, typed->header, error))
        return false;
    if (shared & (CLI_TARGET | CLI_OPTIONAL_TARGET) && !read_target(cli, shared, typed, error))
        return false;
    if (!(shared & CLI_OPERANDS) && cli->operand_count > 0)
        return FAIL(error, ERROR_INPUT, "unexpected argument '%s'", cli->operands[0]);
    return options_parse(typed->io, typed->precision, typed->tolerance, &cli->prepare, error);
}

static void print_help(const Command *command, const GArray *entries) {
    printf("usage: nnc %s %s\n\n%s.\n\n", command->name, command->arguments, command->summary);
    for (guint i = 0; i < entries->len; i++) {
        const GOptionEntry *entry = &g_array_index(entries, GOptionEntry, i);
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        g_autofree char *form = g_strjoin(" ", entry->long_name, entry->arg_description, NULL);
        const char letter[] = {'-', entry->short_name, ',', '\0'};
        printf("  %3s --%-18s %s\n", entry->short_name ? letter : "", form, entry->description);
    }
}

bool cli_parse(Cli *cli, unsigned shared, const GOptionEntry *own) {
    Typed typed = {0};
    g_autoptr(GArray) list = list_options(cli, shared, own, &typed);
    const GOptionEntry *entries = (const GOptionEntry *)list->data;
    g_autoptr(GPtrArray) options = g_ptr_array_new_with_free_func(g_free);
    GPtrArray *operands = arena_pointer_array(cli->job->arena);
    if (!sort_arguments(cli, entries, options, operands))
        return false;
    cli->operand_count = operands->len;
    g_ptr_array_add(operands, NULL);
    cli->operands = (const char *const *)operands->pdata;

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_ptr_array_add(options, NULL);
    g_auto(GStrv) words = g_strdupv((char **)options->pdata);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse_strv(context, &words, &error)) {
        free_values_with_job(cli, entries);
        cli->helped = typed.help;
        if (cli->helped) {
            print_help(cli->command, list);
            return false;
        }
        if (read_shared(cli, shared, &typed, &error))
            return read_threads(cli, typed.threads);
    }
    cli_usage_error(cli, "%s", error->message);
    return false;
}
