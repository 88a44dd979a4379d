// LLVM's C interface can neither list CPUs nor give their features, and a name it does not know can
// abort it. So the names are listed here, by the vector code that suits them.
#include "codegen/target/target.h"

#include <string.h>

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include "codegen/target/triple.h"
#include "support/spelling.h"

#define AVX512 "+avx512f,+avx512dq,+avx512bw,+avx512vl,+bmi,+popcnt"
static const char PMADDWD_128[] = "llvm.x86.sse2.pmadd.wd",
                  PMADDWD_256[] = "llvm.x86.avx2.pmadd.wd",
                  PMADDWD_512[] = "llvm.x86.avx512.pmaddw.d.512", SMLAD[] = "llvm.arm.smlad";

// Only AMD has SSE4a.
static const Variant portable_x86[] = {
    [X86_SSE2] = {"sse2", "x86-64", "", 16, 16, .pairs = PMADDWD_128},
    [X86_AVX2] = {"avx2", "x86-64", "+avx2,+fma,+bmi,+popcnt", 32, 16, true, true,
                  .pairs = PMADDWD_256},
    [X86_AVX512] = {"avx512", "x86-64", AVX512, 64, 32, true, true, .pairs = PMADDWD_512},
    [X86_VNNI] = {"vnni", "x86-64", AVX512 ",+avx512vnni", 64, 32, true, true,
                  .pairs = PMADDWD_512},
    [X86_ZEN] = {"zen", "x86-64", AVX512 ",+avx512vnni,+avx512vbmi2,+sse4a", 64, 32, true, true,
                 PMADDWD_512, true},
};
static const Variant sse4 = {"sse4", "x86-64-v2", "", 16, 16, true, .pairs = PMADDWD_128};
static const Variant avx = {"avx", "sandybridge", "", 32, 16, true, true, .pairs = NULL};
static const Variant neon = {"neon", "generic", "+neon", 16, 32, true, .pairs = NULL};
static const Variant scalar = {"scalar", "generic", "", .pairs = NULL};
static const Variant dsp = {"dsp", "generic", "", .pairs = SMLAD};
// Version 2.0 of the standard. An engine maps its vectors to at least 16 registers.
#define SIMD128 "+simd128,+sign-ext,+nontrapping-fptoint,+mutable-globals"
static const Variant simd128 = {"simd128", "mvp", SIMD128, 16, 16, true, .pairs = "llvm.wasm.dot"};

typedef struct {
    CpuKind architecture;
    const Variant *variant;
    const char *thumb; // the triple's first part, for a CPU that only runs Thumb code
    const char *names;
} CpuFamily;

static const CpuFamily families[] = {
    {ARCHITECTURE_X86_64, &portable_x86[X86_SSE2], NULL,
     "x86-64 nocona core2 atom bonnell k8 opteron athlon64 amdfam10 barcelona btver1"},
    {ARCHITECTURE_X86_64, &sse4, NULL,
     "x86-64-v2 penryn nehalem corei7 westmere silvermont goldmont goldmont-plus tremont"},
    {ARCHITECTURE_X86_64, &avx, NULL, "sandybridge ivybridge btver2 bdver1 bdver2 bdver3"},
    {ARCHITECTURE_X86_64, &portable_x86[X86_AVX2], NULL,
     "x86-64-v3 haswell broadwell skylake alderlake raptorlake meteorlake "
     "arrowlake arrowlake-s lunarlake pantherlake gracemont sierraforest grandridge "
     "clearwaterforest bdver4 znver1 znver2 znver3"},
    {ARCHITECTURE_X86_64, &portable_x86[X86_AVX512], NULL,
     "x86-64-v4 skylake-avx512 cascadelake cooperlake cannonlake icelake-client icelake-server "
     "rocketlake tigerlake sapphirerapids emeraldrapids graniterapids graniterapids-d"},
    {ARCHITECTURE_X86_64, &portable_x86[X86_ZEN], NULL, "znver4 znver5"},
    {ARCHITECTURE_AARCH64, &neon, NULL,
     "generic cortex-a34 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a65 cortex-a72 "
     "cortex-a73 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a510 cortex-a520 cortex-a710 "
     "cortex-a715 cortex-a720 cortex-a725 cortex-r82 cortex-x1 cortex-x2 cortex-x3 cortex-x4 "
     "cortex-x925 neoverse-e1 neoverse-n1 neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 "
     "neoverse-v3 apple-m1 apple-m2 apple-m3 apple-m4 ampere1 ampere1a ampere1b a64fx carmel "
     "oryon-1 thunderx2t99 tsv110"},
    {ARCHITECTURE_ARM, &dsp, NULL,
     "cortex-a5 cortex-a7 cortex-a8 cortex-a9 cortex-a15 cortex-a17 cortex-a53 cortex-a72 "
     "cortex-r4f cortex-r5 cortex-r7 cortex-r8 cortex-r52"},
    {ARCHITECTURE_ARM, &scalar, "thumbv6m", "cortex-m0 cortex-m0plus"},
    {ARCHITECTURE_ARM, &scalar, "thumbv7m", "cortex-m3"},
    {ARCHITECTURE_ARM, &dsp, "thumbv7em", "cortex-m4 cortex-m7"},
    {ARCHITECTURE_ARM, &scalar, "thumbv8m.base", "cortex-m23"},
    {ARCHITECTURE_ARM, &dsp, "thumbv8m.main", "cortex-m33 cortex-m35p"},
    {ARCHITECTURE_ARM, &dsp, "thumbv8.1m.main", "cortex-m55 cortex-m85"},
    {ARCHITECTURE_RISCV64, &scalar, NULL, "rv64imafdc"},
    {ARCHITECTURE_RISCV32, &scalar, NULL, "rv32i rv32im rv32imc rv32imac rv32imafc rv32imafdc"},
    {ARCHITECTURE_WASM32, &scalar, NULL, "mvp"},
};

