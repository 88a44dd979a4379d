// A thin layer over LLVM's builder: functions, loops, memory, and arithmetic on `lanes` numbers.
// Nothing here sets a fast-math flag; only fused_add leaves a choice to the machine.
#pragma once

#include <llvm-c/Core.h>

#include "codegen/schedule/schedule.h"
#include "codegen/target/target.h"

typedef LLVMValueRef Code;

// It is copied freely, to get the same place in the code with another type or number of lanes.
typedef struct {
    Arena *arena;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    Code function;
    const char *scope; // starts the names of internal functions
    const Variant *variant;
    const char *symbol; // the scope of what all the network's variants share
    const Variant *baseline;
    const Schedule *schedule;
    Code pool;
    FloatType type;
    unsigned lanes; // one is a scalar, not a vector
    Code points;    // in a shape's body: how many of the lanes matter; the others hold any numbers
} LlvmEmitter;

enum { MOST_LANES = 256 };

static inline LlvmEmitter with_lanes(const LlvmEmitter *e, unsigned lanes) {
    LlvmEmitter view = *e;
    view.lanes = lanes;
    return view;
}

// The numbers in one register.
static inline unsigned native_lanes(const LlvmEmitter *e) {
    return MAX(e->variant->vector_bytes / float_bytes(e->type), 1);
}

// Functions. A signature has a letter for the result and one for each parameter: v void, p pointer,
// z size_t, i 32-bit integer, r one number.
LLVMTypeRef function_type(const LlvmEmitter *e, const char *signature);
// Points `inner` at the named function of e's scope. True if it is new: then write its body there.
bool function_open(LlvmEmitter *inner, const LlvmEmitter *e, const char *signature,
                   const char *format, ...) G_GNUC_PRINTF(4, 5);
// Returns `result`, or nothing if that is NULL.
void function_close(LlvmEmitter *inner, Code result);
void function_attribute(Code function, const char *name, const char *value);
Code llvm_parameter(const LlvmEmitter *e, unsigned index);
Code llvm_call(const LlvmEmitter *e, Code function, Code *arguments);
// `overload` is NULL for an intrinsic of one type.
Code llvm_intrinsic(const LlvmEmitter *e, const char *name, LLVMTypeRef overload, Code *arguments);

// Control. A loop runs while its index is below `end`.
typedef struct {
    LLVMBasicBlockRef body, exit;
    Code index, end;
    size_t step;
    bool as_written; // LLVM is not to look for better counters, which is a fourth of its time
} LlvmLoop;

LLVMBasicBlockRef block_new(const LlvmEmitter *e);
LlvmLoop loop_between(const LlvmEmitter *e, Code start, Code end, size_t step);
LlvmLoop loop_until(const LlvmEmitter *e, size_t end, size_t step);
// The count may be past the target's size_t.
LlvmLoop loop_repeat(const LlvmEmitter *e, uint64_t count);
// The same value, of which LLVM knows nothing.
Code llvm_opaque(const LlvmEmitter *e, Code value);
void loop_end(const LlvmEmitter *e, const LlvmLoop *loop);
// Each gives the block that the next of them takes.
LLVMBasicBlockRef if_begin(const LlvmEmitter *e, Code condition);
LLVMBasicBlockRef if_else(const LlvmEmitter *e, LLVMBasicBlockRef otherwise);
void if_end(const LlvmEmitter *e, LLVMBasicBlockRef after);
void return_if(const LlvmEmitter *e, Code condition, Code result);

// Variables end up in registers.
Code variable_new(const LlvmEmitter *e, Code initial);
Code variable_get(const LlvmEmitter *e, Code variable);
void variable_set(const LlvmEmitter *e, Code variable, Code value);

// Read-only data, named within e's scope.
Code private_constant(const LlvmEmitter *e, const char *name, Code contents, unsigned alignment);
Code bytes_constant(const LlvmEmitter *e, const char *name, const void *bytes, size_t length,
                    unsigned alignment);

