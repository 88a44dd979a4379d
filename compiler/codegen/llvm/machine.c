// LLVM's C interface reports a frame's size only as the warning that it is past a limit. So every
// function has a limit of zero, and the warnings are collected.
#include "codegen/llvm/machine.h"

#include <string.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "codegen/llvm/emitter.h"

enum {
    RETURN_ADDRESS_BYTES = 8,
    // For code that is not ours. A first malloc in glibc may count the processors, or enter the
    // loader, which saves every vector register.
    LIBC_BYTES = 6 << 10,
    HELPER_BYTES = 128, // the C compiler's routines for arithmetic
};

void machine_initialize(void) {
    static gsize done;
    if (!g_once_init_enter(&done))
        return;
#define INITIALIZE(Backend)                                                                        \
    LLVMInitialize##Backend##TargetInfo();                                                         \
    LLVMInitialize##Backend##Target();                                                             \
    LLVMInitialize##Backend##TargetMC();                                                           \
    LLVMInitialize##Backend##AsmPrinter();                                                         \
    LLVMInitialize##Backend##AsmParser()
    INITIALIZE(X86);
    INITIALIZE(AArch64);
    INITIALIZE(ARM);
    INITIALIZE(RISCV);
    INITIALIZE(WebAssembly);
#undef INITIALIZE
    g_once_init_leave(&done, 1);
}

bool machine_succeeded(LLVMErrorRef failure, GError **error) {
    if (!failure)
        return true;
    char *message = LLVMGetErrorMessage(failure);
    g_set_error(error, NNC_ERROR, ERROR_SYSTEM, "LLVM: %s", message);
    LLVMDisposeErrorMessage(message);
    return false;
}

static bool fail_with(char *message, GError **error) {
    g_set_error(error, NNC_ERROR, ERROR_SYSTEM, "LLVM: %s", message);
    LLVMDisposeMessage(message);
    return false;
}

// "stack frame size (N) exceeds limit (0) in function 'NAME'"
static void note_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data) {
    static const char size_mark[] = "stack frame size (", name_mark[] = "in function '";
    Machine *machine = data;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    const char *size = strstr(text, size_mark), *name = strstr(text, name_mark);
    if (size && name) {
        name += strlen(name_mark);
        g_autofree char *bare_name = g_strndup(name, strcspn(name, "'"));
        size_t bytes = g_ascii_strtoull(size + strlen(size_mark), NULL, 10);
        g_hash_table_insert(machine->frames, LLVMGetNamedFunction(machine->module, bare_name),
                            GSIZE_TO_POINTER(bytes));
    } else if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !machine->complaint) {
        machine->complaint = g_strdup(text);
    }
    LLVMDisposeMessage(text);
}

Machine *machine_new(const CodegenTarget *target, GError **error) {
    machine_initialize();
    LLVMTargetRef backend = NULL;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &backend, &message)) {
        fail_with(message, error);
        return NULL;
    }
    Machine *machine = g_new0(Machine, 1);
    machine->target = target;
    machine->frames = g_hash_table_new(NULL, NULL);
    bool is_static = target->system == SYSTEM_NONE || target->system == SYSTEM_WASI;
    machine->backend = LLVMCreateTargetMachine(
        backend, target->triple, target->variants->cpu, target->variants->features,
        LLVMCodeGenLevelDefault, is_static ? LLVMRelocStatic : LLVMRelocPIC, LLVMCodeModelDefault);
    machine->context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(machine->context, note_diagnostic, machine);
    machine->module = LLVMModuleCreateWithNameInContext("nnc", machine->context);
    LLVMSetTarget(machine->module, target->triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine->backend);
    LLVMSetModuleDataLayout(machine->module, layout);
    LLVMDisposeTargetData(layout);
    return machine;
}

void machine_free(Machine *machine) {
    LLVMDisposeModule(machine->module);
    LLVMContextDispose(machine->context);
    LLVMDisposeTargetMachine(machine->backend);
    g_hash_table_unref(machine->frames);
    g_free(machine->complaint);
    g_free(machine);
}

static void mark_functions(const Machine *machine, const char *name, const char *value) {
    for (Code f = LLVMGetFirstFunction(machine->module); f; f = LLVMGetNextFunction(f))
        if (!LLVMIsDeclaration(f))
            function_attribute(f, name, value);
}

static void set_module_flag(const Machine *machine, const char *name, unsigned value) {
    Code number = LLVMConstInt(LLVMInt32TypeInContext(machine->context), value, false);
    LLVMAddModuleFlag(machine->module, LLVMModuleFlagBehaviorOverride, name, strlen(name),
                      LLVMValueAsMetadata(number));
}

// A linker turns CET, BTI and PAC off for a whole program if one object lacks their note. Their
// instructions do nothing on CPUs without them.
static void protect_branches(const Machine *machine) {
    if (machine->target->system == SYSTEM_APPLE || machine->target->system == SYSTEM_WINDOWS)
        return; // the notes are ELF's
    if (machine->target->architecture == ARCHITECTURE_X86_64) {
        set_module_flag(machine, "cf-protection-branch", 1);
        set_module_flag(machine, "cf-protection-return", 1);
    } else if (machine->target->architecture == ARCHITECTURE_AARCH64) {
        set_module_flag(machine, "branch-target-enforcement", 1);
        set_module_flag(machine, "sign-return-address", 1);
        mark_functions(machine, "branch-target-enforcement", "");
        mark_functions(machine, "sign-return-address", "non-leaf");
    }
}