static const char *keep_message(Arena *arena, char *message) {
    const char *copy = arena_printf(arena, "%s", message);
    LLVMDisposeMessage(message);
    return copy;
}

static bool host_has(const char *features, const char *wanted) {
    g_auto(GStrv) present = g_strsplit(features, ",", -1);
    g_auto(GStrv) needed = g_strsplit(wanted, ",", -1);
    for (char **feature = needed; *feature; feature++)
        if (!g_strv_contains((const char *const *)present, *feature))
            return false;
    return true;
}

static size_t host_x86_level(Arena *arena) {
    const char *features = keep_message(arena, LLVMGetHostCPUFeatures());
    size_t level = X86_ZEN;
    while (!host_has(features, portable_x86[level].features))
        level--;
    return level;
}

static Variant host_variant(Arena *arena, CpuKind architecture) {
    if (architecture != ARCHITECTURE_X86_64)
        return architecture == ARCHITECTURE_AARCH64 ? neon : scalar;
    return portable_x86[host_x86_level(arena)];
}

static bool choose_native(Arena *arena, CodegenTarget *target, GError **error) {
    CodegenTarget host = {0};
    if (!triple_parse(arena, NULL, &host, error))
        return false;
    if (host.architecture != target->architecture)
        return FAIL(error, ERROR_INPUT, "--cpu native is this machine, which cannot run %s code",
                    target->triple);
    Variant *variant = target->variants;
    *variant = host_variant(arena, target->architecture);
    variant->name = variant->cpu = keep_message(arena, LLVMGetHostCPUName());
    variant->features = keep_message(arena, LLVMGetHostCPUFeatures());
    return true;
}

static const char SOFT_FLOAT[] = "+soft-float,-fpregs";

// A RISC-V CPU is named by its extensions, as in -march. A linker takes only objects of one ABI,
// which by custom passes in registers whatever numbers the CPU has registers for.
static void adopt_riscv(Arena *arena, const char *name, CodegenTarget *target) {
    bool is_64 = target->architecture == ARCHITECTURE_RISCV64;
    const char *extensions = name + strlen("rv32i"), *features = is_64 ? "+64bit" : "+32bit";
    for (const char *letter = extensions; *letter; letter++)
        features = arena_printf(arena, "%s,+%c", features, *letter);
    target->variants[0].cpu = is_64 ? "generic-rv64" : "generic-rv32";
    target->variants[0].features = features;
    const char *floats = strchr(extensions, 'd') ? "d" : strchr(extensions, 'f') ? "f" : "";
    target->abi = arena_printf(arena, "%s%s", is_64 ? "lp64" : "ilp32", floats);
}

static bool adopt_family(Arena *arena, const CpuFamily *family, const char *cpu,
                         CodegenTarget *target, GError **error) {
    target->variants[0] = *family->variant;
    target->variants[0].name = target->variants[0].cpu = arena_printf(arena, "%s", cpu);
    target->variants[0].features = "";
    if (target->architecture == ARCHITECTURE_RISCV64 ||
        target->architecture == ARCHITECTURE_RISCV32)
        adopt_riscv(arena, cpu, target);
    // A Cortex-M may have no floating-point unit; only the triple promises one.
    if (family->thumb && !g_str_has_suffix(target->triple, "hf"))
        target->variants[0].features = SOFT_FLOAT;
    if (family->thumb)
        target->triple = arena_printf(arena, "%s%s", family->thumb, strchr(target->triple, '-'));
    else if (triple_matches(target, "^thumbv"))
        return FAIL(error, ERROR_INPUT, "%s is a target for Cortex-M, which %s is not",
                    target->triple, cpu);
    if (triple_matches(target, "^thumbv(6m|7m|8m\\.base)-.*hf$"))
        return FAIL(error, ERROR_INPUT,
                    "%s has no floating-point unit: use a target that ends in "
                    "'eabi', not 'eabihf'",
                    cpu);
    return true;
}

