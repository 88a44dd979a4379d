// The tools work in a temporary folder on files with fixed names, so what they make is the same
// in every run.
#include "driver/link.h"

typedef struct {
    const char *variable; // of the environment, which overrides `program`
    const char *program;
    const char *flags; // the output's path and the object's follow them
} Tool;

static bool run_tool(const Tool *tool, const char *output, const char *object, GError **error) {
    const char *chosen = g_getenv(tool->variable);
    const char *program = chosen && *chosen ? chosen : tool->program;
    g_autofree char *quoted_output = g_shell_quote(output), *quoted_object = g_shell_quote(object);
    g_autofree char *command =
        g_strjoin(" ", program, tool->flags, quoted_output, quoted_object, NULL);
    g_autofree char *printed = NULL, *complaint = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    if (!g_spawn_command_line_sync(command, &printed, &complaint, &status, &cause))
        return FAIL(error, ERROR_SYSTEM, "cannot run %s; install it, set %s, or build a .o (%s)",
                    program, tool->variable, cause->message);
    return g_spawn_check_wait_status(status, &cause) ||
           FAIL(error, ERROR_SYSTEM, "%s failed: %s", program,
                *complaint ? g_strchomp(complaint) : cause->message);
}

static GBytes *link_with(const Tool *tool, Outputs *outputs, const CodegenModule *module,
                         GError **error) {
    g_autofree char *member = g_strdup_printf("%.200s.o", module->symbols[0]);
    const char *object = outputs_scratch(outputs, member, error);
    const char *library = object ? outputs_scratch(outputs, "library", error) : NULL;
    gsize size;
    const char *code = g_bytes_get_data(module->code, &size);
    char *linked;
    if (!library ||
        !g_file_set_contents_full(object, code, size, G_FILE_SET_CONTENTS_NONE, 0600, error) ||
        !run_tool(tool, library, object, error) ||
        !g_file_get_contents(library, &linked, &size, error))
        return NULL;
    return g_bytes_new_take(linked, size);
}

static bool is_for(const CodegenModule *module, const char *pattern) {
    return g_regex_match_simple(pattern, module->triple, 0, 0);
}

// GNU's ar cannot index the symbols of every format.
GBytes *link_archive(Outputs *outputs, const CodegenModule *module, GError **error) {
    const char *archiver = is_for(module, "^wasm|-(windows|darwin|macos|ios)") ? "llvm-ar" : "ar";
    return link_with(&(Tool){"AR", archiver, "rcsD"}, outputs, module, error);
}

// GNU tools leave the vendor, and Arm's version, out of their names.
static char *cross_compiler(const char *triple) {
    g_auto(GStrv) parts = g_strsplit(triple, "-", 3);
    const char *processor = g_str_has_prefix(triple, "armv") ? "arm" : parts[0];
    return g_strjoin("-", processor, parts[g_strv_length(parts) - 1], "gcc", NULL);
}

GBytes *link_shared(Outputs *outputs, const CodegenModule *module, bool cross, GError **error) {
    if (is_for(module, "^wasm|-windows")) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT, "%s cannot load a .so; build a .o or a .a",
                    module->triple);
        return NULL;
    }
    if (module->bare_metal) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT,
                    "%s has no operating system to load a .so; build a .o or a .a", module->triple);
        return NULL;
    }
    g_autofree char *compiler = cross ? cross_compiler(module->triple) : g_strdup("cc");
    // The code needs no start files, and a system's may lack the notes for CET and BTI.
    return link_with(&(Tool){"CC", compiler, "-shared -nostartfiles -o"}, outputs, module, error);
}

GBytes *link_wasm(Outputs *outputs, const CodegenModule *module, GError **error) {
    if (!is_for(module, "^wasm") || !module->bare_metal) {
        g_set_error(error, NNC_ERROR, ERROR_INPUT,
                    "a .wasm is for the target wasm32; for %s, build a .o or a .a", module->triple);
        return NULL;
    }
    const size_t alignment = 64;
    size_t stack_bytes = 0;
    for (size_t i = 0; i < module->network_count; i++)
        stack_bytes = MAX(stack_bytes, module->stack_bytes[i]);
    // With the stack lowest in memory, to overflow it would trap, and not change the weights.
    g_autofree char *flags =
        g_strdup_printf("--no-entry --export-dynamic --stack-first -z stack-size=%zu -o",
                        (stack_bytes / alignment + 1) * alignment);
    return link_with(&(Tool){"WASM_LD", "wasm-ld", flags}, outputs, module, error);
}
