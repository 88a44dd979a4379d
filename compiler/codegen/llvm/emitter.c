// Functions, control and memory.
#include "codegen/llvm/emitter.h"

#include <string.h>

#include <llvm-c/Target.h>

static LLVMTypeRef letter_type(const LlvmEmitter *e, char letter) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    switch (letter) {
    case 'p':
        return LLVMPointerTypeInContext(e->context, 0);
    case 'z':
        return size_type(e);
    case 'i':
        return LLVMInt32TypeInContext(e->context);
    case 'r':
        return numbers_type(&scalar);
    default:
        return LLVMVoidTypeInContext(e->context);
    }
}

LLVMTypeRef function_type(const LlvmEmitter *e, const char *signature) {
    unsigned count = strlen(signature) - 1;
    g_autofree LLVMTypeRef *parameters = g_new(LLVMTypeRef, count + 1);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = letter_type(e, signature[i + 1]);
    return LLVMFunctionType(letter_type(e, signature[0]), parameters, count, false);
}

// Attributes that LLVM knows by number take `value` as a decimal.
void function_attribute(Code function, const char *name, const char *value) {
    LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(
        function, LLVMAttributeFunctionIndex,
        kind ? LLVMCreateEnumAttribute(context, kind, g_ascii_strtoull(value, NULL, 10))
             : LLVMCreateStringAttribute(context, name, strlen(name), value, strlen(value)));
}

static void set_cpu(Code function, const Variant *variant) {
    // The entry points clear the upper halves once, rather than every call between. Sums of
    // integers are many, so splitting vpdpwssd to shorten one's wait would only add work.
    g_autofree char *features = g_strconcat(
        variant->dirties_upper_halves ? "-vzeroupper,+fast-dpwssd," : "", variant->features, NULL);
    function_attribute(function, "target-cpu", variant->cpu);
    function_attribute(function, "target-features", features);
    if (strcmp(variant->cpu, "x86-64") == 0)
        function_attribute(function, "tune-cpu", "generic");
    if (variant->vector_bytes == 64) {
        function_attribute(function, "prefer-vector-width", "512");
        function_attribute(function, "min-legal-vector-width", "512");
    }
}

bool function_open(LlvmEmitter *inner, const LlvmEmitter *e, const char *signature,
                   const char *format, ...) {
    g_autoptr(GString) name = g_string_new(e->scope);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(name, format, arguments);
    va_end(arguments);

    *inner = *e;
    inner->function = LLVMGetNamedFunction(e->module, name->str);
    if (inner->function)
        return false;
    inner->function = LLVMAddFunction(e->module, name->str, function_type(e, signature));
    LLVMSetLinkage(inner->function, LLVMInternalLinkage);
    set_cpu(inner->function, e->variant);
    inner->builder = LLVMCreateBuilderInContext(e->context);
    LLVMPositionBuilderAtEnd(inner->builder, block_new(inner));
    return true;
}

void function_close(LlvmEmitter *inner, Code result) {
    if (result)
        LLVMBuildRet(inner->builder, result);
    else
        LLVMBuildRetVoid(inner->builder);
    LLVMDisposeBuilder(g_steal_pointer(&inner->builder));
}

Code llvm_parameter(const LlvmEmitter *e, unsigned index) {
    return LLVMGetParam(e->function, index);
}

Code llvm_call(const LlvmEmitter *e, Code function, Code *arguments) {
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, arguments,
                          LLVMCountParams(function), "");
}

Code llvm_intrinsic(const LlvmEmitter *e, const char *name, LLVMTypeRef overload, Code *arguments) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    return llvm_call(e, LLVMGetIntrinsicDeclaration(e->module, id, &overload, overload != NULL),
                     arguments);
}

LLVMBasicBlockRef block_new(const LlvmEmitter *e) {
    return LLVMAppendBasicBlockInContext(e->context, e->function, "");
}

