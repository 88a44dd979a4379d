// LLVM splits long integers into words itself, with no library call. Only long products, whose code
// would grow with the square of their length, go through a loop.
#include "codegen/wide/integers.h"

enum { MOST_INLINE_PRODUCT_BITS = 512 };

static LLVMTypeRef integer_type(const Emitter *e, unsigned bits) {
    return LLVMIntTypeInContext(e->context, bits);
}

Value wide_read(WideStep *step, unsigned bits) {
    Value value = load_as(step->e, integer_type(step->e, bits), step->next, 4);
    step->next = byte_address(step->e, step->next, size_constant(step->e, bits / 8));
    return value;
}

Value wide_read_address(WideStep *step, Value base) {
    const Emitter *e = step->e;
    return byte_address(e, base,
                        LLVMBuildZExtOrBitCast(e->builder, wide_read(step, 32), size_type(e), ""));
}

Value wide_load(const Emitter *e, Value address, unsigned words) {
    return load_as(e, integer_type(e, 64 * words), address, 8);
}

void wide_store(const Emitter *e, Value address, Value value) {
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, address), 8);
}

Value integer_like(Value like, int64_t value) {
    return LLVMConstInt(LLVMTypeOf(like), (unsigned long long)value, value < 0);
}

Value integer_resize(const Emitter *e, Value a, unsigned bits, bool is_signed) {
    return LLVMBuildIntCast2(e->builder, a, integer_type(e, bits), is_signed, "");
}

Value integer_op(const Emitter *e, LLVMOpcode op, Value a, Value b) {
    return LLVMBuildBinOp(e->builder, op, a, b, "");
}

Value integer_op_by(const Emitter *e, LLVMOpcode op, Value a, int64_t b) {
    return integer_op(e, op, a, integer_like(a, b));
}

Value integer_compare(const Emitter *e, LLVMIntPredicate predicate, Value a, int64_t b) {
    return LLVMBuildICmp(e->builder, predicate, a, integer_like(a, b), "");
}

Value integer_magnitude(const Emitter *e, Value a) {
    Value sign = integer_op_by(e, LLVMAShr, a, integer_bits(a) - 1);
    return integer_op(e, LLVMSub, integer_op(e, LLVMXor, a, sign), sign);
}

static Value word_address(const Emitter *e, Value base, Value index) {
    return byte_address(e, base, size_times(e, index, 8));
}

static Value load_doubled(const Emitter *e, Value address) {
    return integer_resize(e, wide_load(e, address, 1), 128, false);
}

// void (product, a, b, words of a, words of b): adds to the low words of the product, as many as
// `a` has, and sets the rest.
static Value long_product_function(const Emitter *outer) {
    Emitter inner;
    const Emitter *e = &inner;
    if (!function_open(&inner, outer, "vpppzz", "product"))
        return e->function;
    Value a = parameter(e, 1), a_words = parameter(e, 3);
    Loop rows = loop_between(e, size_constant(e, 0), parameter(e, 4), 1);
    Value row = word_address(e, parameter(e, 0), rows.index);
    Value factor = load_doubled(e, word_address(e, parameter(e, 2), rows.index));
    Value carry = variable_new(e, LLVMConstNull(integer_type(e, 64)));
    Loop columns = loop_between(e, size_constant(e, 0), a_words, 1);
    Value place = word_address(e, row, columns.index);
    Value sum = integer_op(e, LLVMMul, factor, load_doubled(e, word_address(e, a, columns.index)));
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

Value integer_product(const Emitter *e, Value a, Value b, unsigned bits) {
    a = integer_resize(e, a, MIN(integer_bits(a), bits), false);
    b = integer_resize(e, b, MIN(integer_bits(b), bits), false);
    unsigned whole = integer_bits(a) + integer_bits(b), needed = MIN(whole, bits);
    Value product = NULL;
    if (needed <= MOST_INLINE_PRODUCT_BITS) {
        product = integer_op(e, LLVMMul, integer_resize(e, a, needed, false),
                             integer_resize(e, b, needed, false));
    } else {
        Value place = variable_new(e, LLVMConstNull(integer_type(e, whole)));
        call(e, long_product_function(e),
             (Value[]){place, variable_new(e, a), variable_new(e, b),
                       size_constant(e, integer_bits(a) / 64),
                       size_constant(e, integer_bits(b) / 64)});
        product = variable_get(e, place);
    }
    return integer_resize(e, product, bits, false);
}
