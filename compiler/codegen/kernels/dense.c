// A dense step. Only ReLU fits beside a kernel's accumulators; leaks follow it, on results that are
// still in the cache.
#include "codegen/kernels/dense.h"

#include "codegen/kernels/steps.h"

static void leak(const LlvmEmitter *e, const Code *z, Code *y, Code slope, const void *unused) {
    (void)unused;
    Code zero = llvm_number(e, 0);
    *y = fused_add(e, slope, at_most(e, *z, zero), at_least(e, *z, zero));
}

void emit_dense(const LlvmEmitter *e, const StepSite *step) {
    const StepKind *kind = step->kind;
    DenseAddresses at = {step->to, step->from, constant_table(e, step->constants, 0),
                         constant_table(e, step->constants, 1)};
    if (e->lanes == 1)
        emit_dense_point(e, kind, at);
    else
        emit_dense_tile(e, kind, at, slot_at(e, step->staging, gathered_slots(kind)));
    if (kind->flags & STEP_LEAKY)
        map_slots(e, "leak", kind->result_count,
                  (SlotPass){leak, NULL, true, at.to, constant_table(e, step->constants, 2), &at.to,
                             1, 1});
}
