// A thin layer over LLVM's builder: functions, loops, memory, and arithmetic on `lanes` numbers.
// Nothing here sets a fast-math flag; only fused_add leaves a choice to the machine.
#pragma once

#include <llvm-c/Core.h>

#include "codegen/schedule/schedule.h"
#include "codegen/target/target.h"

typedef LLVMValueRef Value;

// It is copied freely, to get the same place in the code with another type or number of lanes.
typedef struct {
    Arena *arena;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    Value function;
    const char *scope; // starts the names of internal functions
    const Variant *variant;
    const Schedule *schedule;
    Value pool;
    FloatType type;
    unsigned lanes; // one is a scalar, not a vector
    Value points;   // in a shape's body: how many of the lanes matter; the others hold any numbers
} Emitter;

enum { MOST_LANES = 256 };

static inline Emitter with_lanes(const Emitter *e, unsigned lanes) {
    Emitter view = *e;
    view.lanes = lanes;
    return view;
}

// The numbers in one register.
static inline unsigned native_lanes(const Emitter *e) {
    return MAX(e->variant->vector_bytes / float_bytes(e->type), 1);
}

// Functions. A signature has a letter for the result and one for each parameter: v void, p pointer,
// z size_t, i 32-bit integer, r one number.
LLVMTypeRef function_type(const Emitter *e, const char *signature);
// Points `inner` at the named function of e's scope. True if it is new: then write its body there.
bool function_open(Emitter *inner, const Emitter *e, const char *signature, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
// Returns `result`, or nothing if that is NULL.
void function_close(Emitter *inner, Value result);
void function_attribute(Value function, const char *name, const char *value);
Value parameter(const Emitter *e, unsigned index);
Value call(const Emitter *e, Value function, Value *arguments);
// `overload` is NULL for an intrinsic of one type.
Value intrinsic(const Emitter *e, const char *name, LLVMTypeRef overload, Value *arguments);

// Control. A loop runs while its index is below `end`.
typedef struct {
    LLVMBasicBlockRef body, exit;
    Value index, end;
    size_t step;
} Loop;

LLVMBasicBlockRef block_new(const Emitter *e);
Loop loop_between(const Emitter *e, Value start, Value end, size_t step);
Loop loop_until(const Emitter *e, size_t end, size_t step);
// The count may be past the target's size_t.
Loop loop_repeat(const Emitter *e, uint64_t count);
void loop_end(const Emitter *e, const Loop *loop);
// Each gives the block that the next of them takes.
LLVMBasicBlockRef if_begin(const Emitter *e, Value condition);
LLVMBasicBlockRef if_else(const Emitter *e, LLVMBasicBlockRef otherwise);
void if_end(const Emitter *e, LLVMBasicBlockRef after);
void return_if(const Emitter *e, Value condition, Value result);

// Variables end up in registers.
Value variable_new(const Emitter *e, Value initial);
Value variable_get(const Emitter *e, Value variable);
void variable_set(const Emitter *e, Value variable, Value value);

// Read-only data, named within e's scope.
Value private_constant(const Emitter *e, const char *name, Value contents, unsigned alignment);
Value bytes_constant(const Emitter *e, const char *name, const void *bytes, size_t length,
                     unsigned alignment);

// Sizes and addresses.
LLVMTypeRef size_type(const Emitter *e);
Value size_constant(const Emitter *e, uint64_t value);
Value size_add(const Emitter *e, Value a, Value b);
Value size_times(const Emitter *e, Value a, size_t factor);
// To a multiple of a power of two.
Value size_round_down(const Emitter *e, Value a, size_t unit);
Value size_compare(const Emitter *e, LLVMIntPredicate predicate, Value a, size_t b);
Value byte_address(const Emitter *e, Value base, Value bytes);
// Of base[index * stride], and of base[index], in numbers.
Value strided_address(const Emitter *e, Value base, Value index, size_t stride);
Value address_at(const Emitter *e, Value base, size_t index);

// Memory. Slots are aligned to their size, the pool to one number, and users' rows not at all.
Value load_as(const Emitter *e, LLVMTypeRef type, Value address, unsigned alignment);
Value load_numbers(const Emitter *e, Value address);
void store_numbers(const Emitter *e, Value address, Value value);
Value load_unaligned(const Emitter *e, Value address);
void store_unaligned(const Emitter *e, Value address, Value value);
Value load_splat(const Emitter *e, Value address);
// Of any address, valid or not.
void prefetch(const Emitter *e, Value address);
// An unsigned 32-bit number, as a size.
Value load_index(const Emitter *e, Value address);
Value slot_address(const Emitter *e, Value frame, Value slot);
Value slot_at(const Emitter *e, Value frame, size_t slot);
Value load_slot(const Emitter *e, Value address);
void store_slot(const Emitter *e, Value address, Value value);

// Arithmetic.
LLVMTypeRef lanes_of(const Emitter *e, LLVMTypeRef element);
LLVMTypeRef numbers_type(const Emitter *e);
LLVMTypeRef bits_type(const Emitter *e);
Value number(const Emitter *e, double value);
Value splat(const Emitter *e, Value scalar);
Value add(const Emitter *e, Value a, Value b);
Value subtract(const Emitter *e, Value a, Value b);
Value multiply(const Emitter *e, Value a, Value b);
Value divide(const Emitter *e, Value a, Value b);
Value negate(const Emitter *e, Value a);
Value fused_add(const Emitter *e, Value a, Value b, Value addend);
Value absolute(const Emitter *e, Value a);
Value with_sign_of(const Emitter *e, Value magnitude, Value sign);
Value compare(const Emitter *e, LLVMRealPredicate predicate, Value a, Value b);
Value choose(const Emitter *e, Value condition, Value yes, Value no);
// Each gives `a` if either is NaN.
Value at_least(const Emitter *e, Value a, Value low);
Value at_most(const Emitter *e, Value a, Value high);
Value round_down(const Emitter *e, Value a);
Value distance_to_integer(const Emitter *e, Value a);
// To e's type, from the other or the same.
Value convert(const Emitter *e, Value a);
// An integer with a bit for each lane of a comparison.
Value lane_mask(const Emitter *e, Value condition);

// Shuffles. Lanes of `b`, which may be NULL, are numbered after those of `a`.
Value shuffle(const Emitter *e, Value a, Value b, const unsigned *lanes, unsigned count);
// Lanes first, first + stride, and so on; one lane is a scalar.
Value pick_lanes(const Emitter *e, Value a, unsigned first, unsigned stride, unsigned count);
// Of a power of two of equal vectors. `parts` is overwritten.
Value concatenate(const Emitter *e, Value *parts, unsigned count);
