// The steps that go from slots to slots: dense layers, softmax, and calls of shapes.
#include "codegen/kernels/dense.h"
#include "codegen/kernels/steps.h"

enum { UNROLLED_PIECES = 4, UNROLLED_COPIES = 12 };

void for_each_piece(const LlvmEmitter *e, size_t count, PieceVisitor *visit, const void *data) {
    LlvmEmitter piece = with_lanes(e, native_lanes(e));
    size_t done = 0;
    if (count / piece.lanes > UNROLLED_PIECES) {
        done = count - count % piece.lanes;
        LlvmLoop loop = loop_until(e, done, piece.lanes);
        visit(&piece, loop.index, data);
        loop_end(e, &loop);
    }
    for (; done < count; done += piece.lanes) {
        while (piece.lanes > count - done)
            piece.lanes /= 2;
        visit(&piece, size_constant(e, done), data);
    }
}

// A vector load would stall on the scalar stores that just wrote one point's slots.
void copy_slots(const LlvmEmitter *e, Code to, Code from, size_t count) {
    if (count <= UNROLLED_COPIES) {
        for (size_t i = 0; i < count; i++)
            store_slot(e, slot_at(e, to, i), load_slot(e, slot_at(e, from, i)));
        return;
    }
    LlvmLoop loop = loop_until(e, count, 1);
    store_slot(e, slot_address(e, to, loop.index), load_slot(e, slot_address(e, from, loop.index)));
    loop_end(e, &loop);
}

typedef struct {
    IrActivation activation;
    Code values, leaks;
} ActivationPass;

static Code activate(const LlvmEmitter *e, IrActivation activation, Code z, Code leak) {
    if (activation == IR_ACTIVATION_LEAKY)
        return emit_leaky(e, z, leak);
    return activation == IR_ACTIVATION_SIGMOID ? emit_sigmoid(e, z) : emit_tanh(e, z);
}

static void activate_piece(const LlvmEmitter *e, Code first, const void *data) {
    const ActivationPass *pass = data;
    Code address = strided_address(e, pass->values, first, 1);
    Code leaks = pass->leaks ? load_numbers(e, strided_address(e, pass->leaks, first, 1)) : NULL;
    store_numbers(e, address, activate(e, pass->activation, load_numbers(e, address), leaks));
}

// void (values, leaks). Only ReLU fits beside a kernel's accumulators; the other activations follow
// it, on results that are still in the cache.
static Code activation_function(const LlvmEmitter *outer, IrActivation activation, size_t rows) {
    LlvmEmitter inner, *e = &inner;
    if (!function_open(e, outer, "vpp", "activation%d.%zu", activation, rows))
        return e->function;
    ActivationPass pass = {activation, llvm_parameter(e, 0),
                           activation == IR_ACTIVATION_LEAKY ? llvm_parameter(e, 1) : NULL};
    if (e->lanes == 1) {
        for_each_piece(e, rows, activate_piece, &pass);
    } else {
        LlvmLoop loop = loop_until(e, rows, 1);
        Code address = slot_address(e, pass.values, loop.index);
        Code leak =
            pass.leaks ? load_splat(e, strided_address(e, pass.leaks, loop.index, 1)) : NULL;
        store_slot(e, address, activate(e, activation, load_slot(e, address), leak));
        loop_end(e, &loop);
    }
    function_close(e, NULL);
    return e->function;
}

static void emit_dense(const LlvmEmitter *e, const StepKind *kind, StepConstants constants, Code to,
                       Code from, Code staging) {
    DenseAddresses at = {to, from, constant_table(e, constants, 0),
                         constant_table(e, constants, 1)};
    if (e->lanes == 1)
        emit_dense_point(e, kind, at);
    else
        emit_dense_tile(e, kind, at, slot_at(e, staging, gathered_slots(kind)));
    if (kind->activation > IR_ACTIVATION_RELU)
        llvm_call(e, activation_function(e, kind->activation, kind->result_count),
                  (Code[]){to, constant_table(e, constants, 2)});
}

static void emit_call(const LlvmEmitter *e, const StepKind *kind, Code record, Code to,
                      Code frame) {
    Code function = shape_function(e, schedule_shape(e->schedule, kind->callee));
    Code arguments[] = {frame, record, e->points};
    if (kind->iterations > 1) {
        LlvmLoop loop = loop_repeat(e, kind->iterations - 1);
        copy_slots(e, frame, llvm_call(e, function, arguments), kind->result_count);
        loop_end(e, &loop);
    }
    copy_slots(e, to, llvm_call(e, function, arguments), kind->result_count);
}

void emit_block_step(const LlvmEmitter *e, const StepKind *kind, StepConstants constants, Code to,
                     Code from, Code staging) {
    if (kind->op == STEP_DENSE) {
        emit_dense(e, kind, constants, to, from, staging);
    } else if (kind->op == STEP_SOFTMAX) {
        emit_softmax(e, to, from, kind->operand_count);
    } else {
        if (kind->flags & STEP_IN_PLACE)
            copy_slots(e, staging, from, kind->operand_count);
        emit_call(e, kind, constant_table(e, constants, 0), to, staging);
    }
}

Code shape_function(const LlvmEmitter *e, const Shape *shape) {
    LlvmEmitter inner;
    const Runner *runner = shape->runner;
    if (function_open(&inner, e, "pppz", "%s%u", runner ? "runner" : "shape",
                      runner ? shape->height : shape->index)) {
        Code frame = llvm_parameter(&inner, 0), record = llvm_parameter(&inner, 1);
        inner.points = llvm_parameter(&inner, 2);
        function_close(&inner, runner ? emit_tabled_body(&inner, runner, frame, record)
                                      : emit_straight_body(&inner, shape, frame, record));
    }
    return inner.function;
}