LlvmLoop loop_between(const LlvmEmitter *e, Code start, Code end, size_t step) {
    LlvmLoop loop = {.body = block_new(e),
                     .exit = block_new(e),
                     .end = end,
                     .step = step,
                     .as_written = e->schedule && e->schedule->wide};
    LLVMBasicBlockRef before = LLVMGetInsertBlock(e->builder);
    Code enters = LLVMBuildICmp(e->builder, LLVMIntULT, start, end, "");
    if (LLVMIsAConstantInt(enters) && !LLVMIsNull(enters))
        LLVMBuildBr(e->builder, loop.body);
    else
        LLVMBuildCondBr(e->builder, enters, loop.body, loop.exit);
    LLVMPositionBuilderAtEnd(e->builder, loop.body);
    loop.index = LLVMBuildPhi(e->builder, LLVMTypeOf(start), "");
    LLVMAddIncoming(loop.index, &start, &before, 1);
    return loop;
}

LlvmLoop loop_until(const LlvmEmitter *e, size_t end, size_t step) {
    return loop_between(e, size_constant(e, 0), size_constant(e, end), step);
}

LlvmLoop loop_repeat(const LlvmEmitter *e, uint64_t count) {
    LLVMTypeRef type = LLVMIntTypeInContext(e->context, count > UINT32_MAX ? 64 : 32);
    return loop_between(e, LLVMConstNull(type), LLVMConstInt(type, count, false), 1);
}

Code llvm_opaque(const LlvmEmitter *e, Code value) {
    return LLVMBuildFreeze(e->builder, value, "");
}

void loop_end(const LlvmEmitter *e, const LlvmLoop *loop) {
    Code next = size_add(e, loop->index, LLVMConstInt(LLVMTypeOf(loop->end), loop->step, false));
    next = loop->as_written ? llvm_opaque(e, next) : next;
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(e->builder);
    LLVMAddIncoming(loop->index, &next, &latch, 1);
    Code again =
        LLVMBuildICmp(e->builder, loop->step == 1 ? LLVMIntNE : LLVMIntULT, next, loop->end, "");
    LLVMBuildCondBr(e->builder, again, loop->body, loop->exit);
    LLVMPositionBuilderAtEnd(e->builder, loop->exit);
}

LLVMBasicBlockRef if_begin(const LlvmEmitter *e, Code condition) {
    LLVMBasicBlockRef then = block_new(e), otherwise = block_new(e);
    LLVMBuildCondBr(e->builder, condition, then, otherwise);
    LLVMPositionBuilderAtEnd(e->builder, then);
    return otherwise;
}

LLVMBasicBlockRef if_else(const LlvmEmitter *e, LLVMBasicBlockRef otherwise) {
    LLVMBasicBlockRef after = block_new(e);
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, otherwise);
    return after;
}

void if_end(const LlvmEmitter *e, LLVMBasicBlockRef after) {
    LLVMBuildBr(e->builder, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
}

void return_if(const LlvmEmitter *e, Code condition, Code result) {
    LLVMBasicBlockRef otherwise = if_begin(e, condition);
    LLVMBuildRet(e->builder, result);
    LLVMPositionBuilderAtEnd(e->builder, otherwise);
}

Code variable_new(const LlvmEmitter *e, Code initial) {
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->builder);
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(e->function);
    LLVMPositionBuilder(e->builder, entry, LLVMGetFirstInstruction(entry));
    Code variable = LLVMBuildAlloca(e->builder, LLVMTypeOf(initial), "");
    LLVMPositionBuilderAtEnd(e->builder, current);
    variable_set(e, variable, initial);
    return variable;
}

Code variable_get(const LlvmEmitter *e, Code variable) {
    return LLVMBuildLoad2(e->builder, LLVMGetAllocatedType(variable), variable, "");
}

void variable_set(const LlvmEmitter *e, Code variable, Code value) {
    LLVMBuildStore(e->builder, value, variable);
}

LLVMTypeRef size_type(const LlvmEmitter *e) {
    return LLVMIntPtrTypeInContext(e->context, LLVMGetModuleDataLayout(e->module));
}

Code size_constant(const LlvmEmitter *e, uint64_t value) {
    return LLVMConstInt(size_type(e), value, false);
}

Code size_add(const LlvmEmitter *e, Code a, Code b) {
    return LLVMBuildNUWAdd(e->builder, a, b, "");
}

Code size_times(const LlvmEmitter *e, Code a, size_t factor) {
    return factor == 1 ? a : LLVMBuildNUWMul(e->builder, a, size_constant(e, factor), "");
}

