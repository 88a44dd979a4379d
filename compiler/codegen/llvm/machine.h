// An LLVM module and its back end, with the size of every stack frame that the back end made.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include "codegen/target/target.h"

typedef struct {
    const CodegenTarget *target;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef backend;
    GHashTable *frames; // from a function to its frame's size
    char *complaint;    // LLVM's first error
} Machine;

// Registers LLVM's back ends, once.
void machine_initialize(void);
// Consumes a failure of LLVM's, if there is one, and is true if there is none.
bool machine_succeeded(LLVMErrorRef failure, GError **error);

Machine *machine_new(const CodegenTarget *target, GError **error);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

// The emitters' code only needs its variables put in registers.
GBytes *machine_emit(Machine *machine, CodegenFormat format, GError **error);
// After emission: a new table from each function to the most stack that a call of it takes.
GHashTable *machine_stack_depths(const Machine *machine);
