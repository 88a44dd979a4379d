// Links an object's bytes into this process with ORC, so that what runs in memory is what a build
// would write.
#include <llvm-c/LLJIT.h>

#include "codegen/llvm/machine.h"
#include "codegen/module/entry.h"

static void dispose(void *jit) {
    LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
}

const struct nn_info *const *codegen_load(Arena *arena, const CodegenModule *module,
                                          GError **error) {
    machine_initialize();
    LLVMOrcLLJITRef jit = NULL;
    if (!machine_succeeded(LLVMOrcCreateLLJIT(&jit, NULL), error))
        return NULL;
    arena_defer(arena, dispose, jit);

    gsize size = 0;
    const char *bytes = g_bytes_get_data(module->code, &size);
    LLVMMemoryBufferRef object = LLVMCreateMemoryBufferWithMemoryRange(bytes, size, "nnc", false);
    if (!machine_succeeded(LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), object),
                           error))
        return NULL;

    const struct nn_info **infos = ARENA_NEW(arena, const struct nn_info *, module->network_count);
    for (size_t i = 0; i < module->network_count; i++) {
        const char *name =
            arena_printf(arena, "%s%s", module->symbols[i], symbol_suffixes[ENTRY_INFO]);
        LLVMOrcExecutorAddress address = 0;
        if (!machine_succeeded(LLVMOrcLLJITLookup(jit, &address, name), error))
            return NULL;
        infos[i] = (const struct nn_info *)(uintptr_t)address;
    }
    return infos;
}
