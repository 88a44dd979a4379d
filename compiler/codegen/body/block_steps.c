// The steps that go from slots to slots: dense layers, softmax, and calls of shapes.
#include "codegen/kernels/dense.h"
#include "codegen/kernels/steps.h"

enum { UNROLLED_PIECES = 4, UNROLLED_COPIES = 12 };

void for_each_piece(const Emitter *e, size_t count, PieceVisitor *visit, const void *data) {
    Emitter piece = with_lanes(e, native_lanes(e));
    size_t done = 0;
    if (count / piece.lanes > UNROLLED_PIECES) {
        done = count - count % piece.lanes;
        Loop loop = loop_until(e, done, piece.lanes);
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
void copy_slots(const Emitter *e, Value to, Value from, size_t count) {
    if (count <= UNROLLED_COPIES) {
        for (size_t i = 0; i < count; i++)
            store_slot(e, slot_at(e, to, i), load_slot(e, slot_at(e, from, i)));
        return;
    }
    Loop loop = loop_until(e, count, 1);
    store_slot(e, slot_address(e, to, loop.index), load_slot(e, slot_address(e, from, loop.index)));
    loop_end(e, &loop);
}

typedef struct {
    IrActivation activation;
    Value values, leaks;
} ActivationPass;

static Value activate(const Emitter *e, IrActivation activation, Value z, Value leak) {
    if (activation == IR_ACTIVATION_LEAKY)
        return emit_leaky(e, z, leak);
    return activation == IR_ACTIVATION_SIGMOID ? emit_sigmoid(e, z) : emit_tanh(e, z);
}

static void activate_piece(const Emitter *e, Value first, const void *data) {
    const ActivationPass *pass = data;
    Value address = strided_address(e, pass->values, first, 1);
    Value leaks = pass->leaks ? load_numbers(e, strided_address(e, pass->leaks, first, 1)) : NULL;
    store_numbers(e, address, activate(e, pass->activation, load_numbers(e, address), leaks));
}

// void (values, leaks). Only ReLU fits beside a kernel's accumulators; the other activations follow
// it, on results that are still in the cache.
static Value activation_function(const Emitter *outer, IrActivation activation, size_t rows) {
    Emitter inner, *e = &inner;
    if (!function_open(e, outer, "vpp", "activation%d.%zu", activation, rows))
        return e->function;
    ActivationPass pass = {activation, parameter(e, 0),
                           activation == IR_ACTIVATION_LEAKY ? parameter(e, 1) : NULL};
    if (e->lanes == 1) {
        for_each_piece(e, rows, activate_piece, &pass);
    } else {
        Loop loop = loop_until(e, rows, 1);
        Value address = slot_address(e, pass.values, loop.index);
        Value leak =
            pass.leaks ? load_splat(e, strided_address(e, pass.leaks, loop.index, 1)) : NULL;
        store_slot(e, address, activate(e, activation, load_slot(e, address), leak));
        loop_end(e, &loop);
    }
    function_close(e, NULL);
    return e->function;
}

static void emit_dense(const Emitter *e, const StepKind *kind, Constants constants, Value to,
                       Value from, Value staging) {
    DenseAddresses at = {to, from, constant_table(e, constants, 0),
                         constant_table(e, constants, 1)};
    if (e->lanes == 1)
        emit_dense_point(e, kind, at);
    else
        emit_dense_tile(e, kind, at, slot_at(e, staging, gathered_slots(kind)));
    if (kind->activation > IR_ACTIVATION_RELU)
        call(e, activation_function(e, kind->activation, kind->result_count),
             (Value[]){to, constant_table(e, constants, 2)});
}

static void emit_call(const Emitter *e, const StepKind *kind, Value record, Value to, Value frame) {
    Value function = shape_function(e, schedule_shape(e->schedule, kind->callee));
    Value arguments[] = {frame, record, e->points};
    if (kind->iterations > 1) {
        Loop loop = loop_repeat(e, kind->iterations - 1);
        copy_slots(e, frame, call(e, function, arguments), kind->result_count);
        loop_end(e, &loop);
    }
    copy_slots(e, to, call(e, function, arguments), kind->result_count);
}

void emit_block_step(const Emitter *e, const StepKind *kind, Constants constants, Value to,
                     Value from, Value staging) {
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

Value shape_function(const Emitter *e, const Shape *shape) {
    Emitter inner;
    const Runner *runner = shape->runner;
    if (function_open(&inner, e, "pppz", "%s%u", runner ? "runner" : "shape",
                      runner ? shape->height : shape->index)) {
        Value frame = parameter(&inner, 0), record = parameter(&inner, 1);
        inner.points = parameter(&inner, 2);
        function_close(&inner, runner ? emit_tabled_body(&inner, runner, frame, record)
                                      : emit_straight_body(&inner, shape, frame, record));
    }
    return inner.function;
}
