// LLVM takes any text for a triple, and may abort on one that makes no sense. So those that work
// are listed, as patterns for the normal form PROCESSOR-VENDOR-REST.
#include "codegen/target/triple.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

static const char *const processors[] = {
    [ARCHITECTURE_X86_64] = "x86_64|amd64",
    [ARCHITECTURE_AARCH64] = "aarch64|arm64",
    [ARCHITECTURE_ARM] = "arm|armv7[alr]?|thumb|thumbv(6m|7m|7em|8m\\.base|8(\\.1)?m\\.main)",
    [ARCHITECTURE_RISCV64] = "riscv64",
    [ARCHITECTURE_RISCV32] = "riscv32",
    [ARCHITECTURE_WASM32] = "wasm32",
};

static const char unix_64[] = "\\w+-(linux(-gnu|-musl|-android[0-9]*)?|freebsd[0-9.]*)";
static const char apple[] = "\\w+-((darwin|macosx?)[0-9.]*|ios[0-9.]*(-simulator)?)";
static const char bare[] = "none|\\w+-(none(-elf)?|unknown-elf)";

static const struct {
    CpuKind architecture;
    SystemKind system;
    const char *pattern; // of what follows the processor
} platforms[] = {
    {ARCHITECTURE_X86_64, SYSTEM_UNIX, unix_64},
    {ARCHITECTURE_X86_64, SYSTEM_APPLE, apple},
    {ARCHITECTURE_X86_64, SYSTEM_WINDOWS, "\\w+-windows-(msvc[0-9.]*|gnu)"},
    {ARCHITECTURE_X86_64, SYSTEM_NONE, bare},
    {ARCHITECTURE_AARCH64, SYSTEM_UNIX, unix_64},
    {ARCHITECTURE_AARCH64, SYSTEM_APPLE, apple},
    {ARCHITECTURE_AARCH64, SYSTEM_NONE, bare},
    {ARCHITECTURE_ARM, SYSTEM_UNIX, "\\w+-linux-((gnu|musl)eabi(hf)?|android(eabi)?[0-9]*)"},
    {ARCHITECTURE_ARM, SYSTEM_NONE, "\\w+-(none|unknown)-eabi(hf)?"},
    {ARCHITECTURE_RISCV64, SYSTEM_UNIX, "\\w+-linux(-gnu|-musl)?"},
    {ARCHITECTURE_RISCV32, SYSTEM_NONE, bare},
    {ARCHITECTURE_WASM32, SYSTEM_WASI, "\\w+-wasi(p[12])?"},
    {ARCHITECTURE_WASM32, SYSTEM_NONE, "unknown-unknown"},
};

bool triple_matches(const CodegenTarget *target, const char *pattern) {
    return g_regex_match_simple(pattern, target->triple, G_REGEX_DOLLAR_ENDONLY, 0);
}

static const char *normal_form(Arena *arena, const char *spelled) {
    if (g_strcmp0(spelled, "wasm32") == 0)
        return "wasm32-unknown-unknown";
    char *host = LLVMGetDefaultTargetTriple();
    char *normal = LLVMNormalizeTargetTriple(spelled ? spelled : host);
    const char *copy = arena_printf(arena, "%s", normal);
    LLVMDisposeMessage(normal);
    LLVMDisposeMessage(host);
    return copy;
}

bool triple_parse(Arena *arena, const char *spelled, CodegenTarget *target, GError **error) {
    target->triple = normal_form(arena, spelled);
    for (size_t i = 0; i < G_N_ELEMENTS(platforms); i++) {
        target->architecture = platforms[i].architecture;
        target->system = platforms[i].system;
        if (triple_matches(target,
                           arena_printf(arena, "^(%s)-(%s)$", processors[target->architecture],
                                        platforms[i].pattern)))
            return true;
    }
    return FAIL(error, ERROR_INPUT,
                "unsupported target '%s'; nnc takes triples such as x86_64-linux-gnu, "
                "x86_64-windows-msvc, aarch64-linux-android, arm64-apple-ios, "
                "thumbv7em-none-eabihf, riscv64-linux-gnu, riscv32-none-elf and wasm32",
                spelled ? spelled : target->triple);
}