Code size_round_down(const LlvmEmitter *e, Code a, size_t unit) {
    return LLVMBuildAnd(e->builder, a, LLVMConstNot(size_constant(e, unit - 1)), "");
}

Code size_compare(const LlvmEmitter *e, LLVMIntPredicate predicate, Code a, size_t b) {
    return LLVMBuildICmp(e->builder, predicate, a, LLVMConstInt(LLVMTypeOf(a), b, false), "");
}

Code byte_address(const LlvmEmitter *e, Code base, Code bytes) {
    if (LLVMIsAConstantInt(bytes) && LLVMIsNull(bytes))
        return base;
    return LLVMBuildGEP2(e->builder, LLVMInt8TypeInContext(e->context), base, &bytes, 1, "");
}

Code strided_address(const LlvmEmitter *e, Code base, Code index, size_t stride) {
    return byte_address(e, base, size_times(e, index, stride * float_bytes(e->type)));
}

Code address_at(const LlvmEmitter *e, Code base, size_t index) {
    return strided_address(e, base, size_constant(e, index), 1);
}

Code load_as(const LlvmEmitter *e, LLVMTypeRef type, Code address, unsigned alignment) {
    Code value = LLVMBuildLoad2(e->builder, type, address, "");
    LLVMSetAlignment(value, alignment);
    return value;
}

static void store_aligned(const LlvmEmitter *e, Code address, Code value, unsigned alignment) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), alignment);
}

Code load_numbers(const LlvmEmitter *e, Code address) {
    return load_as(e, numbers_type(e), address, float_bytes(e->type));
}

void store_numbers(const LlvmEmitter *e, Code address, Code value) {
    store_aligned(e, address, value, float_bytes(e->type));
}

Code load_unaligned(const LlvmEmitter *e, Code address) {
    return load_as(e, numbers_type(e), address, 1);
}

void store_unaligned(const LlvmEmitter *e, Code address, Code value) {
    store_aligned(e, address, value, 1);
}

Code load_splat(const LlvmEmitter *e, Code address) {
    const LlvmEmitter scalar = with_lanes(e, 1);
    return llvm_splat(e, load_numbers(&scalar, address));
}

void llvm_prefetch(const LlvmEmitter *e, Code address) {
    LLVMTypeRef word = LLVMInt32TypeInContext(e->context);
    Code read = LLVMConstNull(word), second_level = LLVMConstInt(word, 2, false);
    llvm_intrinsic(e, "llvm.prefetch", LLVMTypeOf(address),
                   (Code[]){address, read, second_level, LLVMConstInt(word, 1, false)});
}

Code load_index(const LlvmEmitter *e, Code address) {
    Code index = load_as(e, LLVMInt32TypeInContext(e->context), address, sizeof(uint32_t));
    return LLVMBuildZExtOrBitCast(e->builder, index, size_type(e), "");
}

Code slot_address(const LlvmEmitter *e, Code frame, Code slot) {
    return strided_address(e, frame, slot, e->lanes);
}

Code slot_at(const LlvmEmitter *e, Code frame, size_t slot) {
    return address_at(e, frame, slot * e->lanes);
}

static unsigned slot_alignment(const LlvmEmitter *e) {
    return MIN(e->lanes * float_bytes(e->type), CACHE_LINE_BYTES);
}

Code load_slot(const LlvmEmitter *e, Code address) {
    return load_as(e, numbers_type(e), address, slot_alignment(e));
}

void store_slot(const LlvmEmitter *e, Code address, Code value) {
    store_aligned(e, address, value, slot_alignment(e));
}

Code private_constant(const LlvmEmitter *e, const char *name, Code contents, unsigned alignment) {
    g_autofree char *full_name = g_strconcat(e->scope, ".", name, NULL);
    Code global = LLVMAddGlobal(e->module, LLVMTypeOf(contents), full_name);
    LLVMSetInitializer(global, contents);
    LLVMSetGlobalConstant(global, true);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, alignment);
    return global;
}

Code bytes_constant(const LlvmEmitter *e, const char *name, const void *bytes, size_t length,
                    unsigned alignment) {
    return private_constant(e, name, LLVMConstStringInContext2(e->context, bytes, length, true),
                            alignment);
}
