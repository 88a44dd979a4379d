// A dense step. Only ReLU fits beside a kernel's accumulators; leaks follow it, on results that are
// still in the cache.
#include "codegen/kernels/dense.h"

#include "codegen/kernels/quantized.h"

// Of a sum and its slope.
static void leak(const LlvmEmitter *e, const Code *v, Code *y, Code record, const void *unused) {
    (void)record;
    (void)unused;
    Code zero = llvm_number(e, 0);
    *y = fused_add(e, v[1], at_most(e, *v, zero), at_least(e, *v, zero));
}

static void emit_leaks(const LlvmEmitter *e, const StepSite *step, size_t rows, Code to) {
    map_slots(e, "leak", rows,
              (SlotPass){leak, NULL, to, e->pool, constant_table(e, step->constants, 2), &to, 1, 1,
                         1, 0});
}

static void emit_sliding(const LlvmEmitter *e, const StepSite *step, DenseAddresses at) {
    StepKind each = *step->kind;
    each.operand_count /= each.iterations;
    each.result_count /= each.iterations;
    if (e->lanes == 1)
        emit_sliding_point(e, &each, each.iterations, at);
    if (e->lanes == 1 && !(each.flags & STEP_LEAKY))
        return;
    LlvmLoop loop = loop_until(e, each.iterations, 1);
    at.to = slot_address(e, at.to, size_times(e, loop.index, each.result_count));
    at.slots =
        index_address(e, at.slots, size_times(e, loop.index, each.operand_count / each.size));
    if (e->lanes > 1)
        emit_dense_tile(e, &each, at, NULL);
    if (each.flags & STEP_LEAKY)
        emit_leaks(e, step, each.result_count, at.to);
    loop_end(e, &loop);
}

void emit_dense(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    if (kind->flags & STEP_QUANTIZED) {
        emit_quantized(e, step);
        return;
    }
    DenseAddresses at = {step->to, step->from, constant_table(e, step->constants, 0),
                         constant_table(e, step->constants, 1), step->slots};
    if (step_slides(kind)) {
        emit_sliding(e, step, at);
        return;
    }
    if (e->lanes == 1)
        emit_dense_point(e, kind, at);
    else if (!(kind->flags & STEP_LEADS))
        emit_dense_tile(e, kind, at, slot_at(e, step->staging, gathered_slots(kind)));
    if (kind->flags & STEP_LEAKY)
        emit_leaks(e, step, kind->result_count, at.to);
}