// Debuggers can walk the frames, and a large one cannot step over a thread's guard page. For
// Windows LLVM calls the C compiler's own probe unasked, and would take ours for a function's name.
static void protect_stack(const Machine *machine) {
    const CodegenTarget *target = machine->target;
    if (target->system == SYSTEM_NONE || target->system == SYSTEM_WASI ||
        target->architecture == ARCHITECTURE_ARM)
        return;
    mark_functions(machine, "uwtable", "2");
    if (target->system != SYSTEM_WINDOWS && target->architecture != ARCHITECTURE_RISCV64)
        mark_functions(machine, "probe-stack", "inline-asm");
}

// RISC-V would also put small constants in a section of their own, which firmware copies to RAM.
static void state_abi(const Machine *machine) {
    static const char key[] = "target-abi";
    const char *abi = machine->target->abi;
    if (!abi)
        return;
    LLVMAddModuleFlag(machine->module, LLVMModuleFlagBehaviorError, key, strlen(key),
                      LLVMMDStringInContext2(machine->context, abi, strlen(abi)));
    set_module_flag(machine, "SmallDataLimit", 0);
}

static bool prepare(const Machine *machine, GError **error) {
    mark_functions(machine, "nounwind", "0");
    mark_functions(machine, "noredzone", "0");
    state_abi(machine);
    protect_stack(machine);
    protect_branches(machine);
    char *message = NULL;
    if (LLVMVerifyModule(machine->module, LLVMReturnStatusAction, &message))
        return fail_with(message, error);
    LLVMDisposeMessage(message);

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure =
        LLVMRunPasses(machine->module, "globaldce,function(mem2reg)", machine->backend, options);
    LLVMDisposePassBuilderOptions(options);
    return machine_succeeded(failure, error);
}

static GBytes *run_backend(Machine *machine, LLVMCodeGenFileType type, GError **error) {
    mark_functions(machine, "warn-stack-size", "0");
    char *message = NULL;
    LLVMMemoryBufferRef buffer = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine->backend, machine->module, type, &message,
                                            &buffer)) {
        fail_with(message, error);
        return NULL;
    }
    g_autoptr(GBytes) bytes =
        g_bytes_new_with_free_func(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer),
                                   (GDestroyNotify)LLVMDisposeMemoryBuffer, buffer);
    if (machine->complaint) {
        g_set_error(error, NNC_ERROR, ERROR_SYSTEM, "LLVM: %s", machine->complaint);
        return NULL;
    }
    return g_steal_pointer(&bytes);
}

GBytes *machine_emit(Machine *machine, CodegenFormat format, GError **error) {
    if (!prepare(machine, error))
        return NULL;
    if (format != CODEGEN_LLVM_IR)
        return run_backend(machine, format == CODEGEN_OBJECT ? LLVMObjectFile : LLVMAssemblyFile,
                           error);
    char *text = LLVMPrintModuleToString(machine->module);
    g_autoptr(GBytes) listing =
        g_bytes_new_with_free_func(text, strlen(text), (GDestroyNotify)LLVMDisposeMessage, text);
    g_autoptr(GBytes) measured = run_backend(machine, LLVMObjectFile, error);
    return measured ? g_steal_pointer(&listing) : NULL;
}

// Calls never recurse, and callees mostly come first in the module, so this recursion is shallow
// when functions are asked for in order.
static size_t deepest_stack(const Machine *machine, GHashTable *known, Code function) {
    if (LLVMIsDeclaration(function))
        return LLVMGetIntrinsicID(function) ? 0 : LIBC_BYTES;
    size_t deepest = GPOINTER_TO_SIZE(g_hash_table_lookup(known, function));
    if (deepest > 0)
        return deepest;
    deepest = HELPER_BYTES;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        for (Code i = LLVMGetFirstInstruction(block); i; i = LLVMGetNextInstruction(i)) {
            Code callee = LLVMIsACallInst(i) ? LLVMIsAFunction(LLVMGetCalledValue(i)) : NULL;
            size_t below = callee ? deepest_stack(machine, known, callee) : 0;
            deepest = MAX(deepest, below);
        }
    }
    size_t frame = GPOINTER_TO_SIZE(g_hash_table_lookup(machine->frames, function));
    // A frame that can hold a vector may skip some bytes to align it.
    size_t alignment = variant_alignment(machine->target->variants);
    deepest += RETURN_ADDRESS_BYTES + frame + (frame >= alignment / 2 ? alignment : 0);
    g_hash_table_insert(known, function, GSIZE_TO_POINTER(deepest));
    return deepest;
}

GHashTable *machine_stack_depths(const Machine *machine) {
    GHashTable *depths = g_hash_table_new(NULL, NULL);
    for (Code f = LLVMGetFirstFunction(machine->module); f; f = LLVMGetNextFunction(f))
        deepest_stack(machine, depths, f);
    return depths;
}