static bool choose_named(Arena *arena, const char *cpu, CodegenTarget *target, GError **error) {
    Spelling spelling = spelling_start(cpu);
    spelling_offer(&spelling, "native");
    spelling_offer(&spelling, "portable");
    for (const CpuFamily *family = families; family < families + G_N_ELEMENTS(families); family++) {
        if (family->architecture != target->architecture)
            continue;
        char **names = g_strsplit(family->names, " ", -1);
        arena_defer(arena, (GDestroyNotify)g_strfreev, names);
        for (; *names; names++) {
            if (strcmp(*names, cpu) == 0)
                return adopt_family(arena, family, cpu, target, error);
            spelling_offer(&spelling, *names);
        }
    }
    return FAIL(error, ERROR_INPUT, "unknown CPU '%s' for %s%s", cpu, target->triple,
                spelling.best ? arena_printf(arena, "; did you mean '%s'?", spelling.best) : "");
}

// The least that a triple promises. LLVM's defaults, and most CPUs, have optional parts as well.
static bool choose_portable_arm(Arena *arena, CodegenTarget *target, GError **error) {
    static const struct {
        const char *pattern;
        const char *cpu;  // one with no optional part, or else NULL
        const char *unit; // without such a CPU: the smallest floating-point unit
    } baselines[] = {
        {"^thumbv6m-", "cortex-m0", NULL},
        {"^thumbv7m-", "cortex-m3", NULL},
        {"^thumbv7em-", "cortex-m4", NULL},
        {"^thumbv8m\\.base-", "cortex-m23", NULL},
        {"^thumbv8(\\.1)?m\\.main-", NULL, "+fp-armv8d16sp"},
        {"^armv7r-", NULL, "+vfp3d16sp"},
        {"^armv7[al]?-", NULL, "-neon,-d32,+vfp3d16"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(baselines); i++) {
        if (!triple_matches(target, baselines[i].pattern))
            continue;
        if (baselines[i].cpu)
            return choose_named(arena, baselines[i].cpu, target, error);
        target->variants[0] = scalar;
        target->variants[0].pairs = triple_matches(target, "^armv7") ? SMLAD : NULL;
        // Android passes numbers in integer registers, but always has the unit.
        target->variants[0].features =
            triple_matches(target, "hf$|-android") ? baselines[i].unit : SOFT_FLOAT;
        return true;
    }
    return FAIL(error, ERROR_INPUT, "%s needs a CPU, such as --cpu cortex-m4", target->triple);
}

static bool choose_portable(Arena *arena, CodegenTarget *target, GError **error) {
    switch (target->architecture) {
    case ARCHITECTURE_ARM:
        return choose_portable_arm(arena, target, error);
    case ARCHITECTURE_RISCV64:
        return choose_named(arena, "rv64imafdc", target, error);
    case ARCHITECTURE_RISCV32:
        return choose_named(arena, "rv32i", target, error);
    case ARCHITECTURE_AARCH64:
        target->variants[0] = neon;
        break;
    case ARCHITECTURE_WASM32:
        target->variants[0] = simd128;
        break;
    case ARCHITECTURE_X86_64:
        memcpy(target->variants, portable_x86, sizeof portable_x86);
        target->variant_count = target->system == SYSTEM_NONE ? 1 : X86_VNNI;
        break;
    }
    return true;
}

static bool choose_emulated(Arena *arena, const char *name, CodegenTarget *target, GError **error) {
    Variant host = host_variant(arena, target->architecture);
    if (strcmp(name, scalar.name) == 0) {
        target->variants[0] = scalar;
        target->variants[0].cpu = host.cpu;
        return true;
    }
    for (size_t i = 0; i < MOST_VARIANTS; i++) {
        Variant *variant = target->variants;
        *variant = portable_x86[i];
        if (strcmp(variant->name, name) != 0)
            continue;
        if (target->architecture != ARCHITECTURE_X86_64 || i > host_x86_level(arena)) {
            host.name = name;
            host.vector_bytes = variant->vector_bytes;
            host.registers = variant->registers;
            host.pairs = NULL;
            host.spare_adders = variant->spare_adders;
            *variant = host;
        }
        return true;
    }
    return FAIL(error, ERROR_INPUT, "unknown variant '%s'", name);
}

bool target_resolve(Arena *arena, const CodegenOptions *options, CodegenTarget *target,
                    GError **error) {
    *target = (CodegenTarget){.variant_count = 1};
    if (!triple_parse(arena, options->target, target, error))
        return false;
    if (options->emulated_variant)
        return choose_emulated(arena, options->emulated_variant, target, error);
    if (g_strcmp0(options->cpu, "native") == 0)
        return choose_native(arena, target, error);
    if (options->cpu && strcmp(options->cpu, "portable") != 0)
        return choose_named(arena, options->cpu, target, error);
    if (target->architecture == ARCHITECTURE_X86_64 && options->host_variant_only) {
        target->variants[0] = host_variant(arena, target->architecture);
        return true;
    }
    return choose_portable(arena, target, error);
}
