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
    Code info;
    Code jacobian_entries[ENTRY_BATCH + 1]; // or NULL
} NetworkCode;

// Scratch memory for an entry point, which gives 1 if there is none. Closing it gives
// `result`, or 0 if that is NULL.
typedef struct {
    Code work, allocated;
} EntryScratch;
EntryScratch entry_open_scratch(const LlvmEmitter *e, size_t bytes, size_t most_on_stack);
void entry_close(LlvmEmitter *e, EntryScratch scratch, Code result);

// jacobian_entry.c: the two entry points that part the rows of `joint` into y and J.
void emit_jacobian_entries(const LlvmEmitter *e, const CodegenNetwork *network,
                           const NetworkCode *joint, StackPolicy policy, NetworkCode *code);

bool emit_network(Arena *arena, LLVMModuleRef module, const CodegenTarget *target,
                  const CodegenNetwork *network, const char *symbol, StackPolicy policy,
                  PassLog *log, NetworkCode *code, GError **error);