// Sizes and addresses.
LLVMTypeRef size_type(const LlvmEmitter *e);
Code size_constant(const LlvmEmitter *e, uint64_t value);
Code size_add(const LlvmEmitter *e, Code a, Code b);
Code size_times(const LlvmEmitter *e, Code a, size_t factor);
// To a multiple of a power of two.
Code size_round_down(const LlvmEmitter *e, Code a, size_t unit);
Code size_compare(const LlvmEmitter *e, LLVMIntPredicate predicate, Code a, size_t b);
Code byte_address(const LlvmEmitter *e, Code base, Code bytes);
// Of base[index * stride], and of base[index], in numbers.
Code strided_address(const LlvmEmitter *e, Code base, Code index, size_t stride);
Code address_at(const LlvmEmitter *e, Code base, size_t index);

// Memory. Slots are aligned to their size, the pool to one number, and users' rows not at all.
Code load_as(const LlvmEmitter *e, LLVMTypeRef type, Code address, unsigned alignment);
Code load_numbers(const LlvmEmitter *e, Code address);
void store_numbers(const LlvmEmitter *e, Code address, Code value);
Code load_unaligned(const LlvmEmitter *e, Code address);
void store_unaligned(const LlvmEmitter *e, Code address, Code value);
Code load_splat(const LlvmEmitter *e, Code address);
// Of any address, valid or not.
void llvm_prefetch(const LlvmEmitter *e, Code address);
// An unsigned 32-bit number, as a size.
Code load_index(const LlvmEmitter *e, Code address);
Code slot_address(const LlvmEmitter *e, Code frame, Code slot);
Code slot_at(const LlvmEmitter *e, Code frame, size_t slot);
Code load_slot(const LlvmEmitter *e, Code address);
void store_slot(const LlvmEmitter *e, Code address, Code value);

// Arithmetic.
LLVMTypeRef lanes_of(const LlvmEmitter *e, LLVMTypeRef element);
LLVMTypeRef numbers_type(const LlvmEmitter *e);
LLVMTypeRef bits_type(const LlvmEmitter *e);
Code llvm_number(const LlvmEmitter *e, double value);
Code llvm_splat(const LlvmEmitter *e, Code scalar);
Code llvm_add(const LlvmEmitter *e, Code a, Code b);
Code llvm_subtract(const LlvmEmitter *e, Code a, Code b);
Code llvm_multiply(const LlvmEmitter *e, Code a, Code b);
Code llvm_divide(const LlvmEmitter *e, Code a, Code b);
Code llvm_negate(const LlvmEmitter *e, Code a);
Code fused_add(const LlvmEmitter *e, Code a, Code b, Code addend);
Code llvm_absolute(const LlvmEmitter *e, Code a);
Code with_sign_of(const LlvmEmitter *e, Code magnitude, Code sign);
Code llvm_compare(const LlvmEmitter *e, LLVMRealPredicate predicate, Code a, Code b);
Code llvm_choose(const LlvmEmitter *e, Code condition, Code yes, Code no);
// Each gives `a` if either is NaN.
Code at_least(const LlvmEmitter *e, Code a, Code low);
Code at_most(const LlvmEmitter *e, Code a, Code high);
Code round_down(const LlvmEmitter *e, Code a);
Code distance_to_integer(const LlvmEmitter *e, Code a);
// To e's type, from the other or the same.
Code llvm_convert(const LlvmEmitter *e, Code a);
// An integer with a bit for each lane of a comparison.
Code lane_mask(const LlvmEmitter *e, Code condition);

// Shuffles. Lanes of `b`, which may be NULL, are numbered after those of `a`.
Code llvm_shuffle(const LlvmEmitter *e, Code a, Code b, const unsigned *lanes, unsigned count);
// Lanes first, first + stride, and so on; one lane is a scalar.
Code pick_lanes(const LlvmEmitter *e, Code a, unsigned first, unsigned stride, unsigned count);
// Of a power of two of equal vectors. `parts` is overwritten.
Code llvm_concatenate(const LlvmEmitter *e, Code *parts, unsigned count);
