// All the code and data of one network: its variants, its three entry points and its nn_info.
#pragma once

#include "codegen/llvm/emitter.h"

// How a network trades speed for stack.
typedef struct {
    bool frugal;          // no tiles, and short straight-line code
    size_t stack_scratch; // scratch memory up to this size is on the stack, and else from malloc
} StackPolicy;

enum {
    ENTRY_POINT,
    ENTRY_BATCH,
    ENTRY_BATCH_WITH,
    ENTRY_INFO,
    SYMBOL_COUNT,
    ENTRY_COUNT = ENTRY_INFO
};

// What follows a network's own symbol in each of those.
extern const char *const symbol_suffixes[SYMBOL_COUNT];

typedef struct {
    Code entries[ENTRY_COUNT];
    size_t work_bytes;
} NetworkCode;

bool emit_network(Arena *arena, LLVMModuleRef module, const CodegenTarget *target,
                  const CodegenNetwork *network, const char *symbol, StackPolicy policy,
                  PassLog *log, NetworkCode *code, GError **error);
