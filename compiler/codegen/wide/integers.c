// LLVM splits long integers into words itself, with no library call. Only long products, whose code
// would grow with the square of their length, go through a loop.
#include "codegen/wide/integers.h"

enum { MOST_INLINE_PRODUCT_BITS = 512 };

static LLVMTypeRef integer_type(const LlvmEmitter *e, unsigned bits) {
    return LLVMIntTypeInContext(e->context, bits);
}

Code wide_read(WideStep *step, unsigned bits) {
    Code value = load_as(step->e, integer_type(step->e, bits), step->next, 4);
    step->next = byte_address(step->e, step->next, size_constant(step->e, bits / 8));
    return value;
}

Code wide_read_address(WideStep *step, Code base) {
    const LlvmEmitter *e = step->e;
    return byte_address(e, base,
                        LLVMBuildZExtOrBitCast(e->builder, wide_read(step, 32), size_type(e), ""));
}

Code wide_load(const LlvmEmitter *e, Code address, unsigned words) {
    return load_as(e, integer_type(e, 64 * words), address, 8);
}

void wide_store(const LlvmEmitter *e, Code address, Code value) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), 8);
}

Code integer_like(Code like, int64_t value) {
    return LLVMConstInt(LLVMTypeOf(like), (unsigned long long)value, value < 0);
}

Code integer_resize(const LlvmEmitter *e, Code a, unsigned bits, bool is_signed) {
    return LLVMBuildIntCast2(e->builder, a, integer_type(e, bits), is_signed, "");
}

Code integer_op(const LlvmEmitter *e, LLVMOpcode op, Code a, Code b) {
    return LLVMBuildBinOp(e->builder, op, a, b, "");
}

Code integer_op_by(const LlvmEmitter *e, LLVMOpcode op, Code a, int64_t b) {
    return integer_op(e, op, a, integer_like(a, b));
}

Code integer_compare(const LlvmEmitter *e, LLVMIntPredicate predicate, Code a, int64_t b) {
    return LLVMBuildICmp(e->builder, predicate, a, integer_like(a, b), "");
}

Code integer_magnitude(const LlvmEmitter *e, Code a) {
    Code sign = integer_op_by(e, LLVMAShr, a, integer_bits(a) - 1);
    return integer_op(e, LLVMSub, integer_op(e, LLVMXor, a, sign), sign);
}

static Code word_address(const LlvmEmitter *e, Code base, Code index) {
    return byte_address(e, base, size_times(e, index, 8));
}

static Code load_doubled(const LlvmEmitter *e, Code address) {
    return integer_resize(e, wide_load(e, address, 1), 128, false);
}

// void (product, a, b, words of a, words of b): adds to the low words of the product, as many as
// `a` has, and sets the rest.
static Code long_product_function(const LlvmEmitter *outer) {
    LlvmEmitter inner;
    const LlvmEmitter *e = &inner;
    if (!function_open(&inner, outer, "vpppzz", "product"))
        return e->function;
    Code a = llvm_parameter(e, 1), a_words = llvm_parameter(e, 3);
    LlvmLoop rows = loop_between(e, size_constant(e, 0), llvm_parameter(e, 4), 1);
    Code row = word_address(e, llvm_parameter(e, 0), rows.index);
    Code factor = load_doubled(e, word_address(e, llvm_parameter(e, 2), rows.index));
    Code carry = variable_new(e, LLVMConstNull(integer_type(e, 64)));
    LlvmLoop columns = loop_between(e, size_constant(e, 0), a_words, 1);
    Code place = word_address(e, row, columns.index);
    Code sum = integer_op(e, LLVMMul, factor, load_doubled(e, word_address(e, a, columns.index)));
    sum = integer_op(e, LLVMAdd, sum, load_doubled(e, place));
    sum = integer_op(e, LLVMAdd, sum, integer_resize(e, variable_get(e, carry), 128, false));
    wide_store(e, place, integer_resize(e, sum, 64, false));
    variable_set(e, carry, integer_resize(e, integer_op_by(e, LLVMLShr, sum, 64), 64, false));
    loop_end(e, &columns);
    wide_store(e, word_address(e, row, a_words), variable_get(e, carry));
    loop_end(e, &rows);
    function_close(&inner, NULL);
    return e->function;
}

Code integer_product(const LlvmEmitter *e, Code a, Code b, unsigned bits) {
    a = integer_resize(e, a, MIN(integer_bits(a), bits), false);
    b = integer_resize(e, b, MIN(integer_bits(b), bits), false);
    unsigned whole = integer_bits(a) + integer_bits(b), needed = MIN(whole, bits);
    Code product = NULL;
    if (needed <= MOST_INLINE_PRODUCT_BITS) {
        product = integer_op(e, LLVMMul, integer_resize(e, a, needed, false),
                             integer_resize(e, b, needed, false));
    } else {
        Code place = variable_new(e, LLVMConstNull(integer_type(e, whole)));
        llvm_call(e, long_product_function(e),
                  (Code[]){place, variable_new(e, a), variable_new(e, b),
                           size_constant(e, integer_bits(a) / 64),
                           size_constant(e, integer_bits(b) / 64)});
        product = variable_get(e, place);
    }
    return integer_resize(e, product, bits, false);
}
