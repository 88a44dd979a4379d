// A stack frame's size is known only after LLVM has made it. So a module is compiled with a guess
// at what fits, measured, and compiled again with the next policy for each network that is over.
#include "codegen/codegen.h"

#include <malloc.h>

#include "codegen/llvm/machine.h"
#include "codegen/module/entry.h"
#include "codegen/module/header.h"

enum { DEFAULT_MAX_STACK = 64 << 10, USUAL_FRAME_BYTES = 8 << 10 };

typedef enum { FAST, FAST_ALLOCATING, FRUGAL, FRUGAL_ALLOCATING, ATTEMPT_COUNT } StackAttempt;

typedef struct {
    const CodegenNetwork *networks;
    CodegenTarget target;
    CodegenFormat format;
    size_t max_stack;
    StackAttempt *attempts;
    size_t *stack_bytes, *work_bytes;
    CodegenModule *module;
    PassLog *log;
} Compilation;

static const char *prefix_of(const CodegenOptions *options) {
    return options->prefix ? options->prefix : "nn_";
}

bool codegen_check_options(const CodegenOptions *options, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    CodegenTarget target;
    return target_resolve(arena, options, &target, error) &&
           names_check_prefix(prefix_of(options), error);
}

// WebAssembly's linker gives a whole program 64 KiB of stack, with no guard page below it.
static size_t default_max_stack(const CodegenTarget *target) {
    return target->architecture == ARCHITECTURE_WASM32 ? DEFAULT_MAX_STACK / 2 : DEFAULT_MAX_STACK;
}

static StackPolicy stack_policy(const Compilation *compilation, StackAttempt attempt) {
    size_t most = compilation->max_stack;
    StackPolicy policy = {.frugal = attempt >= FRUGAL};
    if (compilation->target.system == SYSTEM_NONE)
        policy.stack_scratch = SIZE_MAX;
    else if (attempt == FAST || attempt == FRUGAL)
        policy.stack_scratch = most - MIN(most / 4, USUAL_FRAME_BYTES);
    return policy;
}

static size_t deepest_of(GHashTable *depths, const Code *functions, size_t count) {
    size_t deepest = 0;
    for (size_t i = 0; i < count; i++)
        deepest = MAX(deepest, GPOINTER_TO_SIZE(g_hash_table_lookup(depths, functions[i])));
    return deepest;
}

static GBytes *compile_once(const Compilation *compilation, GError **error) {
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Machine) machine = machine_new(&compilation->target, error);
    if (!machine)
        return NULL;
    const CodegenModule *module = compilation->module;
    g_autofree NetworkCode *codes = g_new0(NetworkCode, module->network_count);
    for (size_t i = 0; i < module->network_count; i++) {
        const CodegenNetwork *network = compilation->networks + i;
        if (!emit_network(arena, machine->module, &compilation->target, network, module->symbols[i],
                          stack_policy(compilation, compilation->attempts[i]), compilation->log,
                          codes + i, error))
            return NULL;
        pass_end(compilation->log, PASS_LLVM);
    }
    arena_reset(arena); // LLVM has its own copy of the tables, and will make several more
    malloc_trim(0);     // those are too large to fill the holes that the schedule leaves
    GBytes *code = machine_emit(machine, compilation->format, error);
    g_autoptr(GHashTable) depths = machine_stack_depths(machine);
    for (size_t i = 0; i < module->network_count; i++) {
        compilation->work_bytes[i] = codes[i].work_bytes;
        compilation->stack_bytes[i] = MAX(
            deepest_of(depths, codes[i].entries, ENTRY_COUNT),
            deepest_of(depths, codes[i].jacobian_entries, G_N_ELEMENTS(codes->jacobian_entries)));
    }
    pass_end(compilation->log, PASS_ASM);
    return code;
}

// Moves each network that is over to its next attempt, and counts them.
static bool economize(const Compilation *compilation, size_t *over, GError **error) {
    bool bare_metal = compilation->target.system == SYSTEM_NONE;
    *over = 0;
    for (size_t i = 0; i < compilation->module->network_count; i++) {
        if (compilation->stack_bytes[i] <= compilation->max_stack)
            continue;
        ++*over;
        compilation->attempts[i] += bare_metal ? 2 : 1;
        if (compilation->attempts[i] >= ATTEMPT_COUNT)
            return FAIL(error, ERROR_LIMIT,
                        "'%s' needs %zu bytes of stack%s, but --max-stack is %zu",
                        compilation->networks[i].name, compilation->stack_bytes[i],
                        bare_metal ? " on a target with no allocator" : "", compilation->max_stack);
    }
    return true;
}

static const char *variant_names(Arena *arena, const CodegenTarget *target,
                                 const CodegenNetwork *networks, size_t count) {
    size_t most = 1;
    for (size_t i = 0; i < count; i++)
        most = MAX(most, target_variants_for(target, networks[i].plan));
    const char *names = target->variants[0].name;
    for (size_t i = 1; i < most; i++)
        names = arena_printf(arena, "%s, %s", names, target->variants[i].name);
    return names;
}

const CodegenModule *codegen_compile(Arena *arena, const CodegenNetwork *networks, size_t count,
                                     const CodegenOptions *options, GError **error) {
    Compilation compilation = {.networks = networks,
                               .format = options->format,
                               .log = options->log,
                               .max_stack = options->max_stack,
                               .attempts = ARENA_NEW(arena, StackAttempt, count),
                               .stack_bytes = ARENA_NEW(arena, size_t, count),
                               .work_bytes = ARENA_NEW(arena, size_t, count),
                               .module = ARENA_NEW(arena, CodegenModule, 1)};
    if (!target_resolve(arena, options, &compilation.target, error) ||
        !names_check_prefix(prefix_of(options), error))
        return NULL;
    if (!compilation.max_stack)
        compilation.max_stack = default_max_stack(&compilation.target);
    CodegenModule *module = compilation.module;
    *module =
        (CodegenModule){.triple = compilation.target.triple,
                        .variants = variant_names(arena, &compilation.target, networks, count),
                        .bare_metal = compilation.target.system == SYSTEM_NONE,
                        .network_count = count,
                        .symbols = names_choose(arena, prefix_of(options), networks, count, error),
                        .stack_bytes = compilation.stack_bytes,
                        .work_bytes = compilation.work_bytes};
    if (!module->symbols)
        return NULL;
    while (!module->code) {
        g_autoptr(GBytes) code = compile_once(&compilation, error);
        size_t over = 0;
        if (!code || !economize(&compilation, &over, error))
            return NULL;
        if (over == 0)
            module->code = g_steal_pointer(&code);
    }
    arena_defer(arena, (GDestroyNotify)g_bytes_unref, module->code);
    module->header = header_write(arena, module, networks);
    return module;
}
