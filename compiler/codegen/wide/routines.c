// The code of each kind of step. steps.h lists the fields, and arithmetic_steps.c explains them.
#include "codegen/wide/integers.h"

static Code read_operand(WideStep *step) {
    return wide_load(step->e, wide_read_address(step, step->work), step->routine->operand_words);
}

static Code frame_field(const LlvmEmitter *e, Code frame, size_t offset) {
    return byte_address(e, frame, size_constant(e, offset));
}

static void emit_call(WideStep *step) {
    const LlvmEmitter *e = step->e;
    Code start = wide_read_address(step, step->steps), frame = wide_read_address(step, step->work);
    wide_store(e, frame_field(e, frame, WIDE_FRAME_COUNT), wide_read(step, 64));
    wide_store(e, frame_field(e, frame, WIDE_FRAME_RETURN), step->next);
    step->next = start;
}

static void emit_return(WideStep *step) {
    const LlvmEmitter *e = step->e;
    Code start = wide_read_address(step, step->steps), frame = wide_read_address(step, step->work);
    Code counter = frame_field(e, frame, WIDE_FRAME_COUNT);
    Code left = integer_op_by(e, LLVMSub, wide_load(e, counter, 1), 1);
    wide_store(e, counter, left);
    Code back = load_as(e, LLVMTypeOf(start), frame_field(e, frame, WIDE_FRAME_RETURN), 8);
    step->next = llvm_choose(e, integer_compare(e, LLVMIntEQ, left, 0), back, start);
}

static void emit_copy(WideStep *step) {
    Code result = wide_read_address(step, step->work);
    wide_store(step->e, result,
               integer_resize(step->e, read_operand(step), 64 * step->routine->result_words, true));
}

// Reads the weight. The lowest bit of `field` tells whether it is negative.
static Code add_term(WideStep *step, Code sum, Code operand, Code field) {
    const LlvmEmitter *e = step->e;
    unsigned bits = integer_bits(operand);
    Code top_bit = integer_op_by(e, LLVMShl, integer_like(operand, 1), bits - 1);
    Code negate = integer_resize(e, integer_resize(e, field, 1, false), bits, true);
    operand = integer_op(e, LLVMXor, integer_op(e, LLVMXor, operand, top_bit), negate);
    Code weight = wide_read(step, 64 * step->routine->weight_words);
    return integer_op(e, LLVMAdd, sum, integer_product(e, operand, weight, integer_bits(sum)));
}

static Code drop_shift(const WideStep *step, Code sum, unsigned words) {
    return integer_resize(step->e, integer_op_by(step->e, LLVMLShr, sum, step->routine->shift),
                          64 * words, false);
}

static void emit_sum(WideStep *step) {
    const LlvmEmitter *e = step->e;
    const WideRoutine *routine = step->routine;
    Code result = wide_read_address(step, step->work), count = wide_read(step, 32);
    Code sum = variable_new(e, wide_read(step, 64 * wide_sum_words(routine)));
    Code next = variable_new(e, step->next);
    LlvmLoop terms = loop_between(e, integer_like(count, 0), count, 1);
    step->next = variable_get(e, next);
    Code field = wide_read(step, 32), offset = integer_op_by(e, LLVMAnd, field, -2);
    Code address =
        byte_address(e, step->work, LLVMBuildZExtOrBitCast(e->builder, offset, size_type(e), ""));
    Code operand = wide_load(e, address, routine->operand_words);
    variable_set(e, sum, add_term(step, variable_get(e, sum), operand, field));
    variable_set(e, next, step->next);
    loop_end(e, &terms);
    step->next = variable_get(e, next);

    Code value = drop_shift(step, variable_get(e, sum), routine->result_words);
    if (routine->rectified) {
        Code sign = integer_op_by(e, LLVMAShr, value, integer_bits(value) - 1);
        value = integer_op(e, LLVMAnd, value, LLVMBuildNot(e->builder, sign, ""));
    }
    wide_store(e, result, value);
}

// The last piece whose threshold `operand` reaches, or else the first.
static Code find_piece(const WideStep *step, Code pieces, Code count, Code operand) {
    const LlvmEmitter *e = step->e;
    const WideRoutine *routine = step->routine;
    size_t piece_bytes =
        4 + 8 * (size_t)(routine->operand_words + wide_sum_words(routine) + routine->weight_words);
    Code first = variable_new(e, pieces);
    Code length = variable_new(e, LLVMBuildZExtOrBitCast(e->builder, count, size_type(e), ""));
    LLVMBasicBlockRef halving = block_new(e), found = block_new(e);
    LLVMBuildBr(e->builder, halving);
    LLVMPositionBuilderAtEnd(e->builder, halving);
    Code half = integer_op_by(e, LLVMLShr, variable_get(e, length), 1);
    Code probe = byte_address(e, variable_get(e, first), size_times(e, half, piece_bytes));
    Code reached = LLVMBuildICmp(e->builder, LLVMIntSGE, operand,
                                 load_as(e, LLVMTypeOf(operand), probe, 4), "");
    variable_set(e, first, llvm_choose(e, reached, probe, variable_get(e, first)));
    Code rest = integer_op(e, LLVMSub, variable_get(e, length), half);
    variable_set(e, length, rest);
    LLVMBuildCondBr(e->builder, integer_compare(e, LLVMIntUGT, rest, 1), halving, found);
    LLVMPositionBuilderAtEnd(e->builder, found);
    return variable_get(e, first);
}

static void emit_pieces(WideStep *step) {
    const LlvmEmitter *e = step->e;
    const WideRoutine *routine = step->routine;
    Code result = wide_read_address(step, step->work), operand = read_operand(step);
    Code pieces = wide_read_address(step, step->data), count = wide_read(step, 32);
    operand = integer_op(e, LLVMAnd, operand, wide_read(step, integer_bits(operand)));

    WideStep piece = *step;
    piece.next = byte_address(e, find_piece(step, pieces, count, operand),
                              size_constant(e, 8 * (uint64_t)routine->operand_words));
    Code bias = wide_read(&piece, 64 * wide_sum_words(routine));
    Code sum = add_term(&piece, bias, operand, wide_read(&piece, 32));
    wide_store(e, result, drop_shift(step, sum, routine->result_words));
}

// What the unsigned product has too much if `a` is negative: `b`, in the upper half.
static Code less_sign_term(const LlvmEmitter *e, Code product, Code a, Code b) {
    unsigned bits = integer_bits(a);
    Code excess = integer_op(e, LLVMAnd, integer_op_by(e, LLVMAShr, a, bits - 1), b);
    return integer_op(e, LLVMSub, product,
                      integer_op_by(e, LLVMShl, integer_resize(e, excess, 2 * bits, false), bits));
}

static void emit_chord(WideStep *step) {
    const LlvmEmitter *e = step->e;
    unsigned words = step->routine->weight_words, bits = 64 * words;
    Code result = wide_read_address(step, step->work);
    Code size = integer_magnitude(e, read_operand(step));
    Code a = integer_resize(e, size, bits, false);
    Code middle = integer_op(e, LLVMAnd, a, wide_read(step, bits));
    middle = integer_op(e, LLVMOr, middle, wide_read(step, bits));
    Code mirrored = integer_op(e, LLVMSub, integer_op(e, LLVMAdd, a, a), middle);
    Code product =
        less_sign_term(e, integer_product(e, middle, mirrored, 2 * bits), mirrored, middle);
    Code chord = integer_op(e, LLVMAdd, drop_shift(step, product, words), wide_read(step, bits));
    Code within =
        integer_compare(e, LLVMIntEQ, integer_op_by(e, LLVMLShr, size, step->routine->shift), 0);
    wide_store(e, result,
               llvm_choose(e, within, integer_resize(e, chord, integer_bits(size), true), size));
}

static void emit_product(WideStep *step) {
    const LlvmEmitter *e = step->e;
    unsigned words = step->routine->result_words;
    Code result = wide_read_address(step, step->work);
    Code a = read_operand(step), b = read_operand(step);
    Code product = integer_product(e, a, b, 128 * words);
    product = less_sign_term(e, less_sign_term(e, product, a, b), b, a);
    wide_store(
        e, result,
        integer_op(e, LLVMAdd, drop_shift(step, product, words), wide_read(step, 64 * words)));
}

void wide_emit_routine(WideStep *step) {
    static void (*const emitters[])(WideStep *) = {
        [WIDE_CALL] = emit_call,        [WIDE_RETURN] = emit_return,
        [WIDE_INPUT] = wide_emit_input, [WIDE_OUTPUT] = wide_emit_output,
        [WIDE_COPY] = emit_copy,        [WIDE_SUM] = emit_sum,
        [WIDE_PIECES] = emit_pieces,    [WIDE_CHORD] = emit_chord,
        [WIDE_PRODUCT] = emit_product};
    emitters[step->routine->kind](step);
}
